"""The analysis of one specimen: a page, its tables, and a manifest of suggested stages."""

import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spanwise.features.load_curves import STAGES
from spanwise.features.specimen_analysis import Shown, SpecimenAnalysis
from spanwise.io import FileSource, write_table
from spanwise.report.page import COLOURS, Figure, figure, is_simulated, numbers, plain, write_page
from spanwise.report.waves import heatmap, time_unit

PAGE, TABLE, MANIFEST = "analysis.html", "sweeps.csv", "stages.csv"
#: Where the suggestion goes when there is a manifest already, which may hold the user's edits.
SPARE_MANIFEST = "stages-suggested.csv"
RANGE_DB = 60
MOST_CURVE_POINTS = 2000
MOST_TABLE_ROWS = 500


def write_analysis(folder: str | os.PathLike[str], analysis: SpecimenAnalysis) -> list[Path]:
    """Write ``analysis.html``, ``sweeps.csv`` and, given a load curve and files, ``stages.csv``. Gives their paths.

    An existing ``stages.csv`` is never replaced: the new one is then ``stages-suggested.csv``.
    """
    folder, records = Path(folder), analysis.records.to_frame()
    bands = [f"{analysis.band_name(band)} (dB)" for band in range(analysis.band_energy_db.shape[1])]
    write_table(analysis.sweeps.join(pd.DataFrame(analysis.band_energy_db, columns=bands)), folder / TABLE)
    written = [folder / PAGE, folder / TABLE]
    if analysis.curve and all(isinstance(source, FileSource) for source in analysis.records.sources):
        written.append(folder / (SPARE_MANIFEST if os.path.lexists(folder / MANIFEST) else MANIFEST))
        write_table(_manifest(analysis, folder), written[-1])

    sweeps = analysis.sweeps
    problems = sweeps["problem"][sweeps["problem"] != ""].value_counts()
    write_page(
        folder / PAGE,
        "specimen.html",
        title=str(records["structure"][0]) if "structure" in records else "",
        simulated=is_simulated(records),
        n_records=len(records),
        sensitive=[analysis.band_name(band) for band in analysis.sensitive],
        peaks=peaks_in_words(analysis),
        stages=_stage_table(analysis),
        doubts=[*(analysis.suggestion.doubts if analysis.suggestion else ()), *analysis.log],
        problems=problems.head(8).to_dict(),
        manifest=written[2].name if len(written) > 2 else None,
        trend=_trend(analysis),
        bands=_bands(analysis),
        records=[_record(analysis, shown) for shown in analysis.shown],
        reference=analysis.baseline.describe() | {"channel drawn": analysis.baseline.names[0]},
        sweeps=sweeps.drop(columns="deformation", errors="ignore").head(MOST_TABLE_ROWS).rename(columns=_spaced),
    )
    return written


def peaks_in_words(analysis: SpecimenAnalysis) -> str:
    curve, suggestion = analysis.curve, analysis.suggestion
    if not curve or not suggestion:
        return ""
    peaks = [f"{np.interp(at_s, curve.times_s, curve.load):.3g} at {at_s:.0f} s" for at_s in suggestion.peaks_s[:4]]
    return f"Peaks of {curve.load_name}: {', '.join(peaks)}."


def _spaced(name: str) -> str:
    units = {"_db": " (dB)", "_us": " (µs)", "_percent": " (%)", "_s": " (s)"}
    return next((name.removesuffix(end) + unit for end, unit in units.items() if name.endswith(end)), name).replace(
        "_", " "
    )


def _manifest(analysis: SpecimenAnalysis, folder: Path) -> pd.DataFrame:
    """The records' own columns, with paths from `folder`, and the suggestion as their label."""
    table, sweeps = analysis.records.to_frame(), analysis.sweeps
    sources: Any = analysis.records.sources
    options = pd.DataFrame([vars(source.options) for source in sources]).dropna(axis=1, how="all")
    table = table.drop(columns=["given_label"], errors="ignore").rename(columns={"label": "given_label"})
    table = table.assign(
        **options,
        file=[Path(os.path.relpath(source.path, folder.resolve())).as_posix() for source in sources],
        label=sweeps["stage"].mask(sweeps["role"] != "", STAGES[0]),
        role=sweeps["role"],
        label_origin="load curve",
        load=sweeps["load"],
    )
    return table[list(dict.fromkeys(["file", "label", "role", *table]))]


def _bounds_s(analysis: SpecimenAnalysis) -> list[tuple[float, float]]:
    assert analysis.suggestion and analysis.curve
    return list(pairwise([analysis.suggestion.start_s, *analysis.suggestion.onsets_s, analysis.curve.times_s[-1]]))


def _stage_table(analysis: SpecimenAnalysis) -> pd.DataFrame | None:
    if not (curve := analysis.curve):
        return None
    loaded = analysis.sweeps["stage"][analysis.sweeps["role"] == ""]
    return pd.DataFrame(
        {
            "stage": stage,
            "from (s)": float(round(start_s)),
            "to (s)": float(round(stop_s)),
            f"{curve.load_name} at its start": np.interp(start_s, curve.times_s, curve.load),
            "records": (loaded == stage).sum(),
        }
        for stage, (start_s, stop_s) in zip(STAGES, _bounds_s(analysis), strict=True)
    )


def _trend(analysis: SpecimenAnalysis) -> Figure:
    """The sensitive bands' energy, over the load curve if there is one."""
    sweeps, curve = analysis.sweeps, analysis.curve
    traces: list[dict[str, Any]] = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": analysis.band_name(band),
            "x": numbers(sweeps["deformation"] if curve else sweeps.index + 1),
            "y": numbers(100 * 10 ** (analysis.band_energy_db[:, band] / 10)),
            "text": [plain(name) for name in sweeps["recording"]],
            "line": {"color": COLOURS[place]},
        }
        for place, band in enumerate(analysis.sensitive)
    ]
    layout: dict[str, Any] = {
        "showlegend": True,
        "xaxis": {"title": {"text": plain(curve.deformation_name) if curve else "record"}},
        "yaxis": {"title": {"text": "band energy (% of the reference)"}, "rangemode": "tozero"},
    }
    if curve and analysis.suggestion:
        thin, peaks_s = slice(None, None, -(-len(curve.load) // MOST_CURVE_POINTS)), analysis.suggestion.peaks_s
        on_curve = {
            "type": "scatter",
            "yaxis": "y2",
            "marker": {"color": "#1c2733", "symbol": "triangle-down", "size": 11},
        }
        x, y = (numbers(np.interp(peaks_s, curve.times_s, values)) for values in (curve.deformation, curve.load))
        traces += [
            on_curve
            | {
                "name": plain(curve.load_name),
                "mode": "lines",
                "x": numbers(curve.deformation[thin], 5),
                "y": numbers(curve.load[thin]),
            },
            on_curve | {"name": "peaks", "mode": "markers", "x": x, "y": y},
        ]
        spans = np.interp(_bounds_s(analysis), curve.times_s, np.maximum.accumulate(curve.deformation)).tolist()
        layout["shapes"] = [
            {"type": "rect", "x0": first, "x1": last, "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
            | {"line": {"width": 0}, "fillcolor": f"rgba(28,39,51,{0.07 * (place % 2)})"}
            | {"label": {"text": STAGES[place], "textposition": "top center"}}
            for place, (first, last) in enumerate(spans)
        ]
        title = {"text": plain(curve.load_name)}
        layout["yaxis2"] = {
            "title": title,
            "overlaying": "y",
            "side": "right",
            "showgrid": False,
            "rangemode": "tozero",
        }
        layout["yaxis2"]["tickmode"] = "auto"
        layout["margin"] = {"l": 60, "r": 60, "t": 36, "b": 48}
    return figure(traces, 460, **layout)


def _bands(analysis: SpecimenAnalysis) -> Figure:
    # Rises are a few dB and falls are tens, so white is not in the scale's middle.
    scale = [[0, "#003a5d"], [0.5, "#56b4e9"], [0.8, "#ffffff"], [1, "#d55e00"]]
    trace = {
        "type": "heatmap",
        "x": list(range(1, len(analysis.sweeps) + 1)),
        "y": numbers(analysis.edges_hz / 1e3, 6),
        "z": numbers(analysis.band_energy_db.T, 3),
        **{"zmin": -24, "zmax": 6, "colorscale": scale, "colorbar": {"title": {"text": "dB"}, "thickness": 12}},
    }
    return figure([trace], 340, xaxis={"title": {"text": "record"}}, yaxis={"title": {"text": "frequency (kHz)"}})


def _record(analysis: SpecimenAnalysis, shown: Shown) -> tuple[str, Figure]:
    """A waveform beside its scalogram. All records share both scales, so that attenuation shows."""
    swing = 1.05 * max(float(np.abs(each.extremes).max()) for each in analysis.shown)
    top = max(float(each.scalogram.magnitude.max()) for each in analysis.shown)
    factor, unit = time_unit(shown.times_s[-1])
    line = {"type": "scatter", "mode": "lines", "line": {"color": COLOURS[0], "width": 1}, "showlegend": False}
    line["x"] = numbers(shown.times_s * factor)
    low, high = numbers(shown.extremes, 3)
    image = heatmap(shown.scalogram, 20 * np.log10(shown.scalogram.magnitude / top + 1e-6), (-RANGE_DB, 0))
    row = analysis.sweeps.iloc[shown.row]
    state = row["role"] or (f"Stage {row['stage']}" if pd.notna(row.get("stage")) else "")
    return ", ".join(filter(None, [f"{shown.row + 1}. {row['recording']}", state, row["problem"]])), figure(
        [
            line | {"y": low},
            line | {"y": high, "fill": "tonexty", "fillcolor": COLOURS[0]},
            image | {"xaxis": "x2", "yaxis": "y2"},
        ],
        210,
        margin={"l": 60, "r": 16, "t": 6, "b": 40},
        xaxis={"domain": [0, 0.43], "title": {"text": f"time ({unit})"}},
        yaxis={
            "range": [-swing, swing],
            "title": {"text": plain(analysis.baseline.layout.channels[0].unit or "signal")},
        },
        xaxis2={"domain": [0.54, 1], "anchor": "y2", "title": {"text": f"time ({unit})"}},
        yaxis2={"anchor": "x2", "title": {"text": "kHz"}},
    )
