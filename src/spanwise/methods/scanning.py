"""Runs a model over rows, block by block, leaving out the channels that fail."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from spanwise.features.blocks import Block, batched, open_span, prepare, read_blocks
from spanwise.features.preparation import Preparation
from spanwise.methods.judge import Evidence
from spanwise.methods.threads import map_in_threads
from spanwise.records import InputError, Records, progress

LASTING_SHARE = 1 / 3


class Hearing(NamedTuple):
    """The channels that a window is judged by, and the noise that the model is matched to."""

    channels: tuple[int, ...]
    snr_db: float = np.inf


@dataclass(frozen=True)
class Scan:
    """Per window: its row, start, faults, own evidence, its pool's evidence, the noise it was judged at, and what
    a detector found in its pool."""

    rows: np.ndarray
    starts_s: np.ndarray
    faults: np.ndarray
    own: np.ndarray
    pooled: np.ndarray
    snr_db: np.ndarray | None = None
    found: np.ndarray | None = None


@dataclass(frozen=True)
class Detecting:
    """`find` takes one pool's windows and its row, and gives `width` numbers.

    If it `suffices`, the pools that it is given are not assessed as well.
    """

    find: Callable[[Hearing, np.ndarray, int], np.ndarray]
    width: int
    fewest_windows: int
    suffices: bool


@dataclass(frozen=True)
class Scanner:
    """`check` gives prepared windows' further faults and their noise. `assess` takes windows of the channels
    to use, their rows and their pools, and gives each window's and each pool's evidence."""

    preparation: Preparation
    n_classes: int
    check: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
    assess: Callable[[Hearing, np.ndarray, np.ndarray, np.ndarray], tuple[Evidence, Evidence]]
    detecting: Detecting | None = None

    def scan(self, records: Records, threads: bool) -> tuple[Scan, dict[int, str], dict[int, datetime]]:
        """The evidence of every row that can be read, why each other row cannot, and the times that files state."""
        errors: dict[int, str] = {}
        times: dict[int, datetime] = {}
        with progress.task("Diagnosing", len(records)) as advance:
            batches = batched(self._blocks(records, errors, times, advance))
            parts = list(map_in_threads(self._scan_batch, batches) if threads else map(self._scan_batch, batches))
        if len(records) and len(errors) == len(records):
            raise InputError(errors[0] + f" (None of the {len(records)} rows can be diagnosed.)" * (len(records) > 1))
        evidence, faults = np.empty((0, self.n_classes + 2)), np.empty((0, len(self.preparation.channels)), np.uint8)
        parts.append(Scan(np.empty(0, int), np.empty(0), faults, evidence, evidence, np.empty(0), self._no_findings(0)))
        columns = [np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True)]
        # Half a file is not the record that was asked about.
        whole = ~np.isin(columns[0], list(errors))
        return Scan(*(column[whole] for column in columns)), errors, times

    def _blocks(
        self, records: Records, errors: dict[int, str], times: dict[int, datetime], advance: progress.Advance
    ) -> Iterator[Block]:
        for row, (source, bounds) in enumerate(zip(records.sources, records.spans_s().tolist(), strict=True)):
            done = 0.0
            try:
                span = open_span(source, *bounds)
                if span.recording.start_time:
                    times[row] = span.recording.start_time
                for block in read_blocks(row, span, self.preparation):
                    share = len(block.raw) * self.preparation.window_s / span.duration_s
                    done += share
                    advance(share)
                    yield block
            except InputError as error:
                errors[row] = str(error)
            advance(1 - done)

    def _scan_batch(self, batch: list[Block]) -> Scan:
        windows, faults = prepare(batch, self.preparation)
        sizes = [len(block.raw) for block in batch]
        pools = np.repeat(np.arange(len(batch)), sizes)
        rows = np.repeat([block.row for block in batch], sizes)
        further, snr_db = self.check(windows)
        faults = np.where(faults.any(axis=1, keepdims=True), faults, _by_majority(further, sizes))
        snr_db = _lasting(snr_db, sizes)
        usable = faults == 0
        # With no sound channel, a flagged answer from the faulty ones is better than none.
        unsound = ~usable.any(axis=1)
        usable[unsound] = windows[unsound].any(axis=-1)

        hearings: dict[Hearing, list[int]] = {}
        for window, (mask, noise) in enumerate(zip(usable.tolist(), snr_db.tolist(), strict=True)):
            if channels := tuple(channel for channel, used in enumerate(mask) if used):
                hearings.setdefault(Hearing(channels, noise), []).append(window)
        own, pooled = np.full((2, len(windows), self.n_classes + 2), np.nan)
        found = self._find(hearings, windows, rows, pools)
        settled = ~np.isnan(found[:, 0]) if self.detecting and self.detecting.suffices else None
        for hearing, heard in hearings.items():
            members = heard if settled is None else [window for window in heard if not settled[window]]
            if not members:
                continue
            each, together = self.assess(
                hearing, windows[np.ix_(members, hearing.channels)], rows[members], pools[members]
            )
            own[members] = each.stacked()
            pooled[members] = together.stacked()[np.unique(pools[members], return_inverse=True)[1]]
        return Scan(rows, np.concatenate([block.starts_s for block in batch]), faults, own, pooled, snr_db, found)

    def _no_findings(self, n_windows: int) -> np.ndarray:
        return np.full((n_windows, self.detecting.width if self.detecting else 0), np.nan, np.float32)

    def _find(
        self, hearings: dict[Hearing, list[int]], windows: np.ndarray, rows: np.ndarray, pools: np.ndarray
    ) -> np.ndarray:
        """What is found in each pool's windows that share their channels. They are all taken at their worst noise."""
        found = self._no_findings(len(windows))
        if not self.detecting or pools[-1] + 1 == len(pools):
            return found
        groups: dict[tuple[int, tuple[int, ...]], dict[int, float]] = {}
        for hearing, members in hearings.items():
            for window in members:
                groups.setdefault((pools[window], hearing.channels), {})[window] = hearing.snr_db
        for (_, channels), noises in groups.items():
            if len(chosen := sorted(noises)) >= self.detecting.fewest_windows:
                hearing = Hearing(channels, min(noises.values()))
                found[chosen] = self.detecting.find(hearing, windows[np.ix_(chosen, channels)], rows[chosen[0]])
        return found


def _by_majority(faults: np.ndarray, sizes: list[int]) -> np.ndarray:
    """A wrong gain or cable lasts, so within a block it is there in every window or in none."""
    for block in np.split(faults, np.cumsum(sizes)[:-1]) if faults.any() else ():
        for channel in block.T:
            found = channel[channel > 0]
            channel[:] = np.bincount(found).argmax() if len(found) >= LASTING_SHARE * len(channel) else 0
    return faults


def _lasting(snr_db: np.ndarray, sizes: list[int]) -> np.ndarray:
    """A few windows of a block that stand nearer the floor are a lull in the traffic, not added noise."""
    noisy = np.add.reduceat(np.isfinite(snr_db), np.cumsum(sizes) - sizes, dtype=int)
    return np.where(np.repeat(noisy >= LASTING_SHARE * np.array(sizes), sizes), snr_db, np.inf)
