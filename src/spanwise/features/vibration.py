"""The vibration features: cross-spectra and each channel's own spectrum, from one short-time transform."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from spanwise import dsp
from spanwise.features.cross_spectra import CrossSpectra
from spanwise.features.examples import Training
from spanwise.records.stored import Stored

#: Channel-windows transformed at once. More would fall out of the processor's cache.
_CACHED_SAMPLES = 100_000
ENVELOPE_BINS = 5
#: A lone channel has no cross-spectra to carry broad changes, so it loses only half as much of its envelope.
ENVELOPE_REMOVED = 0.8


class VibrationFeatures(Stored):
    """Cross-spectral features, then spectral ones. A part whose gain is zero is left out."""

    kind: Literal["vibration"] = "vibration"
    n_frame: int
    bins: tuple[int, int]
    cross: CrossSpectra | None
    spectral_gain: float

    @classmethod
    def learn(cls, training: Training, n_frame: int, cross: bool, spectral: bool) -> "VibrationFeatures":
        bins = dsp.band_bins(n_frame, training.sample_rate_hz, training.band_hz)
        features = cls(n_frame=n_frame, bins=(bins.start, bins.stop), cross=None, spectral_gain=float(spectral))
        if cross:
            return features.model_copy(update={"cross": CrossSpectra.learn(list(features._spectra(training.baseline)))})
        return features

    @property
    def n_cross(self) -> int:
        """How many of the features are cross-spectral."""
        return self.cross.whitener.size if self.cross else 0

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return np.concatenate([self._describe(spectra) for spectra in self._spectra(windows)])

    def locate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Share one value per feature out over (n_channels, n_bins). Also give the bins, in cycles per sample."""
        bins = np.arange(*self.bins)
        parts = [self.cross.by_channel(values[: self.n_cross].reshape(len(bins), -1))] if self.cross else []
        if self.spectral_gain:
            parts.append(values[self.n_cross :].reshape(len(bins), -1).T)
        return np.sum(parts, axis=0), bins / self.n_frame

    def _spectra(self, windows: np.ndarray) -> Iterator[np.ndarray]:
        """Batches of shape (n_windows, n_bins, n_channels, n_frames)."""
        step = max(1, _CACHED_SAMPLES // windows[0].size)
        for first in range(0, len(windows), step):
            spectra = dsp.stft(windows[first : first + step], self.n_frame)[..., slice(*self.bins)]
            yield np.ascontiguousarray(spectra.transpose(0, 3, 1, 2))

    def _describe(self, spectra: np.ndarray) -> np.ndarray:
        parts = [self.cross(spectra)] if self.cross else []
        if self.spectral_gain:
            parts.append(self.spectral_gain * _spectral_shape(spectra))
        return np.concatenate([part.reshape(len(spectra), -1) for part in parts], axis=1)


def _spectral_shape(spectra: np.ndarray) -> np.ndarray:
    """Each channel's log spectrum, less the window's level and most of its envelope, which the traffic sets."""
    power = np.square(np.abs(spectra))
    # Frames count alike, so that one lorry cannot set a window's spectrum.
    weights = 1 / (power.sum(axis=(1, 2)) + np.float32(1e-30))
    logs = np.log(np.vecdot(power, weights[:, None, None]) + np.float32(1e-12))
    logs -= logs.mean(axis=(1, 2), keepdims=True)
    padded = np.pad(logs, [(0, 0), (ENVELOPE_BINS // 2,) * 2, (0, 0)], mode="edge")
    envelope = sum(padded[:, first : first + logs.shape[1]] for first in range(ENVELOPE_BINS)) / ENVELOPE_BINS
    return logs - (ENVELOPE_REMOVED if logs.shape[2] > 1 else ENVELOPE_REMOVED / 2) * envelope
