"""Joint distribution adaptation (Long and others, 2013), with a Gaussian kernel and any number of sources."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spanwise.records.stored import Array, Stored

#: The kernel's weaker eigenvectors would only be damped away by the penalty.
MOST_EIGENVECTORS = 100


@dataclass(frozen=True)
class Domain:
    """A source's points, and the group of each. `groups_of` gives the group of each of the target's classes.

    Groups are the states that the source and the target are both taken to have.
    """

    points: np.ndarray
    groups: np.ndarray
    groups_of: np.ndarray


class Projection(Stored):
    """From points to the shared space."""

    anchors: Array
    width: float
    weights: Array

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return np.exp(-_squared_distances(points, self.anchors) / self.width) @ self.weights


def adapt_jointly(
    sources: list[Domain],
    target: np.ndarray,
    classes: np.ndarray,
    guess: Callable[[Projection], np.ndarray],
    n_components: int,
    penalty: float,
    n_iterations: int,
) -> tuple[Projection, list[np.ndarray]]:
    """The space with most variance in which each source's mean, and its groups' means, lie near the target's.

    Parameters
    ----------
    classes : of the `target`'s points; -1 where it is not known.
    guess : the class of each of the target's points under a projection. Where none is known, that is its pseudo-label
        in the next round.

    Returns
    -------
    The projection, and the classes that each round was given. It stops when they no longer change.
    """
    from scipy.linalg import eigh

    anchors = np.concatenate([target, *(source.points for source in sources)])
    squared = _squared_distances(anchors, anchors)
    width = float(2 * np.median(squared[squared > 0])) if squared.any() else 1.0
    n_points = len(anchors)
    strongest = (max(0, n_points - MOST_EIGENVECTORS), n_points - 1)
    values, basis = eigh(np.exp(-squared / width), subset_by_index=strongest)
    mapped = basis * values
    centred = mapped - mapped.mean(axis=0)

    rounds = [classes]
    while True:
        contrasts = _contrasts(sources, rounds[-1])
        gaps = contrasts @ mapped
        discrepancy = gaps.T @ gaps / np.linalg.norm(contrasts @ contrasts.T)
        directions = eigh(centred.T @ centred, discrepancy + penalty * np.eye(len(values)))[1][:, -n_components:]
        projection = Projection(anchors=anchors, width=width, weights=basis @ directions)
        if len(rounds) == n_iterations or (classes >= 0).all():
            return projection, rounds
        guessed = np.where(classes >= 0, classes, guess(projection))
        if np.array_equal(guessed, rounds[-1]):
            return projection, rounds
        rounds.append(guessed)


def _contrasts(sources: list[Domain], classes: np.ndarray) -> np.ndarray:
    """Rows that each take a target's mean from a source's: of all their points, and of each group that both have."""
    ends = len(classes) + np.cumsum([len(source.points) for source in sources])
    rows = []
    for source, end in zip(sources, ends, strict=True):
        groups = np.where(classes >= 0, source.groups_of[classes], -1)
        pairs = [(source.groups == group, groups == group) for group in np.intersect1d(source.groups, groups)]
        for theirs, ours in [(np.ones(len(source.points)), np.ones(len(classes))), *pairs]:
            rows.append(np.zeros(ends[-1]))
            rows[-1][: len(classes)] = ours / -ours.sum()
            rows[-1][end - len(theirs) : end] = theirs / theirs.sum()
    return np.array(rows)


def _squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.square(points[:, None] - others).sum(axis=-1)
