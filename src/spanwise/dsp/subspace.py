"""Covariance-driven stochastic subspace identification, weighted as canonical variate analysis."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

#: The size that the past and the future are each stacked to, and the fewest lags in either.
N_STACKED = 150
FEWEST_LAGS = 6
MOST_LAGS = 48
#: More channels than this are reduced to their principal components.
MOST_COMPONENTS = 12
#: The scatter between this many parts of a record gives a frequency's uncertainty.
N_PARTS = 16
#: White noise of this share of the power is supposed, so that an empty band is not weighted up without limit.
FLOOR = 1e-4


@dataclass(frozen=True)
class Poles:
    """The oscillating poles of one model order. Frequencies are in cycles per sample.

    `strengths` is the share of each modal coordinate's variance that its past explains, from 0 to 1.
    `shapes` has shape (n_poles, n_channels), and `left` and `right` are what `Subspace.errors` needs.
    """

    values: np.ndarray
    frequencies: np.ndarray
    damping: np.ndarray
    strengths: np.ndarray
    shapes: np.ndarray
    left: np.ndarray
    right: np.ndarray


class Subspace:
    """One decomposition of a record of shape (n_channels, n_samples), from which any model order is read."""

    def __init__(self, x: np.ndarray) -> None:
        from scipy.linalg import solve_triangular

        scales = x.std(axis=1)
        signals = x / np.where(scales > 0, scales, 1)[:, None]
        powers, axes = np.linalg.eigh((signals @ signals.T).astype(float) / x.shape[1])
        axes = axes[:, powers > 1e-6 * powers[-1]][:, -MOST_COMPONENTS:]
        self._to_channels = scales[:, None] * axes
        signals = axes.T.astype(np.float32) @ signals.astype(np.float32, copy=False)
        size = len(signals)
        # A short record cannot fill a large covariance matrix.
        n_lags = int(np.clip(min(N_STACKED, x.shape[1] // 16) // size, FEWEST_LAGS, MOST_LAGS))
        self._parts = _correlations(signals, 2 * n_lags + 1)
        mean = self._parts.mean(axis=0, dtype=float)

        lags = np.arange(n_lags)
        both_ways = np.concatenate([mean[:0:-1].swapaxes(1, 2), mean])
        apart = lags[:, None] - lags
        floor = FLOOR * np.eye(n_lags * size)
        future, past = (np.linalg.cholesky(_blocks(both_ways[2 * n_lags + s * apart]) + floor) for s in (1, -1))
        hankel, shifted = (_blocks(mean[lags[:, None] + lags + step]) for step in (1, 2))
        weighted = solve_triangular(future, solve_triangular(past, hankel.T, lower=True).T, lower=True)
        u, self._correlations, vt = np.linalg.svd(weighted)
        self.most_order = len(u) // 2
        root = np.sqrt(np.maximum(self._correlations[: self.most_order], 1e-12))
        self._left = solve_triangular(future.T, u[:, : self.most_order]) / root
        self._right = solve_triangular(past.T, vt[: self.most_order].T) / root
        self._transition = self._left.T @ shifted @ self._right
        self._output = hankel[:size] @ self._right

    def poles(self, order: int) -> Poles:
        values, vectors = np.linalg.eig(self._transition[:order, :order])
        duals = np.linalg.inv(vectors)
        kept = values.imag > 0
        values, vectors, duals = values[kept], vectors[:, kept], duals[kept]
        rates = np.log(values)
        weights = np.abs(duals) ** 2
        canonical = self._correlations[:order]
        return Poles(
            values,
            np.abs(rates) / (2 * np.pi),
            -rates.real / np.abs(rates),
            weights @ canonical / (weights @ (1 / np.maximum(canonical, 1e-12))),
            (self._to_channels @ self._output[:, :order] @ vectors).T,
            duals @ self._left[:, :order].T,
            (self._right[:, :order] @ vectors).T,
        )

    def errors(self, poles: Poles, chosen: np.ndarray) -> np.ndarray:
        """The standard errors of the chosen poles' frequencies, relative to them.

        To first order a pole moves by ``left (δH₁ - pole δH₀) right``, for changes of the Hankel matrix H₀ and
        of its shift H₁. Each part of the record gives one such change.
        """
        n_parts, n_all, size, _ = self._parts.shape
        values, n_lags = poles.values[chosen], n_all // 2
        left, right = (fft.fft(v[chosen].reshape(-1, n_lags, size), n_all - 2, 1) for v in (poles.left, poles.right))
        weights = fft.ifft(left[..., None] * right[..., None, :], axis=1).reshape(len(values), (n_all - 2) * size**2)
        now, later = (weights @ self._parts[:, k : n_all - 2 + k].reshape(n_parts, -1).T for k in (1, 2))
        moves = (later / values[:, None] - now) / np.log(values)[:, None]
        return moves.real.std(axis=1, ddof=1) / np.sqrt(n_parts)


def _correlations(signals: np.ndarray, n_lags: int) -> np.ndarray:
    """``E[y(t + lag) y(t)ᵀ]`` of each part, shape (n_parts, n_lags, size, size). Their mean is the record's."""
    size, n_samples = signals.shape
    n_each = -(-n_samples // (N_PARTS * 4 * n_lags))
    step = -(-n_samples // (N_PARTS * n_each))
    padded = np.pad(signals, [(0, 0), (0, N_PARTS * n_each * step + n_lags - n_samples)])
    runs = np.lib.stride_tricks.sliding_window_view(padded, step + n_lags, axis=1)[:, ::step]
    n_fft = fft.next_fast_len(step + n_lags, real=True)
    ahead, now = (
        np.ascontiguousarray(fft.rfft(each, n_fft).reshape(size, N_PARTS, n_each, -1).transpose(1, 3, 0, 2))
        for each in (runs, runs[..., :step])
    )
    return fft.irfft(ahead @ now.conj().swapaxes(2, 3), n_fft, axis=1)[:, :n_lags] * (N_PARTS / n_samples)


def _blocks(matrices: np.ndarray) -> np.ndarray:
    n_blocks, _, size, _ = matrices.shape
    return matrices.swapaxes(1, 2).reshape(n_blocks * size, n_blocks * size)
