"""Noise that covers all channels: how much a window has, and windows with that much added."""

import numpy as np

from spanwise import dsp
from spanwise.features.bands import extreme
from spanwise.records.stored import Array, Stored

#: In-band signal-to-noise ratios that a model can be matched to. At the last, no signal is left.
SNR_STEPS_DB = np.array([np.inf, 22.0, 16.0, 11.0, 6.0, 1.0, -4.0, -10.0])
_STEP_EDGES_DB = np.array([25.0, 19.0, 13.5, 8.5, 3.5, -1.5, -7.0])
#: Where those two floors stand in white noise.
_WHITE_FLOORS = np.array([0.4, 0.62])
_NOISE_ONLY_SHARE = 0.7
MARGIN = 1.3


class NoiseFloor(Stored):
    """How high the floor usually stands against a window's mean power, and how high it may.

    Each is a pair: in the cleanest channel, where slight noise shows first, and in a typical one.
    """

    usual: Array
    limits: Array

    @classmethod
    def learn(cls, power: np.ndarray, sets: np.ndarray) -> "NoiseFloor":
        """Learn from band powers of shape (n_windows, n_bands, n_channels)."""
        floors = _floors(power)
        return cls(usual=np.median(floors, axis=0), limits=MARGIN * extreme(floors, sets))

    def snr_db(self, power: np.ndarray) -> np.ndarray:
        """Each window's step of added noise: infinite where its floor is as usual."""
        floors = _floors(power)
        shares = (floors - self.usual) / np.maximum(_WHITE_FLOORS - self.usual, 1e-3) * (floors > self.limits)
        # Either floor can show noise, but it takes both to say that nothing else is left.
        share = np.clip(shares.max(axis=1), 1e-9, np.where(shares.min(axis=1) > _NOISE_ONLY_SHARE, 0.9, 0.8))
        return SNR_STEPS_DB[(10 * np.log10(1 / share - 1)[:, None] < _STEP_EDGES_DB).sum(axis=1)]


def _floors(power: np.ndarray) -> np.ndarray:
    shares = np.sort(power, axis=1) / power.mean(axis=1, keepdims=True)
    # The lower median, so that one noisy channel of two is not taken for noise on both.
    typical = np.sort(shares[:, power.shape[1] // 10], axis=1)[:, (power.shape[2] - 1) // 2]
    return np.column_stack([shares[:, :2].mean(axis=1).min(axis=1), typical])


def with_noise(
    windows: np.ndarray, snr_db: float, sample_rate_hz: float, band_hz: tuple[float, float], random: np.random.Generator
) -> np.ndarray:
    """Prepared windows with noise in their band, `snr_db` below each channel's power in each window."""
    noise = dsp.band_pass(random.standard_normal(windows.shape, np.float32), sample_rate_hz, band_hz)
    return windows + noise * (windows.std(axis=-1, keepdims=True) / noise.std() * np.float32(10 ** (-snr_db / 20)))
