"""The page and the tables of a modal analysis."""

from pathlib import Path

import numpy as np
import pandas as pd

from spanwise.io import write_table
from spanwise.methods.detection.analysis import ModalAnalysis
from spanwise.report.page import COLOURS, Figure, figure, is_simulated, numbers, plain, write_page
from spanwise.report.tracking import MOST_DRAWN_MODES, Panels, tracking
from spanwise.report.verdict import alarm_lines

PAGE, MODES, IDENTIFIED, TRACKED = FILES = ("analysis.html", "modes.csv", "identified.csv", "tracked.csv")
MOST_SPECTRA = 8


def write_modes(folder: Path, analysis: ModalAnalysis) -> list[Path]:
    """Write the page and its tables into `folder`, and give their paths."""
    tables = {MODES: analysis.modes, IDENTIFIED: analysis.identified, TRACKED: analysis.tracked}
    for name, table in tables.items():
        if table is not None:
            write_table(table, folder / name)
    rows, modes, model, tracked = analysis.records.to_frame(), analysis.modes, analysis.model, analysis.tracked
    n_parts = max(1, analysis.identified["part"].nunique())
    shares = analysis.identified["mode"].value_counts().reindex(modes["mode"], fill_value=0) / n_parts
    write_page(
        folder / PAGE,
        "modes.html",
        title=", ".join(map(str, rows["structure"].dropna().unique())) if "structure" in rows else "",
        simulated=is_simulated(rows),
        headline=modes_in_words(analysis),
        alarms=alarm_lines(tracked[~analysis.records.is_reference], model) if model and tracked is not None else [],
        spectra=_spectra(analysis),
        modes=pd.DataFrame(
            {
                "mode": modes["mode"],
                "frequency (Hz)": [f"{each.frequency_hz:#.5g} ± {each.sd_hz:.1g}" for each in modes.itertuples()],
                "damping": modes["damping"].map("{:.2%}".format),
                "identified in": shares.map("{:.0%}".format).to_numpy(),
            }
        ),
        shapes=_shapes(analysis) if len(modes) and len(analysis.preparation.channels) > 1 else None,
        tracking=tracking(model.detector, tracked) if model and tracked is not None else None,
        identified=_identified(analysis) if n_parts > 1 else None,
        analysis=analysis,
    )
    return [folder / name for name in FILES if name == PAGE or tables[name] is not None]


def modes_in_words(analysis: ModalAnalysis) -> str:
    frequencies_hz, n_records = analysis.modes["frequency_hz"], len(analysis.records)
    records = f"{n_records:,} record{'s' * (n_records > 1)}"
    if not len(frequencies_hz):
        low_hz, high_hz = analysis.preparation.band_hz
        return f"No steady mode between {low_hz:g} and {high_hz:g} Hz in {records}."
    lowest = ", ".join(f"{each:.3g}" for each in frequencies_hz[:5])
    if len(frequencies_hz) > 5:
        return f"{len(frequencies_hz)} modes in {records}; the lowest are at {lowest} Hz."
    return f"{len(frequencies_hz)} mode{'s' * (len(frequencies_hz) > 1)} in {records}, at {lowest} Hz."


def _spectra(analysis: ModalAnalysis) -> Figure:
    channels = analysis.preparation.channels
    traces = [
        {
            "x": numbers(analysis.frequencies_hz, 5),
            "y": numbers(10 * np.log10(spectrum + 1e-38)),
            "name": plain(channel.name),
            "mode": "lines",
            "line": {"width": 1.2},
            "visible": True if place < MOST_SPECTRA else "legendonly",
        }
        for place, (channel, spectrum) in enumerate(zip(channels, analysis.spectra, strict=True))
    ]
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 1}}
    top_hz = float(np.fmin(analysis.frequencies_hz[-1], 1.5 * analysis.modes["frequency_hz"].max()))
    units = {channel.unit for channel in channels}
    unit = f"({plain(channels[0].unit)})²/Hz" if len(units) == 1 and channels[0].unit else "unit²/Hz"
    return figure(
        traces,
        400,
        xaxis={"title": {"text": "frequency (Hz)"}, "range": [0, top_hz]},
        yaxis={"title": {"text": f"dB re {unit}"}},
        shapes=[line | {"x0": each, "x1": each} for each in analysis.modes["frequency_hz"].tolist()],
    )


def _shapes(analysis: ModalAnalysis) -> Figure:
    names, modes = analysis.preparation.names, analysis.modes
    heatmap = {
        "type": "heatmap",
        "z": numbers(modes[[f"shape_{name}" for name in names]], 2),
        "zmin": -1,
        "zmax": 1,
        "colorscale": [[0, COLOURS[1]], [0.5, "#ffffff"], [1, COLOURS[0]]],
        "colorbar": {"thickness": 12},
        "texttemplate": "%{z:.2f}" * (len(names) <= 16),
        "hovertemplate": "%{z}<extra></extra>",
    }
    frequencies = [f"{each:.3g} Hz" for each in modes["frequency_hz"]]
    return figure(
        [heatmap],
        130 + 22 * len(modes),
        xaxis={"tickvals": list(range(len(names))), "ticktext": [plain(name) for name in names]},
        yaxis={"tickvals": list(range(len(modes))), "ticktext": frequencies, "autorange": "reversed"},
    )


def _identified(analysis: ModalAnalysis) -> Figure:
    table, drawn = analysis.identified, analysis.modes["mode"][:MOST_DRAWN_MODES]
    has_times = table["time"].notna().all()
    columns = {"damping (%)": 100 * table["damping"], "MAC": table["mac"]}
    if len(analysis.preparation.channels) == 1:
        del columns["MAC"]
    if analysis.tracked is None:
        columns = {"frequency (Hz)": table["frequency_hz"], **columns}
    x = table["time"].dt.strftime("%Y-%m-%d %H:%M:%S") if has_times else table["part"]
    panels = Panels(len(drawn), len(columns))
    for row, mode in enumerate(drawn):
        own = table["mode"] == mode
        for column, (name, values) in enumerate(columns.items()):
            title = f"mode {mode}<br>{name}" if column == 0 else name
            along = "time (UTC)" if has_times else "part, in order"
            panels.add(row, column, along, title, "", COLOURS[0], x[own].tolist(), values[own])
    return panels.figure()
