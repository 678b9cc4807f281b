"""Randomness that is a function of the seed and the time, so that any recording can be made on its own."""

import numpy as np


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
