"""How the sensors move relative to each other at each frequency, whatever the traffic's level and colour."""

from typing import Literal

import numpy as np

from spanwise.dsp.hermitian import matrix_function
from spanwise.records.stored import Array, Stored

#: Added to each matrix of trace 1, so that its logarithm exists.
FLOOR = 1e-4
#: Up to this many channels share one matrix. Its size grows with their square, so more are split into groups.
MAX_JOINT_CHANNELS = 8
GROUP_SIZE = 5


class CrossSpectra(Stored):
    """Logarithms of cross-spectral matrices of unit vectors, recentred on the baseline.

    groups : the channels of each matrix, shape (n_groups, size).
    whitener : shape (n_bins, n_groups, size, size).
    """

    kind: Literal["cross-spectra"] = "cross-spectra"
    groups: Array
    whitener: Array

    @classmethod
    def learn(cls, batches: list[np.ndarray]) -> "CrossSpectra":
        """Centre on the log-Euclidean mean of spectra of shape (n_windows, n_bins, n_channels, n_frames)."""
        groups = neighbour_groups(batches[0].shape[2])
        total = sum(_log_matrices(spectra[:, :, groups]).sum(axis=0, dtype=complex) for spectra in batches)
        mean = np.asarray(total) / sum(map(len, batches))
        whitener = matrix_function(mean, lambda values: np.exp(-values / 2))
        return cls(groups=groups, whitener=whitener.astype(np.complex64))

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """Features of shape (n_windows, n_bins, n_groups * size**2)."""
        logs = _log_matrices(self.whitener @ spectra[:, :, self.groups])
        # The real part is symmetric and the imaginary antisymmetric, so their sum keeps all distances.
        flat = (logs.real + logs.imag).reshape(*logs.shape[:3], -1)
        diagonal = flat[..., :: self.groups.shape[1] + 1]
        diagonal -= diagonal.mean(axis=-1, keepdims=True)
        return flat.reshape(*flat.shape[:2], -1)

    def by_channel(self, values: np.ndarray) -> np.ndarray:
        """Share values of shape (n_bins, n_features) out among the channels: (n_channels, n_bins)."""
        n_groups, size = self.groups.shape
        entries = values.reshape(len(values), n_groups, size, size)
        shares = np.zeros((self.groups.max() + 1, len(values)))
        np.add.at(shares, self.groups, (entries.sum(axis=2) + entries.sum(axis=3)).transpose(1, 2, 0) / 2)
        return shares


def neighbour_groups(n_channels: int) -> np.ndarray:
    """Runs of consecutive channels that overlap, so that every channel is tied to every other."""
    if n_channels <= MAX_JOINT_CHANNELS:
        return np.arange(n_channels)[None]
    n_groups = -(-(n_channels - 1) // (GROUP_SIZE - 1))
    firsts = np.linspace(0, n_channels - GROUP_SIZE, n_groups).round().astype(int)
    return firsts[:, None] + np.arange(GROUP_SIZE)


def _log_matrices(vectors: np.ndarray) -> np.ndarray:
    """From vectors of shape (..., size, n_frames), the log of the mean outer product of their directions."""
    size, n_frames = vectors.shape[-2:]
    squared_length = np.square(np.abs(vectors)).sum(axis=-2, keepdims=True)
    weighted = vectors.conj()
    weighted *= 1 / (n_frames * squared_length + 1e-30)
    matrices = vectors @ weighted.swapaxes(-1, -2) + np.float32(FLOOR) * np.eye(size, dtype=np.float32)
    return matrix_function(matrices, np.log)
