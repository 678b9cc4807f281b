"""Streams records as pools: runs of one recording's sound windows, whose spectra are averaged."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from spanwise.features.blocks import Block, Span, batched, count_windows, open_span, prepare, read_blocks
from spanwise.features.examples import evenly
from spanwise.features.preparation import Preparation
from spanwise.methods.detection.alarms import row_seconds
from spanwise.records import InputError, Records

#: One window shows a resonance too poorly to place it.
FEWEST_WINDOWS = 2


@dataclass(frozen=True)
class Pool:
    """Scaled windows, the first row that they came from, and when they began, in seconds since 1970 or NaN."""

    windows: np.ndarray
    row: int
    time_s: float


class Pools:
    """The recordings of some records, in order of time, each of which can be read as pools."""

    def __init__(
        self, records: Records, preparation: Preparation, scales: np.ndarray | float = 1.0, fewest: int = FEWEST_WINDOWS
    ) -> None:
        self._scales, self._fewest = scales, fewest
        self.records, self.preparation, self._bounds = records, preparation, records.spans_s()
        self._times_s = row_seconds(records.to_frame())
        names = zip(map(str, records.column("survey")), map(str, records.column("recording")), strict=True)
        rows: dict[tuple[str, str], list[int]] = {}
        for row, name in enumerate(names):
            rows.setdefault(name, []).append(row)
        self.recordings = sorted(
            (sorted(each, key=lambda row: self._bounds[row, 0]) for each in rows.values()),
            key=lambda each: np.nan_to_num(self._times_s[each[0]], nan=np.inf),
        )
        self.problems: dict[int, str] = {}

    def plans(self, size: int, most: int) -> list[tuple[int, np.ndarray]]:
        """At most `most` pools of up to `size` windows, evenly spread.

        Each is its recording's number, and pairs of a row and a window's position in it.
        """
        chosen = evenly(len(self.recordings), most).tolist()
        plans = [(recording, plan) for recording in chosen for plan in self._plan(recording, size)]
        return [plans[place] for place in evenly(len(plans), most)]

    def _plan(self, recording: int, size: int) -> list[np.ndarray]:
        pairs = [np.empty((0, 2), int)]
        for row in self.recordings[recording]:
            try:
                positions = np.arange(count_windows(self._span(row), self.preparation))
                pairs.append(np.column_stack([np.full_like(positions, row), positions]))
            except InputError as error:
                self.problems[row] = str(error)
        windows = np.concatenate(pairs)
        return np.array_split(windows, -(-len(windows) // size)) if len(windows) >= self._fewest else []

    def read(self, plan: np.ndarray) -> Pool | None:
        """The windows that are sound on every channel, or None if under half are."""
        row, position = plan[0].tolist()
        try:
            parts = [prepare(batch, self.preparation) for batch in batched(self._blocks(plan))]
            stated = self._span(row).recording.start_time if np.isnan(self._times_s[row]) else None
        except InputError as error:
            self.problems[row] = str(error)
            return None
        windows = np.concatenate([windows[~faults.any(axis=1)] for windows, faults in parts])
        if len(windows) < max(self._fewest, len(plan) / 2):
            return None
        began_s = stated.timestamp() + self._bounds[row, 0] if stated else self._times_s[row]
        return Pool(windows / self._scales, row, began_s + position * self.preparation.window_s)

    def _blocks(self, plan: np.ndarray) -> Iterator[Block]:
        for row, pairs in groupby(plan.tolist(), key=lambda pair: pair[0]):
            yield from read_blocks(row, self._span(row), self.preparation, np.array([pair[1] for pair in pairs]))

    def _span(self, row: int) -> Span:
        return open_span(self.records.sources[row], *self._bounds[row])
