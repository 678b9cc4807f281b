"""Filters that leave arrival times and phases where they were."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from scipy import fft

BUTTERWORTH_ORDER = 4


def band_pass(x: np.ndarray, sample_rate_hz: float, band_hz: tuple[float, float]) -> np.ndarray:
    """Zero-phase band-pass, with the gain of a fourth-order Butterworth run forwards and backwards.

    Parameters
    ----------
    x : array, shape (..., n_samples)
    band_hz : the edges, where the gain is one half.

    Returns
    -------
    array of the same shape; float32 stays float32.
    """
    n_samples = x.shape[-1]
    n_padded = fft.next_fast_len(n_samples + n_samples // 4, real=True)
    n_after = (n_padded - n_samples) // 2
    n_before = n_padded - n_samples - n_after
    # The band-pass removes a line anyway, but the transform would wrap its two ends into a step.
    ramp = np.linspace(0, 1, n_samples, dtype=np.result_type(x, np.float32))
    level = x - x[..., :1] - (x[..., -1:] - x[..., :1]) * ramp
    padded = np.concatenate([-level[..., n_before:0:-1], level, -level[..., -2 : -n_after - 2 : -1]], axis=-1)
    # Fading the mirror images out closes the circle.
    padded[..., :n_before] *= _fade_in(n_before)
    padded[..., n_before + n_samples :] *= _fade_in(n_after)[::-1]
    spectrum = fft.rfft(padded)
    spectrum *= _squared_gain(n_padded, band_hz[0] / sample_rate_hz, band_hz[1] / sample_rate_hz)
    return fft.irfft(spectrum, n_padded)[..., n_before : n_before + n_samples]


@lru_cache(maxsize=32)
def _fade_in(n_samples: int) -> np.ndarray:
    return np.hanning(2 * n_samples + 1)[:n_samples].astype(np.float32)


@lru_cache(maxsize=32)
def _squared_gain(n_samples: int, low: float, high: float) -> np.ndarray:
    """The digital Butterworth band-pass's power response. Edges are in cycles per sample."""
    warped = np.tan(np.pi * fft.rfftfreq(n_samples)[1:])
    lower, upper = np.tan(np.pi * low), np.tan(np.pi * high)
    detuning = (warped**2 - lower * upper) / (warped * (upper - lower))
    return np.append(0, 1 / (1 + detuning ** (2 * BUTTERWORTH_ORDER))).astype(np.float32)


def resample(x: np.ndarray, sample_rate_hz: float, to_hz: float) -> np.ndarray:
    """Polyphase resampling with no delay.

    Parameters
    ----------
    x : array, shape (..., n_samples)

    Returns
    -------
    array, shape (..., ceil(n_samples * to_hz / sample_rate_hz))
    """
    ratio = Fraction(to_hz / sample_rate_hz).limit_denominator(max(2000, int(2 * sample_rate_hz / to_hz)))
    if ratio == 1:
        return x
    # Imported here because it takes longer than diagnosing a file.
    from scipy.signal import resample_poly

    # A steeper window than the default, since bridge spectra span 60 dB and aliases would fill the quiet bands.
    return resample_poly(x, ratio.numerator, ratio.denominator, axis=-1, window=("kaiser", 8.0), padtype="line")
