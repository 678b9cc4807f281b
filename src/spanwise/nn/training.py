"""The one training loop. A method brings a module, an optimiser, its batches and a loss."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch

from spanwise.nn.checkpoints import Checkpoint
from spanwise.records import SpanwiseError, progress

Batch = TypeVar("Batch")
#: What is known of an epoch, by name.
Metrics = dict[str, float]


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


@contextmanager
def seeded(*seeds: int) -> Iterator[np.random.Generator]:
    """Seed PyTorch's generators, and put them back afterwards. Yields a NumPy generator of the same seeds."""
    rng = np.random.default_rng(seeds)
    with torch.random.fork_rng():
        torch.manual_seed(int(rng.integers(2**62)))
        yield rng


def train(
    module: torch.nn.Module,
    optimiser: torch.optim.Optimizer,
    batches: Callable[[np.random.Generator], Iterable[Batch]],
    step: Callable[[Batch], dict[str, torch.Tensor]],
    n_epochs: int,
    seed: int,
    *,
    after_step: Callable[[], object] | None = None,
    after_epoch: Callable[[Metrics], Metrics] | None = None,
    keep_lowest: str | None = None,
    patience: int | None = None,
    checkpoint: Checkpoint | None = None,
) -> list[Metrics]:
    """Train `module` in place, leave it in evaluation mode, and give each epoch's metrics.

    Parameters
    ----------
    batches : gives an epoch's batches. Each epoch is seeded on its own, by `seed` and its number.
    step : from a batch, the ``loss`` to lower and any other scalars to average over the epoch. If the loss has no
        gradient, `step` has set the module's itself.
    after_step : for a schedule by steps, or a moving average of weights.
    after_epoch : is given the epoch's means, in evaluation mode and without gradients, and adds its own. It may
        step a scheduler, and raise `SpanwiseError` to stop with a reason.
    keep_lowest : end with the weights of the epoch in which this metric was lowest, not with the last.
    patience : stop once that metric has not fallen for this many epochs.
    checkpoint : is resumed from, and written after each epoch. It holds the module and the optimiser's moments, so
        any other state, such as a count of steps, belongs in the module's buffers.
    """
    history: list[Metrics] = checkpoint.restore(module, optimiser) if checkpoint else []
    lowest, best_epoch, kept = math.inf, 0, None
    with progress.task("Training", n_epochs - len(history)) as advance:
        for epoch in range(len(history) + 1, n_epochs + 1):
            totals: Counter[str] = Counter()
            n_steps = 0
            with seeded(seed, epoch) as rng:
                module.train()
                for batch in batches(rng):
                    optimiser.zero_grad()
                    scalars = step(batch)
                    if scalars["loss"].requires_grad:
                        scalars["loss"].backward()
                    optimiser.step()
                    if after_step:
                        after_step()
                    totals.update({name: value.detach() for name, value in scalars.items()})
                    n_steps += 1
                metrics = {name: float(total) / n_steps for name, total in totals.items()}
                metrics |= {"epoch": epoch, "learning_rate": optimiser.param_groups[0]["lr"]}
                if not math.isfinite(metrics["loss"]):
                    raise SpanwiseError(f"training: the loss is not finite in epoch {epoch}. Lower the learning rate.")
                module.eval()
                with torch.no_grad():
                    metrics |= after_epoch(metrics) if after_epoch else {}
            history.append(metrics)
            if keep_lowest and metrics[keep_lowest] < lowest:
                lowest, best_epoch, kept = metrics[keep_lowest], epoch, copy.deepcopy(module.state_dict())
            if checkpoint:
                checkpoint.save(module, optimiser, history)
            advance(1)
            if keep_lowest and patience and epoch - best_epoch >= patience:
                break
    module.eval()
    if kept is not None:
        module.load_state_dict(kept)
    return history
