"""Passes the shots' labels to unlabelled recordings, whose means are far less noisy than single windows."""

from dataclasses import dataclass

import numpy as np

from spanwise.methods.ridge import Fit, Shots, fair_ridge, ridge, unbiased

#: Each round, every class may claim one more recording.
N_ROUNDS = 5
#: A guessed label may be wrong, so its recording is penalised by this share of a window's noise.
GUESS_PENALTY = 0.3
#: What still sets a recording's mean apart from its class, as a share of a window's noise.
RECORDING_NOISE = 0.125
#: How often a shot may lie nearer another recording than its own. With names that match by accident, it is half.
TRUSTED_ERROR = 0.3


@dataclass(frozen=True)
class Propagation:
    """Learners over a kernel whose points are the shots and then the unlabelled recordings' means.

    `ties`, shape (n_shots, n_recordings), marks the recordings known to share a shot's state.
    """

    gram: np.ndarray
    shots: Shots
    ties: np.ndarray
    penalty: float

    def tied(self, kept: np.ndarray) -> Fit:
        """Learn from the kept shots and the recordings tied to them."""
        return self._fit(self._known(kept)[0], 0)

    def guessed(self, kept: np.ndarray) -> Fit:
        """Also label the other recordings, surest first, and average with `tied` in case that went wrong."""
        known, free = self._known(kept)
        classes, means = known, slice(len(kept), None)
        for n_claimed in range(1, N_ROUNDS + 1):
            scores = self._fit(classes, GUESS_PENALTY).left_out
            # What all recordings share is drift since the shots, and not evidence for a class.
            scores = scores - scores[means].mean(axis=0)
            best, margins = scores.argmax(axis=1), np.diff(np.sort(scores, axis=1)[:, -2:])[:, 0]
            classes = known.copy()
            for each in range(self.shots.n_classes):
                claimed = np.flatnonzero(free & (best == each))
                classes[claimed[np.argsort(-margins[claimed])[:n_claimed]]] = each
        return self._fit(classes, GUESS_PENALTY).averaged(self._fit(known, 0))

    def _known(self, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's class or -1, and a mask of the points that may be guessed."""
        # A recording tied to a held-out shot would give that shot's answer away.
        allowed = ~self.ties[~kept].any(axis=0)
        tied = np.where(allowed & self.ties.any(axis=0), self.shots.classes[self.ties.argmax(axis=0)], -1)
        return np.append(np.where(kept, self.shots.classes, -1), tied), np.append(
            np.zeros_like(kept), allowed & (tied < 0)
        )

    def _fit(self, classes: np.ndarray, guess_penalty: float) -> Fit:
        is_mean = np.arange(len(classes)) >= len(self.shots.classes)
        if not (classes[is_mean] >= 0).any():
            return (fair_ridge if self.shots.uneven else ridge)(self.gram, classes, self.penalty)
        lengths = self.gram.diagonal()
        noise = max(0.0, lengths[~is_mean].mean() - lengths[is_mean].mean())
        fit = ridge(self.gram, classes, self.penalty, guess_penalty * noise * is_mean)
        return unbiased(fit, self.gram, classes, noise * (RECORDING_NOISE + ~is_mean))


def one_class_each(surveys: np.ndarray, classes: np.ndarray) -> bool:
    """Whether the shots bear out that a survey is of one state. Some people name a campaign or a load there."""
    pairs = np.unique(np.column_stack([surveys, classes])[surveys >= 0], axis=0)
    return 1 < len(pairs) == len(np.unique(pairs[:, 0]))


def trusted_ties(gram: np.ndarray, classes: np.ndarray, same: np.ndarray) -> np.ndarray:
    """Of the recordings that carry a shot's name (`same`), those that the samples do not contradict."""
    same = same & np.array([len(np.unique(classes[column])) == 1 for column in same.T])
    if not same.any():
        return same
    n_shots = len(classes)
    distances = gram.diagonal()[n_shots:] - 2 * gram[:n_shots, n_shots:]
    errors = [
        (distance[~own] < distance[own, None]).mean()
        for distance, own in zip(distances, same, strict=True)
        if 0 < own.sum() < len(own)
    ]
    return same & (not errors or bool(np.mean(errors) <= TRUSTED_ERROR))
