"""Samples that arrive in blocks, kept in memory while they are few and on disk after that."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from spanwise.io.readers.raw import RawArray, Scratch, rows_of

MEMORY_BYTES = 32 << 20


class Spool:
    def __init__(self, memory_bytes: int = MEMORY_BYTES) -> None:
        self._memory_bytes = memory_bytes
        self._blocks: list[np.ndarray | RawArray] = []
        self._starts = [0]
        self._scratch: Scratch | None = None
        self.held_bytes = 0

    @property
    def n_rows(self) -> int:
        return self._starts[-1]

    def append(self, block: np.ndarray) -> None:
        """Add samples of shape (n_columns, n_rows)."""
        if not block.size:
            return
        self._starts.append(self.n_rows + block.shape[1])
        if self.held_bytes + block.nbytes <= self._memory_bytes:
            self.held_bytes += block.nbytes
            self._blocks.append(block)
            return
        self._scratch = self._scratch or Scratch()
        offset = self._scratch.append(np.ascontiguousarray(block).data)
        self._blocks.append(RawArray(self._scratch.opened, offset, block.shape, block.dtype))

    def read(self, columns: Sequence[int], start: int, stop: int) -> np.ndarray:
        parts = []
        for number, first, last in pieces(self._starts, start, stop):
            block = self._blocks[number]
            if isinstance(block, RawArray):
                parts.append(block.span(1, first, last, columns))
            else:
                parts.append(rows_of(block[:, first:last], columns))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)


def pieces(starts: Sequence[int], start: int, stop: int) -> list[tuple[int, int, int]]:
    """Each block that a span touches, with the span's ends in it. `starts` ends with the total length."""
    return [
        (number, max(start - starts[number], 0), min(stop, starts[number + 1]) - starts[number])
        for number in range(bisect_right(starts, start) - 1, bisect_left(starts, stop))
    ]
