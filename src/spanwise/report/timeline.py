"""The timeline: each record's state and novelty, in time or in order."""

from typing import Any

import numpy as np
import pandas as pd

from spanwise.features.examples import evenly
from spanwise.records import Status
from spanwise.report.page import Figure, figure, numbers, plain

MOST_POINTS = 20_000

STATUS_MARKERS = {
    Status.OK: ("#0072b2", "circle"),
    Status.UNCERTAIN: ("#e69f00", "circle-open"),
    Status.UNKNOWN_STATE: ("#d55e00", "diamond"),
    Status.SENSOR_FAULT: ("#cc79a7", "x"),
    Status.OUTSIDE_CONDITIONS: ("#56b4e9", "triangle-up"),
}


def timeline(points: pd.DataFrame, classes: list[Any], unit: str) -> Figure:
    """`points` are a diagnosis's rows or windows, as `unit` says."""
    x, x_title = positions(points, unit)
    has_novelty = points["novelty"].notna().any()
    state_height = 30 * len(classes) + 20 if classes else 0
    height = state_height + 190 * has_novelty
    split = 190 * has_novelty / max(1, height)

    traces = []
    for status, (colour, symbol) in STATUS_MARKERS.items():
        # Each status is thinned on its own, so that a rare one is never lost among the others.
        rows = np.flatnonzero(points["status"] == status)
        rows = rows[evenly(len(rows), MOST_POINTS // len(STATUS_MARKERS))]
        if not len(rows):
            continue
        part = points.iloc[rows]
        shared = {
            "type": "scatter",
            "mode": "markers",
            "name": status.value,
            "legendgroup": status.value,
            "marker": {"color": colour, "symbol": symbol, "size": 9, "line": {"width": 2 * (symbol == "circle-open")}},
            "x": x.iloc[rows].tolist(),
            "text": [plain(name) for name in part["recording"]],
        }
        if classes:
            places = [classes.index(label) if label in classes else None for label in part["prediction"]]
            hover = "%{text}<br>confidence %{customdata}"
            traces.append(
                shared
                | {"y": places, "yaxis": "y2", "customdata": numbers(part["confidence"], 2), "hovertemplate": hover}
            )
        if has_novelty:
            traces.append(shared | {"y": numbers(part["novelty"]), "showlegend": not classes})

    states = {"tickvals": list(range(len(classes))), "ticktext": [plain(label) for label in classes]}
    limit = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 1, "y1": 1, "line": {"dash": "dot", "width": 1}}
    return figure(
        traces,
        int(height) + 100,
        showlegend=True,
        xaxis={"title": {"text": x_title}, "anchor": "y" if has_novelty else "y2"},
        yaxis={
            "domain": [0, 0.88 * split or 0.01],
            "title": {"text": "novelty"},
            "rangemode": "tozero",
            "visible": bool(has_novelty),
        },
        yaxis2={
            "domain": [min(split, 0.99), 1],
            "range": [len(classes) - 0.5, -0.5],
            "visible": bool(classes),
            **states,
        },
        shapes=[limit] if has_novelty else [],
    )


def moments(points: pd.DataFrame) -> pd.Series | None:
    """When each point starts, if all that were read have a time."""
    if "time" not in points or pd.api.types.is_numeric_dtype(points["time"]):
        return None
    times = points["time"]
    if not pd.api.types.is_datetime64_any_dtype(times):
        times = pd.to_datetime(times, utc=True, errors="coerce", format="ISO8601")
    offsets_s = points["start_s"].astype(float).fillna(0) if "start_s" in points else 0
    return (
        None
        if (times.isna() & (points.get("status") != Status.UNREADABLE)).any()
        else times + pd.to_timedelta(offsets_s, unit="s")
    )


def positions(points: pd.DataFrame, unit: str) -> tuple[pd.Series, str]:
    if (times := moments(points)) is not None:
        return times.dt.strftime("%Y-%m-%d %H:%M:%S.%f"), plain(f"time ({times.dt.tz})" if times.dt.tz else "time")
    if points["recording"].nunique() == 1 and "start_s" in points and points["start_s"].notna().all():
        return points["start_s"], "time in the recording (s)"
    return pd.Series(range(1, len(points) + 1)), f"{unit}, in the order given"
