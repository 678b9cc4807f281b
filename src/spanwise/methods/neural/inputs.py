"""From one structure's windows to what an encoder takes: groups of its channels, whitened by its own baseline."""

import numpy as np
from scipy import fft

from spanwise import dsp
from spanwise.dsp.hermitian import matrix_function
from spanwise.features.cross_spectra import FLOOR
from spanwise.features.examples import evenly
from spanwise.records.stored import Array, Stored

FRAMES_PER_WINDOW = 8
MOST_BASELINE_WINDOWS = 96
#: With one channel, its level is all there is to go on.
MOST_COMPRESSION_ALONE = 0.5
_BLOCK = 16


class Inputs(Stored):
    """groups : the channels of each group, shape (n_groups, size). A group is repeated to fill `n_inputs`.
    whitener : shape (n_bins, n_groups, size, size), for the bins from `first_bin` of frames of `n_frame` samples.
    """

    n_inputs: int
    groups: Array
    whitener: Array | None = None
    n_frame: int = 0
    #: Frames are put together again at this length, which resamples them.
    n_made: int = 0
    first_bin: int = 0
    compression: float = 0

    @classmethod
    def learn(
        cls, baseline: np.ndarray, band: tuple[float, float], n_inputs: int, whiten: bool, compression: float
    ) -> "Inputs":
        """`baseline` has shape (n_windows, n_channels, n_samples), and `band` is in shares of the rate."""
        groups = channel_groups(baseline.shape[1], n_inputs)
        if not whiten:
            return cls(n_inputs=n_inputs, groups=groups)
        n_frame = max(32, 2 ** round(np.log2(baseline.shape[-1] / FRAMES_PER_WINDOW)))
        bins = dsp.band_bins(n_frame, 1, band)
        spectra = dsp.stft(baseline[evenly(len(baseline), MOST_BASELINE_WINDOWS)], n_frame)[..., bins]
        vectors = spectra.transpose(3, 1, 0, 2)[:, groups].reshape(spectra.shape[-1], *groups.shape, -1)
        # Directions alone, so that one lorry does not outweigh a quiet hour.
        directions = vectors / (_lengths(vectors) + 1e-20)
        scatter = (directions @ directions.conj().swapaxes(-1, -2)).astype(complex) / directions.shape[-1]
        whitener = matrix_function(scatter, lambda values: (values + FLOOR) ** -0.5).astype(np.complex64)
        usual = np.median(_lengths(whitener @ vectors), axis=-1, keepdims=True)
        whitener /= np.where(usual > 0, usual, 1)
        return cls(
            n_inputs=n_inputs,
            groups=groups,
            whitener=whitener,
            n_frame=n_frame,
            n_made=n_frame,
            first_bin=bins.start,
            compression=compression if groups.shape[1] > 1 else min(compression, MOST_COMPRESSION_ALONE),
        )

    def reaching(self, top: float) -> "Inputs":
        """Resampled, so that the band ends at `top` cycles a sample, whichever share of the rate it had."""
        if self.whitener is None:
            return self
        n_made = 4 * round((self.first_bin + len(self.whitener) - 0.5) / top / 4)
        # Any slower, and the filters would outlast a good part of the window.
        return self.model_copy(update={"n_made": max(n_made, self.n_frame // 2)})

    def __call__(self, windows: np.ndarray) -> np.ndarray:
        """From (n, n_channels, n_samples) to float32 of shape (n, n_groups, n_inputs, n_made_samples)."""
        made = np.empty((len(windows), len(self.groups), self.n_inputs, self._length(windows)), np.float32)
        filled = np.arange(self.n_inputs) % self.groups.shape[1]
        for first in range(0, len(windows), _BLOCK):
            block = windows[first : first + _BLOCK].astype(np.float32, copy=False)
            grouped = block[:, self.groups] if self.whitener is None else self._whitened(block, self.whitener)
            made[first : first + _BLOCK] = grouped[:, :, filled]
        return made

    def _length(self, windows: np.ndarray) -> int:
        return windows.shape[-1] if self.whitener is None else windows.shape[-1] * self.n_made // self.n_frame

    def _whitened(self, windows: np.ndarray, whitener: np.ndarray) -> np.ndarray:
        n_samples, hop = windows.shape[-1], self.n_frame // 4
        padded = np.pad(windows, [(0, 0), (0, 0), (2 * hop, 2 * hop + -n_samples % hop)], mode="reflect")
        bins = slice(self.first_bin, self.first_bin + len(whitener))
        vectors = whitener @ dsp.stft(padded, self.n_frame)[..., bins].transpose(0, 3, 1, 2)[:, :, self.groups]
        vectors *= 1 / (_lengths(vectors) ** self.compression + 1e-20)
        hop = self.n_made // 4
        spectra = np.zeros((len(windows), *self.groups.shape, vectors.shape[-1], 2 * hop + 1), np.complex64)
        spectra[..., bins] = vectors.transpose(0, 2, 3, 4, 1)
        frames = fft.irfft(spectra) * np.hanning(self.n_made + 1)[:-1].astype(np.float32)
        joined = np.zeros((*frames.shape[:3], frames.shape[3] + 3, hop), np.float32)
        for quarter in range(4):
            joined[..., quarter : quarter + frames.shape[3], :] += frames[..., quarter * hop : (quarter + 1) * hop]
        whitened = joined.reshape(*frames.shape[:3], -1)[..., 2 * hop : 2 * hop + self._length(windows)]
        # What is left of a window's loudness is traffic.
        return whitened / (np.sqrt(np.square(whitened).mean(axis=(2, 3), keepdims=True)) + 1e-20)


def channel_groups(n_channels: int, n_inputs: int) -> np.ndarray:
    """The fewest runs of consecutive channels that cover them all. They overlap where the count does not divide."""
    size = min(n_channels, n_inputs)
    firsts = np.linspace(0, n_channels - size, -(-n_channels // size)).round().astype(int)
    return firsts[:, None] + np.arange(size)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(np.abs(vectors)).sum(axis=-2, keepdims=True))
