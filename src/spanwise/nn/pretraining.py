"""Trains an encoder for an objective on a corpus, one shard of it in memory at a time."""

import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

import numpy as np
import torch

from spanwise.nn.acceleration import has_compiler, mixed_precision
from spanwise.nn.checkpoints import Checkpoint
from spanwise.nn.encoders import Encoder, measure_statistics, new_encoder
from spanwise.nn.objectives import Batch, Objective
from spanwise.nn.optimisers import new_optimiser, rate_factor
from spanwise.nn.parallel import join_workers
from spanwise.nn.settings import OBJECTIVES, PretrainingSettings
from spanwise.nn.training import Metrics, device, seeded, train
from spanwise.records import InputError, SpanwiseError, progress

#: A round ends with a checkpoint and a change of shard. It is one pass over a shard, within these limits of steps.
ROUND_STEPS = (25, 100)
#: Below this the projections have as good as one direction.
COLLAPSED_SPREAD = 0.1
N_STATISTICS_WINDOWS = 256


class Corpus(Protocol):
    n_examples: int
    n_shards: int
    n_classes: int
    digest: str

    def shard(self, number: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The parts of a `Batch`."""


def objective_class(name: str) -> type[Objective]:
    return resolve_name(OBJECTIVES[name])


def count_steps(n_examples: int, settings: PretrainingSettings) -> int:
    n_steps = math.ceil(settings.n_epochs * n_examples / settings.batch_size)
    return min(n_steps, settings.max_steps or n_steps)


def pretrain(
    corpus: Corpus, settings: PretrainingSettings, seed: int, checkpoint: Path | None = None
) -> tuple[Encoder, list[Metrics]]:
    """The trained encoder, and each round's metrics."""
    n_steps = count_steps(corpus.n_examples, settings)
    round_steps = int(np.clip(math.ceil(corpus.n_examples / corpus.n_shards / settings.batch_size), *ROUND_STEPS))
    load = lru_cache(1)(lambda number: Batch(*map(torch.as_tensor, corpus.shard(number))))

    team, where = join_workers(), device()
    with seeded(seed, 0):
        objective = objective_class(settings.objective)(new_encoder(settings, seed), settings, corpus.n_classes)
    objective.to(where).register_buffer("n_steps_done", done := torch.zeros((), dtype=torch.int64))
    optimiser = new_optimiser(objective, settings)
    kept = Checkpoint(checkpoint, writes=team.rank == 0) if checkpoint else None
    n_left = max(0, n_steps - round_steps * len(kept.history() if kept else ()))
    if not team.agree((corpus.digest, n_left)):
        raise InputError(
            "fit: the workers do not see the same source, settings and checkpoint. Give each the same command, "
            "and keep the files and the output on a disk that all share."
        )
    # Compiled code has no second derivatives, which an objective with inner steps takes.
    if not objective.needs_labels and settings.compile and has_compiler():
        objective.encoder.compile(dynamic=False)

    def batches(rng: np.random.Generator) -> Iterator[list[tuple[int, Batch, np.ndarray]]]:
        first = int(done)
        shard = load(first // round_steps % corpus.n_shards)
        for step in range(first, min(first + round_steps, n_steps)):
            for group in optimiser.param_groups:
                group["lr"] = settings.learning_rate * rate_factor(step, n_steps, settings.warm_up_share)
            rows = objective.rows(shard, rng)
            n_pieces = 1 if objective.whole_batch else max(1, len(rows) // settings.piece_size)
            yield [(int(rng.integers(2**62)), shard, part) for part in np.array_split(rows, n_pieces)]

    def loss(piece: tuple[int, Batch, np.ndarray]) -> dict[str, torch.Tensor]:
        piece_seed, shard, rows = piece
        torch.manual_seed(piece_seed)
        with mixed_precision(settings, where):
            return objective.loss(shard.take(rows, where))

    def after_step() -> None:
        objective.after_step(int(done.add_(1)) / n_steps)
        advance(1)

    with progress.task("Resuming" if n_left < n_steps else "Pretraining", n_left) as advance, progress.listening(None):
        history = train(
            objective,
            optimiser,
            batches,
            lambda pieces: team.add_gradients(objective, pieces, loss),
            math.ceil(n_steps / round_steps),
            seed,
            after_step=after_step,
            after_epoch=_refuse_collapse,
            checkpoint=kept,
        )
    encoder = new_encoder(settings).to(where)
    encoder.load_state_dict(objective.encoder.state_dict())
    # Running statistics are of augmented pieces, and differ between workers. These are of plain windows.
    windows = load((len(history) - 1) % corpus.n_shards).windows
    rows = np.random.default_rng(seed).permutation(len(windows))[:N_STATISTICS_WINDOWS]
    measure_statistics(encoder, windows[rows].tensor_split(math.ceil(len(rows) / 64)))
    return encoder.cpu(), history


def _refuse_collapse(metrics: Metrics) -> Metrics:
    if metrics.get("spread", 1) < COLLAPSED_SPREAD:
        raise SpanwiseError(
            f"fit: the encoder has collapsed in round {metrics['epoch']}: it gives every window nearly the same "
            f"answer (spread {metrics['spread']:.2g}, where 1 is sound). Lower learning_rate, or give a more varied "
            "source."
        )
    return {}
