"""Spans of an array that lies uncompressed in a file."""

import math
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np

from spanwise.io.problems import FileProblem, cut_off

Opener = Callable[[], AbstractContextManager[IO[bytes]]]


@dataclass(frozen=True)
class RawArray:
    """An array of one or two dimensions. It is read and not mapped, since mapped pages stay resident.

    Attributes
    ----------
    opener : gives the open file, for the length of one read.
    offset : where the first value lies in it, in bytes.
    """

    opener: Opener
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype
    fortran_order: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def span(self, axis: int, start: int, stop: int, others: Sequence[int] | None = None) -> np.ndarray:
        """Places `start` to `stop` along `axis`, shape (n_others, stop - start)."""
        length = self.shape[axis]
        n_others = math.prod(self.shape) // length
        interleaved = n_others > 1 and axis == (len(self.shape) - 1 if self.fortran_order else 0)
        with self.opener() as file:
            if interleaved:
                values = self._fill(file, start * n_others, np.empty((stop - start, n_others), self.dtype)).T
                return values if others is None else values[list(others)]
            values = np.empty((n_others if others is None else len(others), stop - start), self.dtype)
            if others is None and stop - start == length:
                return self._fill(file, 0, values)
            for row, other in zip(values, range(n_others) if others is None else others, strict=True):
                self._fill(file, other * length + start, row)
            return values

    def _fill(self, file: IO[bytes], first: int, values: np.ndarray) -> np.ndarray:
        file.seek(self.offset + first * self.dtype.itemsize)
        if file.readinto(values.reshape(-1).view(np.uint8)) < values.nbytes:  # type: ignore[attr-defined]
            raise cut_off("it ends before its last sample")
        return values


def opener_of(path: Path) -> Opener:
    return lambda: path.open("rb")


class Scratch:
    """A nameless temporary file, for samples that had to be unpacked. It goes when nothing uses it."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as this object
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    @contextmanager
    def opened(self) -> Iterator[IO[bytes]]:
        with self._lock:
            yield self._file

    def append(self, data: bytes | memoryview) -> int:
        """Write at the end, and give the offset."""
        with self.opened() as file:
            offset = file.seek(0, 2)
            try:
                file.write(data)
                file.flush()
            except OSError as error:
                raise FileProblem(
                    f"there is no room to unpack it in {tempfile.gettempdir()}. Make room, or set TMPDIR."
                ) from error
        return offset


def rows_of(samples: np.ndarray, rows: Sequence[int]) -> np.ndarray:
    """Some rows of an array; a view where they lie together."""
    if list(rows) == list(range(rows[0], rows[0] + len(rows))):
        return samples[rows[0] : rows[0] + len(rows)]
    return samples[list(rows)]


def stacked(parts: Iterable[np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """Blocks of rows in one array, taken one at a time. Where a block is short, its last samples are missing."""
    values, row = np.empty((0, 0)), 0
    for part in map(np.atleast_2d, parts):
        dtype = np.result_type(values.dtype if row else np.float32, part.dtype)
        values = values.astype(dtype, copy=False) if row else np.empty(shape, dtype)
        rows = values[row : row + len(part)]
        rows[:, : part.shape[1]], rows[:, part.shape[1] :] = part, np.nan
        row += len(part)
    return values
