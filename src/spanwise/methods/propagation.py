"""Passes the shots' labels to unlabelled recordings, whose means are far less noisy than single windows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spanwise.methods.ridge import Fit, Shots, fair_ridge, ridge, unbiased

#: Each round, every class may claim one more recording, or several short ones with this many windows in all.
N_ROUNDS, WINDOWS_CLAIMED = 5, 8
#: A guessed label may be wrong, so its recording is penalised by this share of a window's noise.
GUESS_PENALTY, FINAL_PENALTY = 0.3, 0.1
#: The share of the answer that comes from the model that guesses nothing.
UNGUESSED_SHARE = 0.4
CLAIM_PENALTY = 0.05
#: What the shots' own claims count for, once the first recordings have labels.
LATER_CLAIMS = 0.5
#: Recordings are near within about this many of the usual gaps between them.
NEAR_GAPS = 3
#: A recording with no one near it hears less.
SOLITUDE = 0.3
#: What sets even a long recording's mean apart from its class, as a share of a window's noise.
RECORDING_NOISE = 0.06
#: How often a shot may lie nearer another recording than its own. With names that match by accident, it is half.
TRUSTED_ERROR = 0.3


@dataclass(frozen=True)
class Propagation:
    """Learners over a kernel whose points are the shots and then the unlabelled recordings' means.

    `ties`, shape (n_shots, n_recordings), marks the recordings known to share a shot's state. `n_windows` is how
    many each mean pools, and `nearness` is from `nearness_in_time`.
    """

    gram: np.ndarray
    shots: Shots
    ties: np.ndarray
    n_windows: np.ndarray
    penalty: float
    nearness: np.ndarray | None = None

    def tied(self, kept: np.ndarray) -> Fit:
        """Learn from the kept shots and the recordings tied to them."""
        return self._fit(self._known(kept)[0], 0)

    def guessed(self, kept: np.ndarray) -> Fit:
        """Also label the other recordings, surest first, and blend with `tied` in case that went wrong."""
        known, free = self._known(kept)
        classes, means = known, slice(len(kept), None)
        claims = self._claims[kept].T @ np.eye(self.shots.n_classes)[self.shots.classes[kept]]
        claims = _standardised(claims / np.maximum(np.bincount(known[: len(kept)][kept]), 1))
        unguessed = self._fit(known, 0)
        # Where the recordings are all of one state, the other classes must not share them out.
        behind = unguessed.left_out.max(axis=1, keepdims=True) - unguessed.left_out
        # A lone window has no say of its own against the shots' verdict.
        leeway = np.sqrt(unguessed.left_out[means].var(axis=0).mean()) * (1 - 1 / np.median(self.n_windows))
        plausible = free[:, None] & (behind <= leeway)
        step = max(1, round(WINDOWS_CLAIMED / np.median(self.n_windows)))
        for n_claimed in range(step, step * N_ROUNDS + 1, step):
            scores = self._fit(classes, GUESS_PENALTY).left_out
            # What all recordings share is drift since the shots, and not evidence for a class.
            scores[means] = _standardised(scores[means]) + claims * (1 if n_claimed == step else LATER_CLAIMS)
            if self.nearness is not None:
                scores[means] += self._from_neighbours(scores[means], known, self.nearness[means])
            best, margins = scores.argmax(axis=1), np.diff(np.sort(scores, axis=1)[:, -2:])[:, 0]
            classes = known.copy()
            for each in range(self.shots.n_classes):
                claimed = np.flatnonzero(plausible[:, each] & (best == each))
                classes[claimed[np.argsort(-margins[claimed])[:n_claimed]]] = each
        return self._fit(classes, FINAL_PENALTY).blended(unguessed, UNGUESSED_SHARE)

    @cached_property
    def _claims(self) -> np.ndarray:
        """How much each shot is like each recording and no other, shape (n_shots, n_recordings).

        Many clean means place a shot better than a few noisy shots place a mean.
        """
        n_shots = len(self.shots.classes)
        among = self.gram[n_shots:, n_shots:]
        if len(among) < 2:
            return np.zeros((n_shots, len(among)))
        return ridge(among, np.arange(len(among)), CLAIM_PENALTY).scores(self.gram[:n_shots, n_shots:])

    def _from_neighbours(self, scores: np.ndarray, known: np.ndarray, nearness: np.ndarray) -> np.ndarray:
        """What the points near in time say of each recording, heeded as far as they tend to agree with it."""
        n_shots = len(self.shots.classes)
        votes = np.concatenate([np.zeros((n_shots, scores.shape[1])), scores])
        votes[known >= 0] = (np.eye(scores.shape[1])[known[known >= 0]] - 1 / scores.shape[1]) * scores.max()
        said = nearness @ votes
        agreement = np.vdot(scores, said) / (np.linalg.norm(scores) * np.linalg.norm(said) + 1e-30)
        return np.clip(2 * agreement, 0, 1) * said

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
        shares = np.append(np.ones(len(self.shots.classes)), 1 / self.n_windows)
        fit = ridge(self.gram, classes, self.penalty, guess_penalty * self._noise * is_mean)
        return unbiased(fit, self.gram, classes, self._noise * (RECORDING_NOISE + shares))

    @cached_property
    def _noise(self) -> float:
        """A window's squared noise, from how far a typical shot lies from its nearest recording."""
        lengths, n_shots = self.gram.diagonal(), len(self.shots.classes)
        distances = lengths[:n_shots, None] + lengths[n_shots:] - 2 * self.gram[:n_shots, n_shots:]
        return max(0.0, float(np.median((distances / (1 + RECORDING_NOISE + 1 / self.n_windows)).min(axis=1))))


def _standardised(scores: np.ndarray) -> np.ndarray:
    scores = scores - scores.mean(axis=0)
    scores -= scores.mean(axis=1, keepdims=True)
    return scores / (scores.std() + 1e-12)


def nearness_in_time(recordings: np.ndarray, times_s: np.ndarray) -> np.ndarray | None:
    """For points from the given numbered recordings, the share that each has in each other's neighbourhood."""
    distinct, index, counts = np.unique(recordings, return_inverse=True, return_counts=True)
    gaps_s = np.nan_to_num(np.abs(times_s[distinct, None] - times_s[distinct]), nan=np.inf)
    np.fill_diagonal(gaps_s, np.inf)
    nearest_s = gaps_s.min(axis=1)
    if np.isinf(nearest_s).all():
        return None
    reach_s = NEAR_GAPS * max(1.0, np.median(nearest_s[np.isfinite(nearest_s)]))
    weights = (np.exp(-np.minimum(gaps_s / reach_s, 50)) / counts)[np.ix_(index, index)]
    return weights / (weights.sum(axis=1, keepdims=True) + SOLITUDE)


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
