"""How an ultrasonic trace differs from its path's healthy one, in terms that mean the same on any specimen."""

from dataclasses import dataclass

import numpy as np

from spanwise import dsp
from spanwise.features.wave_paths import Trace, WavePath

N_BANDS = 4
N_CELLS = 32
#: The direct wave fades out about this many cycles into the trace: nothing marks where the first echo begins.
DIRECT_CYCLES = 4.5
#: Transmission has ended when the wave's power is under this multiple of the noise, or this far under the usual.
SILENT_RATIO = 2.5
SILENT_DB = -60.0

WINDOWS = ("direct wave", "early echoes", "late echoes")
#: Each index's unit, and the change that is about as large as repeating a measurement gives.
INDICES = {
    "energy": ("dB", 1.0),
    **{f"band {band + 1} of {N_BANDS} against the total": ("dB", 1.0) for band in range(N_BANDS)},
    **{f"energy of the {window}": ("dB", 1.0) for window in WINDOWS},
    **{f"delay of the {window}": ("cycles", 0.05) for window in WINDOWS},
    **{f"distortion of the {window}": ("", 0.3) for window in WINDOWS},
    **{f"extinction of the {window}": ("", 0.3) for window in WINDOWS},
    "stretch": ("%", 0.2),
    "mismatch": ("", 0.3),
    "mismatch after stretching": ("", 0.3),
    "no transmission": ("", 1.0),
}
NAMES = tuple(INDICES)
_SCALES = np.array([scale for _, scale in INDICES.values()])


@dataclass(frozen=True)
class Change:
    """The `INDICES` of one trace, and what is left of it once delay and stretch are undone.

    `cells` is that residual's power along the trace, over the healthy trace's mean power.
    """

    indices: np.ndarray
    cells: np.ndarray

    @property
    def silent(self) -> bool:
        return bool(self.indices[-1])


def compare(trace: Trace, path: WavePath, skipped: int | None = None) -> Change:
    """Against the path's nearest references, less the `skipped` one."""
    x, usual = trace.samples, path.nearest(trace.samples, skipped)
    period, scale = path.period / path.step, np.mean(usual**2)
    # An absent wave would otherwise read as any number of decibels, set by the noise alone.
    floor = scale * 10 ** (SILENT_DB / 10)
    energy_db = 10 * np.log10((np.mean(x**2) + floor) / scale)
    silent = np.mean(x**2) < max(SILENT_RATIO * trace.noise * path.clear, floor)

    edges = np.linspace(*path.band, N_BANDS + 1) * path.step
    padding = max(0, int(N_BANDS / (edges[-1] - edges[0])) - len(x))
    by_band = dsp.transfer_function(np.pad(x, (0, padding)), np.pad(usual, (0, padding)), 1.0, edges).energy_db
    shape_db = np.maximum(by_band, SILENT_DB) - energy_db

    windows = _windows(path.usual, period)
    ours, theirs = x * windows, usual * windows
    window_db = 10 * np.log10((np.mean(ours**2, axis=1) + floor) / (np.mean(theirs**2, axis=1) + floor))
    # Damage delays a wave more often than it hastens it, so a lag near half a cycle is read as a delay.
    phases, likeness = dsp.phase_lag(ours, theirs)
    delays = (phases / (2 * np.pi) + 0.35) % 1 - 0.35

    times = np.arange(len(x))
    middle = np.average(times, weights=usual**2)
    n_cycles = np.sqrt(np.average((times - middle) ** 2, weights=usual**2)) / period
    aligned = dsp.shift(x, 1.0, -dsp.delay(x, usual, 1.0, most_s=2 * period))
    stretched = dsp.stretching(aligned, usual, most=min(0.05, 2 / n_cycles), origin=middle)
    mismatch = np.sqrt(np.maximum(2 - 2 * np.array([dsp.correlation(x, usual), stretched.correlation]), 0))

    # The timing of noise is no evidence, and that of a distorted wave is little.
    trust = 0.0 if silent else 1.0
    indices = np.r_[
        energy_db,
        shape_db * trust,
        window_db,
        delays * likeness * trust,
        np.sqrt(np.maximum(1 - likeness**2, 0)),
        # What is missing from the healthy wave itself. It grows with a flaw's scattering cross-section.
        1 - np.vecdot(ours, theirs) / (np.vecdot(theirs, theirs) + floor),
        100 * stretched.stretch * max(0, stretched.correlation) * trust,
        mismatch,
        silent,
    ]
    cells = np.linspace(0, len(x), N_CELLS, endpoint=False).astype(int)
    residual = np.add.reduceat((stretched.compensated - usual) ** 2, cells) / np.diff(cells, append=len(x))
    return Change(indices, residual / scale)


def compressed(indices: np.ndarray) -> np.ndarray:
    """Linear for small changes and logarithmic for large ones, so that a broken specimen hides no early stage."""
    return np.arcsinh(indices / _SCALES)


def _windows(usual: np.ndarray, period: float) -> np.ndarray:
    """Three tapers that sum to one: the direct wave, and two halves of the energy that follows it."""
    direct = min(DIRECT_CYCLES * period, len(usual) / 3)
    later = np.cumsum(usual[int(direct) :] ** 2)
    half = np.clip(direct + np.searchsorted(later, later[-1] / 2), 1.5 * direct, len(usual) - direct / 2)
    first, both = (dsp.gate(np.ones(len(usual)), 1.0, (-np.inf, end), 2 * direct / 3) for end in (direct, half))
    return np.array([first, both - first, 1 - both])
