"""Randomness that is a function of the seed and the time, so that any recording can be made on its own."""

import numpy as np
from scipy import fft


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator of its own for each purpose: drawing more for one changes no other."""
    return np.random.default_rng([seed, len(purpose), *purpose.encode()])


def waves(rng: np.random.Generator, periods_h: tuple[float, float], n_values: int) -> tuple[np.ndarray, np.ndarray]:
    """Rates in rad/h and complex amplitudes of `n_values` sums of sinusoids, each of unit variance."""
    n_waves = 24
    shortest, longest = np.log(periods_h)
    periods = np.exp(rng.uniform(shortest, longest, (n_values, n_waves)))
    return 2 * np.pi / periods, np.sqrt(2 / n_waves) * np.exp(2j * np.pi * rng.random(periods.shape))


def drift(seed: int, purpose: str, time_h: float, periods_h: tuple[float, float], n_values: int) -> np.ndarray:
    """The values at `time_h` of independent smooth processes, each close to a standard normal one."""
    rates, amplitudes = waves(stream(seed, purpose), periods_h, n_values)
    return (amplitudes * np.exp(1j * rates * time_h)).real.sum(axis=1)


def coloured_noise(rng: np.random.Generator, n_rows: int, n_samples: int, shape: np.ndarray) -> np.ndarray:
    """Noise of about unit RMS whose amplitude spectrum has this shape."""
    spectra = white_spectra(rng, n_rows, len(shape))
    spectra *= (shape * np.sqrt(n_samples / 2 / (np.mean(shape**2) or 1.0))).astype(np.float32)
    return fft.irfft(spectra, n_samples)


def white_spectra(rng: np.random.Generator, n_rows: int, n_bins: int) -> np.ndarray:
    """Real and imaginary parts of unit variance."""
    # Uniform draws are several times cheaper than normal ones, and their transform is as Gaussian.
    parts = rng.random((n_rows, 2 * n_bins), dtype=np.float32)
    parts -= 0.5
    parts *= 12**0.5
    return parts.view(np.complex64)
