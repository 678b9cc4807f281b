"""`Diagnosis`: what a model says of some records."""

from collections.abc import Callable
from enum import StrEnum

import pandas as pd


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

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {status}" for status, count in self._rows["status"].value_counts().items())
        return f"<Diagnosis of {len(self)} rows: {counts}>"

    def _repr_html_(self) -> str:
        return self._rows.to_html(max_rows=20)
