"""Small linear models on a view of the indices: ordered stages, unordered classes, or a number."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from spanwise.records.stored import Array, Stored

#: The share of labels taken to be wrong or freakish, so that one record cannot bend a fit.
STRAY_SHARE = 0.03
MOST_LANDMARKS = 256


class View(Stored):
    """A linear map of standardised features, or of their Laplacian kernel with some `landmarks`."""

    matrix: Array
    landmarks: Array | None = None

    @classmethod
    def kernel(cls, features: np.ndarray) -> "View":
        landmarks = features[:: -(-len(features) // MOST_LANDMARKS)]
        values, vectors = np.linalg.eigh(_laplacian(landmarks, landmarks))
        kept = values > 1e-6 * values[-1]
        return cls(matrix=vectors[:, kept] / np.sqrt(values[kept]), landmarks=landmarks)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features if self.landmarks is None else _laplacian(features, self.landmarks)) @ self.matrix


class Head(Stored):
    kind: Literal["ordered", "unordered", "number"]
    view: View
    weights: Array
    bias: Array

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Probabilities of shape (n_rows, n_stages), or numbers of shape (n_rows, 1)."""
        scores = self.view(features) @ self.weights + self.bias
        if self.kind == "ordered":
            return np.diff(_logistic(scores), prepend=0, append=1)
        return softmax(scores) if self.kind == "unordered" else scores


def fit_ordered(
    view: View, features: np.ndarray, stages: np.ndarray, weights: np.ndarray, n_stages: int, penalty: float
) -> Head:
    """Proportional odds: one score, cut by rising thresholds."""
    design, rows = view(features), np.arange(len(stages))
    n_inputs = design.shape[1]

    def unpack(theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return theta[:n_inputs, None], np.cumsum(np.r_[theta[n_inputs], np.logaddexp(0, theta[n_inputs + 1 :])])

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, thresholds = unpack(theta)
        below = _logistic(design @ slopes + thresholds)
        own = (1 - STRAY_SHARE) * np.diff(below, prepend=0, append=1)[rows, stages] + STRAY_SHARE / n_stages
        sides = -np.diff(np.eye(n_stages)[stages])
        pulls = -(1 - STRAY_SHARE) * (weights / own)[:, None] * sides * below * (1 - below)
        by_gap = pulls.sum(axis=0)[::-1].cumsum()[::-1] * np.r_[1, _logistic(theta[n_inputs + 1 :])]
        gradient = np.r_[design.T @ pulls.sum(axis=1) + penalty * slopes[:, 0], by_gap]
        return penalty * float(np.sum(slopes**2)) / 2 - weights @ np.log(own), gradient

    slopes, thresholds = unpack(_minimised(cost, np.r_[np.zeros(n_inputs), 1 - n_stages / 2, np.ones(n_stages - 2)]))
    return Head(kind="ordered", view=view, weights=slopes, bias=thresholds)


def fit_unordered(
    view: View, features: np.ndarray, stages: np.ndarray, weights: np.ndarray, n_stages: int, penalty: float
) -> Head:
    """Multinomial logistic regression."""
    design = np.column_stack([view(features), np.ones(len(stages))])
    targets = np.eye(n_stages)[stages]
    penalties = np.r_[np.full(design.shape[1] - 1, penalty), 1e-2][:, None]

    def cost(theta: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = theta.reshape(-1, n_stages)
        probabilities = softmax(design @ slopes)
        loss = np.sum(penalties * slopes**2) / 2 - weights @ np.log(np.vecdot(probabilities, targets) + 1e-300)
        return float(loss), (design.T @ (weights[:, None] * (probabilities - targets)) + penalties * slopes).ravel()

    slopes = _minimised(cost, np.zeros(design.shape[1] * n_stages)).reshape(-1, n_stages)
    return Head(kind="unordered", view=view, weights=slopes[:-1], bias=slopes[-1])


def fit_number(view: View, features: np.ndarray, values: np.ndarray, penalty: float) -> Head:
    """Ridge regression under Huber's loss, by reweighting."""
    design = np.column_stack([view(features), np.ones(len(values))])
    ridge, weights = np.diag(np.r_[np.full(design.shape[1] - 1, penalty), 0]), np.ones(len(values))
    for _ in range(5):
        slopes = np.linalg.solve((design.T * weights) @ design + ridge, (design.T * weights) @ values)
        errors = np.abs(design @ slopes - values) + 1e-12
        weights = np.minimum(1, 2 * np.median(errors) / errors)
    return Head(kind="number", view=view, weights=slopes[:-1, None], bias=slopes[-1:])


def softmax(scores: np.ndarray) -> np.ndarray:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def _logistic(x: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(x / 2)) / 2


def _laplacian(features: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    distances = np.zeros((len(features), len(landmarks)))
    for ours, theirs in zip(features.T, landmarks.T, strict=True):
        distances += np.abs(ours[:, None] - theirs)
    return np.exp(-distances / features.shape[1])


def _minimised(cost: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    return minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 200, "ftol": 1e-8}).x
