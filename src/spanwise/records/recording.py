"""One continuous acquisition: the contract that every reader fulfils."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Channel:
    """One sensor.

    Attributes
    ----------
    position : metres along, across and above the structure.
    clock_offset_s : how long after the recording's start this channel's first sample was taken.
    named : false where the file gives no name, so that only the channel's place identifies it.
    """

    name: str
    unit: str | None = None
    quantity: str | None = None
    position: tuple[float, ...] | None = None
    direction: str | None = None
    clock_offset_s: float = 0.0
    named: bool = True


@lru_cache(maxsize=16)
def numbered_channels(n_channels: int) -> tuple[Channel, ...]:
    """Channels ``ch1``, ``ch2``, ... for data that names none."""
    return tuple(Channel(f"ch{number}", named=False) for number in range(1, n_channels + 1))


@dataclass(frozen=True, eq=False)
class Recording:
    """A recording as it is stored. It holds no open file, and its samples load on demand.

    Attributes
    ----------
    sample_rate_hz : None where the file states no rate or its stamps are uneven.
    read : ``read(start, stop)`` gives those samples in physical units, shape (n_channels, stop - start).
        Missing samples are NaN. The caller must not write to the result.
    times_s : each sample's time from the first, only where the stamps are uneven.
    notes : what the reader assumed or left out, in words.
    """

    channels: tuple[Channel, ...]
    n_samples: int
    sample_rate_hz: float | None
    read: Callable[[int, int], np.ndarray]
    start_time: datetime | None = None
    times_s: np.ndarray | None = None
    format: str = "array"
    notes: tuple[str, ...] = ()


class Source(Protocol):
    """Where a row's samples are. It is small and can be sent to another process."""

    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def key(self) -> str:
        """Equal for two sources whose spans count from the same first sample."""

    @property
    def offset_s(self) -> float:
        """Where its first sample lies in the recording; zero for a whole file."""

    def open(self) -> Recording:
        """Read the header, or raise `InputError`."""
