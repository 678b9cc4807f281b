"""The detector: what a healthy structure's modes do in each weather, and how far a pool lies from that."""

from typing import NamedTuple

import numpy as np

from spanwise.methods.detection.alarms import AlarmRule
from spanwise.methods.detection.reading import Reader
from spanwise.methods.detection.regimes import Readings, Regimes, Unseen
from spanwise.methods.detection.scoring import Scorer, distances
from spanwise.methods.detection.shapes import nearness
from spanwise.methods.detection.tracking import GUESS
from spanwise.records.stored import Array, Stored

#: A frequency with a larger standard error than this share is not reported.
VAGUE = GUESS / 4
#: Nearly every mode this much higher than the reference ever had it is the mark of frost.
STIFFENED = 0.01
ABOVE_FROST_C = 5.0


class Weather(Stored):
    """The measured conditions that the detector allows for. The first drives, and all are in their own units.

    places : their columns among the model's covariates.
    regimes : of the shifts against them.
    """

    names: tuple[str, ...]
    places: tuple[int, ...]
    means: Array
    units: Array
    regimes: Regimes

    def informed(self, readings: Readings, covariates: np.ndarray) -> Readings:
        """The readings with these conditions as their first regressors. Only the driver stays NaN if missing."""
        values = (covariates[..., list(self.places)] - self.means) / self.units
        values[..., 1:] = np.nan_to_num(values[..., 1:])
        return readings._replace(regressors=np.concatenate([values, readings.regressors], axis=-1))

    def effect(self, regressors: np.ndarray) -> np.ndarray:
        """What the conditions add to each shift, against the reference's mean conditions."""
        usual = np.append(np.zeros(len(self.places)), regressors[len(self.places) :])
        return self.regimes.expected(regressors) - self.regimes.expected(usual)


class History(Stored):
    """The reference as it was measured, one entry a pool. `distances` were found while its fold was held out."""

    times_s: Array
    covariates: Array
    shifts: Array
    errors: Array
    loudness: Array
    folds: Array
    distances: Array

    @property
    def readings(self) -> Readings:
        """Without their shapes."""
        return Readings(self.shifts, self.errors, np.zeros((*self.shifts.shape, 0)), self.errors, self.loudness)


class Finding(NamedTuple):
    """What the detector says of one pool. `accepted` is its novelty against the nearest healthy shots, or NaN."""

    novelty: np.ndarray
    accepted: np.ndarray
    stiffened: np.ndarray
    frequencies_hz: np.ndarray
    errors_hz: np.ndarray
    compensated_hz: np.ndarray
    nearness: np.ndarray

    def packed(self) -> np.ndarray:
        return np.hstack(self)

    @classmethod
    def unpack(cls, table: np.ndarray, n_modes: int) -> "Finding":
        """From packed findings, one a row."""
        novelty, accepted, stiffened = table[:, :3].T
        return cls(novelty, accepted, stiffened, *np.split(table[:, 3:], n_modes * np.arange(1, 4), axis=1))


class Detector(Stored):
    """`blind` needs no measured conditions. `informed` uses them, where the reference was long enough to learn them.

    unseen : for each of those two, the weather that the reference was too short to meet.
    accepted : for each group of healthy shots, its shifts and their errors. Shape (n_groups, 2, n_modes).
    added : the variance that channels dropped since the reference add to each shift, in a pool of one window.
    """

    reader: Reader
    pool_windows: float
    blind: Scorer
    informed: Scorer | None
    weather: Weather | None
    unseen: tuple[Unseen, Unseen]
    history: History
    rule: AlarmRule
    accepted: Array
    added: Array

    def judge(
        self, reading: Readings, n_windows: int, covariates: np.ndarray, added: np.ndarray, scales: np.ndarray
    ) -> Finding:
        """`added` is the variance that lost channels or noise add to each shift. `scales` are the channels'."""
        scorer, scored, effect = self.blind, reading, np.zeros(len(reading.shifts))
        may_freeze = True
        if weather := self.weather:
            informed = weather.informed(reading, covariates)
            if np.isnan(informed.regressors[0]):
                effect += np.nan
            else:
                effect = weather.effect(informed.regressors)
                may_freeze = not (
                    weather.names[0].lower().endswith("_c") and covariates[weather.places[0]] > ABOVE_FROST_C
                )
                scorer, scored = (self.informed, informed) if self.informed else (scorer, scored)
        found, comparison = distances(scorer.regimes, scored, self.pool_windows / n_windows, added)
        accepted = [
            scorer.regimes.compare(
                scored._replace(shifts=reading.shifts - comparison.residuals + reading.shifts - shifts),
                added + errors**2,
            ).squared
            for shifts, errors in self.accepted
        ]
        seen = (reading.errors < VAGUE) & (scorer.regimes.usual_errors[comparison.regime] < VAGUE**2)
        frequencies_hz = np.where(seen, self.reader.modes.frequencies_hz * np.exp(reading.shifts), np.nan)
        return Finding(
            scorer.novelty(found),
            np.sqrt(min(accepted, default=np.nan)) / scorer.limits[0],
            np.array(may_freeze and self._stiffened(reading.shifts[seen], seen)),
            frequencies_hz,
            frequencies_hz * reading.errors,
            frequencies_hz * np.exp(-effect),
            nearness(scorer.regimes.shapes[comparison.regime] * scales, comparison.residuals, reading.errors),
        )

    @property
    def history_hz(self) -> np.ndarray:
        """The reference's frequencies, shape (n_pools, n_modes), NaN where a mode was not seen."""
        history = self.history
        return np.where(history.errors < VAGUE, self.reader.modes.frequencies_hz * np.exp(history.shifts), np.nan)

    def usual_hz(self, compensated: bool) -> np.ndarray:
        """Each mode's frequency in the reference: in its mean conditions if they were measured, or its median."""
        shifts = np.median(self.history.shifts, axis=0)
        if compensated and self.weather:
            loudness = np.median(self.history.loudness)
            shifts = self.weather.regimes.expected(np.append(np.zeros(len(self.weather.names)), loudness))
        return self.reader.modes.frequencies_hz * np.exp(shifts)

    def describe(self) -> dict[str, str]:
        history, frequencies_hz = self.history, self.reader.modes.frequencies_hz
        ranges = [
            f"{name} {np.nanmin(history.covariates[:, place]):.3g} to {np.nanmax(history.covariates[:, place]):.3g}"
            for name, place in (zip(self.weather.names, self.weather.places, strict=True) if self.weather else ())
        ]
        return {
            "modes": f"{', '.join(f'{each:.3g}' for each in frequencies_hz)} Hz, in {len(history.folds):,} records",
            "conditions": ", ".join(ranges) or "none measured",
            "false alarms": self.rule.describe(),
        }

    def _stiffened(self, shifts: np.ndarray, seen: np.ndarray) -> bool:
        rises = shifts - self.blind.regimes.means.max(axis=0)[seen]
        return len(rises) > 1 and bool(np.sort(rises)[len(rises) // 5] > STIFFENED)
