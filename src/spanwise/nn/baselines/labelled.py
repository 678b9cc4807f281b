"""Objectives that need the source's labels: plain classification, prototypical networks and MAML."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.augmentations import changed
from spanwise.nn.baselines.settings import Episodes, InnerSteps
from spanwise.nn.encoders import Encoder
from spanwise.nn.objectives import Batch, Objective
from spanwise.records import InputError

#: The head's rate over the number of classes. On features of unit length this is the largest that is always stable.
HEAD_RATE = 2.0

Weights = dict[str, torch.Tensor]


class Supervised(Objective):
    """Cross-entropy on the source's classes, drawn equally often."""

    needs_labels = True

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__(encoder, settings, n_classes)
        self.head = nn.Linear(encoder.n_features, n_classes)

    def rows(self, shard: Batch, rng: np.random.Generator) -> np.ndarray:
        classes = shard.classes.numpy()
        chances = 1 / np.bincount(classes)[classes]
        return rng.choice(len(shard), self.settings.batch_size, p=chances / chances.sum())

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        logits = self.head(self.encoder(changed(batch.windows, self.settings)))
        return {"loss": functional.cross_entropy(logits.float(), batch.classes)}


class _Episodic(Objective):
    """A batch is one episode: some classes of one structure, first as support and then as queries."""

    needs_labels = True
    whole_batch = True

    def rows(self, shard: Batch, rng: np.random.Generator) -> np.ndarray:
        classes, firsts, counts = np.unique(shard.classes.numpy(), return_index=True, return_counts=True)
        classes, owners = classes[counts > 1], shard.structures.numpy()[firsts][counts > 1]
        structures = np.flatnonzero(np.bincount(owners) > 1)
        if not len(structures):
            raise InputError(
                f"{self.settings.objective}: an episode needs a structure with two windows or more of two states, and "
                "the source has none. Label more of it, or use a method that needs no labels."
            )
        chosen = rng.permutation(classes[owners == rng.choice(structures)])[: Episodes.among(self.settings).n_ways]
        n_each = max(1, self.settings.batch_size // (2 * len(chosen)))
        members = [rng.permutation(np.flatnonzero(shard.classes.numpy() == each)) for each in chosen]
        # A small class repeats its windows, but none is both support and query.
        return np.concatenate([np.resize(rows[half::2], n_each) for half in (0, 1) for rows in members])

    def episode(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """The windows, and the classes that their two halves share, numbered from zero."""
        return changed(batch.windows, self.settings), batch.classes.unique(return_inverse=True)[1].chunk(2)[0]


class Prototypical(_Episodic):
    """A query belongs to the class whose support has the nearest mean."""

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        windows, classes = self.episode(batch)
        support, queries = self.encoder(windows).chunk(2)
        prototypes = torch.stack([support[classes == each].mean(dim=0) for each in classes.unique()])
        # Unscaled, the distances between hundreds of features would saturate the softmax from the first step.
        distances = (queries[:, None] - prototypes).square().sum(dim=-1) / queries.shape[1] ** 0.5
        return {"loss": functional.cross_entropy(-distances, classes)}


class _Uncompiled(nn.Module):
    """Calls the encoder's own `forward`: compiled code has no second derivatives."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.encoder.forward(windows)


def embed_with(encoder: Encoder, weights: Weights, windows: torch.Tensor) -> torch.Tensor:
    named = {f"encoder.{name}": weight for name, weight in weights.items()}
    return torch.func.functional_call(_Uncompiled(encoder), named, windows)


def unit_scaling(features: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The centre and gains that standardise features, and bring their mean squared length to 1."""
    return features.mean(dim=0), (features.shape[1] * (features.var(dim=0, correction=0) + 1e-5)).rsqrt()


def inner_steps(
    weights: Weights,
    embed: Callable[[Weights], torch.Tensor],
    classes: torch.Tensor,
    knobs: InnerSteps,
    differentiable: bool,
) -> tuple[Weights, torch.Tensor]:
    """MAML's adaptation: the encoder's weights and a linear head, after plain gradient steps on the support.

    The head starts from zero, since the classes of one task say nothing about those of the next.
    """
    balance, head = 1 / classes.bincount(), None
    for _ in range(knobs.n_inner_steps):
        features = embed(weights)
        centre, gains = unit_scaling(features)
        if head is None:
            head = features.new_zeros((features.shape[1], len(balance)), requires_grad=True)
        loss = functional.cross_entropy((features - centre) * gains @ head, classes, balance.to(features.dtype))
        of_head, *others = torch.autograd.grad(loss, [head, *weights.values()], create_graph=differentiable)
        head = head - HEAD_RATE * len(balance) * of_head
        weights = {name: weights[name] - knobs.inner_rate * slope for name, slope in zip(weights, others, strict=True)}
    assert head is not None
    return weights, head


class MAML(_Episodic):
    """The queries' loss after the inner steps, differentiated through them."""

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        windows, classes = self.episode(batch)
        support, queries = windows.chunk(2)
        # Small steps are lost in half precision.
        with torch.autocast(windows.device.type, enabled=False):
            weights, head = inner_steps(
                dict(self.encoder.named_parameters()),
                lambda weights: embed_with(self.encoder, weights, support),
                classes,
                InnerSteps.among(self.settings),
                differentiable=True,
            )
            features = embed_with(self.encoder, weights, queries)
            centre, gains = unit_scaling(features)
            return {"loss": functional.cross_entropy((features - centre) * gains @ head, classes)}
