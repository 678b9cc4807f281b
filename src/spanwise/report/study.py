"""The report of a study."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from spanwise.evaluate import PROTOCOLS, Results
from spanwise.evaluate.corruption import CLEAN
from spanwise.report import study_figures
from spanwise.report.page import is_simulated, write_page
from spanwise.report.printing import print_style, save_vector

USUAL_SHOTS = 5
MOST_DRAWN_CLASSES = 30

_SHOWN = {
    "n_shots": "shots",
    "condition": "test",
    "method": "method",
    "macro_f1": "macro-F1",
    "interval": "95% interval",
    "accuracy": "accuracy",
    "damage_found": "damage found",
    "healthy_cleared": "healthy cleared",
    "calibration_error": "calibration error",
    "set_coverage": "set coverage",
    "set_size": "set size",
}


def write_study(folder: str | os.PathLike[str], results: Results) -> None:
    """Write a study's tables, its vector figures and ``report.html`` into a folder."""
    results.save(folder)
    simulated = is_simulated(results.predictions)
    with print_style():
        sections = [
            _section(results, name, Path(folder, "figures"), simulated) for name in results.summary["protocol"].unique()
        ]
    write_page(Path(folder, "report.html"), "study.html", results=results, sections=sections, simulated=simulated)


def score_table(summary: pd.DataFrame) -> pd.DataFrame:
    """The main columns of a summary, under the names that people read."""
    bounds = zip(summary["macro_f1_low"], summary["macro_f1_high"], strict=True)
    intervals = [None if pd.isna(low) else f"{low:.2f} to {high:.2f}" for low, high in bounds]
    return summary.assign(interval=intervals)[list(_SHOWN)].rename(columns=_SHOWN).dropna(axis=1, how="all")


def _section(results: Results, protocol: str, folder: Path, simulated: bool) -> dict[str, Any]:
    summary = _where(results.summary, protocol=protocol)
    n_shots = min(summary["n_shots"], key=lambda count: abs(count - USUAL_SHOTS))
    main = {"protocol": protocol, "n_shots": n_shots, "condition": CLEAN}
    first = summary["method"].iloc[0]
    own = _where(results.predictions, **main, method=first)

    drawn = {
        "scores": (
            "Macro-F1 on clean records, with 95% intervals.",
            study_figures.scores(_where(summary, condition=CLEAN), "n_shots"),
        )
    }
    if summary["condition"].nunique() > 1:
        caption = f"Macro-F1 at {n_shots} shots, with noise or a fault added to the scored records only."
        drawn["conditions"] = (caption, study_figures.scores(_where(summary, n_shots=n_shots), "condition"))
    if 0 < own["label"].nunique() <= MOST_DRAWN_CLASSES:
        drawn["confusion"] = (f"What {first} predicted at {n_shots} shots.", study_figures.confusion(own))
    caption = f"Calibration at {n_shots} shots. Below the diagonal, a method is too sure of itself."
    drawn["calibration"] = (caption, study_figures.calibration(_where(results.calibration, **main)))
    figures = []
    for name, (caption, figure) in drawn.items():
        if simulated:
            figure.suptitle("Simulated data", x=0.01, ha="left", size=8, color="0.4")
        figures.append((caption, save_vector(figure, folder / f"{protocol}-{name}")))

    comparisons = _where(results.comparisons, protocol=protocol).drop(columns="protocol")
    for name in comparisons.columns.intersection(["p", "p_holm"]):
        comparisons[name] = comparisons[name].map("{:.2g}".format)
    return {
        "protocol": protocol,
        "about": PROTOCOLS[protocol].summary,
        "n_shots": n_shots,
        "ranking": _where(summary, **main).sort_values("macro_f1", ascending=False).to_dict("records"),
        "scores": score_table(summary),
        "figures": figures,
        "comparisons": comparisons,
    }


def _where(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]
