"""Put a recording on an even grid of time, shared by all its channels."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache

import numpy as np

from spanwise.io.stamps import GAP_STEPS, rate_behind_rounding, tidy, usual_step_s
from spanwise.records import InputError, Recording

# A grid this many times longer than the data is nearly all gap: its clock jumped.
_MOST_GAP = 100
# Samples on each side of a point that its interpolation uses.
_REACH = 16
# A shift below this share of a sample is rounding in the file's header.
_WHOLE_SAMPLE = 1e-3


def evenly_sampled(recording: Recording, name: str) -> Recording:
    """The recording with one rate and one clock. Gaps become NaN, and are never filled.

    Parameters
    ----------
    recording : as its reader gives it. It is returned itself if it needs nothing.
    name : what messages call it.
    """
    if recording.sample_rate_hz is None:
        recording = _on_even_grid(recording, name)
    if any(channel.clock_offset_s for channel in recording.channels):
        recording = _on_one_clock(recording, name)
    return recording


@lru_cache(maxsize=2)
def _on_even_grid(recording: Recording, name: str) -> Recording:
    times_s = recording.times_s
    if times_s is None:
        why = "".join(f" {note}" for note in recording.notes if "time_unit" in note)
        raise InputError(
            f"{name}: the file states no sample rate. Give it in the manifest column sample_rate_hz, "
            f"or with --sample-rate-hz.{why}"
        )
    if rate_hz := rate_behind_rounding(times_s):
        note = f"The time stamps are rounded; they fit {rate_hz:g} Hz."
        return replace(recording, sample_rate_hz=rate_hz, times_s=None, notes=(*recording.notes, note))

    rate_hz = _grid_rate_hz(times_s, name)

    def read(start: int, stop: int) -> np.ndarray:
        return _interpolated(recording.read, times_s, np.arange(start, stop) / rate_hz, 1 / rate_hz)

    note = f"Uneven time stamps were resampled to {rate_hz:g} Hz; gaps are left empty."
    return replace(
        recording,
        n_samples=int(times_s[-1] * rate_hz + 1e-6) + 1,
        sample_rate_hz=rate_hz,
        read=read,
        times_s=None,
        notes=(*recording.notes, note),
    )


def _grid_rate_hz(times_s: np.ndarray, name: str) -> float:
    if (back := np.flatnonzero(times_s[1:] < times_s[:-1])).size:
        raise InputError(
            f"{name}: time runs backwards at sample {back[0] + 2}. Sort the rows, or split the file there."
        )
    step_s = usual_step_s(times_s)
    if not step_s or np.count_nonzero(times_s[1:] == times_s[:-1]) > len(times_s) / 2:
        raise InputError(
            f"{name}: most time stamps repeat, so they give no rate. Export finer stamps, or remove them "
            "and give the manifest column sample_rate_hz or --sample-rate-hz."
        )
    if times_s[-1] / step_s > _MOST_GAP * len(times_s):
        raise InputError(
            f"{name}: gaps take up over 99% of its time; the longest follows sample "
            f"{np.diff(times_s).argmax() + 1}. Split the file there, or correct its clock."
        )
    # A round rate gives every file of one logger the same grid.
    return tidy(1 / step_s, 0.005)


def _interpolated(
    read: Callable[[int, int], np.ndarray], times_s: np.ndarray, grid_s: np.ndarray, step_s: float
) -> np.ndarray:
    if not grid_s.size:
        return read(0, 0)
    first = max(int(np.searchsorted(times_s, grid_s[0], "right")) - _REACH, 0)
    last = min(int(np.searchsorted(times_s, grid_s[-1], "right")) + _REACH, len(times_s))
    stamps_s, samples = times_s[first:last], read(first, last)
    after = np.searchsorted(stamps_s, grid_s, "right").clip(1, len(stamps_s) - 1)
    since_s, until_s = grid_s - stamps_s[after - 1], stamps_s[after] - grid_s
    width_s = np.maximum(since_s + until_s, 1e-12 * step_s)
    values = samples[:, after - 1] * (until_s / width_s) + samples[:, after] * (since_s / width_s)

    # A cubic through four neighbours keeps high frequencies that a line would damp. Bunched stamps would
    # make it swing, and a gap would bend it, so the line stays there.
    inner = np.flatnonzero((after >= 2) & (after < len(stamps_s) - 1))
    around = after[inner] + np.arange(-2, 2)[:, None]
    steps = np.diff(stamps_s[around], axis=0) / step_s
    regular = ((steps > 0.3) & (steps < GAP_STEPS)).all(axis=0)
    inner, around = inner[regular], around[:, regular]
    nodes = (stamps_s[around] - grid_s[inner]) / step_s
    cubic = np.zeros((len(samples), len(inner)))
    for node in range(4):
        others = np.delete(nodes, node, axis=0)
        cubic += samples[:, around[node]] * (others / (others - nodes[node])).prod(axis=0)
    values[:, inner] = np.where(np.isnan(cubic), values[:, inner], cubic)

    nearest = np.where(since_s <= until_s, after - 1, after)
    distance = np.minimum(np.abs(since_s), np.abs(until_s)) / step_s
    in_gap = width_s > GAP_STEPS * step_s
    taken = in_gap | (distance < _WHOLE_SAMPLE)
    values[:, taken] = samples[:, nearest[taken]]
    values[:, in_gap & (distance > 0.5)] = np.nan
    return values


def _on_one_clock(recording: Recording, name: str) -> Recording:
    """Keep the time that all channels cover."""
    rate_hz = recording.sample_rate_hz or 1.0
    offsets_s = np.array([channel.clock_offset_s for channel in recording.channels])
    shifts = (offsets_s.max() - offsets_s) * rate_hz
    shifts = np.where(np.abs(shifts - shifts.round()) < _WHOLE_SAMPLE, shifts.round(), shifts)
    n_samples = recording.n_samples - int(np.ceil(shifts.max()))
    if n_samples < 1:
        raise InputError(
            f"{name}: its channels start {np.ptp(offsets_s):g} s apart and share no time. "
            "Pick those that belong together with --select or the manifest column select."
        )

    def read(start: int, stop: int) -> np.ndarray:
        aligned = np.empty((len(shifts), stop - start))
        for shift in np.unique(shifts) if stop > start else ():
            aligned[shifts == shift] = _shifted(recording, shifts == shift, start, stop, shift)
        return aligned

    start_time = recording.start_time and recording.start_time + timedelta(seconds=float(offsets_s.max()))
    return replace(
        recording,
        channels=tuple(replace(channel, clock_offset_s=0.0) for channel in recording.channels),
        n_samples=n_samples,
        read=read,
        start_time=start_time,
        notes=(*recording.notes, f"Channels that start up to {np.ptp(offsets_s):g} s apart were aligned."),
    )


def _shifted(recording: Recording, rows: np.ndarray, start: int, stop: int, shift: float) -> np.ndarray:
    """Some channels, `shift` samples later. A windowed sinc gives the part of a sample."""
    whole = int(shift)
    if shift == whole:
        return recording.read(start + whole, stop + whole)[rows]
    first, last = start + whole - _REACH + 1, stop + whole + _REACH
    samples = recording.read(max(first, 0), min(last, recording.n_samples))[rows]
    samples = np.pad(samples, [(0, 0), (max(-first, 0), max(last - recording.n_samples, 0))], "edge")
    distances = np.arange(1 - _REACH, _REACH + 1) - (shift - whole)
    taps = np.sinc(distances) * np.cos(np.pi * distances / (2 * _REACH)) ** 2
    return np.array([np.correlate(channel, taps / taps.sum(), "valid") for channel in samples])
