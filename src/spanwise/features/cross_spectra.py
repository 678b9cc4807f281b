"""How the sensors move relative to each other at each frequency, whatever the traffic's level and colour."""

from functools import lru_cache

import numpy as np

from spanwise.dsp.hermitian import matrix_function
from spanwise.records.stored import Array, Stored

#: Added to each matrix of trace 1, so that its logarithm exists.
FLOOR = 1e-4
#: Up to this many channels share one matrix. Its size grows with their square, so more are split into groups.
MAX_JOINT_CHANNELS = 8
GROUP_SIZE = 5
#: A moment is divided by its loudness to this power. Loud ones stand clearer of the noise, and count a little more.
LEVELLING = 0.7
#: The standard deviations, in bins, over which loudness is measured and a spectrum's envelope is taken.
LOUDNESS_BINS, ENVELOPE_BINS = 2.5, 1.4
#: A lone channel has no cross-spectra to carry broad changes, so it loses only half as much of its envelope.
ENVELOPE_REMOVED = 0.8


class CrossSpectra(Stored):
    """Cross-spectral matrices of vectors that the baseline has whitened.

    groups : the channels of each matrix, shape (n_groups, size).
    whitener : shape (n_bins, n_groups, size, size).
    logarithm : the recipe's form, the logarithm of a matrix of unit vectors. Otherwise the matrix as it is, and then
        its level, which `level_weight` multiplies.
    """

    groups: Array
    whitener: Array
    logarithm: bool
    level_weight: float

    @classmethod
    def learn(cls, batches: list[np.ndarray], logarithm: bool, level_weight: float) -> "CrossSpectra":
        """Centre on the log-Euclidean mean of spectra of shape (n_windows, n_bins, n_channels, n_frames)."""
        groups, n_windows = neighbour_groups(batches[0].shape[2]), sum(map(len, batches))
        total = sum(_log_matrices(spectra[:, :, groups]).sum(axis=0, dtype=complex) for spectra in batches)
        whitener = matrix_function(np.asarray(total) / n_windows, lambda values: np.exp(-values / 2))
        whitener = whitener.astype(np.complex64)
        if not logarithm:
            levels = sum(np.log(_power(whitener @ each[:, :, groups])).mean(axis=-1).sum(axis=0) for each in batches)
            whitener *= np.exp(-levels / n_windows / 2)[..., None, None]
        return cls(groups=groups, whitener=whitener, logarithm=logarithm, level_weight=level_weight)

    @property
    def shape(self) -> tuple[int, int, int]:
        """A window's features: (n_bins, n_groups, n_per_matrix)."""
        n_bins, n_groups, size, _ = self.whitener.shape
        return n_bins, n_groups, size**2 + (not self.logarithm)

    def __call__(self, spectra: np.ndarray) -> np.ndarray:
        """Features of shape (n_windows, *shape)."""
        size = self.groups.shape[1]
        vectors = self.whitener @ (spectra[:, :, None] if len(self.groups) == 1 else spectra[:, :, self.groups])
        features = np.empty((len(spectra), *self.shape), np.float32)
        if self.logarithm:
            matrices = _log_matrices(vectors)
        else:
            matrices, levels = _levelled_matrices(vectors)
            envelope = ENVELOPE_REMOVED / (1 + (size == 1)) * smoothed(levels, ENVELOPE_BINS)
            features[..., -1] = (levels - envelope) * (self.level_weight * np.sqrt(size))
        # The real part is symmetric and the imaginary antisymmetric, so their sum keeps all distances.
        features[..., : size**2] = (matrices.real + matrices.imag).reshape(*matrices.shape[:3], -1)
        diagonal = features[..., : size**2 : size + 1]
        diagonal -= diagonal.mean(axis=-1, keepdims=True)
        return features

    def purity(self, features: np.ndarray) -> np.ndarray:
        """Of each window's plain matrices: 0 for the identity, and 1 where a single direction holds all the power."""
        size = self.groups.shape[1]
        entries = features.reshape(len(features), *self.shape)[..., : size**2]
        return np.square(entries).sum(axis=-1).mean(axis=(1, 2)) / (size * (size - 1))

    def by_channel(self, values: np.ndarray) -> np.ndarray:
        """Share one value per feature out among the channels: (n_channels, n_bins)."""
        size, values = self.groups.shape[1], values.reshape(self.shape)
        entries = values[..., : size**2].reshape(self.whitener.shape)
        own = (entries.sum(axis=2) + entries.sum(axis=3)) / 2 + values[..., size**2 :].sum(-1, keepdims=True) / size
        shares = np.zeros((self.groups.max() + 1, len(values)))
        np.add.at(shares, self.groups, own.transpose(1, 2, 0))
        return shares


def neighbour_groups(n_channels: int) -> np.ndarray:
    """Runs of consecutive channels that overlap, so that every channel is tied to every other."""
    if n_channels <= MAX_JOINT_CHANNELS:
        return np.arange(n_channels)[None]
    n_groups = -(-(n_channels - 1) // (GROUP_SIZE - 1))
    firsts = np.linspace(0, n_channels - GROUP_SIZE, n_groups).round().astype(int)
    return firsts[:, None] + np.arange(GROUP_SIZE)


def smoothed(values: np.ndarray, width_bins: float) -> np.ndarray:
    """The Gaussian mean along the second axis."""
    n_rows, n_bins = values.shape[:2]
    columns = values.reshape(n_rows, n_bins, np.prod(values.shape[2:], dtype=int))
    return (smoother(n_bins, width_bins) @ columns).reshape(values.shape)


@lru_cache(maxsize=16)
def smoother(n_bins: int, width_bins: float) -> np.ndarray:
    """The matrix that gives `smoothed`."""
    apart = np.abs(np.arange(n_bins)[:, None] - np.arange(n_bins)) / width_bins
    weights = np.exp(-(apart**2) / 2) * (apart < 4)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _power(vectors: np.ndarray) -> np.ndarray:
    """The squared length of vectors of shape (..., size, n_frames)."""
    parts = vectors.view(np.float32)
    squares = np.einsum("...ct,...ct->...t", parts, parts)
    return squares[..., ::2] + squares[..., 1::2] + np.float32(1e-30)


def _outer_sums(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = vectors.conj()
    weighted *= weights[..., None, :]
    return vectors @ weighted.swapaxes(-1, -2)


def _log_matrices(vectors: np.ndarray) -> np.ndarray:
    """From vectors of shape (..., size, n_frames), the log of the mean outer product of their directions."""
    size, n_frames = vectors.shape[-2:]
    matrices = _outer_sums(vectors, 1 / (n_frames * _power(vectors)))
    return matrix_function(matrices + np.float32(FLOOR) * np.eye(size, dtype=np.float32), np.log)


def _levelled_matrices(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weighted sums of outer products, each scaled to the identity's trace, and the log levels that this took out.

    Near the identity a matrix tells as much as its logarithm, which only magnifies the noise of small eigenvalues.
    """
    power = _power(vectors)
    weights = np.exp(-LEVELLING * smoothed(np.log(power), LOUDNESS_BINS))
    totals = np.vecdot(power, weights)
    levels = np.log(totals)
    weights *= (vectors.shape[-2] / totals)[..., None]
    return _outer_sums(vectors, weights), levels - levels.mean(axis=1, keepdims=True)
