"""Kernel ridge on the shots, with probabilities calibrated on shots that were held out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spanwise.records.stored import Array, Stored

N_FOLDS = 5
#: What is believed of the sharpness before any shot is seen: a score higher by 0.2 is e**2 times as likely.
PRIOR_SHARPNESS = 10.0
PRIOR_LOG_SPREAD = 0.5
_SHARPNESSES = PRIOR_SHARPNESS * np.exp(np.linspace(-3, 1.5, 46))


class Classifier(Stored):
    """Linear scores, and the sharpness of the softmax that turns them into probabilities."""

    weights: Array
    bias: Array
    sharpness: float

    def scores(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(_log_softmax(self.sharpness * scores))


@dataclass(frozen=True)
class Shots:
    """The classes of labelled windows, and folds in which to hold them out (-1: never held out).

    `independent` is true where every class is held out by whole recordings.
    """

    classes: np.ndarray
    n_classes: int
    folds: np.ndarray
    independent: bool
    balanced: bool = True

    @classmethod
    def split(cls, classes: np.ndarray, recordings: np.ndarray, n_classes: int, balanced: bool = True) -> "Shots":
        folds = np.full(len(classes), -1)
        independent = True
        for each in range(n_classes):
            members = np.flatnonzero(classes == each)
            if len(members) > 1:
                folds[members] = held_out_folds(recordings[members])
            independent &= len(np.unique(recordings[members])) > 1
        return cls(classes, n_classes, folds, independent, balanced)


def held_out_folds(recordings: np.ndarray) -> np.ndarray:
    """Folds of whole recordings, or of consecutive windows where there is only one recording."""
    units = np.unique(recordings, return_inverse=True)[1]
    if not units.any():
        units = np.arange(len(recordings))
    n_units = units.max() + 1
    return units * min(N_FOLDS, n_units) // n_units


def learn_classifier(features: np.ndarray, duals: np.ndarray, shots: Shots, penalties: Sequence[float]) -> Classifier:
    """Fit on the kernel ``duals @ features.T``, with the penalty that does best on held-out shots."""
    gram = duals @ features.T
    trials = [(*calibrate(gram, shots, penalty), penalty) for penalty in penalties]
    sharpness, _, penalty = min(trials, key=lambda trial: trial[1].sum())
    coefficients, bias = _solve(gram, shots.classes, shots, penalty)
    return Classifier(weights=duals.T @ coefficients, bias=bias, sharpness=sharpness)


def calibrate(gram: np.ndarray, shots: Shots, penalty: float) -> tuple[float, np.ndarray]:
    """The most probable sharpness, and each held-out shot's log loss under it."""
    scores = np.zeros((len(gram), shots.n_classes))
    for fold in range(shots.folds.max() + 1):
        out, kept = shots.folds == fold, shots.folds != fold
        coefficients, bias = _solve(gram[np.ix_(kept, kept)], shots.classes[kept], shots, penalty)
        scores[out] = gram[np.ix_(out, kept)] @ coefficients + bias
    held = np.flatnonzero(shots.folds >= 0)
    losses = -_log_softmax(_SHARPNESSES[:, None, None] * scores)[:, held, shots.classes[held]]
    # Windows of one recording are not independent, so many of them count for little more than a few.
    evidence = losses.sum(axis=1) * min(1, 10 * shots.n_classes / max(1, len(held)))
    cost = evidence + np.log(_SHARPNESSES / PRIOR_SHARPNESS) ** 2 / (2 * PRIOR_LOG_SPREAD**2)
    if not shots.independent:
        # Held-out windows that share a recording with the fitted ones can lower trust, but not raise it.
        cost[_SHARPNESSES > 1.001 * PRIOR_SHARPNESS] = np.inf
    best = cost.argmin()
    return float(_SHARPNESSES[best]), losses[best]


def _solve(gram: np.ndarray, classes: np.ndarray, shots: Shots, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients and bias of ridge on centred features and one-hot targets."""
    targets = np.eye(shots.n_classes)[classes]
    # A class labelled over a longer span is not more likely for that.
    weights = 1 / np.bincount(classes)[classes] if shots.balanced else np.ones(len(classes))
    weights /= weights.sum()
    to_mean = gram @ weights
    centred = gram - to_mean[:, None] - to_mean + weights @ to_mean
    ridge = penalty * (weights @ centred.diagonal()) or 1.0
    coefficients = np.linalg.solve(centred + np.diag(ridge / (len(gram) * weights)), targets - weights @ targets)
    coefficients -= np.outer(weights, coefficients.sum(axis=0))
    return coefficients, weights @ targets - to_mean @ coefficients


def _log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
