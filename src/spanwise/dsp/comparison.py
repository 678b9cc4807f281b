"""Indices of a signal against a reference of the same length. Leading axes broadcast."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from spanwise.dsp.arrivals import analytic
from spanwise.records.errors import InputError

#: Samples are interpolated linearly on a grid this much finer, which is exact to 0.5% up to the Nyquist frequency.
_OVERSAMPLING = 16
_TINY = np.finfo(float).tiny


def correlation(x: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The normalised inner product at zero lag, from −1 to 1; zero where either is silent."""
    _check("correlation", x, reference)
    x, reference = np.asarray(x, float), np.asarray(reference, float)
    return np.vecdot(x, reference) / (np.sqrt(np.vecdot(x, x) * np.vecdot(reference, reference)) + _TINY)


def delay(x: np.ndarray, reference: np.ndarray, sample_rate_hz: float, most_s: float = np.inf) -> np.ndarray:
    """How many seconds later `x` is than the reference: the change in time of flight, to a fraction of a sample."""
    _check("delay", x, reference)
    n_fft = fft.next_fast_len(2 * x.shape[-1], real=True)
    cross = fft.rfft(x, n_fft) * fft.rfft(reference, n_fft).conj()
    # At a few samples a cycle, the highest sample is often not on the highest crest.
    finer = 4
    most = int(min(most_s * sample_rate_hz, x.shape[-1] - 1) * finer) + 1
    lags = np.arange(-most, most + 1)
    return _peak(fft.irfft(cross, finer * n_fft)[..., lags], lags / finer) / sample_rate_hz


@dataclass(frozen=True)
class Transfer:
    """By band, shape (..., n_bands): the complex `gain`, its `coherence` and the ratio of energies in dB."""

    gain: np.ndarray
    coherence: np.ndarray
    energy_db: np.ndarray
    edges_hz: np.ndarray


def transfer_function(x: np.ndarray, reference: np.ndarray, sample_rate_hz: float, edges_hz: ArrayLike) -> Transfer:
    """`x` over the reference in each band. The reference may be a healthy record, or the drive signal.

    The gain is the least-squares estimate H1, which noise in `x` does not bias. A band should be narrow against
    the inverse of the delay between the two.
    """
    _check("transfer_function", x, reference)
    edges_hz = np.asarray(edges_hz, float)
    n_fft = fft.next_fast_len(2 * x.shape[-1], real=True)
    bins = np.ceil(edges_hz * n_fft / sample_rate_hz).astype(int)
    if bins.ndim != 1 or len(bins) < 2 or bins[0] < 0 or bins[-1] > n_fft // 2 + 1 or (np.diff(bins) < 1).any():
        raise InputError(
            f"transfer_function: edges_hz must rise from 0 to {sample_rate_hz / 2:g} Hz in steps of at least "
            f"{sample_rate_hz / n_fft:g} Hz. Give fewer or wider bands."
        )
    ours, theirs = (fft.rfft(np.asarray(each, float), n_fft)[..., : bins[-1]] for each in (x, reference))
    cross, power, usual = (
        np.add.reduceat(a * b.conj(), bins[:-1], axis=-1) for a, b in ((ours, theirs), (ours, ours), (theirs, theirs))
    )
    power, usual = power.real + _TINY, usual.real + _TINY
    return Transfer(
        cross / usual, np.abs(cross) / power * np.abs(cross) / usual, 10 * (np.log10(power) - np.log10(usual)), edges_hz
    )


@dataclass(frozen=True)
class Stretch:
    """`x(t (1 + stretch))` is `compensated`, and has this `correlation` with the reference.

    A positive stretch means later arrivals: the relative change of velocity is its negative.
    """

    stretch: np.ndarray
    correlation: np.ndarray
    compensated: np.ndarray


def stretching(x: np.ndarray, reference: np.ndarray, most: float = 0.02, origin: float = 0.0) -> Stretch:
    """The stretch of the time axis that best brings `x` onto the reference (coda wave interferometry).

    Temperature and uniform stress stretch a whole record alike, so `compensated` is free of them.

    Parameters
    ----------
    x, reference : arrays, shape (..., n_samples)
    most : the largest stretch to try.
    origin : the sample at which the wave left, about which time is stretched.
    """
    _check("stretching", x, reference)
    if not 0 < most <= 0.5:
        raise InputError(f"stretching: most is {most}. Give a fraction from 0 to 0.5.")
    x, reference = np.broadcast_arrays(x, reference)
    stretches, compensated = np.empty(x.shape[:-1]), np.empty(x.shape)
    for index in np.ndindex(stretches.shape):
        stretches[index], compensated[index] = _best_stretch(x[index], reference[index], most, origin)
    return Stretch(stretches, correlation(compensated, reference), compensated)


def _best_stretch(x: np.ndarray, reference: np.ndarray, most: float, origin: float) -> tuple[float, np.ndarray]:
    n_samples = len(x)
    n_fft = fft.next_fast_len(n_samples + 16, real=True)
    fine = _OVERSAMPLING * fft.irfft(fft.rfft(x, n_fft), _OVERSAMPLING * n_fft)[: _OVERSAMPLING * (n_samples - 1) + 1]
    grid, times = np.arange(len(fine), dtype=float), np.arange(n_samples) - origin

    def stretched(by: float) -> np.ndarray:
        return np.interp(_OVERSAMPLING * (origin + times * (1 + by)), grid, fine, left=0, right=0)

    # The correlation swings once for each cycle that the reference's energy is moved by; step well inside that.
    swing = np.linalg.norm(times * np.diff(reference, prepend=reference[0])) / (np.linalg.norm(reference) + _TINY)
    n_steps = int(np.clip(most * swing / 0.6, 2, 500))
    trials = np.linspace(-most, most, 2 * n_steps + 1)
    best = trials[np.argmax([correlation(stretched(by), reference) for by in trials])]
    trials = best + np.linspace(-1, 1, 5) * most / n_steps
    likeness = np.array([correlation(stretched(by), reference) for by in trials])
    refined = float(np.clip(_peak(likeness, trials), -most, most))
    return refined, stretched(refined)


def phase_lag(x: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far `x` lags the reference in radians, and their correlation once that lag is removed."""
    _check("phase_lag", x, reference)
    ours, theirs = analytic(x), analytic(reference)
    product = np.vecdot(ours, theirs) / (np.linalg.norm(ours, axis=-1) * np.linalg.norm(theirs, axis=-1) + _TINY)
    return np.angle(product), np.abs(product)


def _peak(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Where a parabola through the highest value and its neighbours peaks. `places` are evenly spaced."""
    best = values[..., 1:-1].argmax(axis=-1, keepdims=True) + 1
    left, middle, right = (np.take_along_axis(values, best + step, axis=-1)[..., 0] for step in (-1, 0, 1))
    bend = 2 * middle - left - right
    offset = np.clip((right - left) / np.where(bend > 0, 2 * bend, np.inf), -1, 1)
    return places[best[..., 0]] + offset * (places[1] - places[0])


def _check(name: str, x: np.ndarray, reference: np.ndarray) -> None:
    if np.shape(x)[-1] != np.shape(reference)[-1]:
        raise InputError(
            f"{name}: the signal has {np.shape(x)[-1]} samples and the reference {np.shape(reference)[-1]}. "
            "Cut them to one length."
        )
