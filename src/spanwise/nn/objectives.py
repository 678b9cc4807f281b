"""What pretraining asks of an encoder. `settings.OBJECTIVES` names each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.augmentations import views
from spanwise.nn.encoders import Encoder


@dataclass(frozen=True)
class Batch:
    """Windows of shape (n, n_inputs, n_samples). A class is a numbered label of one structure, or -1."""

    windows: torch.Tensor
    classes: torch.Tensor
    structures: torch.Tensor

    def __len__(self) -> int:
        return len(self.windows)

    def take(self, rows: Any, device: torch.device) -> "Batch":
        return Batch(*(part[rows].to(device) for part in vars(self).values()))


class Objective(nn.Module, ABC):
    """An encoder with whatever is trained round it."""

    #: Only labelled windows are read, and a source with fewer than two classes is refused.
    needs_labels: ClassVar[bool] = False
    #: The loss compares windows with each other or keeps state, so a batch is never split into pieces.
    whole_batch: ClassVar[bool] = False

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = settings

    def rows(self, shard: Batch, rng: np.random.Generator) -> np.ndarray:
        """Which of the windows in memory make the next batch."""
        return rng.choice(len(shard), self.settings.batch_size, replace=len(shard) < self.settings.batch_size)

    def views(self, batch: Batch, n_views: int = 2) -> list[torch.Tensor]:
        with torch.autocast(batch.windows.device.type, enabled=False):
            return views(batch.windows, self.settings, n_views)

    @abstractmethod
    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        """The mean ``loss``, and other scalars to record. A ``spread`` is watched for collapse."""

    def after_step(self, share_done: float) -> None:
        """Called after each step of the optimiser."""


def perceptron(widths: list[int], last_norm: bool = False) -> nn.Sequential:
    """Linear layers between `widths`, with batch normalisation and ReLU between them."""
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(widths[:-1]):
        layers += [nn.Linear(n_in, n_out, bias=False), nn.BatchNorm1d(n_out), nn.ReLU(inplace=True)]
    layers.append(nn.Linear(widths[-2], widths[-1], bias=not last_norm))
    return nn.Sequential(*layers, *[nn.BatchNorm1d(widths[-1], affine=False)] * last_norm)


def projector(n_features: int, settings: Any, last_norm: bool = True) -> nn.Sequential:
    hidden = [settings.projector_width] * (settings.projector_depth - 1)
    return perceptron([n_features, *hidden, settings.n_projected], last_norm)


def predictor(settings: Any) -> nn.Sequential:
    return perceptron([settings.n_projected, settings.predictor_width, settings.n_projected])


def spread(vectors: torch.Tensor) -> torch.Tensor:
    """How much the vectors' directions vary: 1 if evenly, and 0 if they all point one way."""
    return functional.normalize(vectors.detach().float(), dim=1).var(dim=0).sum().sqrt()


def agreement(vectors: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    """The mean cosine between each view's vector and the other view's, through which no gradient flows."""
    return functional.cosine_similarity(vectors.float(), others.detach().float().roll(len(others) // 2, dims=0)).mean()


class SimSiam(Objective):
    """The bridge paper's equations 7 to 9, and optionally the same agreement between the features themselves.

    Behind a projector, a few sound features satisfy the loss and the rest stay as they were. Without one, each
    feature has to earn its keep, and a penalty on their correlation keeps them from all doing the same.
    """

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__(encoder, settings, n_classes)
        self.projector = projector(encoder.n_features - encoder.n_filters, settings)
        self.predictor = predictor(settings)

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        features = self.encoder(torch.cat(self.views(batch)))
        projected = self.projector(features[:, self.encoder.n_filters :])
        agreed = agreement(self.predictor(projected), projected)
        loss = -agreed
        if self.settings.direct_weight:
            standard = functional.batch_norm(features[:, : self.encoder.n_filters or None], None, None, training=True)
            directions = functional.normalize(standard, dim=1)
            redundancy = (directions @ directions.T).float().square().mean()
            direct = self.settings.decorrelation * redundancy - agreement(standard, standard)
            loss = loss + self.settings.direct_weight * direct
        return {"loss": loss, "agreement": agreed, "spread": spread(projected)}
