"""The figures of one structure's page."""

import json
from collections.abc import Sequence
from sqlite3 import Row
from typing import Any

import numpy as np
import pandas as pd

from spanwise.features.examples import evenly
from spanwise.features.specimen_analysis import LEAST_SHARE, N_SENSITIVE
from spanwise.monitor import Kind, Structure
from spanwise.monitor.history import HELD, REFERENCE
from spanwise.monitor.summary import modes_in, temperature_in
from spanwise.records import Status
from spanwise.report.page import COLOURS, Figure, figure, numbers, plain
from spanwise.report.timeline import timeline

MOST_MODES = 4
BLUE, RED, GREEN, PINK, _, SKY, _, GREY = COLOURS


def thinned(rows: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """The latest rows in full and an even sample of the others, by status, so that a rare one is never lost."""
    if len(rows) <= n_rows:
        return rows
    earlier, kept = rows.iloc[: -n_rows // 4], [np.arange(len(rows))[-n_rows // 4 :]]
    for places in earlier.groupby("status").indices.values():
        kept.append(places[evenly(len(places), max(n_rows // 8, 3 * n_rows * len(places) // (4 * len(earlier))))])
    return rows.iloc[np.sort(np.concatenate(kept))]


def history_figure(
    structure: Structure, history: pd.DataFrame, shown: pd.DataFrame, alerts: Sequence[Row], findings: Sequence[Row]
) -> Figure:
    """The report's timeline of the `shown` verdicts, over the spans of alarms, references and findings."""
    states = shown["filtered"].fillna(shown["prediction"]) if "filtered" in shown else shown["prediction"]
    classes = list(dict.fromkeys([*(name[2:] for name in shown if name.startswith("p_") and name != "p_cracking")]))
    points = shown.assign(recording=shown["file"], time=shown["time"].dt.tz_convert(structure.zone))
    drawn = timeline(points.assign(prediction=[str(each) for each in states]), classes, "record")
    for trace in drawn["data"]:
        trace["marker"]["size"] = 9 if len(shown) < 100 else 6
        trace |= {"unselected": {"marker": {"opacity": 0.6}}}

    sound = history[history["status"] != Status.UNREADABLE]
    first_s, last_s = (sound if len(sound) else history)["time_s"].iloc[[0, -1]]
    margin_s = max(0.015 * (last_s - first_s), 1)
    spans = [(each["start_s"], each["last_s"], "", RED) for each in alerts if each["kind"] == Kind.ALARM]
    reference_s = history["time_s"][history["status"] == REFERENCE]
    later = [each for each in findings if each["state"] in ("waiting", "learnt")]
    first_change_s = min((each["start_s"] for each in later if not each["label"]), default=np.inf)
    if len(own_s := reference_s[reference_s < first_change_s]):
        spans.append((own_s.iloc[0], own_s.iloc[-1], "reference", GREEN))
    spans += [(f["start_s"], f["stop_s"], f["label"] or "new reference", BLUE if f["label"] else GREEN) for f in later]

    layout = drawn["layout"]
    layout["shapes"] += [
        {
            "type": "rect",
            "layer": "below",
            "yref": "paper",
            **{"x0": _stamp(structure, start_s), "x1": _stamp(structure, stop_s), "y0": 0, "y1": 1},
            "fillcolor": f"{colour}22",
            "line": {"width": 1, "color": f"{colour}66"},
            "label": {"text": plain(text), "textposition": "top center", "font": {"color": colour, "size": 12}},
        }
        for start_s, stop_s, text, colour in spans
    ]
    ends = [_stamp(structure, first_s - margin_s), _stamp(structure, last_s + margin_s)]
    layout["xaxis"] |= {"type": "date", "range": ends, "title": {"text": plain(f"time ({structure.time_zone})")}}
    if shown["novelty"].max() > 8:
        layout["yaxis"] |= {"type": "log", "dtick": "D2" if shown["novelty"].max() < 100 else 1}
    layout["height"] += 60
    return drawn


def modes_figure(structure: Structure, history: pd.DataFrame, shown: pd.DataFrame) -> Figure | None:
    """For each mode, its raw and compensated frequency through time, and against temperature."""
    modes, warmth = modes_in(shown)[:MOST_MODES], temperature_in(history)
    if not modes:
        return None
    times, traces, layout = _stamps(structure, shown), [], {}
    rows = [*(f"mode {mode} (Hz)" for mode in modes), *(["temperature (°C)"] if warmth else [])]
    for place, title in enumerate(rows):
        domain = [1 - (place + 0.88) / len(rows), 1 - place / len(rows)]
        layout[f"yaxis{place + 1}"] = {"domain": domain, "title": {"text": title}, "anchor": "x"}
    for place, mode in enumerate(modes):
        for name, end, colour in (("raw", "hz", "#b0b8c0"), ("compensated", "compensated_hz", BLUE)):
            trace = {"type": "scatter", "mode": "markers", "marker": {"color": colour, "size": 4}, "name": name}
            trace |= {"y": numbers(shown[f"f{mode}_{end}"], 5), "yaxis": f"y{place + 1}", "legendgroup": name}
            traces.append(trace | {"x": times, "showlegend": place == 0})
            if warmth:
                traces.append(trace | {"x": numbers(shown[warmth], 3), "xaxis": "x2", "showlegend": False})
    layout["xaxis"] = {"domain": [0, 0.68 if warmth else 1], "anchor": f"y{len(rows)}", "type": "date"}
    if warmth:
        line = {"type": "scatter", "mode": "lines", "line": {"color": SKY, "width": 1}, "showlegend": False}
        traces.append(line | {"x": times, "y": numbers(shown[warmth], 3), "yaxis": f"y{len(rows)}", "name": "°C"})
        layout["xaxis2"] = {"domain": [0.72, 1], "anchor": f"y{len(modes)}", "title": {"text": "temperature (°C)"}}
    return figure(traces, 80 + 135 * len(rows), **layout)


def bands_figure(structure: Structure, history: pd.DataFrame, bands: dict[int, str]) -> Figure | None:
    """The strong bands that change most, against the load if a log gives it, and else against time."""
    spectra = {file: spectrum for file, text in bands.items() if (spectrum := json.loads(text))}
    sweeps = history[history["id"].isin(list(spectra)) & (history["status"] != Status.UNREADABLE)]
    if len(sweeps) < 2:
        return None
    width_hz = spectra[sweeps["id"].iloc[0]]["width_hz"]
    sweeps = sweeps[[spectra[file]["width_hz"] == width_hz for file in sweeps["id"]]]
    decibels, is_reference = np.array([spectra[file]["db"] for file in sweeps["id"]]), sweeps["status"] == REFERENCE
    usual = decibels[is_reference.to_numpy() if is_reference.any() else [0]].mean(axis=0)
    shares = 10 ** ((usual - usual.max()) / 10)
    strong = np.flatnonzero(shares >= min(LEAST_SHARE * shares.sum(), 1))
    chosen = np.sort(strong[np.argsort(-np.ptp(decibels[:, strong], axis=0))][:N_SENSITIVE])
    load = next((n for n in history.attrs["covariates"] if n.startswith(("load", "stress", "force"))), None)
    kept = evenly(len(sweeps), 1000)
    sweeps, changes = sweeps.iloc[kept], (decibels - usual)[kept]
    traces = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": f"{band * width_hz / 1e3:.4g} to {(band + 1) * width_hz / 1e3:.4g} kHz",
            "x": numbers(sweeps[load]) if load else _stamps(structure, sweeps),
            "y": numbers(changes[:, band], 3),
            "text": [plain(name) for name in sweeps["file"]],
        }
        for band in chosen
    ]
    titles = {"xaxis": plain(load or "time"), "yaxis": "energy against the reference (dB)"}
    return figure(traces, 360, showlegend=True, **{axis: {"title": {"text": text}} for axis, text in titles.items()})


def coverage_figure(structure: Structure, history: pd.DataFrame) -> Figure | None:
    """Files by day, or by week in a long history. A gap is time with no file."""
    days = history["time"].dt.tz_convert(structure.zone).dt.tz_localize(None).dt.floor("D")
    if days.iloc[0] == days.iloc[-1]:
        return None
    unit = "week" if (days.iloc[-1] - days.iloc[0]).days > 200 else "day"
    days = days - pd.to_timedelta(days.dt.weekday, "D") if unit == "week" else days
    named = {REFERENCE: GREEN, HELD: GREY, Status.SENSOR_FAULT.value: PINK, Status.UNREADABLE.value: RED}
    kinds = history["status"].where(history["status"].isin(list(named)), "judged")
    traces: list[dict[str, Any]] = []
    for kind, colour in {"judged": SKY, **named}.items():
        if len(counts := days[kinds == kind].value_counts().sort_index()):
            name = "set aside" if kind == Status.UNREADABLE else kind
            x, width_ms = counts.index.strftime("%Y-%m-%d").tolist(), 0.85 * 86_400_000 * (7 if unit == "week" else 1)
            bar = {"type": "bar", "name": name, "marker": {"color": colour}, "width": width_ms, "offset": 0}
            traces.append(bar | {"x": x, "y": counts.tolist()})
    return figure(traces, 230, barmode="stack", showlegend=True, yaxis={"title": {"text": f"files a {unit}"}})


def _stamp(structure: Structure, time_s: float) -> str:
    return f"{structure.local(time_s):%Y-%m-%d %H:%M:%S}"


def _stamps(structure: Structure, rows: pd.DataFrame) -> list[str]:
    return [_stamp(structure, time_s) for time_s in rows["time_s"].tolist()]
