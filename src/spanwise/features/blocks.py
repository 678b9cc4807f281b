"""Streams rows as blocks of prepared windows, so that memory does not grow with the recordings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from spanwise.features.preparation import Match, Preparation
from spanwise.features.quality import LARGEST_READING, Fault, find_faults
from spanwise.features.timebase import evenly_sampled
from spanwise.records import InputError, Recording, Source

#: The most windows whose evidence is pooled at once: eleven minutes at 100 Hz.
BLOCK_WINDOWS = 32
BLOCK_SAMPLES = 1_000_000


@dataclass(frozen=True)
class Span:
    """The samples of a recording that a row selects."""

    name: str
    recording: Recording
    sample_rate_hz: float
    first: int
    n_samples: int
    offset_s: float

    @property
    def duration_s(self) -> float:
        return self.n_samples / self.sample_rate_hz


def open_span(source: Source, start_s: float, stop_s: float) -> Span:
    """Open a row's recording on an even time base, and find its span."""
    recording = evenly_sampled(source.open(), source.name)
    rate = recording.sample_rate_hz
    assert rate is not None
    length_s = recording.n_samples / rate
    start_s, stop_s = start_s - source.offset_s, stop_s - source.offset_s
    if not 0 <= start_s < min(stop_s, length_s):
        raise InputError(
            f"{source.name}: the span from {start_s:g} s to {min(stop_s, max(length_s, start_s)):g} s selects "
            f"nothing of its {length_s:g} s. Correct start_s and stop_s."
        )
    # A stop typed as a round number may pass the end a little; by more, the file is shorter than was thought.
    if np.isfinite(stop_s) and stop_s > 1.01 * length_s + 1 / rate:
        raise InputError(
            f"{source.name}: the span stops at {stop_s:g} s, but the recording lasts {length_s:g} s. "
            "Correct stop_s, or check whether the file was cut off."
        )
    first = round(start_s * rate)
    n_samples = min(round(min(stop_s - start_s, length_s) * rate), recording.n_samples - first)
    return Span(source.name, recording, rate, first, n_samples, source.offset_s)


@dataclass(frozen=True)
class Block:
    """The raw samples of some windows of one row, shape (n_windows, n_channels, n_raw_samples)."""

    row: int
    raw: np.ndarray
    sample_rate_hz: float
    starts_s: np.ndarray


def count_windows(span: Span, preparation: Preparation) -> int:
    """How many whole windows a span holds: at least one."""
    n_windows = span.n_samples // preparation.n_raw_samples(span.sample_rate_hz, span.name)
    if not n_windows:
        raise InputError(
            f"{span.name}: its {span.duration_s:g} s are shorter than one window of {preparation.window_s:g} s. "
            "Give a longer record, or adapt with a shorter window_s."
        )
    return n_windows


def read_blocks(row: int, span: Span, preparation: Preparation, chosen: np.ndarray | None = None) -> Iterator[Block]:
    """Read a span's windows, or the `chosen` ones, in blocks of nearly equal size."""
    match = preparation.match(span.recording.channels, span.name)
    n_raw = preparation.n_raw_samples(span.sample_rate_hz, span.name)
    if chosen is None:
        chosen = np.arange(count_windows(span, preparation))
    starts = span.first + n_raw * chosen
    most = min(BLOCK_WINDOWS, max(1, 4 * BLOCK_SAMPLES // (n_raw * len(span.recording.channels))))
    n_blocks = -(-len(starts) // most)
    for block in range(n_blocks):
        part = starts[block * len(starts) // n_blocks : (block + 1) * len(starts) // n_blocks]
        raw = _read_windows(span.recording, match, part.tolist(), n_raw)
        yield Block(row, raw, span.sample_rate_hz, span.offset_s + part / span.sample_rate_hz)


def _read_windows(recording: Recording, match: Match, starts: list[int], n_raw: int) -> np.ndarray:
    if starts[-1] - starts[0] == n_raw * (len(starts) - 1):
        run = match.apply(recording.read(starts[0], starts[-1] + n_raw))
        raw = run.reshape(len(run), len(starts), n_raw).swapaxes(0, 1)
    else:
        raw = np.stack([match.apply(recording.read(start, start + n_raw)) for start in starts])
    return raw.astype(np.result_type(raw, np.float32), copy=False)


def batched(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Join consecutive small blocks of one rate and precision, to share the cost of each array operation."""
    batch: list[Block] = []
    n_windows = 0
    for block in blocks:
        n_windows += len(block.raw)
        if batch and (
            n_windows > BLOCK_WINDOWS
            or n_windows * block.raw[0].size > BLOCK_SAMPLES
            or (block.sample_rate_hz, block.raw.dtype) != (batch[0].sample_rate_hz, batch[0].raw.dtype)
        ):
            yield batch
            batch, n_windows = [], len(block.raw)
        batch.append(block)
    if batch:
        yield batch


def prepare(batch: list[Block], preparation: Preparation) -> tuple[np.ndarray, np.ndarray]:
    """Check and condition a batch.

    Returns
    -------
    windows : float32, shape (n_windows, n_channels, n_samples).
    faults : a `Fault` per window and channel.
    """
    raw = np.concatenate([block.raw for block in batch])
    faults = find_faults(raw)
    for window, channel in zip(*np.nonzero(faults == Fault.MISSING), strict=True):
        # Such a channel is used only where no sound one is left, and then under the status "sensor fault".
        samples = raw[window, channel]
        present = np.abs(samples) < LARGEST_READING
        samples[~present] = samples[present].mean() if present.any() else 0
    return preparation.condition(raw, batch[0].sample_rate_hz), faults
