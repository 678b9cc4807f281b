"""The timeline's geometry. It is drawn as plain SVG, since Plotly alone takes a second to start."""

from collections.abc import Sequence
from sqlite3 import Row
from typing import Any

import numpy as np
import pandas as pd

from spanwise.monitor import Kind, Structure
from spanwise.monitor.history import REFERENCE
from spanwise.records import Status
from spanwise.report.timeline import STATUS_MARKERS

WIDTH, TOP, ROW, NOVELTY_HEIGHT = 1140, 24, 24, 190
MOST_TICKS = 9
#: With no more files than this, points are larger and each names its file.
FEW = 400
#: Around a point, as a path. The statuses differ in shape as well as in colour.
_SHAPES = {
    "circle": "m-{0} 0a{0} {0} 0 1 0 0-.01z",
    "circle-open": "m-{0} 0a{0} {0} 0 1 0 0-.01z",
    "diamond": "m-{0} 0l{0}-{0} {0} {0}-{0} {0}z",
    "x": "m-{0}-{0}l{1} {1}m0-{1}l-{1} {1}",
    "triangle-up": "m-{0} {0}l{0}-{1} {0} {1}z",
}
_STEPS: dict[str, dict[str, float]] = {
    "%H:%M:%S": {"1s": 1, "5s": 5, "15s": 15, "30s": 30},
    "%H:%M": {"1min": 60, "5min": 300, "15min": 900, "30min": 1800},
    "%d %b %H:%M": {"1h": 3600, "3h": 10_800, "6h": 21_600, "12h": 43_200},
    "%d %b %Y": {"1D": 86_400, "2D": 172_800, "4D": 345_600, "W-MON": 604_800, "SMS": 1.3e6},
    "%b %Y": {"MS": 2.6e6, "2MS": 5.2e6, "QS": 7.9e6, "YS": 3.1e7, "10YS": 3.1e8, "100YS": 3.1e9},
}


def whole_span_s(history: pd.DataFrame) -> tuple[float, float]:
    """A little more than the sound files span. A bad file may have no time but that of its writing."""
    sound = history[history["status"] != Status.UNREADABLE]
    first_s, last_s = (sound if len(sound) else history)["time_s"].iloc[[0, -1]]
    margin_s = max(0.012 * (last_s - first_s), 1)
    return first_s - margin_s, last_s + margin_s


def timeline(
    structure: Structure,
    history: pd.DataFrame,
    span_s: tuple[float, float],
    classes: list[str],
    alerts: Sequence[Row],
    findings: Sequence[Row],
) -> dict[str, Any]:
    """Every verdict in a span, by state and by novelty, over the alarms, references and findings."""
    rows = history[history["version"].notna() & history["time_s"].between(*span_s)]
    states = rows["filtered"].astype(object).fillna(rows["prediction"])
    states = states.map(lambda state: str(int(state) if isinstance(state, float) and state.is_integer() else state))
    classes = list(dict.fromkeys([*classes, *states[rows["prediction"].notna()]]))
    left = int(np.clip(14 + 7.5 * max(map(len, classes), default=0), 56, 260))
    upper = TOP + ROW * len(classes) + 12 * bool(classes)

    def across(times_s: Any) -> Any:
        return np.interp(times_s, span_s, (left, WIDTH - 1)).round(1)

    novelties = rows["novelty"].to_numpy()
    known = novelties[novelties > 0]
    low, high = np.log2([max(known.min(initial=0.5), 1 / 16), known.max(initial=2)]) + np.array([-0.2, 0.2])

    def down(values: Any) -> Any:
        return np.interp(np.log2(np.maximum(values, 1e-9)), (low, high), (upper + NOVELTY_HEIGHT, upper)).round(1)

    x, y = across(rows["time_s"]), down(novelties)
    levels = states.map({label: TOP + ROW * (place + 0.5) for place, label in enumerate(classes)}).to_numpy(float)
    size, marks = 3.5 if len(rows) <= FEW else 2, []
    for status, (colour, symbol) in STATUS_MARKERS.items():
        if (chosen := (rows["status"] == status).to_numpy()).any():
            points = np.concatenate([np.c_[x, y][chosen], np.c_[x, levels][chosen]]).round(int(len(rows) <= FEW))
            points = np.unique(points[np.isfinite(points[:, 1])], axis=0)
            shape = _SHAPES[symbol].format(size, 2 * size)
            marks.append(
                {
                    "status": status.value,
                    "colour": colour,
                    "fill": "none" if symbol == "circle-open" else colour,
                    "key": _SHAPES[symbol].format(4, 8),
                    "path": "".join(f"M{a:g} {b:g}{shape}" for a, b in points.tolist()),
                }
            )
    powers = 2.0 ** np.arange(np.ceil(low), high)
    powers = powers[np.log2(powers) % np.ceil(len(powers) / 6) == 0]
    named = zip(x, y, rows["file"], rows["time_s"], strict=True) if len(rows) <= FEW else ()
    return {
        "box": {"left": left, "right": WIDTH - 1, "top": TOP, "bottom": upper + NOVELTY_HEIGHT, "upper": upper},
        "span_s": span_s,
        "marks": marks,
        "states": [(TOP + ROW * (place + 0.5), label) for place, label in enumerate(classes)],
        "novelties": [(down(value), f"{value:.3g}") for value in powers],
        "times": [(across(time_s), text) for time_s, text in _ticks(structure, span_s)],
        "files": [(a, b, f"{file}, {structure.clock(time_s)}") for a, b, file, time_s in named if np.isfinite(b)],
        "spans": [
            (*across([start_s, stop_s]), kind, text)
            for start_s, stop_s, kind, text in _spans(history, alerts, findings)
            if start_s <= span_s[1] and stop_s >= span_s[0]
        ],
    }


def _spans(
    history: pd.DataFrame, alerts: Sequence[Row], findings: Sequence[Row]
) -> list[tuple[float, float, str, str]]:
    spans = [(each["start_s"], each["last_s"], "alarm", "") for each in alerts if each["kind"] == Kind.ALARM]
    standing = [each for each in findings if each["state"] in ("waiting", "learnt")]
    renewed_s = min((each["start_s"] for each in standing if not each["label"]), default=np.inf)
    if len(first_s := history["time_s"][(history["status"] == REFERENCE) & (history["time_s"] < renewed_s)]):
        spans.append((first_s.iloc[0], first_s.iloc[-1], REFERENCE, REFERENCE))
    for each in standing:
        kind = "finding" if each["label"] else REFERENCE
        spans.append((each["start_s"], each["stop_s"], kind, each["label"] or "new reference"))
    return spans


def _ticks(structure: Structure, span_s: tuple[float, float]) -> list[tuple[float, str]]:
    least_s = (span_s[1] - span_s[0]) / MOST_TICKS
    choices = ((form, step, step_s) for form, steps in _STEPS.items() for step, step_s in steps.items())
    form, step, step_s = next(each for each in choices if each[2] >= least_s)
    first, last = (pd.Timestamp(structure.local(end).replace(tzinfo=None)) for end in span_s)
    ticks = pd.date_range(first.ceil(step if step_s < 86_400 else "D"), last, freq=step)
    return [(structure.seconds(tick.to_pydatetime(warn=False)), tick.strftime(form)) for tick in ticks]
