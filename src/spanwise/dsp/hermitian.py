"""Functions of stacks of small Hermitian matrices."""

from collections.abc import Callable

import numpy as np


def matrix_function(matrices: np.ndarray, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Apply `function` to the eigenvalues of matrices of shape (..., n, n)."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.conj().swapaxes(-1, -2)
