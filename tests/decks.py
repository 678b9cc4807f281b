"""A deck of four modes whose frequencies follow the temperature, under traffic of any colour."""

import numpy as np
import pandas as pd

from spanwise import Records

RATE_HZ = 100
MODES_HZ = np.array([4.0, 7.0, 12.5, 19.0])
DAMPING = 0.012
CRACK = np.array([-0.02, 0, -0.01, 0])


def shapes(n_channels):
    return np.sin(np.pi * np.outer((np.arange(n_channels) + 0.63) / (n_channels + 0.9), [1, 2, 3, 4]))


def frequencies_hz(temperature_c):
    """A gentle slope, and a step of up to 12% in frost that differs between the modes."""
    frozen = 1 / (1 + np.exp((np.asarray(temperature_c, float)[..., None] + 3) / 1.5))
    return MODES_HZ * (1 - 0.001 * (np.asarray(temperature_c)[..., None] - 15) + frozen * [0.12, 0.08, 0.1, 0.06])


def samples(temperatures_c, seed, change=0.0, n_channels=4, n_windows=4, colour=0.3, bent=0.0):
    """One recording at each temperature. `colour` is how far the traffic's spectrum varies between them."""
    random, n_samples = np.random.default_rng(seed), 2048 * n_windows
    hz, n_records = np.fft.rfftfreq(n_samples, 1 / RATE_HZ), len(temperatures_c)
    ratio = hz / (frequencies_hz(temperatures_c) * (1 + change))[..., None]
    tilt, level = colour * random.normal(size=(2, n_records, 4, 1))
    forces = np.fft.rfft(random.normal(size=(n_records, 4, n_samples))) * (0.3 + hz / 10) ** tilt * np.exp(level)
    modal = np.fft.irfft(forces * ratio**2 / (1 - ratio**2 + 2j * DAMPING * ratio))
    mixing = shapes(n_channels) + bent * np.random.default_rng(5).normal(size=(n_channels, 4))
    return (mixing @ modal + 0.3 * random.normal(size=(n_records, n_channels, n_samples))).astype(np.float32)


def records(temperatures_c, seed, start="2025-01-01", every="h", told=True, **options):
    times = pd.date_range(start, periods=len(temperatures_c), freq=every, tz="UTC")
    x = samples(temperatures_c, seed, **options)
    return Records.from_array(x, RATE_HZ, time=times, temperature_c=list(temperatures_c) if told else None)
