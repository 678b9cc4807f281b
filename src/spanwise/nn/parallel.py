"""A batch in pieces, which one process computes in turn or torchrun's workers share out, to the same result.

Each piece is seeded and normalised on its own, and gradients are added in double precision, so it does not matter
who computes which. DistributedDataParallel adds them in an order that depends on the number of workers.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import distributed

from spanwise.nn.training import device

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
            for sent in [distributed.all_reduce(total, async_op=True) for total in totals]:
                sent.wait()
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
            distributed.all_gather_object(values, value)
        return values

    def _summed(self, scalars: Counter[str]) -> Counter[str]:
        total: Counter[str] = Counter()
        for each in self._gathered(dict(scalars)):
            total.update(each)
        return total


def _widest(where: torch.device) -> torch.dtype:
    return torch.float32 if where.type == "mps" else torch.float64


@contextmanager
def workers() -> Iterator[Workers]:
    """Join the other workers if torchrun started this process."""
    if not distributed.is_torchelastic_launched():
        yield Workers()
        return
    if device().type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    if not distributed.is_initialized():
        distributed.init_process_group("nccl" if device().type == "cuda" else "gloo")
    yield Workers(distributed.get_rank(), distributed.get_world_size())
