"""Tracked frequencies in Hz against time and weather, and the smallest change that a reference can show."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from spanwise.features.examples import evenly
from spanwise.methods.detection.detector import Detector
from spanwise.methods.detection.sensitivity import SURE, TOGETHER, detection_curves, smallest_drops
from spanwise.report.page import COLOURS, Figure, figure, numbers, plain
from spanwise.report.timeline import moments, positions

MOST_DRAWN_MODES = 6
MOST_POINTS = 400
#: The latest state is the median of this share of the records, within these bounds.
LATEST_SHARE, LATEST_RECORDS = 0.1, (3, 24)
GREY = "#b4bcc4"


@dataclass(frozen=True)
class Tracking:
    """A table of the modes, their frequencies, the curves of detection, and the words that go with them."""

    table: pd.DataFrame
    n_latest: int
    frequencies: Figure
    condition: str | None
    n_drawn: int
    curves: Figure
    smallest: str


def tracking(detector: Detector | None, rows: pd.DataFrame) -> Tracking | None:
    """`rows` are a diagnosis's. None if no mode was tracked in them."""
    if detector is None or rows.filter(regex=r"^f\d+_hz$").isna().all(axis=None):
        return None
    modes, weather, history = detector.reader.modes, detector.weather, detector.history
    if (times := moments(rows)) is not None:
        rows = rows.loc[times.sort_values(kind="stable").index]
    raw, errors, compensated = (
        rows[[f"f{k + 1}_{name}" for k in range(len(modes))]].to_numpy(float)
        for name in ("hz", "sd_hz", "compensated_hz")
    )
    condition = weather.names[0] if weather and np.isfinite(compensated).any() else None
    compensated = compensated if condition else raw
    usual = detector.usual_hz(compensated=bool(condition))
    n_latest = min(len(rows), int(np.clip(LATEST_SHARE * len(rows), *LATEST_RECORDS)))
    latest = pd.DataFrame(compensated[-n_latest:]).median().to_numpy()
    curves = detection_curves(detector)
    smallest = smallest_drops(curves)
    table = pd.DataFrame(
        {
            "mode": np.arange(len(modes)) + 1,
            "reference (Hz)": _texts(usual, "{:#.4g}"),
            "latest (Hz)": _texts(latest, "{:#.4g}"),
            "error of one record (Hz)": _texts(pd.DataFrame(errors).median(), "± {:.2g}"),
            "change": _texts(latest / usual - 1, "{:+.2%}"),
            "smallest drop found": _texts(smallest.iloc[1:], "{:.1%}", f"over {curves.index[-1]:.0%}"),
            "damping": _texts(modes.damping, "{:.1%}"),
        }
    )
    # The lowest modes are those that engineers know; a mode that has moved must be seen too.
    moved = np.nan_to_num(np.abs(latest / usual - 1) / smallest.iloc[1:].to_numpy(float))
    drawn = np.sort(np.argsort(-np.where(moved > 0.5, moved, 0), kind="stable")[:MOST_DRAWN_MODES])
    shown, seen = evenly(len(rows), MOST_POINTS), evenly(len(history.shifts), MOST_POINTS)
    # The reference's own rows would hide its grey points.
    later = shown[rows["role"].to_numpy(object)[shown].astype(str) != "reference"] if "role" in rows else shown
    x, x_title = positions(rows, "record")
    panels = Panels(len(drawn), 1 + bool(condition))
    for place, mode in enumerate(drawn):
        title, along = f"mode {mode + 1} (Hz)", x.iloc[shown].tolist()
        panels.add(place, 0, x_title, title, "measured", COLOURS[5 if condition else 0], along, raw[shown, mode])
        panels.rule(place, 0, usual[mode])
        if weather and condition:
            panels.add(place, 0, x_title, title, "compensated", COLOURS[0], along, compensated[shown, mode])
            known = history.covariates[seen, weather.places[0]], detector.history_hz[seen, mode]
            for name, colour, (values, y) in (
                ("reference", GREY, known),
                ("measured", COLOURS[5], (rows[condition].to_numpy(float)[later], raw[later, mode])),
            ):
                panels.add(place, 1, condition_title(condition), "", name, colour, numbers(values), y)
    return Tracking(
        table, n_latest, panels.figure(), condition, len(drawn), _curves(curves, drawn), smallest_in_words(smallest)
    )


def smallest_in_words(smallest: pd.Series) -> str:
    alone, together = smallest.drop(TOGETHER).dropna(), smallest[TOGETHER]
    parts = [f"of {alone.min():.1%} in mode {alone.idxmin()} alone"] if len(alone) else []
    parts += [f"of {together:.1%} in all modes together"] if np.isfinite(together) else []
    if not parts:
        return "No drop in frequency that was tried is found reliably. A longer or steadier reference would help."
    return f"With this reference, {SURE:.0%} of single records show a drop {', or '.join(parts)}."


def condition_title(name: str) -> str:
    return plain(f"{name[:-2].replace('_', ' ')} (°C)" if name.lower().endswith("_c") else name)


class Panels:
    """A grid of scatter plots whose columns share their horizontal axis."""

    def __init__(self, n_rows: int, n_columns: int) -> None:
        self._shape = n_rows, n_columns
        self._traces: list[dict[str, Any]] = []
        self._axes: dict[str, Any] = {}
        self._rules: list[dict[str, Any]] = []

    def add(
        self, row: int, column: int, x_title: str, y_title: str, name: str, colour: str, x: list[Any], y: Any
    ) -> None:
        number = self._number(row, column)
        self._traces.append(
            {
                "x": x,
                "y": numbers(y, 5),
                "xaxis": f"x{number}",
                "yaxis": f"y{number}",
                "name": name,
                "legendgroup": name,
                "showlegend": bool(name) and all(trace["name"] != name for trace in self._traces),
                "mode": "markers",
                "marker": {"color": colour, "size": 6 if len(x) < 200 else 3},
            }
        )
        is_last = row == self._shape[0] - 1
        self._axes[f"xaxis{number}"] = {"title": {"text": x_title * is_last}, "showticklabels": is_last}
        self._axes[f"xaxis{number}"] |= {"matches": f"x{self._number(0, column)}"} if row else {}
        self._axes[f"yaxis{number}"] = {"title": {"text": y_title}}

    def rule(self, row: int, column: int, y: float) -> None:
        number, line = self._number(row, column), {"dash": "dot", "width": 1}
        across = {"type": "line", "xref": f"x{number} domain", "x0": 0, "x1": 1, "line": line}
        self._rules += [across | {"yref": f"y{number}", "y0": float(y), "y1": float(y)}] if np.isfinite(y) else []

    def figure(self) -> Figure:
        n_rows, n_columns = self._shape
        grid = {"rows": n_rows, "columns": n_columns, "pattern": "independent", "ygap": 0.15}
        return figure(self._traces, 130 * n_rows + 110, grid=grid, shapes=self._rules, **self._axes)

    def _number(self, row: int, column: int) -> str:
        place = row * self._shape[1] + column
        return str(place + 1) * (place > 0)


def _curves(curves: pd.DataFrame, drawn: np.ndarray) -> Figure:
    traces = [
        {
            "x": numbers(100 * curves.index[1:]),
            "y": numbers(100 * curves[name].iloc[1:]),
            "name": "all together" if name == TOGETHER else f"mode {name}",
            "mode": "lines",
            "line": {"color": "#000000", "dash": "dash"} if name == TOGETHER else {},
        }
        for name in [*(drawn + 1).tolist(), TOGETHER]
    ]
    x = {"title": {"text": "drop in frequency (%)"}, "type": "log", "tickvals": [0.1, 0.2, 0.5, 1, 2, 5]}
    return figure(traces, 320, xaxis=x, yaxis={"title": {"text": "records found novel (%)"}, "range": [-2, 102]})


def _texts(values: Any, form: str, missing: str = "") -> list[str]:
    return [form.format(value) if np.isfinite(value) else missing for value in values]
