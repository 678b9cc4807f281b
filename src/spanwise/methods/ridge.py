"""Kernel ridge on one-hot targets."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spanwise.features.examples import group_means
from spanwise.records.stored import Array, Stored

N_FOLDS = 5


class Classifier(Stored):
    """Linear scores, and the sharpness of the softmax that turns them into probabilities."""

    weights: Array
    bias: Array
    sharpness: float

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(self.sharpness * (features @ self.weights + self.bias)))


@dataclass(frozen=True)
class Fit:
    """A ridge fit over all the points of a kernel. A point that it did not use has zero coefficients.

    `left_out` holds each point's scores from a fit without it.
    """

    coefficients: np.ndarray
    bias: np.ndarray
    left_out: np.ndarray

    def scores(self, gram: np.ndarray) -> np.ndarray:
        return gram @ self.coefficients + self.bias

    def blended(self, other: "Fit", share: float) -> "Fit":
        """A mean in which `other` has this share."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Fit(*(mine + share * (theirs - mine) for mine, theirs in pairs))


#: Learns from the shots that a mask keeps. The shots are the first points of the kernel.
Learner = Callable[[np.ndarray], Fit]


@dataclass(frozen=True)
class Shots:
    """The classes of labelled windows, and folds in which to hold them out (-1: never held out).

    `independent` is true where most classes are held out by whole recordings.
    """

    classes: np.ndarray
    n_classes: int
    folds: np.ndarray
    independent: bool

    @property
    def uneven(self) -> bool:
        counts = np.bincount(self.classes)
        return bool(counts.max() >= 2 * counts.min())

    @classmethod
    def split(cls, classes: np.ndarray, recordings: np.ndarray, n_classes: int) -> "Shots":
        folds, n_independent = np.full(len(classes), -1), 0
        for each in range(n_classes):
            members = np.flatnonzero(classes == each)
            if len(members) > 1:
                folds[members] = held_out_folds(recordings[members])
            n_independent += len(np.unique(recordings[members])) > 1
        return cls(classes, n_classes, folds, n_independent >= 0.75 * n_classes)


def held_out_folds(recordings: np.ndarray) -> np.ndarray:
    """Folds of whole recordings, or of consecutive windows where there is only one recording."""
    units = np.unique(recordings, return_inverse=True)[1]
    if not units.any():
        units = np.arange(len(recordings))
    n_units = units.max() + 1
    return units * min(N_FOLDS, n_units) // n_units


def ridge(
    gram: np.ndarray, classes: np.ndarray, penalty: float, added: np.ndarray | None = None, balanced: bool = True
) -> Fit:
    """Fit on the points whose class is not -1, with a free intercept.

    `penalty` is relative to the centred kernel's mean diagonal, and `added` is a further penalty for each point.
    """
    used = np.flatnonzero(classes >= 0)
    kernel, targets = gram[np.ix_(used, used)], np.eye(classes.max() + 1)[classes[used]]
    # A class labelled over a longer span is not more likely for that.
    weights = targets @ (1 / targets.sum(axis=0)) if balanced else np.ones(len(used))
    weights /= weights.sum()
    variance = weights @ kernel.diagonal() - weights @ kernel @ weights
    penalties = penalty * (variance if variance > 1e-12 else 1) / (len(used) * weights)
    inverse = np.linalg.inv(kernel + np.diag(penalties if added is None else penalties + added[used]))
    totals = inverse.sum(axis=0)
    residual_maker = inverse - np.outer(totals, totals) / totals.sum()

    coefficients = np.zeros((len(gram), targets.shape[1]))
    coefficients[used] = residual_maker @ targets
    bias = totals @ targets / totals.sum()
    left_out = gram @ coefficients + bias
    left_out[used] = targets - coefficients[used] / np.maximum(residual_maker.diagonal(), 1e-300)[:, None]
    return Fit(coefficients, bias, left_out)


def fair_ridge(gram: np.ndarray, classes: np.ndarray, penalty: float) -> Fit:
    """Ridge on single windows, which does not favour a class for having many more of them."""
    fit = ridge(gram, classes, penalty)
    largest = classes == np.bincount(classes[classes >= 0]).argmax()
    return unbiased(fit, gram, classes, np.median(_unexplained(fit, gram)[largest]))


def unbiased(fit: Fit, gram: np.ndarray, classes: np.ndarray, noises: np.ndarray | float) -> Fit:
    """Ridge scores a class with few or noisy points low. Put each boundary halfway to what its new records score.

    `noises` is the part of each point's squared length that no other point shares.
    """
    used = classes >= 0
    # Where features are few, other points explain most of a point's noise, and it cannot have been fitted.
    fitted_noise = fit.coefficients * np.minimum(noises, _unexplained(fit, gram))[:, None]
    expected = group_means((fit.scores(gram) - fitted_noise)[used], classes[used])
    others = (expected.sum(axis=0) - expected.diagonal()) / (len(expected) - 1)
    shift = (expected.diagonal() + others) / 2
    return Fit(fit.coefficients, fit.bias - shift, fit.left_out - shift)


def _unexplained(fit: Fit, gram: np.ndarray) -> np.ndarray:
    """The part of each point's squared length that the other points cannot account for."""
    own_pull = np.vecdot(fit.scores(gram) - fit.left_out, fit.coefficients)
    return own_pull / np.maximum(np.vecdot(fit.coefficients, fit.coefficients), 1e-300)


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
