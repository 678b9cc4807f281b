"""The vibration features: windows cut into frames, and their cross-spectra."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from spanwise import dsp
from spanwise.features.cross_spectra import ENVELOPE_BINS, CrossSpectra, smoothed
from spanwise.features.examples import Training, evenly
from spanwise.features.featurizer import Featurizer

#: Samples transformed at once. More would fall out of the processor's cache.
_CACHED_SAMPLES = 100_000
#: What the whitener lacks after this many windows, the default's metric makes up for.
N_CENTRING_WINDOWS = 144


class VibrationFeatures(Featurizer):
    kind: Literal["vibration"] = "vibration"
    n_frame: int
    bins: tuple[int, int]
    cross: CrossSpectra

    @classmethod
    def learn(cls, training: Training, n_frame: int, logarithm: bool, level_weight: float) -> "VibrationFeatures":
        bins, windows = dsp.band_bins(n_frame, training.sample_rate_hz, training.band_hz), training.baseline
        if not logarithm:
            windows = windows[evenly(len(windows), N_CENTRING_WINDOWS)]
        cross = CrossSpectra.learn(list(_spectra(windows, n_frame, bins)), logarithm, level_weight)
        return cls(n_frame=n_frame, bins=(bins.start, bins.stop), cross=cross)

    def __call__(self, windows: np.ndarray, covariates: np.ndarray | None = None) -> np.ndarray:
        batches = _spectra(windows, self.n_frame, slice(*self.bins))
        return np.concatenate([self.cross(spectra) for spectra in batches]).reshape(len(windows), -1)

    def details(self, features: np.ndarray) -> np.ndarray:
        """What changes from one bin to the next. Resonances are narrow, while traffic is smooth in frequency."""
        by_bin = features.reshape(len(features), *self.cross.shape)
        return features - smoothed(by_bin, ENVELOPE_BINS).reshape(features.shape)

    def outline(self, features: np.ndarray) -> np.ndarray:
        """What `details` leaves out, at every third bin."""
        outline = smoothed(features.reshape(len(features), *self.cross.shape), ENVELOPE_BINS)[:, ::3]
        return outline.reshape(len(features), np.prod(outline.shape[1:]))

    def locate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Share one value per feature out over (n_channels, n_bins). Also give the bins, in cycles per sample."""
        return self.cross.by_channel(values), np.arange(*self.bins) / self.n_frame


def _spectra(windows: np.ndarray, n_frame: int, bins: slice) -> Iterator[np.ndarray]:
    """Batches of shape (n_windows, n_bins, n_channels, n_frames)."""
    step = max(1, _CACHED_SAMPLES // windows[0].size)
    for first in range(0, len(windows), step):
        yield np.ascontiguousarray(dsp.stft(windows[first : first + step], n_frame)[..., bins].transpose(0, 3, 1, 2))
