"""`Diagnosis`: what a model says of some records."""

from collections.abc import Callable
from enum import StrEnum

import pandas as pd

from spanwise.records.display import notebook_html


class Status(StrEnum):
    """How far an answer can be trusted."""

    OK = "ok"
    UNCERTAIN = "uncertain"
    UNKNOWN_STATE = "unknown state"
    SENSOR_FAULT = "sensor fault"
    OUTSIDE_CONDITIONS = "outside reference conditions"
    UNREADABLE = "unreadable"


class Diagnosis:
    """One verdict per input row, with each window's verdict and a log of what was set aside."""

    def __init__(self, rows: pd.DataFrame, windows: Callable[[], pd.DataFrame], quality: pd.DataFrame) -> None:
        self._rows = rows
        self._windows = windows
        self._quality = quality

    def to_frame(self) -> pd.DataFrame:
        """One row per input row, in order."""
        return self._rows.copy()

    def windows(self) -> pd.DataFrame:
        """One row per window. Its `row` column is the position of the input row."""
        return self._windows()

    def quality(self) -> pd.DataFrame:
        """What was set aside and why: row, recording, channel, start_s, stop_s, problem, action."""
        return self._quality.copy()

    def worth_labelling(self, n_rows: int = 5) -> pd.DataFrame:
        """The rows whose true state would teach the model most, best first. The index holds their positions.

        Unknown states come first, then the least confident. Each kind of doubt gets a turn before any gets a second.
        """
        doubtful = self._rows[self._rows["status"].isin([Status.UNKNOWN_STATE, Status.UNCERTAIN])]
        doubtful = doubtful.sort_values(
            ["status", "confidence", "novelty"], ascending=[False, True, False], kind="stable"
        )
        doubtful = doubtful.drop_duplicates("recording")
        rivals = doubtful["prediction_set"].map(lambda labels: str(sorted(map(str, labels[:2]))))
        turns = doubtful.groupby([doubtful["status"], rivals]).cumcount()
        return doubtful.loc[turns.sort_values(kind="stable").index[:n_rows]]

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self._rows["status"].value_counts().items())
        return f"<Diagnosis of {len(self)} rows: {counts}>"

    def _repr_html_(self) -> str:
        shown = ["structure", "recording", "time", "start_s", "label", "prediction", "confidence", "novelty", "status"]
        return notebook_html(repr(self)[1:-1], self._rows.filter([*shown, "note"]).dropna(axis=1, how="all"))
