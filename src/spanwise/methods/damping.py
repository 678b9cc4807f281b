"""A metric that plays down the directions in which one state's windows vary."""

import numpy as np

from spanwise.records.stored import Array, Stored


class Damping(Stored):
    """Scales a direction in which the deviations have variance v by sqrt(λ / (v + λ)), and leaves the rest.

    The inner product of a and b becomes ``a·b - (directions @ a)·(directions @ b)``.
    """

    directions: Array

    @classmethod
    def learn(cls, deviations: np.ndarray, strength: float) -> "Damping":
        """Learn from rows of shape (n_rows, n_features). λ is `strength` times the mean variance."""
        # Only adapting needs this, and diagnosing should not wait for it.
        from scipy.linalg import solve_triangular

        rows = deviations.astype(float)
        if not rows.any():
            return cls(directions=rows[:0])
        if len(rows) > rows.shape[1]:
            rows = np.asarray(np.linalg.qr(rows, mode="r"))
        # Woodbury's identity gives what an SVD of the rows would, ten times as fast.
        gram = rows @ rows.T
        factor = np.linalg.cholesky(gram + strength * gram.diagonal().mean() * np.eye(len(gram)))
        return cls(directions=solve_triangular(factor, rows, lower=True, check_finite=False))

    def duals(self, vectors: np.ndarray) -> np.ndarray:
        """Rows whose plain dot product with any vector is the damped inner product."""
        return vectors - (vectors @ self.directions.T) @ self.directions

    def squared_lengths(self, vectors: np.ndarray) -> np.ndarray:
        along = vectors @ self.directions.T
        return np.vecdot(vectors, vectors) - np.vecdot(along, along)
