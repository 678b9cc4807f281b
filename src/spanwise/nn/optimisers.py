"""The optimisers of pretraining, and their schedule."""

import math

import torch

from spanwise.nn.settings import PretrainingSettings


def new_optimiser(module: torch.nn.Module, settings: PretrainingSettings) -> torch.optim.Optimizer:
    """Biases and normalisation get neither weight decay nor LARS's scaling."""
    trained = [each for each in module.parameters() if each.requires_grad]
    groups = [
        {"params": [each for each in trained if each.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [each for each in trained if each.ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimiser == "adamw":
        return torch.optim.AdamW(groups, settings.learning_rate, fused=True)
    if settings.optimiser == "sgd":
        return torch.optim.SGD(groups, settings.learning_rate, settings.momentum)
    from timm.optim import Lars

    groups[0]["always_adapt"] = True
    return Lars(groups, settings.learning_rate, settings.momentum, trust_coeff=settings.trust)


def rate_factor(step: int, n_steps: int, warm_up_share: float) -> float:
    """A linear warm-up and then a cosine decay, for steps counted from zero."""
    n_warm = round(warm_up_share * n_steps)
    if step < n_warm:
        return (step + 1) / n_warm
    return (1 + math.cos(math.pi * (step - n_warm) / (n_steps - n_warm))) / 2
