"""Alarms: novelty that persists for longer than the healthy reference ever kept it up."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from spanwise.records import InputError, Status
from spanwise.records.stored import Array, Stored

FORMAT_VERSION = 1
YEAR_S = 365.25 * 86400
#: One record adds or takes at most 1, so an alarm takes at least this many records.
FEWEST_RECORDS = 3
#: An episode lasts until this many ordinary records beyond the threshold have drained its evidence.
HOLD = 3.0
#: Without times, records are supposed to come once an hour.
USUAL_INTERVAL_S = 3600.0
LEAST_SPREAD = 0.1
#: The tail of the reference's excursions is fitted to this many of the largest.
N_LARGEST = 30
#: A tail fitted to so few is uncertain, so the threshold aims at this share of the budget.
AIM = 0.5


class Episode(Stored):
    """A spell of lasting novelty. Places are times, or else the number of rows that came before.

    `began` is where the evidence began to gather, `raised` where it sufficed, and `ended` is None while it lasts.
    """

    began: datetime | int
    raised: datetime | int
    ended: datetime | int | None = None
    n_records: int
    peak_novelty: float


class AlarmState(Stored):
    """All that `advance` needs of the rows that it has seen. It is plain JSON: see `model_dump_json`."""

    format_version: int = FORMAT_VERSION
    n_rows: int = 0
    last_time: datetime | None = None
    evidence: float = 0.0
    began: datetime | int | None = None
    raised: datetime | int | None = None
    n_records: int = 0
    peak_novelty: float = 0.0


class AlarmRule(Stored):
    """A cumulative sum of bounded steps, and what the held-out reference says of its threshold.

    A record's step is ``log(novelty / neutral) / spread``, kept within ±1. `excursions` are the highest peaks of
    the sum over the reference's `n_records`, which came `interval_s` apart.
    """

    neutral: float = 1.0
    spread: float = LEAST_SPREAD
    interval_s: float = USUAL_INTERVAL_S
    n_records: int = 0
    excursions: Array = np.empty(0)

    @classmethod
    def learn(cls, novelties: np.ndarray, times_s: np.ndarray, neutral: float = 1.0) -> "AlarmRule":
        """Learn from the novelty of held-out reference records in time order. Times may be NaN."""
        gaps = np.diff(times_s)
        gaps = gaps[gaps > 0]
        interval_s = float(np.median(gaps)) if len(gaps) else USUAL_INTERVAL_S
        rule = cls(neutral=neutral, interval_s=interval_s, n_records=len(novelties))
        if len(novelties) < 2:
            return rule
        usual = float(np.median(novelties))
        rule = rule.model_copy(update={"spread": max(LEAST_SPREAD, -np.log(max(usual, 0.1)) / 3)})
        peaks, total = [0.0], 0.0
        for step in rule.steps(novelties).tolist():
            total = max(0.0, total + step)
            if total:
                peaks[-1] = max(peaks[-1], total)
            elif peaks[-1]:
                peaks.append(0.0)
        return rule.model_copy(update={"excursions": np.sort([peak for peak in peaks if peak])[::-1][:N_LARGEST]})

    @property
    def supported_per_year(self) -> float:
        """The lowest false-alarm rate that the reference is long enough to check: one in its own length."""
        return YEAR_S / (self.n_records * self.interval_s) if self.n_records else np.inf

    def steps(self, novelties: np.ndarray) -> np.ndarray:
        return np.clip(np.log(np.maximum(novelties, 1e-9) / self.neutral) / self.spread, -1, 1)

    def threshold(self, false_alarms_per_year: float) -> float:
        """The evidence that raises an alarm. Past the reference's excursions it follows an exponential tail."""
        if not 0 < false_alarms_per_year < np.inf:
            raise InputError(f"false_alarms_per_year: {false_alarms_per_year} is no rate. Give a number above 0.")
        peaks = np.append(self.excursions, np.zeros(int(len(self.excursions) < N_LARGEST)))
        allowed = AIM * false_alarms_per_year / min(self.supported_per_year, YEAR_S / self.interval_s)
        if allowed >= len(peaks):
            return float(max(FEWEST_RECORDS, peaks[-1]))
        # One excursion of a single full step is supposed, so that a quiet or short reference still gives a slope.
        slope = ((peaks - peaks[-1]).sum() + 1) / len(peaks)
        fitted = peaks[-1] + slope * np.log(len(peaks) / allowed)
        return float(max(FEWEST_RECORDS, fitted, peaks[int(allowed)]))

    def describe(self) -> str:
        if not self.n_records:
            return "no rate has been checked, for want of reference recordings to hold out"
        lowest = self.supported_per_year
        return f"the reference can check {lowest:,.{int(lowest < 10)}f} a year or more; lower rates are extrapolated"


def advance(
    rule: AlarmRule, state: AlarmState, rows: pd.DataFrame, false_alarms_per_year: float = 1.0
) -> tuple[AlarmState, list[Episode]]:
    """Take in a diagnosis's next rows, which must be in time order. Any split of the rows gives the same result.

    Only the columns `novelty`, `status`, and `time` and `start_s` if present, are read. Rows that are unreadable
    or outside the reference's conditions neither add evidence nor take it away. A row with a failed sensor counts,
    because it was judged by the other sensors.

    Returns
    -------
    state : to pass with the rows that follow.
    episodes : those that ended in these rows, then the one that is still open, if any. `raised` identifies one.
    """
    if state.format_version != FORMAT_VERSION:
        raise InputError(f"alarm state: its format is {state.format_version}, which is not known. Upgrade Spanwise.")
    threshold = rule.threshold(false_alarms_per_year)
    novelties = rows["novelty"].to_numpy(float, na_value=np.nan)
    counted = ~np.isnan(novelties) & ~rows["status"].isin([Status.OUTSIDE_CONDITIONS, Status.UNREADABLE]).to_numpy()
    now: dict[str, Any] = dict(state)
    episodes = []

    def episode(ended: datetime | int | None) -> Episode:
        return Episode(ended=ended, **{name: now[name] for name in Episode.model_fields if name != "ended"})

    for novelty, step, counts, time in zip(
        novelties.tolist(), rule.steps(novelties).tolist(), counted.tolist(), row_times(rows), strict=True
    ):
        place = time or now["n_rows"]
        now["n_rows"] += 1
        if not counts:
            continue
        if time and now["last_time"] and (gap_s := (time - now["last_time"]).total_seconds()) > 0:
            # Records that come thicker than the reference's share their weather and traffic, and so their weight.
            step *= 1 if gap_s >= rule.interval_s / 2 else gap_s / rule.interval_s
        now["last_time"] = time or now["last_time"]
        now["evidence"] = min(max(0.0, now["evidence"] + step), threshold + HOLD)
        if not now["evidence"]:
            episodes += [episode(place)] if now["raised"] is not None else []
            now |= {"began": None, "raised": None, "n_records": 0, "peak_novelty": 0.0}
            continue
        now |= {"n_records": now["n_records"] + 1, "peak_novelty": max(now["peak_novelty"], novelty)}
        now["began"] = place if now["began"] is None else now["began"]
        if now["raised"] is None and now["evidence"] >= threshold:
            now["raised"] = place
    return AlarmState(**now), episodes + ([episode(None)] if now["raised"] is not None else [])


def find_episodes(rule: AlarmRule, rows: pd.DataFrame, false_alarms_per_year: float = 1.0) -> pd.DataFrame:
    """The episodes of one structure's whole history, one a row."""
    if "structure" in rows and rows["structure"].nunique() > 1:
        raise InputError("structure: alarms follow one structure, and these rows are of several. Take each in turn.")
    episodes = advance(rule, AlarmState(), in_order(rows), false_alarms_per_year)[1]
    return pd.DataFrame([dict(each) for each in episodes], columns=list(Episode.model_fields))


def in_order(rows: pd.DataFrame) -> pd.DataFrame:
    """A diagnosis's rows by `time`, else by `order`, else as they come. A row that was not read needs no time."""
    times = pd.to_datetime(pd.Series(row_times(rows), dtype=object), utc=True)
    if (times.notna().to_numpy() | (rows["status"] == Status.UNREADABLE).to_numpy()).all():
        return rows.iloc[times.sort_values(kind="stable", na_position="first").index]
    return rows.sort_values("order", kind="stable") if "order" in rows and rows["order"].notna().all() else rows


def row_times(rows: pd.DataFrame) -> list[datetime | None]:
    """When each row's span began, in UTC. A time without a zone is taken as UTC."""
    if "time" not in rows or pd.api.types.is_numeric_dtype(rows["time"]):
        return [None] * len(rows)
    times = pd.to_datetime(rows["time"], utc=True, errors="coerce", format="ISO8601")
    if "start_s" in rows:
        times += pd.to_timedelta(rows["start_s"].astype(float).fillna(0), unit="s")
    return [None if time is pd.NaT else time for time in pd.DatetimeIndex(times).floor("us").to_pydatetime()]


def row_seconds(rows: pd.DataFrame) -> np.ndarray:
    """The same in seconds since 1970, or NaN."""
    return np.array([time.timestamp() if time else np.nan for time in row_times(rows)])
