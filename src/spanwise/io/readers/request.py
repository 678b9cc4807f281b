"""One request to open a file: the user's options going in, and the reader's notes coming out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from spanwise.io.options import ReadOptions, items
from spanwise.io.problems import FileProblem, listed
from spanwise.records import Channel, Recording
from spanwise.records.units import quantity_of

HOW_TO_SELECT = "--select or the manifest column select"

# A candidate this many times the size of every other is evidently the measurement.
_EVIDENT = 3


@dataclass(frozen=True, eq=False)
class Spectrum(Recording):
    """Values over frequency. They can be inspected, and never diagnosed."""


class Request:
    """What every reader is given."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path = path
        self.options = options
        self.notes: list[str] = []
        #: The parts of `select` that nothing has matched yet.
        self.unmatched = {_comparable(part) for part in items(options.select)}
        #: Bytes of samples that the recording keeps, for the cache to count.
        self.held_bytes = 0
        self.offered: list[str] = []

    def selected(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that the user asked for."""
        if not self.unmatched:
            return []
        parts = {name: {_comparable(part) for part in items(name)} for name in names}
        self.offered += parts
        chosen = [name for name in parts if parts[name] and parts[name] <= self.unmatched]
        self.unmatched -= {part for name in chosen for part in parts[name]}
        return chosen

    def mentioned(self, names: Iterable[str]) -> list[str]:
        """Like `selected`, but the names are left for a later step to match."""
        unmatched = set(self.unmatched)
        chosen, self.unmatched = self.selected(names), unmatched
        return chosen

    def choose(self, sizes: Mapping[str, float], what: str) -> str:
        """The candidate that the user asked for, or else the evident one, given the size of each."""
        if chosen := self.selected(sizes):
            if len(chosen) > 1:
                raise FileProblem(f"select names several {what}: {listed(chosen)}. Give each its own row.")
            return chosen[0]
        largest, *others = sorted(sizes, key=lambda name: -sizes[name])
        if others and sizes[largest] < _EVIDENT * sizes[others[0]]:
            names = listed(map(repr, sizes))
            raise FileProblem(f"it holds several {what}: {names}. Pick one with {HOW_TO_SELECT}.")
        if others:
            self.notes.append(
                f"Of its {what}, {largest!r} was read as the evident one. "
                f"With {HOW_TO_SELECT}, pick another: {listed(map(repr, others), 5)}."
            )
        return largest

    def recording(
        self,
        channels: Sequence[Channel],
        n_samples: int,
        sample_rate_hz: float | None,
        read: Callable[[int, int], np.ndarray],
        start_time: datetime | None = None,
        times_s: np.ndarray | None = None,
        kind: type[Recording] = Recording,
    ) -> Recording:
        """Check what a reader found, and wrap it."""
        if not channels or n_samples < 1:
            raise FileProblem("it holds no samples. Check the export.")
        if sample_rate_hz is not None and not 0 < sample_rate_hz < np.inf:
            raise FileProblem(f"its header gives a rate of {sample_rate_hz:g} Hz. Export it again.")
        self.held_bytes += 0 if times_s is None else times_s.nbytes
        rate_hz = sample_rate_hz and float(sample_rate_hz)
        return kind(_distinct(channels), int(n_samples), rate_hz, read, start_time, times_s)


def channel(name: str, unit: str | None = None, clock_offset_s: float = 0.0, named: bool = True) -> Channel:
    """A channel, with the quantity that its unit implies."""
    unit = (unit or "").strip() or None
    return Channel(name.strip(), unit, quantity_of(unit), clock_offset_s=clock_offset_s, named=named)


def _distinct(channels: Sequence[Channel]) -> tuple[Channel, ...]:
    """Models match channels by name, so a repeated name gets a number."""
    counts: dict[str, int] = {}
    result = []
    for each in channels:
        counts[each.name] = count = counts.get(each.name, 0) + 1
        result.append(each if count == 1 else replace(each, name=f"{each.name} #{count}"))
    return tuple(result)


def _comparable(name: str) -> str:
    return " ".join(name.casefold().split()).strip("/")
