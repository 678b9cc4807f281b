"""A batch in pieces, which one process computes in turn or torchrun's workers share out, to the same result.

Each piece is seeded and normalised on its own, and gradients are added in double precision, so it does not matter
who computes which. DistributedDataParallel adds them in an order that depends on the number of workers.
"""

import atexit
import os
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import distributed

from spanwise.nn.training import device
from spanwise.records import SpanwiseError

Piece = TypeVar("Piece")


@dataclass(frozen=True)
class Workers:
    rank: int = 0
    count: int = 1

    def add_gradients(
        self, module: torch.nn.Module, pieces: Sequence[Piece], loss: Callable[[Piece], dict[str, torch.Tensor]]
    ) -> dict[str, torch.Tensor]:
        """Give the module the mean of the pieces' gradients, and return the means of their scalars."""
        parameters = [each for each in module.parameters() if each.requires_grad]
        totals = [torch.zeros_like(each, dtype=_widest(each.device)) for each in parameters]
        scalars: Counter[str] = Counter()
        for piece in pieces[self.rank :: self.count]:
            values = loss(piece)
            torch._foreach_add_(totals, torch.autograd.grad(values["loss"], parameters, materialize_grads=True))
            scalars.update({name: float(value.detach()) for name, value in values.items()})
        if self.count > 1:
            # One message, since each costs a round trip.
            with _explained():
                distributed.all_reduce(joined := torch.cat([total.flatten() for total in totals]))
            for total, part in zip(totals, joined.split([total.numel() for total in totals]), strict=True):
                total.copy_(part.view(total.shape))
            scalars = self._summed(scalars)
        for parameter, total in zip(parameters, totals, strict=True):
            parameter.grad = total.div_(len(pieces)).to(parameter.dtype)
        return {name: torch.tensor(value / len(pieces)) for name, value in scalars.items()}

    def agree(self, value: object) -> bool:
        """Whether every worker holds the same value."""
        return all(each == value for each in self._gathered(value))

    def _gathered(self, value: object) -> list:
        values = [value] * self.count
        if self.count > 1:
            with _explained():
                distributed.all_gather_object(values, value)
        return values

    def _summed(self, scalars: Counter[str]) -> Counter[str]:
        total: Counter[str] = Counter()
        for each in self._gathered(dict(scalars)):
            total.update(each)
        return total


def _widest(where: torch.device) -> torch.dtype:
    return torch.float32 if where.type == "mps" else torch.float64


def join_workers() -> Workers:
    """Join the other workers if torchrun started this process."""
    if not distributed.is_torchelastic_launched():
        return Workers()
    if device().type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    if not distributed.is_initialized():
        store, rank, count = next(distributed.rendezvous("env://"))
        own = distributed.PrefixStore(_attempt(store, rank, count), store)
        backend = "nccl" if device().type == "cuda" else "gloo"
        distributed.init_process_group(backend, store=own, rank=rank, world_size=count)
        atexit.register(distributed.destroy_process_group)
    return Workers(distributed.get_rank(), distributed.get_world_size())


def _attempt(store: distributed.Store, rank: int, count: int) -> str:
    """A name that only the workers now alive agree on.

    After a restart, torchrun's store still holds the dead workers' addresses, and its count of restarts can differ
    between machines.
    """
    mine = uuid.uuid4().hex
    if rank:
        store.set(f"asking/{rank}", mine)
        name = store.get(f"answer/{mine}").decode()
        store.set(f"{name}/{rank}", "")
        return name
    while waiting := [other for other in range(1, count) if not store.check([f"{mine}/{other}"])]:
        for other in waiting:
            store.set(f"answer/{store.get(f'asking/{other}').decode()}", mine)
        time.sleep(0.02)
    return mine


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise SpanwiseError("fit: another worker has stopped. Run the same command again, and it resumes.") from error
