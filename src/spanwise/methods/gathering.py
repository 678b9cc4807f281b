"""Reads a bounded sample of the rows given to `adapt`, as prepared windows."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from spanwise.features.blocks import Span, batched, count_windows, open_span, prepare, read_blocks
from spanwise.features.choosing import WINDOW_SAMPLES, PreparationSettings, choose_preparation
from spanwise.features.examples import Examples, evenly
from spanwise.features.preparation import Preparation
from spanwise.methods.roles import Roles
from spanwise.records import InputError, Records, progress

#: The most windows kept of each role, for up to six channels of the usual length; fewer for larger windows.
MOST_WINDOWS = {"reference": 512, "shots": 1024, "unlabelled": 640}
FEWEST_WINDOWS = 128
#: Runs of windows show how a recording varies, so a long reference gives fewer recordings rather than thinner ones.
WINDOWS_PER_RECORDING = 8
N_SURVEYED_ROWS = 6


def pick_preparation(roles: Roles, settings: PreparationSettings) -> Preparation:
    """Choose a preparation from the reference and the shots."""
    records = roles.reference + roles.shots
    if not len(records):
        raise InputError("adapt: there is nothing to learn from. Give a reference, shots, or both.")
    surveyed = [0, *evenly(len(records), N_SURVEYED_ROWS)]
    bounds = records.spans_s()
    spans = [open_span(records.sources[row], *bounds[row]) for row in surveyed]
    durations_s, rates_hz = [span.duration_s for span in spans], [span.sample_rate_hz for span in spans]
    for row in len(roles.reference) + evenly(len(roles.shots), MOST_WINDOWS["shots"]):
        span = open_span(records.sources[row], *bounds[row])
        durations_s.append(span.duration_s)
        if span.sample_rate_hz < min(rates_hz):
            spans.append(span)
            rates_hz.append(span.sample_rate_hz)
    # A stray short row should be refused by name, not shrink every window.
    typical_s = min(float(np.median(durations_s)), WINDOW_SAMPLES / min(rates_hz))
    return choose_preparation(spans, min(each for each in durations_s if each >= typical_s / 4), settings)


def window_budget(role: str, preparation: Preparation) -> int:
    share = 6 * WINDOW_SAMPLES / (len(preparation.channels) * preparation.n_samples)
    return max(FEWEST_WINDOWS, int(MOST_WINDOWS[role] * min(1, share)))


@dataclass
class Gatherer:
    """Gathers each role in turn, numbering recordings across them and logging what it sets aside."""

    preparation: Preparation
    covariates: list[str]
    recordings: dict[tuple[str, str], int]
    log: list[str] = field(default_factory=list)
    times_s: dict[int, float] = field(default_factory=dict)

    def gather(self, role: str, records: Records, classes: np.ndarray | None = None) -> tuple[Examples, np.ndarray]:
        """The examples of one role, and the `Fault` of each of their channels."""
        classes = np.full(len(records), -1) if classes is None else classes
        names = [
            ("" if survey is None else str(survey), str(name))
            for survey, name in zip(records.column("survey"), records.column("recording"), strict=True)
        ]
        numbers = np.array([self.recordings.setdefault(name, len(self.recordings)) for name in names], int)
        bounds, times = records.spans_s(), records.column("time")
        budget = window_budget(role, self.preparation) // max(1, len(np.unique(classes)))

        def span(row: int) -> Span:
            return open_span(records.sources[row], *bounds[row])

        def count(row: int) -> int:
            try:
                opened = span(row)
                self.preparation.match(opened.recording.channels, opened.name)
                if isinstance(time := times[row] or opened.recording.start_time, datetime):
                    # A time with no zone is read as UTC, so that the computer's own zone plays no part.
                    self.times_s[int(numbers[row])] = time.replace(tzinfo=time.tzinfo or UTC).timestamp()
                return count_windows(opened, self.preparation)
            except InputError as error:
                if role != "unlabelled":
                    raise
                self.log.append(f"Unlabelled record set aside: {error}")
                return 0

        chosen: dict[int, np.ndarray] = {}
        for each in np.unique(classes):
            rows = np.flatnonzero(classes == each)
            rows = rows[np.lexsort((bounds[rows, 0], numbers[rows]))]
            rows = rows[_thinned(numbers[rows], np.ones(len(rows), int), budget)]
            chosen |= _choose_windows(rows, numbers[rows], np.array([count(row) for row in rows]), budget)

        rows = np.repeat(list(chosen), [len(windows) for windows in chosen.values()]).astype(int)
        shape = (len(rows), len(self.preparation.channels))
        windows, faults = (
            np.empty((*shape, self.preparation.n_samples), np.float32),
            np.empty(shape, np.uint8),
        )
        blocks = (block for row in chosen for block in read_blocks(row, span(row), self.preparation, chosen[row]))
        with progress.task(f"Reading the {role}", len(rows)) as advance:
            done = 0
            for batch in batched(blocks):
                filled = slice(done, done + sum(len(block.raw) for block in batch))
                windows[filled], faults[filled] = prepare(batch, self.preparation)
                advance(filled.stop - done)
                done = filled.stop
        covariates = covariate_values(records, self.covariates)[rows]
        return Examples(windows=windows, recordings=numbers[rows], classes=classes[rows], covariates=covariates), faults


def covariate_values(records: Records, names: list[str] | tuple[str, ...]) -> np.ndarray:
    """Shape (n_rows, n_names), with NaN where the records do not have one."""
    values = np.full((len(records), len(names)), np.nan)
    have = records.covariates if names else []
    for place, name in enumerate(names):
        if name in have:
            values[:, place] = np.array(records.column(name), float)
    return values


def _thinned(recordings: np.ndarray, n_windows: np.ndarray, budget: int) -> np.ndarray:
    """A mask of the rows of evenly spread recordings, few enough that each keeps a run of windows."""
    distinct, index = np.unique(recordings, return_inverse=True)
    run = np.minimum(np.bincount(index, n_windows), WINDOWS_PER_RECORDING).mean()
    return np.isin(recordings, distinct[evenly(len(distinct), max(1, int(budget / max(1, run))))])


def _choose_windows(
    rows: np.ndarray, recordings: np.ndarray, n_windows: np.ndarray, budget: int
) -> dict[int, np.ndarray]:
    """For each row that is used, the positions of its windows that are."""
    n_windows = n_windows * _thinned(recordings, n_windows, budget)
    ends = np.cumsum(n_windows)
    picked = evenly(ends[-1], budget)
    parts = np.split(picked, np.searchsorted(picked, ends[:-1]))
    return {int(row): part - first for row, part, first in zip(rows, parts, ends - n_windows, strict=True) if len(part)}
