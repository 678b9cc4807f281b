"""Whether a record is like the healthy reference, and whether it is like the class it was given."""

from typing import NamedTuple

import numpy as np

from spanwise.features.blocks import BLOCK_WINDOWS
from spanwise.features.examples import deviations, group_means
from spanwise.methods.damping import Damping
from spanwise.methods.ridge import Shots, held_out_folds
from spanwise.records.stored import Array, Stored

MIN_HEALTHY_WINDOWS = 4
#: The share of familiar records that should stay under a limit.
LIMIT_LEVEL = 0.995
#: Limits learnt inside a single recording have seen no other traffic, and are widened by this factor.
ONE_RECORDING_MARGIN = 1.5
#: A class reaches this share of its squared distance to the next class, or else to the origin: traffic varies the
#: mark of a large change more than that of a small one.
SEPARATION_SHARE, SIZE_SHARE = 0.25, 0.2
#: Added to that is this share of the reference's worst scatter.
SCATTER_SHARE = 0.75
#: However alike the reference's windows are, others may be noisier by this share.
LEAST_SCATTER = 0.3


class Sample(NamedTuple):
    features: np.ndarray
    recordings: np.ndarray


class Limits(Stored):
    """Squared distances, by how many windows a record pools."""

    pool_sizes: Array
    limits: Array

    def at(self, n_windows: np.ndarray) -> np.ndarray:
        return np.exp(np.interp(np.log(n_windows), np.log(self.pool_sizes), np.log(self.limits)))


class Membership(Stored):
    """How far from its centroid a record of each class may lie: its noise / n_windows + `scatter` + its reach."""

    centroids: Array
    duals: Array
    window_noises: Array
    scatter: Limits
    reaches: Array
    #: Shots of one recording a class show too little of it. A clear answer then counts for up to twice the reach.
    lenient: bool


class Familiarity(Stored):
    """Distances in a metric learnt from the reference alone. Each is given as a multiple of its limit."""

    origin: Array
    damping: Damping
    novelty: Limits | None
    membership: Membership | None

    def measure(
        self, features: np.ndarray, n_windows: np.ndarray, probabilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The novelty, and the strangeness to the best class, of features that each pool `n_windows`."""
        offsets = features - self.origin
        squared = np.maximum(self.damping.squared_lengths(offsets), 0)
        novelty = strangeness = np.full(len(features), np.nan)
        if self.novelty:
            novelty = np.sqrt(squared / self.novelty.at(n_windows))
        if known := self.membership:
            best = probabilities.argmax(axis=1)
            to_class = squared + np.vecdot(known.centroids[best] - 2 * offsets, known.duals[best])
            allowed = known.window_noises[best] / n_windows + known.scatter.at(n_windows) + known.reaches[best]
            strangeness = np.sqrt(np.maximum(to_class, 0) / allowed)
            strangeness /= 1 + known.lenient * probabilities.max(axis=1) ** 4
        return novelty, strangeness


def learn_familiarity(
    reference: Sample,
    labelled: Sample,
    shots: Shots,
    is_healthy: np.ndarray,
    healthy_class: int | None,
    strength: float,
    weather: np.ndarray | None,
    margin: float,
) -> Familiarity:
    """Learn from the features of reference and labelled windows. `is_healthy` marks the user's healthy shots.

    `margin` multiplies the squared distances that healthy records are allowed.
    """
    has_reference = len(reference.features) > 0
    healthy = reference if has_reference else Sample(*(column[is_healthy] for column in labelled))
    origin = (healthy if len(healthy.features) else labelled).features.mean(axis=0)
    damping = Damping.learn(reference.features - origin, strength)
    offsets = labelled.features - origin

    novelty, same_day, usual, allowance = None, None, np.empty(0), 0.0
    if len(healthy.features) >= MIN_HEALTHY_WINDOWS:
        pooled = _held_out_distances(*healthy, strength if has_reference else None)
        usual = pooled[1]
        limits = margin * np.minimum.accumulate([_upper_limit(distances) for distances in pooled.values()])
        if len(np.unique(healthy.recordings)) == 1:
            limits *= ONE_RECORDING_MARGIN
        # Healthy shots show how far another day lies from the reference; without them, it has to be supposed.
        seen = 2 * _lasting_offset(offsets[is_healthy & has_reference], damping, usual.mean())
        supposed = 0.0 if weather is None else float(damping.squared_lengths(weather))
        same_day, allowance = Limits(pool_sizes=np.array(list(pooled)), limits=limits), max(seen, supposed)
        novelty = Limits(pool_sizes=same_day.pool_sizes, limits=limits + allowance)
    membership = None
    if shots.n_classes > 1:
        # A sound structure must not become an unknown state with the weather.
        allowances = allowance * (np.arange(shots.n_classes) == healthy_class)
        membership = _learn_membership(offsets, shots, damping, usual, same_day if has_reference else None, allowances)
    return Familiarity(origin=origin, damping=damping, novelty=novelty, membership=membership)


def _held_out_distances(healthy: np.ndarray, recordings: np.ndarray, strength: float | None) -> dict[int, np.ndarray]:
    """Squared distances of pools of 1, 2, 4, ... healthy windows from a reference that never saw them."""
    folds = held_out_folds(recordings)
    pooled: dict[int, list[float]] = {2**power: [] for power in range(BLOCK_WINDOWS.bit_length())}
    for fold in range(folds.max() + 1):
        out = folds == fold
        offsets = healthy - healthy[~out].mean(axis=0)
        held = offsets[out]
        duals = held if strength is None else Damping.learn(offsets[~out], strength).duals(held)
        for recording in np.unique(recordings[out]):
            members = recordings[out] == recording
            gram = duals[members] @ held[members].T
            for size, distances in pooled.items():
                starts = range(0, len(gram) - size + 1, size)
                distances.extend(gram[start : start + size, start : start + size].mean() for start in starts)
    return {size: np.array(distances) for size, distances in pooled.items() if len(distances) >= MIN_HEALTHY_WINDOWS}


def _upper_limit(squared_distances: np.ndarray) -> float:
    """A log-normal prediction bound, and never less than the largest distance seen."""
    from scipy.special import stdtrit

    logs = np.log(np.maximum(squared_distances, 1e-12))
    reach = stdtrit(len(logs) - 1, LIMIT_LEVEL) * logs.std(ddof=1) * np.sqrt(1 + 1 / len(logs))
    return float(np.exp(max(logs.mean() + reach, logs.max(), logs.mean() + np.log1p(LEAST_SCATTER))))


def _lasting_offset(offsets: np.ndarray, damping: Damping, window_noise: float) -> float:
    """The squared distance that all these windows share, once their own noise is taken out."""
    if not len(offsets):
        return 0.0
    gram = damping.duals(offsets) @ offsets.T
    shared = gram[0, 0] - window_noise if len(gram) == 1 else (gram.sum() - gram.trace()) / (gram.size - len(gram))
    return max(0.0, float(shared))


def _learn_membership(
    offsets: np.ndarray,
    shots: Shots,
    damping: Damping,
    usual: np.ndarray,
    same_day: Limits | None,
    allowances: np.ndarray,
) -> Membership:
    """`usual` holds held-out healthy windows' squared distances, and `same_day` the limits of the reference's."""
    classes, counts = shots.classes, np.bincount(shots.classes)
    centroids = group_means(offsets, classes)
    duals = damping.duals(centroids)
    gram = duals @ centroids.T
    separations = gram.diagonal()[:, None] + gram.diagonal() - 2 * gram
    np.fill_diagonal(separations, np.inf)

    sizes = counts[classes][counts[classes] > 1]
    within = damping.squared_lengths(deviations(offsets, classes)) * sizes / (sizes - 1)
    noises = np.concatenate([within, usual])
    pool_sizes, scatter = np.ones(1), np.zeros(1)
    if len(noises) >= MIN_HEALTHY_WINDOWS:
        noise = float(max(part.mean() for part in (within, usual) if len(part)))
        # Damage can make a state's windows noisier than the rest.
        own_noises = np.maximum(noise, np.bincount(classes[counts[classes] > 1], within, len(counts)) / counts)
        errors = own_noises / counts
        apart = np.maximum((separations - errors[:, None] - errors).min(axis=1), 0)
        reaches = errors + np.maximum(SEPARATION_SHARE * apart, SIZE_SHARE * (gram.diagonal() - errors))
        scatter[0] = _upper_limit(noises) - noise
        if same_day:
            pool_sizes = same_day.pool_sizes
            in_reference = SCATTER_SHARE * noise * (same_day.limits / max(usual.mean(), 1e-12) - 1 / pool_sizes)
            in_shots = _upper_limit(within) - within.mean() if len(within) >= MIN_HEALTHY_WINDOWS else 0
            scatter = np.maximum(in_reference, SCATTER_SHARE * in_shots / pool_sizes)
    else:
        # With one window a class, noise and separation cannot be told apart.
        own_noises, reaches = np.zeros(len(counts)), 2 * separations.min(axis=1)
    return Membership(
        centroids=centroids,
        duals=duals,
        window_noises=own_noises,
        scatter=Limits(pool_sizes=pool_sizes, limits=np.maximum(scatter, 1e-12)),
        reaches=reaches + allowances,
        lenient=not shots.independent,
    )
