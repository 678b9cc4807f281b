"""Self-supervised objectives on two views of each window: SimCLR, MoCo, BYOL and Barlow Twins."""

import copy
import math
from abc import abstractmethod
from typing import Any

import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.baselines.settings import Contrast, Momentum, Queue, Redundancy
from spanwise.nn.encoders import Encoder
from spanwise.nn.objectives import Batch, Objective, predictor, projector, spread


def _project(encoder: Any, head: nn.Module, views: torch.Tensor) -> torch.Tensor:
    """As in SimSiam, the levels of a bank of filters pass the projector by."""
    return head(encoder(views)[:, encoder.n_filters :])


class _Projected(Objective):
    whole_batch = True

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__(encoder, settings, n_classes)
        self.projector = projector(encoder.n_features - encoder.n_filters, settings)

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        views = torch.cat(self.views(batch))
        projected = _project(self.encoder, self.projector, views)
        return {"loss": self.compare(projected, views), "spread": spread(projected)}

    @abstractmethod
    def compare(self, projected: torch.Tensor, views: torch.Tensor) -> torch.Tensor:
        """The loss. Both hold every window's first view, and then every window's second."""


class SimCLR(_Projected):
    """NT-Xent: each view must pick its partner out of all the batch's views."""

    def compare(self, projected: torch.Tensor, views: torch.Tensor) -> torch.Tensor:
        unit = functional.normalize(projected.float())
        logits = (unit @ unit.T).float() / Contrast.among(self.settings).temperature
        own = torch.eye(len(unit), dtype=torch.bool, device=unit.device)
        partners = torch.arange(len(unit), device=unit.device).roll(len(unit) // 2)
        return functional.cross_entropy(logits.masked_fill(own, -math.inf), partners)


class BarlowTwins(_Projected):
    """The two views' cross-correlation matrix must be the identity."""

    def compare(self, projected: torch.Tensor, views: torch.Tensor) -> torch.Tensor:
        first, second = (functional.batch_norm(each, None, None, training=True) for each in projected.float().chunk(2))
        correlations = (first.T @ second).float() / len(first)
        alike = correlations.diagonal()
        redundancy = correlations.square().sum() - alike.square().sum()
        return (1 - alike).square().sum() + Redundancy.among(self.settings).redundancy_weight * redundancy


class _WithMomentum(_Projected):
    """A predictor must give what a slowly following copy of the encoder and projector makes of the other view."""

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__(encoder, settings, n_classes)
        self.predictor = predictor(settings)
        self.follower = copy.deepcopy(nn.ModuleList([encoder, self.projector])).requires_grad_(False)

    def compare(self, projected: torch.Tensor, views: torch.Tensor) -> torch.Tensor:
        keys = _project(self.follower[0], self.follower[1], views).roll(len(views) // 2, dims=0)
        return self.match(*(functional.normalize(each.float()) for each in (self.predictor(projected), keys)))

    @abstractmethod
    def match(self, queries: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
        """The loss of each query against the key of its window's other view."""

    @torch.no_grad()
    def after_step(self, share_done: float) -> None:
        # In both BYOL and MoCo v3 the momentum rises to 1 along a cosine.
        taken = (1 - Momentum.among(self.settings).encoder_momentum) * (1 + math.cos(math.pi * share_done)) / 2
        leading = [*self.encoder.parameters(), *self.projector.parameters()]
        for follower, leader in zip(self.follower.parameters(), leading, strict=True):
            follower.lerp_(leader, taken)


class BYOL(_WithMomentum):
    # It has no negatives, so like SimSiam it can be computed in pieces.
    whole_batch = False

    def match(self, queries: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
        return (queries - keys).square().sum(dim=1).mean()


class MoCo(_WithMomentum):
    """Version 3's predictor and symmetric loss, with the queue of negatives that the bridge paper gives it."""

    queue: torch.Tensor

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__(encoder, settings, n_classes)
        shape = Queue.among(settings).queue_length, settings.n_projected
        self.register_buffer("queue", functional.normalize(torch.randn(shape)))

    def match(self, queries: torch.Tensor, keys: torch.Tensor) -> torch.Tensor:
        logits = torch.column_stack([(queries * keys).sum(dim=1), (queries @ self.queue.T).float()])
        self.queue = torch.cat([keys[: len(keys) // 2], self.queue])[: len(self.queue)]
        return -functional.log_softmax(logits / Contrast.among(self.settings).temperature, dim=1)[:, 0].mean()
