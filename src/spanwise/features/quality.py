"""Faults that show in one channel's raw samples. The checks are free of scale, and leave traffic alone."""

from enum import IntEnum

import numpy as np

N_CHUNKS = 32
#: Instruments mark a lost sample with a number such as 9.9e37.
LARGEST_READING = 1e15
#: A signal with fewer levels than this is so coarsely digitised that repeated values mean nothing.
MIN_LEVELS = 24
#: The share of a window's samples that must sit on its extremes.
CLIPPED_SHARE = 0.004
#: How far a spike stands above the samples around it. A vehicle's impact rings, so it never does.
SPIKE_RATIO = 12.0


class Fault(IntEnum):
    """What is wrong with a channel in a window."""

    NONE = 0
    MISSING = 1
    FLAT = 2
    GAP = 3
    CLIPPED = 4
    SPIKES = 5
    RESCALED = 6
    OUT_OF_STEP = 7
    SWAPPED = 8
    DETACHED = 9
    NOISE_ONLY = 10

    @property
    def words(self) -> str:
        return {
            Fault.MISSING: "missing samples",
            Fault.RESCALED: "changed gain",
            Fault.OUT_OF_STEP: "out of step or inverted",
            Fault.NOISE_ONLY: "nothing but noise",
            Fault.DETACHED: "no longer moves with the others",
        }.get(self, self.name.lower())


def find_faults(raw: np.ndarray) -> np.ndarray:
    """Check windows of shape (n_windows, n_channels, n_samples), giving a `Fault` per window and channel."""
    n_samples = raw.shape[-1]
    edges = np.linspace(0, n_samples, min(N_CHUNKS, n_samples // 16), endpoint=False).astype(int)
    chunk_high, chunk_low = np.maximum.reduceat(raw, edges, axis=-1), np.minimum.reduceat(raw, edges, axis=-1)
    high, low = chunk_high.max(axis=-1), chunk_low.min(axis=-1)
    faults = np.zeros(high.shape, np.uint8)
    faults[high == low] = Fault.FLAT
    faults[~(np.maximum(high, -low) < LARGEST_READING)] = Fault.MISSING

    # Cheap signs pick the few channels that deserve a closer look.
    n_extreme = np.count_nonzero((raw == high[..., None]) | (raw == low[..., None]), axis=-1)
    with np.errstate(invalid="ignore", over="ignore"):
        ranges = chunk_high - chunk_low
    suspects = (
        (Fault.CLIPPED, n_extreme >= max(6, CLIPPED_SHARE * n_samples), _is_clipped),
        (Fault.GAP, (ranges == 0).any(axis=-1), _has_gap),
    )
    for fault, suspect, confirm in suspects:
        for window, channel in zip(*np.nonzero(suspect & (faults == Fault.NONE)), strict=True):
            if confirm(raw[window, channel]):
                faults[window, channel] = fault
    typical = np.partition(ranges, len(edges) // 4, axis=-1)[..., len(edges) // 4]
    windows, channels = np.nonzero((ranges.max(axis=-1) > 2.5 * typical) & (faults == Fault.NONE))
    spiking = _has_spike(raw[windows, channels])
    faults[windows[spiking], channels[spiking]] = Fault.SPIKES
    return faults


def _is_clipped(x: np.ndarray) -> bool:
    """A sound signal's histogram thins out towards its ends; a clipped one piles up there."""
    counts = np.unique(x, return_counts=True)[1]
    if len(counts) < MIN_LEVELS:
        return False
    return any(ends[0] >= 4 and ends[0] > 3 * ends[1:4].max() for ends in (counts, counts[::-1]))


def _has_gap(x: np.ndarray) -> bool:
    """A run of one value in a signal that otherwise changes at most samples."""
    runs = np.diff(np.flatnonzero(np.diff(x, prepend=np.nan, append=np.nan)))
    return bool(len(runs) > 0.6 * (len(x) - runs[runs >= 16].sum()))


def _has_spike(x: np.ndarray) -> np.ndarray:
    """Whether the largest sample of each row of `x` stands alone, one or two samples wide."""
    peak = np.abs(x - x.mean(axis=-1, keepdims=True)).argmax(axis=-1)[:, None]
    around = np.clip(peak - 16, 0, x.shape[-1] - 33) + np.arange(33)
    near = np.take_along_axis(x, around, axis=-1)
    heights = np.abs(near - np.median(near, axis=-1, keepdims=True))
    bulk = np.sort(heights, axis=-1)[:, 24]
    beside = np.sort(heights * (np.abs(around - peak) <= 4), axis=-1)
    return (bulk > 0) & (beside[:, -1] > SPIKE_RATIO * bulk) & (beside[:, -1] > 5 * beside[:, -3])
