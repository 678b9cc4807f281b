"""How far apart two sets of feature vectors lie. Each has shape (n, n_features), and is scaled to unit length."""

import numpy as np

from spanwise.features.examples import evenly
from spanwise.methods.ridge import held_out_folds, ridge

N_PROJECTIONS = 256
N_QUANTILES = 256
MOST_CLASSIFIED = 512
PENALTY = 0.1


def proxy_a_distance(
    a: np.ndarray, b: np.ndarray, groups_a: np.ndarray | None = None, groups_b: np.ndarray | None = None
) -> float:
    """2 (1 − 2ε), where ε is a linear classifier's balanced error in telling the sets apart: 0 is alike, 2 distinct.

    It is tested on whole groups that it has not seen, such as recordings, or else on consecutive rows.
    """
    vectors, folds = [], []
    for rows, groups in ((a, groups_a), (b, groups_b)):
        kept = evenly(len(rows), MOST_CLASSIFIED)
        vectors.append(unit(rows[kept]))
        folds.append(held_out_folds(np.zeros(len(kept)) if groups is None else groups[kept]))
    points, fold = np.concatenate(vectors), np.concatenate(folds)
    sides = np.repeat([0, 1], [len(each) for each in vectors])
    gram, wrong = points @ points.T, np.zeros(len(points))
    for each in np.unique(fold):
        out = fold == each
        wrong[out] = ridge(gram, np.where(out, -1, sides), PENALTY).scores(gram[out]).argmax(axis=1) != sides[out]
    return max(0.0, float(2 * (1 - wrong[sides == 0].mean() - wrong[sides == 1].mean())))


def sliced_wasserstein(a: np.ndarray, b: np.ndarray, seed: int = 0) -> float:
    """The mean, over random directions, of the Wasserstein-1 distance between the sets' projections."""
    directions = unit(np.random.default_rng(seed).normal(size=(N_PROJECTIONS, a.shape[1]))).T
    levels = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
    first, second = (np.quantile(unit(rows) @ directions, levels, axis=0, method="inverted_cdf") for rows in (a, b))
    return float(np.abs(first - second).mean())


def usual_spread(rows: np.ndarray) -> float:
    """The standard deviation along a random direction: a yardstick for `sliced_wasserstein`."""
    return float(np.sqrt(unit(rows).var(axis=0).mean()))


def effective_rank(rows: np.ndarray) -> float:
    """In how many directions the rows vary (the participation ratio). Near 1 or 0, the encoder has collapsed."""
    variances = np.linalg.svdvals(rows - rows.mean(axis=0)).astype(float) ** 2
    return float(variances.sum() ** 2 / (variances @ variances)) if variances.any() else 0.0


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows.astype(float), axis=1, keepdims=True) + 1e-30)
