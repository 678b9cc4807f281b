"""Fine-tunes an encoder and a linear head on a few labelled windows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.acceleration import mixed_precision
from spanwise.nn.augmentations import changed
from spanwise.nn.encoders import Encoder
from spanwise.nn.training import Metrics, device, train

FEWEST_SHOTS_TO_HOLD_OUT = 5


@dataclass(frozen=True)
class Labelled:
    """Windows of shape (n, n_groups, n_inputs, n_samples), their other features (n, n_extras) and their classes."""

    windows: np.ndarray
    extras: np.ndarray
    classes: np.ndarray


class Network(nn.Module):
    """The encoder over each group of channels, and one linear layer on what it gives and on the other features."""

    def __init__(self, encoder: Encoder, shots: Labelled, n_classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.head = nn.Linear(shots.windows.shape[1] * encoder.n_features + shots.extras.shape[1], n_classes)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.batch_statistics = True

    def forward(self, windows: torch.Tensor, extras: torch.Tensor) -> torch.Tensor:
        features = self.encoder(windows.flatten(0, 1)).reshape(len(windows), -1)
        return self.head(torch.cat([features, extras], dim=1)).float()

    def train(self, mode: bool = True) -> "Network":
        super().train(mode)
        for module in self.modules():
            if isinstance(module, nn.modules.batchnorm._BatchNorm) and not self.batch_statistics:
                module.eval()
        return self


def held_out(classes: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of the shots that are watched and not learnt from. None, unless every class has five."""
    held = np.zeros(len(classes), bool)
    if np.bincount(classes).min() >= FEWEST_SHOTS_TO_HOLD_OUT:
        for each in np.unique(classes):
            members = rng.permutation(np.flatnonzero(classes == each))
            held[members[: round(share * len(members))]] = True
    return held


def fine_tune(encoder: Encoder, shots: Labelled, n_classes: int, settings: Any) -> tuple[Network, list[Metrics]]:
    """Train `encoder` in place, with Adam at one rate for it and another for a new head."""
    where = device()
    network = Network(encoder, shots, n_classes).to(where)
    network.batch_statistics = settings.statistics == "batch"
    optimiser = torch.optim.Adam(
        [
            {"params": network.head.parameters(), "lr": settings.head_rate},
            {"params": encoder.parameters(), "lr": settings.encoder_rate},
        ],
        weight_decay=settings.tune_weight_decay,
        fused=True,
    )
    windows, extras = (torch.as_tensor(part, dtype=torch.float32) for part in (shots.windows, shots.extras))
    classes = torch.as_tensor(shots.classes)
    held = held_out(shots.classes, settings.validation_share, np.random.default_rng(settings.seed))
    # A class labelled over a longer span is not more likely for that.
    weights = torch.as_tensor(1 / np.bincount(shots.classes[~held]), dtype=torch.float32, device=where)

    def split(rows: np.ndarray) -> list[np.ndarray]:
        return np.array_split(rows, math.ceil(len(rows) / settings.tune_batch_size))

    def score(rows: np.ndarray) -> dict[str, torch.Tensor]:
        batch = windows[rows].to(where)
        if network.training and settings.tune_augmented:
            batch = changed(batch.flatten(1, 2), settings).reshape(batch.shape)
        with mixed_precision(settings, where):
            logits = network(batch, extras[rows].to(where))
        return {"loss": functional.cross_entropy(logits, classes[rows].to(where), weights)}

    def validate(metrics: Metrics) -> Metrics:
        return {"validation_loss": float(np.mean([float(score(rows)["loss"]) for rows in split(np.flatnonzero(held))]))}

    learnt, n_epochs = np.flatnonzero(~held), settings.tune_epochs
    if settings.tune_max_steps:
        n_epochs = min(n_epochs, math.ceil(settings.tune_max_steps / len(split(learnt))))
    history = train(
        network,
        optimiser,
        lambda rng: split(rng.permutation(learnt)),
        score,
        n_epochs,
        settings.seed,
        after_epoch=validate if held.any() else None,
        keep_lowest="validation_loss" if held.any() else None,
        patience=settings.patience,
    )
    return network.cpu(), history
