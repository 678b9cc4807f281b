"""The space in which the default compares windows: traffic's patterns taken out, and the telling bins stressed."""

from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spanwise.features.cross_spectra import smoother
from spanwise.features.examples import deviations, group_means
from spanwise.records.stored import Array, Stored

#: Each bin is predicted from this many below it.
N_NEIGHBOURS = 3
#: What all bins have in common counts like this many windows of one bin's own.
POOLED_WINDOWS = 100
#: No direction is trusted to be quieter than this share of the mean variance.
QUIETEST_SHARE = 0.2
#: Every bin is credited with this share of the mean signal, since a few shots show only the largest changes.
SIGNAL_FLOOR = 0.25
#: A bin counts in full once its signal stands clear of the noise of this many windows.
POOL_SIZE = 4
#: A change is broad if it outlasts a Gaussian mean over this many bins.
BROAD_BINS = 2.5


class Metric(Stored):
    """Features of shape (n_bins, n_groups, n_per_matrix) are centred, filtered, brought to one length and weighted.

    filters : shape (n_groups, n_bins, (N_NEIGHBOURS + 1) * n_per_matrix, n_per_matrix).
    weights : shape (n_bins, n_groups, 1).
    broad_gain : how much is added, before the weights, of what is broad in frequency.
    """

    origin: Array
    filters: Array | None
    unit_length: bool
    weights: Array
    broad_gain: float = 0.0

    @classmethod
    def learn(
        cls, origin: np.ndarray, nuisance: np.ndarray, shots: np.ndarray, decorrelate: bool, unit_length: bool
    ) -> "Metric":
        """`nuisance` and `shots` are deviations of windows from their own state's mean."""
        nuisance, shots = (rows.reshape(len(rows), *origin.shape) for rows in (nuisance, shots))
        filters = _whitening_filters(nuisance, shots) if decorrelate else None
        return cls(origin=origin, filters=filters, unit_length=unit_length, weights=np.ones((*origin.shape[:2], 1)))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        values = features.reshape(len(features), *self.origin.shape) - self.origin
        if self.filters is not None:
            values = (_with_neighbours(values) @ self._exact_filters).transpose(2, 1, 0, 3)
        if self.unit_length:
            # One lorry makes every feature of a window large, and must not make the window count for more.
            values = values / np.sqrt(np.einsum("wbgk,wbgk->w", values, values) + 1e-30)[:, None, None, None]
        if self.broad_gain:
            values = self.broadened(values)
        return np.multiply(values, self.weights, order="C").reshape(features.shape)

    def broadened(self, rows: np.ndarray) -> np.ndarray:
        """Rows with `broad_gain` applied."""
        n_bins = len(self.origin)
        return (self._broadening @ rows.reshape(len(rows), n_bins, self.origin.size // n_bins)).reshape(rows.shape)

    def pulled_back(self, direction: np.ndarray) -> np.ndarray:
        """The direction among the features that stands, up to a window's length, for one in this space."""
        values = np.tensordot(self._broadening.T, direction.reshape(self.origin.shape) * self.weights, 1)
        if self.filters is None:
            return values.ravel()
        parts = np.split(np.einsum("gbjk,bgk->bgj", self.filters, values), N_NEIGHBOURS + 1, axis=-1)
        padded = np.zeros((len(values) + N_NEIGHBOURS, *values.shape[1:]))
        for lag, part in enumerate(parts):
            padded[lag : lag + len(values)] += part
        return padded[N_NEIGHBOURS:].ravel()

    def bin_weights(self, shots: np.ndarray, classes: np.ndarray, nuisance: np.ndarray) -> np.ndarray:
        """Wiener's weights, from how far the classes differ in each bin. All the rows are in this space."""
        counts = np.bincount(classes)
        within = deviations(shots, classes)
        n_independent = len(nuisance) + (counts - 1).sum()
        if not n_independent:
            return self.weights

        def by_bin(squares: np.ndarray) -> np.ndarray:
            return squares.reshape(self.origin.shape).mean(axis=-1, keepdims=True)

        noise = by_bin(np.vecdot(nuisance.T, nuisance.T) + np.vecdot(within.T, within.T)) / n_independent
        by_chance = noise * np.mean(1 / counts)
        signal = np.maximum(by_bin(group_means(shots, classes).var(axis=0, ddof=1)) - by_chance, 0)
        error = by_chance.mean() * np.sqrt(2 / (self.origin.shape[-1] * (len(counts) - 1)))
        signal += SIGNAL_FLOOR * signal.mean() + error + 1e-30
        return signal / (signal + noise / POOL_SIZE)

    def by_feature(self, by_bin: np.ndarray) -> np.ndarray:
        return np.broadcast_to(by_bin, self.origin.shape).ravel()

    @property
    def _broadening(self) -> np.ndarray:
        n_bins = len(self.origin)
        return (np.eye(n_bins) + self.broad_gain * smoother(n_bins, BROAD_BINS)) / (1 + self.broad_gain)

    @cached_property
    def _exact_filters(self) -> np.ndarray:
        # In single precision, a window's answer would depend on how many came with it.
        return np.asarray(self.filters, float)


def _with_neighbours(values: np.ndarray) -> np.ndarray:
    """A view of shape (n_groups, n_bins, n_rows, (N_NEIGHBOURS + 1) * n_per_matrix), each bin after those below it."""
    n_rows, n_bins, n_groups, size = values.shape
    padded = np.zeros((n_groups, n_rows, N_NEIGHBOURS + n_bins, size), values.dtype)
    padded[:, :, N_NEIGHBOURS:] = values.transpose(2, 0, 1, 3)
    flat = padded.reshape(n_groups, n_rows, (N_NEIGHBOURS + n_bins) * size)
    return sliding_window_view(flat, (N_NEIGHBOURS + 1) * size, axis=-1)[:, :, ::size].swapaxes(1, 2)


def _whitening_filters(nuisance: np.ndarray, shots: np.ndarray) -> np.ndarray | None:
    """For each bin, what its neighbours cannot predict of it, with unit covariance.

    Shots add only to the few numbers that all bins share: one that had shaped a bin's filter would look easy when
    held out.
    """
    n_rows, n_bins, _, size = nuisance.shape
    lags = np.arange(N_NEIGHBOURS + 1)
    products = np.array(
        [
            sum(np.einsum("wbgk,wbgk", rows[:, lag:], rows[:, : max(0, n_bins - lag)]) for rows in (nuisance, shots))
            for lag in lags
        ]
    )
    if products[0] <= 0:
        return None
    variance = products[0] / (nuisance.size + shots.size)
    pooled = POOLED_WINDOWS * np.kron(products[np.abs(lags[:, None] - lags)] / products[0], np.eye(size))
    pooled += (QUIETEST_SHARE * n_rows + 1) * np.eye(len(pooled))
    filters = []
    for rows in _with_neighbours((nuisance / np.sqrt(variance)).astype(np.float32)):
        covariances = (rows.swapaxes(1, 2) @ rows + pooled) / (n_rows + POOLED_WINDOWS)
        upper = np.linalg.cholesky(covariances, upper=True)
        filters.append(np.linalg.solve(upper, np.eye(len(pooled))[None, :, -size:]).astype(np.float32))
    return np.array(filters)
