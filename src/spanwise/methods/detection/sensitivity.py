"""The smallest change that a reference can show: drops in frequency, laid on its own held-out records."""

import numpy as np
import pandas as pd

from spanwise.features.examples import evenly
from spanwise.methods.detection.detector import Detector
from spanwise.methods.detection.scoring import held_out

DROPS = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9]) / 100
SURE = 0.9
MOST_TRIALS = 100
TOGETHER = "all"


def detection_curves(detector: Detector) -> pd.DataFrame:
    """The share of single records that are novel, by the drop in frequency (the index) and the mode that drops.

    The first column is for all modes together. Shapes are left as they were, so real damage shows a little sooner.
    """
    history, scorer, unseen = detector.history, detector.blind, detector.unseen[0]
    readings, kept = history.readings, np.ones(len(history.folds), bool)
    if detector.informed and detector.weather:
        scorer, unseen = detector.informed, detector.unseen[1]
        readings = detector.weather.informed(readings, history.covariates)
        kept = ~np.isnan(readings.regressors[:, 0])
    readings, others = readings.take(kept), history.distances[kept, 1:]
    n_pools, n_modes = readings.shifts.shape
    changes = np.log1p(-DROPS)[:, None, None] * np.vstack([np.ones(n_modes), np.eye(n_modes)])
    tried, hits = evenly(n_pools, MOST_TRIALS), np.zeros(changes.shape[:2])
    for rows, regimes in held_out(readings, history.folds[kept], scorer.regimes.driven, unseen):
        for row in np.intersect1d(rows, tried):
            distances = np.sqrt(regimes.squared_distances(readings.take(row), changes))
            hits += scorer.novelty(np.stack(np.broadcast_arrays(distances, *others[row]), axis=-1)) > 1
    return pd.DataFrame(hits / len(tried), pd.Index(DROPS, name="drop"), [TOGETHER, *range(1, n_modes + 1)])


def smallest_drops(curves: pd.DataFrame, sure: float = SURE) -> pd.Series:
    """For each curve, the drop from which on that share of records is novel. NaN if the largest tried is not."""

    def smallest(curve: pd.Series) -> float:
        lasting = curve[::-1].cummin()[::-1].to_numpy()
        first = int(np.searchsorted(lasting, sure))
        around = slice(max(0, first - 1), first + 1)
        return float(np.interp(sure, lasting[around], curve.index[around])) if first < len(curve) else np.nan

    return curves.apply(smallest)
