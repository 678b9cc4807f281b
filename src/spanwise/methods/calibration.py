"""Tries a learner on shots that it was not given, to learn how far its scores can be trusted."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spanwise.methods.ridge import Classifier, Learner, Shots, fair_ridge, log_softmax, ridge

#: What is believed of the sharpness before any shot is seen: a score higher by 0.2 is e**2 times as likely.
PRIOR_SHARPNESS = 10.0
PRIOR_LOG_SPREAD = 0.5
#: Windows of one recording are not independent, so a class's shots never count as more than this many.
MOST_COUNTED = 10
_LOG_FACTORS = np.linspace(-3, 1.5, 46)


@dataclass(frozen=True)
class Trial:
    """A learner, its most probable sharpness, and the log loss of the held-out shots under that."""

    learner: Learner
    shots: Shots
    sharpness: float
    loss: float

    def classifier(self, duals: np.ndarray, centre: np.ndarray) -> Classifier:
        """Learn from all the shots. The kernel is ``duals @ (features - centre).T``."""
        fit = self.learner(np.ones(len(self.shots.classes), bool))
        weights = duals.T @ fit.coefficients
        return Classifier(weights=weights, bias=fit.bias - centre @ weights, sharpness=self.sharpness)


def try_learner(learner: Learner, gram: np.ndarray, shots: Shots, prior: float = PRIOR_SHARPNESS) -> Trial:
    """`gram` has a row for each shot, by which it is scored when held out."""
    scores = np.zeros((len(shots.classes), shots.n_classes))
    for fold in range(shots.folds.max() + 1):
        out = np.flatnonzero(shots.folds == fold)
        scores[out] = learner(shots.folds != fold).scores(gram[out])
    held = np.flatnonzero(shots.folds >= 0)
    # Scores sum to one, so among few classes what one gains another loses, and the same evidence shows twice.
    sharpnesses = prior * min(1, shots.n_classes / 4) * np.exp(_LOG_FACTORS)
    losses = -log_softmax(sharpnesses[:, None, None] * scores)[:, held, shots.classes[held]].sum(axis=1)
    losses *= min(1, MOST_COUNTED * shots.n_classes / max(1, len(held)))
    cost = losses + _LOG_FACTORS**2 / (2 * PRIOR_LOG_SPREAD**2)
    if not shots.independent:
        # Held-out windows that share a recording with the fitted ones can lower trust, but not raise it.
        cost[_LOG_FACTORS > 1e-6] = np.inf
    best = cost.argmin()
    return Trial(learner, shots, float(sharpnesses[best]), float(losses[best]))


def try_ridge(gram: np.ndarray, shots: Shots, penalty: float, balanced: bool = True) -> Trial:
    """The trial of ridge on a kernel of the shots alone. Unless `balanced`, classes count by their windows."""
    return try_learner(ridge_learner(gram, shots, penalty, balanced), gram, shots)


def ridge_learner(gram: np.ndarray, shots: Shots, penalty: float, balanced: bool = True) -> Learner:
    fit = fair_ridge if balanced and shots.uneven else partial(ridge, balanced=balanced)
    return lambda kept: fit(gram, np.where(kept, shots.classes, -1), penalty)
