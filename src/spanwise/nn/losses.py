"""Losses that PyTorch does not have."""

import torch
from torch.nn import functional


def focal_loss(logits: torch.Tensor, classes: torch.Tensor, gamma: float, smoothing: float) -> torch.Tensor:
    """Cross-entropy with smoothed targets, each class's term scaled by (1 − p)^γ. The mean over the batch."""
    logs = logits.log_softmax(dim=1)
    targets = functional.one_hot(classes, logits.shape[1]) * (1 - smoothing) + smoothing / logits.shape[1]
    return -(targets * (1 - logs.exp()).clamp_min(1e-8) ** gamma * logs).sum(dim=1).mean()
