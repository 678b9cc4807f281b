"""The Morlet transform's RMS magnitude over equal spans, without ever forming the transform.

Where a column is much longer than a wavelet, the signal is cut at the columns' edges. By Parseval, a piece's
energy in a row is its power spectrum times the squared gain. What the wavelet carries across each cut is then
computed from the few samples around it and moved to where it belongs, so a burst on an edge is split rightly.
The other rows are transformed outright, each at the lowest rate that holds it.
"""

from dataclasses import dataclass
from math import erf

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from spanwise.dsp.morlet import REACH, centred, checked, gain, width
from spanwise.records.errors import InputError

MAX_PIXELS = 2**27
#: Rows closer than this are interpolated. A wavelet's own bandwidth is four times the spacing.
ROWS_PER_OCTAVE = 16
#: A cut is a smooth step of this width in samples: a hard one would leak every tone to the Nyquist frequency.
_CUT_WIDTH = 1.5
_CUT_REACH = 7
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)
#: Work arrays hold about this many values, which keeps them in the cache.
_CHUNK_VALUES = 2**17


@dataclass(frozen=True)
class Scalogram:
    """`magnitude`, shape (..., n_frequencies, n_times), in the signal's unit. `times_s` are the spans' middles."""

    magnitude: np.ndarray
    frequencies_hz: np.ndarray
    times_s: np.ndarray


def scalogram(x: ArrayLike, sample_rate_hz: float, frequencies_hz: ArrayLike, n_times: int = 224) -> Scalogram:
    """The analytic Morlet transform (ω₀ = 6), as its RMS magnitude over `n_times` equal spans.

    A unit tone reads 1. The mean is removed, and the signal is taken as zero beyond its ends.

    Parameters
    ----------
    x : array, shape (..., n_samples)
    frequencies_hz : the rows, in any order, up to half the rate.
    n_times : the columns. Column k begins at sample ``k * n_samples // n_times``.
    """
    samples, centres = checked("scalogram", x, sample_rate_hz, frequencies_hz)
    n_samples = samples.shape[-1]
    if not isinstance(n_times, int | np.integer) or not 1 <= n_times <= n_samples:
        raise InputError(f"scalogram: n_times is {n_times}. Give a whole number from 1 to {n_samples}.")
    if len(centres) * n_times > MAX_PIXELS:
        raise InputError("scalogram: the image would be over 1 GB. Ask for fewer frequencies or times.")
    edges = np.arange(n_times + 1) * n_samples // n_times
    n_column = n_samples / n_times
    # Past the square root, the work at the cuts costs more than transforming the row.
    short = width(centres) + _CUT_WIDTH < min(np.sqrt(n_column), n_column / 16)

    magnitude = np.empty((*samples.shape[:-1], len(centres), n_times))
    for index in np.ndindex(samples.shape[:-1]):
        signal = centred("scalogram", samples[index], np.float32 if short.any() else np.float64)
        if short.any():
            anchors, mixing = _thinned(centres[short])
            energy = _piece_energy(signal, anchors, edges) + _carried_energy(signal, anchors, edges)
            magnitude[index][short] = mixing @ np.sqrt(np.maximum(energy, 0))
        if not short.all():
            magnitude[index][~short] = np.sqrt(_transformed_energy(signal, centres[~short], edges))
    return Scalogram(
        np.maximum(magnitude, 0) / np.sqrt(np.diff(edges)),
        np.array(frequencies_hz, float),
        (edges[:-1] + edges[1:] - 1) / (2 * sample_rate_hz),
    )


def _thinned(centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising centres that are worth computing, and the matrix that gives every row from them."""
    distinct = np.unique(centres)
    cells = np.floor(ROWS_PER_OCTAVE * np.log2(distinct / distinct[0]))
    # The first of each cell, and the last before each gap, so that no row is extrapolated or far from an anchor.
    kept = (np.diff(cells, prepend=-1) > 0) | (np.diff(cells, append=np.inf) > 1)
    anchors = distinct[kept]
    if len(anchors) < 4 or 2 * len(anchors) > len(distinct) or np.diff(cells).max() > 2:
        return distinct, (centres[:, None] == distinct).astype(float)
    knots, wanted = np.log(anchors), np.log(centres)
    near = np.clip(np.searchsorted(knots, wanted) - 2, 0, len(knots) - 4)[:, None] + np.arange(4)
    mixing = np.zeros((len(centres), len(anchors)))
    for own in range(4):
        others = knots[np.delete(near, own, axis=1)]
        lagrange = ((wanted[:, None] - others) / (knots[near[:, own], None] - others)).prod(axis=1)
        mixing[np.arange(len(centres)), near[:, own]] = lagrange
    return anchors, mixing


def _cut(offsets: np.ndarray) -> np.ndarray:
    """The share of each sample that belongs to the piece after a cut, which lies just before offset 0."""
    step = [(1 + erf((k + 0.5) / (_CUT_WIDTH * 2**0.5))) / 2 for k in range(-_CUT_REACH, _CUT_REACH)]
    return np.interp(offsets, np.arange(-_CUT_REACH, _CUT_REACH), step, left=0, right=1).astype(np.float32)


def _piece_energy(x: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The whole energy of each piece's own transform, shape (n_centres, n_times)."""
    n_piece = np.diff(edges).max() + 2 * _CUT_REACH
    n_fft = fft.next_fast_len(int(n_piece + 7 * width(centres).max()), real=True)
    weights = gain(fft.rfftfreq(n_fft).astype(np.float32), centres.astype(np.float32)) ** 2
    if n_fft % 2 == 0:
        weights[:, -1] /= 2
    rising = _cut(np.arange(-_CUT_REACH, _CUT_REACH))
    energy = np.empty((len(centres), len(edges) - 1))
    n_together = max(4, _CHUNK_VALUES // n_fft // 4 * 4)
    for first in range(0, len(edges) - 1, n_together):
        bounds = edges[first : first + n_together + 1].tolist()
        pieces = np.zeros((len(bounds) - 1, n_fft), np.float32)
        for piece, start, stop in zip(pieces, bounds, bounds[1:], strict=False):
            samples = x[max(start - _CUT_REACH, 0) : stop + _CUT_REACH]
            lead = max(_CUT_REACH - start, 0)
            piece[lead : lead + len(samples)] = samples
            piece[: len(rising)] *= rising
            piece[stop - start :][: len(rising)] *= rising[::-1]
        spectra = fft.rfft(pieces)
        energy[:, first : first + len(pieces)] = weights @ (spectra.real**2 + spectra.imag**2).T
    return energy / n_fft


def _carried_energy(x: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """What each column gains and loses at its two cuts, shape (n_centres, n_times).

    Beside a cut, let y be the transform and s the part of it that spills over from the other side's piece.
    This side gains the integral of |y|² − |y − s|², and the other side loses that of |s|².
    """
    change = np.empty((len(centres), len(edges) - 1))
    octaves = np.floor(np.log2(centres / centres[0]))
    for octave in np.unique(octaves):
        rows = octaves == octave
        widths = width(centres[rows])
        extents = 4 * np.hypot(widths, _CUT_WIDTH)
        n_near = int(4.5 * widths.max() + _CUT_REACH)
        offsets = np.arange(-n_near, n_near + int(0.8 * extents.max()))
        times = extents[:, None] * (_NODES + 1) / 2 - 0.5
        lags = ((offsets - times[..., None]) / widths[:, None, None]).astype(np.float32)
        # The square root of each node's weight goes into the kernel, so that integrals are plain sums.
        scales = np.sqrt(_NODE_WEIGHTS * extents[:, None] / np.pi) / widths[:, None]
        envelopes = scales[..., None].astype(np.float32) * np.exp(-np.minimum(lags**2 / 2, 25))
        phases = 2 * np.pi * centres[rows, None, None] * offsets
        carriers = np.stack([np.cos(phases), np.sin(phases)], axis=1).astype(np.float32)
        kernels = (envelopes[:, None] * carriers).reshape(-1, len(offsets))

        # The side before a cut is the side after it with time reversed.
        around = _around(x, edges, offsets[-1] + 1)
        sides = np.concatenate([around, around[:, ::-1]])[:, -len(offsets) :]
        n_spilling = n_near + _CUT_REACH
        shape = rows.sum(), -1, len(sides)
        whole = (kernels @ sides.T).reshape(shape)
        spilt = ((kernels[:, :n_spilling] * (1 - _cut(offsets[:n_spilling]))) @ sides[:, :n_spilling].T).reshape(shape)
        lost = np.einsum("rns,rns->rs", spilt, spilt)
        gained = 2 * np.einsum("rns,rns->rs", spilt, whole) - lost
        after, before = np.split(gained - np.roll(lost, len(edges), axis=1), 2, axis=1)
        change[rows] = after[:, :-1] + before[:, 1:]
    return change


def _around(x: np.ndarray, edges: np.ndarray, n_side: int) -> np.ndarray:
    """The samples on both sides of each edge, shape (n_edges, 2 * n_side). Only the outer edges reach past x."""
    around = np.zeros((len(edges), 2 * n_side), np.float32)
    around[0, n_side:], around[-1, :n_side] = x[:n_side], x[-n_side:]
    if len(edges) > 2:
        around[1:-1] = sliding_window_view(x, 2 * n_side)[edges[1:-1] - n_side]
    return around


def _transformed_energy(x: np.ndarray, centres: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each column's energy from the transform itself, shape (n_centres, n_times)."""
    # Sixteen samples a column and three a cycle place a burst on an edge to better than 1%.
    rates = np.maximum(3 * centres, 16 * (len(edges) - 1) / len(x))
    factor = int(min(1 / (1.8 * rates.max()), 64)) if len(x) > _CHUNK_VALUES else 1
    lowered, lead = _decimated(x, factor) if factor > 2 else (x, 0)
    factor = factor if factor > 2 else 1
    n_fft = fft.next_fast_len(int(len(lowered) + (REACH + 1) * width(centres).max() / factor), real=True)
    spectrum = fft.rfft(lowered, n_fft)
    if n_fft % 2 == 0:
        spectrum[-1] /= 2
    n_padded = n_fft * factor
    halvings = np.maximum(np.floor(-np.log2(rates * factor) * 2), 0)

    energy = np.empty((len(centres), len(edges) - 1))
    for halving in np.unique(halvings):
        n_low = fft.next_fast_len(int(n_fft / 2 ** (halving / 2))) if halving else n_fft
        frequencies = (np.arange(min(n_low, len(spectrum))) / n_padded).astype(lowered.dtype)
        places = (edges - 0.5 + lead) * n_low / n_padded + 0.5
        whole = places.astype(int)
        members = np.flatnonzero(halvings == halving)
        for rows in np.array_split(members, -(-len(members) // max(1, _CHUNK_VALUES // n_low))):
            bands = gain(frequencies, centres[rows].astype(lowered.dtype)) * spectrum[: len(frequencies)]
            coefficients = fft.ifft(bands, n_low, norm="forward")
            power = coefficients.real**2 + coefficients.imag**2
            parts = power[:, whole % n_low] * (places - whole)
            energy[rows] = np.add.reduceat(power, whole % n_low, axis=1)[:, :-1] + np.diff(parts)
            energy[rows] *= factor / (n_fft * n_low)
    return np.maximum(energy, 0)


def _decimated(x: np.ndarray, factor: int) -> tuple[np.ndarray, int]:
    """Every `factor`-th sample after a low-pass, and how many input samples before `x` the first one lies.

    It passes 0.37 of the new rate and stops aliases by 100 dB. As one matrix product it is several times
    faster than SciPy's polyphase filter, whose import alone takes longer than a scalogram.
    """
    n_phases = 26
    lags = np.arange(-n_phases * factor // 2, n_phases * factor // 2)
    taps = np.sinc(lags / factor) * np.kaiser(len(lags) + 1, 10)[:-1] / factor
    phases = taps.astype(np.float32).reshape(n_phases, factor)
    n_whole = len(x) // factor
    last = np.pad(x[n_whole * factor :], (0, factor - len(x) % factor))
    lowered = np.zeros(n_whole + n_phases, np.float32)
    lowered[n_whole:] = (phases @ last)[::-1]
    frames, n_together = x[: n_whole * factor].reshape(n_whole, factor), _CHUNK_VALUES // 16
    for first in range(0, n_whole, n_together):
        for delay, part in enumerate(phases[::-1] @ frames[first : first + n_together].T):
            lowered[first + delay :][: len(part)] += part
    return lowered, (n_phases // 2 - 1) * factor
