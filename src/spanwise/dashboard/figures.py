"""The figures of one structure's page."""

import json
from typing import Any

import numpy as np
import pandas as pd

from spanwise.features.examples import evenly
from spanwise.features.specimen_analysis import LEAST_SHARE, N_SENSITIVE
from spanwise.monitor import Structure
from spanwise.monitor.history import HELD, REFERENCE
from spanwise.monitor.summary import modes_in, temperature_in
from spanwise.records import Status
from spanwise.report.page import COLOURS, Figure, figure, numbers, plain

MOST_MODES = 4
BLUE, RED, GREEN, PINK, _, SKY, _, GREY = COLOURS


def modes_figure(structure: Structure, shown: pd.DataFrame) -> Figure | None:
    """For each mode, its raw and compensated frequency through time, and against temperature."""
    modes, warmth = modes_in(shown)[:MOST_MODES], temperature_in(shown)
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


def _stamps(structure: Structure, rows: pd.DataFrame) -> list[str]:
    return [f"{structure.local(time_s):%Y-%m-%d %H:%M:%S}" for time_s in rows["time_s"].tolist()]
