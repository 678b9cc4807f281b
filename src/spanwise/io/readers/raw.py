"""Spans of an array that lies uncompressed in a file."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

import numpy as np

from spanwise.io.problems import cut_off


@dataclass(frozen=True)
class RawArray:
    """An array of one or two dimensions. It is read and not mapped, since mapped pages stay resident.

    Attributes
    ----------
    opener : gives the open file, for the length of one read.
    offset : where the first value lies in it, in bytes.
    """

    opener: Callable[[], AbstractContextManager[IO[bytes]]]
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran_order: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def span(self, axis: int, start: int, stop: int) -> np.ndarray:
        """Places `start` to `stop` along `axis`, shape (n_others, stop - start)."""
        length = self.shape[axis]
        n_others = math.prod(self.shape) // length
        interleaved = n_others > 1 and axis == (len(self.shape) - 1 if self.fortran_order else 0)
        with self.opener() as file:
            if interleaved:
                return self._fill(file, start * n_others, np.empty((stop - start, n_others), self.dtype)).T
            values = np.empty((n_others, stop - start), self.dtype)
            if stop - start == length:
                return self._fill(file, 0, values)
            for row in range(n_others):
                self._fill(file, row * length + start, values[row])
            return values

    def _fill(self, file: IO[bytes], first: int, values: np.ndarray) -> np.ndarray:
        file.seek(self.offset + first * self.dtype.itemsize)
        if file.readinto(values.reshape(-1).view(np.uint8)) < values.nbytes:  # type: ignore[attr-defined]
            raise cut_off("it ends before its last sample")
        return values
