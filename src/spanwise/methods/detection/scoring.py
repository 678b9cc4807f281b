"""From a reading to its novelty, with limits that are set on readings that the regimes never saw."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spanwise.methods.detection.regimes import Comparison, Readings, Regimes, Unseen
from spanwise.methods.detection.shapes import shape_distance
from spanwise.records.stored import Stored

#: The share of healthy pools that may pass a limit.
FALSE_SHARE = 0.005
#: The covariances are a little wide by design, so the limit may fall to this share of the one that they imply.
LEAST_SCALE = 0.8
#: The limit on shapes lies this many deviations of their logarithm above the median, and the usual deviation.
SHAPE_DEVIATIONS, SHAPE_SPREAD = 3.0, 0.22
#: A mode is lost when its error is this many times the usual one. Losing this share of them is novel.
LOST, LOST_SHARE = 8.0, 0.6
#: The parts are joined by this norm, so that two near misses make a hit and one large part stands alone.
NORM = 4


class Distances(NamedTuple):
    """How far one pool is off: in frequency, in shape, and as the share of its modes that are lost."""

    frequencies: float
    shapes: float
    lost: float


class Scorer(Stored):
    regimes: Regimes
    limits: tuple[float, float, float]

    @classmethod
    def learn(cls, readings: Readings, folds: np.ndarray, driven: bool, unseen: Unseen) -> tuple["Scorer", np.ndarray]:
        """The scorer, and the distances of each reading while its fold was held out, shape (n_pools, 3)."""
        from scipy.special import chdtri

        held = np.empty((len(folds), 3))
        for rows, regimes in held_out(readings, folds, driven, unseen):
            held[rows] = [distances(regimes, readings.take(row))[0] for row in rows]
        n_pools, n_modes = readings.shifts.shape
        # Medians, because one recording of unusual traffic among ten must not blind the rest.
        scale = max(LEAST_SCALE, np.median(held[:, 0]) ** 2 / chdtri(n_modes, 0.5))
        logs = np.log(held[:, 1] + 1e-6)
        spread = np.median(np.abs(logs - np.median(logs))) / 0.6745
        spread = np.sqrt((n_pools * spread**2 + 20 * SHAPE_SPREAD**2) / (n_pools + 20))
        limits = np.array(
            [
                np.sqrt(scale * chdtri(n_modes, FALSE_SHARE)),
                np.exp(np.median(logs) + SHAPE_DEVIATIONS * spread) * (1 + unseen.shape),
                max(LOST_SHARE, 1.2 * _high(held[:, 2])),
            ]
        )
        limits *= max(1, _high(np.linalg.norm(held / limits, NORM, axis=1)))
        return cls(regimes=Regimes.learn(readings, driven, unseen), limits=tuple(limits.tolist())), held

    def novelty(self, found: Distances | np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.divide(found, self.limits), NORM, axis=-1)


def held_out(
    readings: Readings, folds: np.ndarray, driven: bool, unseen: Unseen
) -> Iterator[tuple[np.ndarray, Regimes]]:
    """Each fold's rows, with the regimes of the other folds."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds == fold), Regimes.learn(readings.take(folds != fold), driven, unseen)


def distances(
    regimes: Regimes, reading: Readings, shortness: float = 1.0, added: np.ndarray | float = 0.0
) -> tuple[Distances, Comparison]:
    """One reading's distances, and the comparison of its shifts.

    `shortness` is the reference's pool size over this one's, and `added` a further variance of each shift.
    """
    shortness = max(shortness, 1)
    # A short pool's own errors show only part of what it lacks.
    comparison = regimes.compare(reading, added + (shortness**0.6 - 1) * reading.errors**2)
    regime = comparison.regime
    noises = reading.errors**2 / (regimes.usual_errors[regime] + added)
    blurs = np.maximum(shortness * np.maximum(reading.blurs / regimes.usual_blurs[regime], 1), np.sqrt(noises))
    shapes = shape_distance(reading.shapes, regimes.shapes[regime], regimes.shape_precisions[regime], blurs)
    lost = np.count_nonzero(noises > shortness * LOST**2) / max(len(noises), 1.5)
    return Distances(np.sqrt(comparison.squared), shapes, lost), comparison


def _high(values: np.ndarray) -> float:
    """What all but a few stay under: all but one of ten, and all but the false share of thousands."""
    n_above = max(round(len(values) * FALSE_SHARE), int(len(values) >= 8) + int(len(values) >= 30))
    return float(np.sort(values)[-1 - n_above])
