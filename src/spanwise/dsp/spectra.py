"""Short-time spectra on Hann frames that overlap by three quarters."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft


@lru_cache(maxsize=16)
def _hann(n_frame: int) -> np.ndarray:
    return np.hanning(n_frame + 1)[:-1].astype(np.float32)


def stft(x: np.ndarray, n_frame: int) -> np.ndarray:
    """The spectra of the frames that fit inside `x`.

    Parameters
    ----------
    x : array, shape (..., n_samples)

    Returns
    -------
    complex array, shape (..., n_frames, n_frame // 2 + 1)
    """
    frames = sliding_window_view(x, n_frame, axis=-1)[..., :: n_frame // 4, :]
    return fft.rfft(frames * _hann(n_frame))


def power_spectrum(x: np.ndarray, sample_rate_hz: float, n_frame: int) -> tuple[np.ndarray, np.ndarray]:
    """Welch's one-sided power spectral density.

    Returns
    -------
    frequencies_hz : array, shape (n_bins,)
    density : array, shape (..., n_bins), in the signal's unit squared per Hz.
    """
    power = np.square(np.abs(stft(x, n_frame))).mean(axis=-2)
    power[..., 1 : (n_frame + 1) // 2] *= 2
    return fft.rfftfreq(n_frame, 1 / sample_rate_hz), power / float(sample_rate_hz * np.sum(_hann(n_frame) ** 2))


def band_bins(n_frame: int, sample_rate_hz: float, band_hz: tuple[float, float]) -> slice:
    """The bins of a frame's spectrum that lie inside a band."""
    low, high = (edge * n_frame / sample_rate_hz for edge in band_hz)
    return slice(max(1, int(np.ceil(low))), int(high) + 1)
