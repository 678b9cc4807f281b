"""The vibration features: cross-spectra and each channel's own spectrum, from one short-time transform."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from spanwise import dsp
from spanwise.features.cross_spectra import CrossSpectra
from spanwise.features.examples import Training
from spanwise.features.featurizer import Featurizer

#: Channel-windows transformed at once. More would fall out of the processor's cache.
_CACHED_SAMPLES = 100_000
ENVELOPE_BINS = 5
#: A lone channel has no cross-spectra to carry broad changes, so it loses only half as much of its envelope.
ENVELOPE_REMOVED = 0.8


class VibrationFeatures(Featurizer):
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

    def __call__(self, windows: np.ndarray, covariates: np.ndarray | None = None) -> np.ndarray:
        return np.concatenate([self._describe(spectra) for spectra in self._spectra(windows)])

    def parts(self, features: np.ndarray) -> list[np.ndarray]:
        """Views of the cross-spectral and the spectral features, each of shape (n_rows, n_bins, n_per_bin)."""
        parts = [part for part in np.split(features, [self.n_cross], axis=1) if part.shape[1]]
        n_bins = self.bins[1] - self.bins[0]
        return [part.reshape(len(part), n_bins, part.shape[1] // n_bins) for part in parts]

    def details(self, features: np.ndarray) -> np.ndarray:
        """What changes from one bin to the next. Resonances are narrow, while traffic is smooth in frequency."""
        parts = [part - _envelope(part) for part in self.parts(features)]
        return np.concatenate([part.reshape(len(part), part.shape[1] * part.shape[2]) for part in parts], axis=1)

    def locate(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Share one value per feature out over (n_channels, n_bins). Also give the bins, in cycles per sample."""
        parts = [part[0] for part in self.parts(values[None])]
        shares = [self.cross.by_channel(parts.pop(0))] if self.cross else []
        return np.sum([*shares, *(part.T for part in parts)], axis=0), np.arange(*self.bins) / self.n_frame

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
    return logs - (ENVELOPE_REMOVED if logs.shape[2] > 1 else ENVELOPE_REMOVED / 2) * _envelope(logs)


def _envelope(values: np.ndarray) -> np.ndarray:
    """The moving mean along the second axis."""
    n_bins, reach = values.shape[1], ENVELOPE_BINS // 2
    neighbours = np.clip(np.arange(n_bins)[:, None] + np.arange(-reach, reach + 1), 0, n_bins - 1)
    return (np.eye(n_bins, dtype=values.dtype)[neighbours].mean(axis=1)) @ values
