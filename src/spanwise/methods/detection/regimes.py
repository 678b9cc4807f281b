"""Where a healthy structure's frequencies lie: a Gaussian for each stretch of its weather.

Frost bends the relation between frequency and temperature, and widens the scatter about it. So each regime has
its own gentle curve and its own covariance, whose large directions are the conditions that nobody measured.
"""

from typing import NamedTuple

import numpy as np

from spanwise.methods.detection.shapes import fit_shapes
from spanwise.records.stored import Array, Stored

MOST_REGIMES = 24
#: A regime is fitted to at least this many pools.
REGIME_POOLS = 48
#: Slopes are shrunk as by this many pools that show none.
SLOPE_PRIOR = 2.0
BEND_REACH = 7.0
#: Residuals beyond this many robust deviations are taken for mistakes of tracking, and cut there.
CLIP = 3.5


class Readings(NamedTuple):
    """What is measured of some pools, or of one.

    shifts, errors : the logarithm of each mode's frequency over its usual one, and its standard error.
    shapes : unit vectors, shape (n_pools, n_modes, n_channels).
    blurs : how faintly each shape shows.
    regressors : what may explain them.
    """

    shifts: np.ndarray
    errors: np.ndarray
    shapes: np.ndarray
    blurs: np.ndarray
    regressors: np.ndarray

    @property
    def common_shifts(self) -> np.ndarray:
        return np.average(self.shifts, axis=-1, weights=1 / (self.errors**2 + 0.005**2))

    def take(self, rows: np.ndarray | int) -> "Readings":
        return Readings(*(column[rows] for column in self))


class Unseen(Stored):
    """What the reference was too short to meet.

    common, own : the standard deviations of a shift of all modes together, and of each on its own.
    shape : the share by which shapes may go further than they did.
    """

    common: float = 0.0
    own: float = 0.0
    shape: float = 0.0


class Comparison(NamedTuple):
    """One pool against the regime that suits it best: the squared Mahalanobis distance of its shifts."""

    regime: int
    squared: float
    residuals: np.ndarray


class Regimes(Stored):
    """Each array's first axis is the regime. If `driven`, the first regressor says which one holds."""

    driven: bool
    n_pools: int
    centres: Array
    means: Array
    slopes: Array
    #: The inverse scatter of the regressors, which widens a prediction far from the centre.
    leverages: Array
    covariances: Array
    #: The squared tracking errors that the covariances already hold.
    usual_errors: Array
    shapes: Array
    shape_precisions: Array
    usual_blurs: Array

    @classmethod
    def learn(cls, readings: Readings, driven: bool, unseen: Unseen) -> "Regimes":
        driver = readings.regressors[:, 0] if driven else readings.common_shifts
        n_pools = len(driver)
        n_regimes = int(np.clip(n_pools // REGIME_POOLS, 1, MOST_REGIMES))
        # Half by value and half by rank, so that rare frost and common weather both get regimes.
        ordered = np.sort(driver)[n_pools // 500 : n_pools - n_pools // 500]
        along = np.linspace(0, 1, len(ordered)) + (ordered - ordered[0]) / (np.ptp(ordered) + 1e-12)
        edges = np.interp(np.linspace(0, 2, 2 * n_regimes + 1), along, ordered)
        fits = []
        for low, middle, high in zip(edges[:-2:2], edges[1::2], edges[2::2], strict=True):
            apart = np.abs(driver - middle)
            n_near = max(REGIME_POOLS, np.count_nonzero(apart <= high - low)) if n_regimes > 1 else n_pools
            near = readings.take(np.argsort(apart, kind="stable")[:n_near])
            fits.append(_fit(near, driven and n_regimes > 1) | fit_shapes(near.shapes, near.blurs))
        arrays = {name: np.array([fit[name] for fit in fits]) for name in fits[0]}
        arrays["covariances"] += unseen.common**2 + unseen.own**2 * np.eye(readings.shifts.shape[1])
        return cls(driven=driven, n_pools=n_pools, **arrays)

    def compare(self, reading: Readings, added: np.ndarray | float = 0.0) -> Comparison:
        """`added` is a further variance of each shift."""
        near, expected, covariances = self._candidates(reading, added)
        residuals = reading.shifts - expected
        squared = self._squared(residuals[:, None], covariances)[:, 0]
        best = (squared + np.linalg.slogdet(covariances)[1]).argmin()
        return Comparison(int(near[best]), float(squared[best]), residuals[best])

    def squared_distances(self, reading: Readings, changes: np.ndarray) -> np.ndarray:
        """What `compare` would find with each of the `changes`, shape (..., n_modes), added to the shifts."""
        _, expected, covariances = self._candidates(reading, 0.0)
        residuals = (reading.shifts + changes).reshape(-1, expected.shape[1]) - expected[:, None]
        squared = self._squared(residuals, covariances)
        best = (squared + np.linalg.slogdet(covariances)[1][:, None]).argmin(axis=0)
        return np.take_along_axis(squared, best[None], axis=0).reshape(changes.shape[:-1])

    def _squared(self, residuals: np.ndarray, covariances: np.ndarray) -> np.ndarray:
        """From residuals of shape (n_regimes, n, n_modes) to (n_regimes, n)."""
        precisions = np.linalg.inv(covariances)
        pulled = residuals @ precisions
        squared = np.vecdot(residuals, pulled)
        if self.n_pools >= REGIME_POOLS:
            return squared
        # A few pools can miss how far one mode strays, so the worst mode's part has Student's tail.
        worst = (pulled**2 / np.diagonal(precisions, axis1=1, axis2=2)[:, None]).max(axis=-1)
        return squared - worst + np.minimum(worst, (self.n_pools + 1) * np.log1p(worst / self.n_pools))

    def _candidates(self, reading: Readings, added: np.ndarray | float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The regimes that may hold, and the shifts and the covariance that each expects."""
        shifts, errors, *_, regressors = reading
        offsets = regressors - self.centres
        near = np.abs(offsets[:, 0]).argsort()[:2] if self.driven else np.arange(len(offsets))
        offsets = _terms(offsets[near, None])
        expected = self.means[near] + (offsets @ self.slopes[near])[:, 0]
        covariances = self.covariances[near] * (1 + offsets @ self.leverages[near] @ offsets.swapaxes(1, 2))
        variances = np.maximum(errors**2 - self.usual_errors[near], 0) + added
        covariances += variances[:, None] * np.eye(len(shifts))
        return near, expected, covariances

    def expected(self, regressors: np.ndarray) -> np.ndarray:
        """The shifts that the regressors alone predict, blended between neighbouring regimes. They must drive."""
        order = self.centres[:, 0].argsort()
        lines = self.means + (_terms(regressors - self.centres)[:, None] @ self.slopes)[:, 0]
        return np.array([np.interp(regressors[0], self.centres[order, 0], line) for line in lines[order].T])


def _terms(offsets: np.ndarray) -> np.ndarray:
    """Regressors less their centre, and the bend in the first of them, which levels off far from the centre."""
    return np.concatenate([offsets, np.minimum(offsets[..., :1] ** 2, BEND_REACH**2) / BEND_REACH], axis=-1)


def _fit(readings: Readings, bent: bool) -> dict[str, np.ndarray]:
    shifts, errors, *_, regressors = readings
    n_pools, n_modes = shifts.shape
    centre = regressors.mean(axis=0)
    design = np.column_stack([np.ones(n_pools), _terms(regressors - centre)])
    ridge = np.diag([1e-9, *[SLOPE_PRIOR] * len(centre), SLOPE_PRIOR if bent else 1e12])
    usual = np.quantile(errors**2, 0.6, axis=0)
    excess = np.maximum(errors**2 - usual, 0)

    residuals = shifts - np.median(shifts, axis=0)
    for _ in range(3):
        # A high quantile, so that the smaller of two surveys is not taken for outliers.
        spread = np.maximum(np.quantile(np.abs(residuals), 0.8, axis=0) / 1.28, np.sqrt(usual) / 2)
        trust = spread**2 / (spread**2 + excess) / np.maximum(np.abs(residuals) / (CLIP * spread), 1) ** 2
        weighted = design.T * trust.T[:, None]
        lines = np.linalg.solve(weighted @ design + ridge, weighted @ shifts.T[..., None])[..., 0].T
        residuals = shifts - design @ lines

    leverage = np.linalg.inv(design.T @ design + ridge)
    n_free = max(n_pools - np.trace(leverage @ design.T @ design), 1)
    kept = residuals * np.sqrt(trust)
    covariance = kept.T @ kept / n_free
    # Few pools leave some directions with too little scatter. The typical direction lends them its own: an
    # average would spread one large unmeasured condition over every mode.
    sizes = np.linalg.eigvalsh(covariance / np.sqrt(np.outer(usual, usual)))
    typical = np.clip(sizes[-1 - min(n_modes, round(n_free)) // 2], 0.2, 4)
    covariance += np.diag(usual) * typical * min(1, (n_modes + 2) / n_free)
    return {
        "centres": centre,
        "means": lines[0],
        "slopes": lines[1:],
        "leverages": leverage[1:, 1:],
        "covariances": covariance * (1 + 1 / n_pools),
        "usual_errors": usual,
    }
