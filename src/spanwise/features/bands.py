"""A coarse, cheap view of a window: the power of each channel and the coherence of each pair, in bands."""

import numpy as np
from scipy import fft

from spanwise import dsp

BINS_PER_BAND = 16
MIN_BANDS = 8


def whole_bands(n_samples: int, sample_rate_hz: float, band_hz: tuple[float, float]) -> tuple[int, int] | None:
    """The bins of a window's spectrum that fill whole bands, or None if they are too few to tell anything."""
    inside = dsp.band_bins(n_samples, sample_rate_hz, band_hz)
    n_bands = (inside.stop - inside.start) // BINS_PER_BAND
    return (inside.start, inside.start + n_bands * BINS_PER_BAND) if n_bands >= MIN_BANDS else None


def extreme(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """What only one window in a hundred exceeds, in any set. A few shots must not be outvoted by a long reference."""
    return np.max([np.quantile(values[sets == each], 0.99, axis=0) for each in np.unique(sets)], axis=0)


def coherence_and_power(windows: np.ndarray, bins: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Complex coherence with a zero diagonal, shape (n_windows, n_bands, n_channels, n_channels), and power."""
    n_windows, n_channels, n_samples = windows.shape
    from_end = np.minimum(np.arange(n_samples), np.arange(n_samples)[::-1])
    taper = np.sin(np.minimum(1, 8 * from_end / n_samples) * np.pi / 2).astype(np.float32) ** 2
    spectra = fft.rfft(windows * taper)[..., slice(*bins)]
    # Doubles, because these windows are in the user's units and their squares can be very small.
    spectra = spectra.reshape(n_windows, n_channels, -1, BINS_PER_BAND).swapaxes(1, 2).astype(complex)
    products = spectra @ spectra.conj().swapaxes(-1, -2)
    power = np.diagonal(products, axis1=-2, axis2=-1).real + 1e-100
    root = np.sqrt(power)
    return products * ((1 - np.eye(n_channels)) / (root[..., :, None] * root[..., None, :])), power
