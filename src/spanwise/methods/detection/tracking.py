"""Follows each mode by sliding the reference's signature around it along a new signature."""

from functools import cached_property

import numpy as np

from spanwise.features.signatures import STEP
from spanwise.records.stored import Array, Stored

#: How far a mode is looked for, in steps of the axis: up to 30% higher, as frost can raise one.
REACH = 44
LAGS = np.arange(-REACH, REACH + 1)
#: Modes stray from their common shift by about this much, plus this share of that shift.
STRAY, STRAY_SHARE = 0.025, 0.3
#: The correlation that a match far from the common shift must gain over a near one.
STRAY_COST = 0.3
#: A rival match that is worse by this much correlation is e times less likely.
RIVALRY = 0.025
#: Turns the bluntness of a match into a standard error. Set on simulated records.
ERROR_FACTOR = 0.25
#: A mode whose match is poorer than this was not seen. Its error is then that of a guess.
LEAST_MATCH = 0.3
GUESS = 0.1


class Tracker(Stored):
    """`template` is the reference's signature, and `places` and `widths` the modes' zones, in points of its axis."""

    template: Array
    places: Array
    widths: Array

    @cached_property
    def zones(self) -> np.ndarray:
        """Each mode's weight at each point, shape (n_modes, n_points)."""
        squared = ((np.arange(len(self.template)) - self.places[:, None]) / self.widths[:, None]) ** 2
        return (np.exp(-squared / 2) * (squared < 20)).astype(np.float32)

    def measure(self, signature: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The logarithm of each mode's frequency over the template's, and its standard error."""
        points = np.flatnonzero(self.zones.any(axis=0))
        zones, template, met = self.zones[:, points], self.template[points], points[:, None] + REACH + LAGS
        padded = np.pad(signature, [(REACH, REACH), (0, 0)])
        products = zones @ np.take_along_axis(template @ padded.T, met, axis=1)
        energies, own = zones @ np.vecdot(padded, padded)[met], zones @ np.vecdot(template, template)[:, None]
        matches = products / np.sqrt((energies + 0.02 * own) * own + 1e-20)

        gains = matches[:, None] - _STRAY_COSTS
        common = gains.max(axis=2).sum(axis=0).argmax()
        scores = gains[:, common]
        # The cost picks among peaks, but must not pull the one that it picks.
        is_peak = np.pad((matches[:, 1:-1] >= matches[:, :-2]) & (matches[:, 1:-1] >= matches[:, 2:]), [(0, 0), (1, 1)])
        scores = np.where(is_peak, scores, -9)
        best = np.clip(scores.argmax(axis=1), 1, len(LAGS) - 2)
        before, top, after = np.take_along_axis(matches, best[:, None] + np.arange(-1, 2), axis=1).T
        sharpness = np.maximum(2 * top - before - after, 1e-4)
        lags = LAGS[best] + np.clip((after - before) / (2 * sharpness), -0.5, 0.5)
        chances = np.exp((scores - scores.max(axis=1, keepdims=True)).astype(float) / RIVALRY)
        ambiguity = np.vecdot(chances, (LAGS - LAGS[best, None]) ** 2) / chances.sum(axis=1)
        errors = STEP * np.sqrt(ERROR_FACTOR**2 * (1 - top) / sharpness + ambiguity)
        # A mode that has left the band with the others would be matched to some other peak.
        gone = np.abs(self.places + LAGS[common] - len(signature) / 2) > len(signature) / 2 - 1.5 * self.widths
        return STEP * lags, np.where(gone | (top < LEAST_MATCH), GUESS, np.minimum(errors, GUESS))

    def aligned(self, signature: np.ndarray, shifts: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """The signature with each mode slid back to where the template has it."""
        points = np.arange(len(signature))
        weights = (1 + ((points - self.places[:, None]) / self.widths[:, None]) ** 2) ** -2
        weights /= errors[:, None] ** 2 + 0.004**2
        sources = np.clip(points + shifts @ weights / weights.sum(axis=0) / STEP, 1, len(points) - 2.001)
        whole = sources.astype(int)
        t = (sources - whole).astype(np.float32)[:, None]
        a, b, c, d = (signature[whole + offset] for offset in (-1, 0, 1, 2))
        # A cubic, because linear interpolation would blunt a peak by an amount that depends on its shift.
        return b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))

    def refined(self, signatures: np.ndarray) -> tuple["Tracker", np.ndarray]:
        """The tracker whose template is the mean of these signatures once aligned, and those aligned signatures."""
        aligned = np.array([self.aligned(each, *self.measure(each)) for each in signatures])
        return self.with_template(aligned.mean(axis=0)), aligned

    def with_template(self, template: np.ndarray) -> "Tracker":
        return Tracker(template=template, places=self.places, widths=self.widths)


def _stray_costs() -> np.ndarray:
    """For each common shift, the cost of each mode's own. Shape (n_lags, n_lags)."""
    common, own = STEP * LAGS[:, None], STEP * LAGS
    squared = ((own - common) / (STRAY + STRAY_SHARE * np.abs(common))) ** 2
    return (STRAY_COST * squared / (squared + 2) + 0.3 * np.abs(common)).astype(np.float32)


_STRAY_COSTS = _stray_costs()
