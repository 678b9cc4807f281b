"""What was understood of a file, as it is stored."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spanwise.io.readers.request import Spectrum
from spanwise.io.source import FileSource
from spanwise.io.stamps import GAP_STEPS, rate_behind_rounding, usual_step_s
from spanwise.records import Recording, Source

_BLOCK_VALUES = 1 << 21


def describe(source: Source) -> dict[str, Any]:
    """A file's rate, length, start and channels, ready for JSON.

    Nothing is resampled: the count is of stored samples, the RMS keeps the mean, and the rate is None where
    stamps are uneven by more than 1%.
    """
    recording = source.stored() if isinstance(source, FileSource) else source.open()
    n_valid, squares = np.zeros((2, len(recording.channels)))
    for _, block in blocks(recording):
        valid = np.isfinite(block)
        n_valid += valid.sum(axis=1)
        with np.errstate(over="ignore"):
            squares += np.square(block if valid.all() else np.where(valid, block, 0), dtype=float).sum(axis=1)
    return {
        "file": source.name,
        "format": recording.format,
        "is_time_series": not isinstance(recording, Spectrum),
        "sample_rate_hz": recording.sample_rate_hz,
        "n_samples": recording.n_samples,
        "n_channels": len(recording.channels),
        "duration_s": duration_s(recording),
        "start_time": recording.start_time and recording.start_time.isoformat(),
        "uneven_stamps": None if recording.times_s is None else _stamps(recording.times_s),
        "channels": [
            {
                "name": channel.name,
                "unit": channel.unit,
                "rms": float(np.sqrt(total / count)) if count and np.isfinite(total) else None,
                "n_missing": recording.n_samples - int(count),
                "clock_offset_s": channel.clock_offset_s,
            }
            for channel, total, count in zip(recording.channels, squares, n_valid, strict=True)
        ],
        "notes": list(recording.notes),
    }


def blocks(recording: Recording) -> Iterator[tuple[int, np.ndarray]]:
    """All samples, in pieces of bounded size, each with the place of its first."""
    step = max(_BLOCK_VALUES // len(recording.channels), 1)
    for start in range(0, recording.n_samples, step):
        yield start, recording.read(start, min(start + step, recording.n_samples))


def duration_s(recording: Recording) -> float | None:
    if recording.sample_rate_hz:
        return recording.n_samples / recording.sample_rate_hz
    return None if recording.times_s is None else float(recording.times_s[-1])


def _stamps(times_s: np.ndarray) -> dict[str, Any]:
    steps_s, rounded_hz = np.diff(times_s), rate_behind_rounding(times_s)
    step_s = 1 / rounded_hz if rounded_hz else usual_step_s(times_s)
    return {
        "usual_rate_hz": 1 / step_s if step_s else None,
        "only_rounded": rounded_hz is not None,
        "shortest_step_s": float(steps_s.min()),
        "longest_step_s": float(steps_s.max()),
        "n_gaps": 0 if rounded_hz else int(np.count_nonzero(steps_s > GAP_STEPS * step_s)),
    }
