"""The report of a study."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from spanwise.evaluate import PROTOCOLS, Results
from spanwise.evaluate.corruption import CLEAN
from spanwise.report import study_figures
from spanwise.report.page import is_simulated, write_page
from spanwise.report.printing import print_style, save_vector

USUAL_SHOTS = 5
MOST_DRAWN_CLASSES = 30
#: More directions of transfer than this are drawn together, and not in a section each.
MOST_SEPARATE_TRANSFERS = 2

_SHOWN = {
    "transfer": "transfer",
    "n_shots": "shots",
    "condition": "test",
    "method": "method",
    "macro_f1": "macro-F1",
    "macro_f1_sd": "sd",
    "interval": "95% interval",
    "accuracy": "accuracy",
    "damage_found": "damage found",
    "healthy_cleared": "healthy cleared",
    "calibration_error": "calibration error",
    "set_coverage": "set coverage",
    "set_size": "set size",
}
#: Each column of a measured table: its name, its unit in the table's own, and its format.
_MEASURED = {
    "n_parameters": ("parameters (M)", 1e6, ".3g"),
    "flops": ("GFLOP a window", 1e9, ".3g"),
    "fit_s": ("fit (s)", 1, ".1f"),
    "learn_s": ("adapt (s)", 1, ".1f"),
    "predict_s": ("ms a row", 1e-3, ".1f"),
    "raw_proxy_a_distance": ("raw: proxy A", 1, ".2f"),
    "raw_sliced_wasserstein": ("raw: sliced Wasserstein", 1, ".2g"),
    "proxy_a_distance": ("proxy A", 1, ".2f"),
    "sliced_wasserstein": ("sliced Wasserstein", 1, ".2g"),
    "augmented_sliced_wasserstein": ("with the source augmented", 1, ".2g"),
    "macro_f1": ("macro-F1, episodes pooled", 1, ".2f"),
}
_ABOUT = {
    "cost": "Parameters and arithmetic are those of the network that predicts. Times are wall times, and include "
    "reading and checking the records.",
    "discrepancy": "Between source and target, in the space of each encoder before it is adapted. A proxy A-distance "
    "of 2 means that a linear classifier always tells them apart. An encoder that has collapsed gives small distances "
    "too, so read them beside its effective rank.",
}


def write_study(folder: str | os.PathLike[str], results: Results) -> None:
    """Write a study's tables, its vector figures and ``report.html`` into a folder."""
    results.save(folder)
    simulated = is_simulated(results.predictions)
    keys = ["protocol"]
    if "transfer" in results.summary and results.summary["transfer"].nunique() <= MOST_SEPARATE_TRANSFERS:
        keys.append("transfer")
    sections = []
    with print_style():
        for number, part in enumerate(results.summary[keys].drop_duplicates().to_dict("records"), 1):
            stem = part["protocol"] + f"-{number}" * ("transfer" in part)
            sections.append(_section(results, part, Path(folder, "figures", stem), simulated))
    write_page(Path(folder, "report.html"), "study.html", results=results, sections=sections, simulated=simulated)


def score_table(summary: pd.DataFrame) -> pd.DataFrame:
    """The main columns of a summary, under the names that people read."""
    bounds = zip(summary["macro_f1_low"], summary["macro_f1_high"], strict=True)
    intervals = [None if pd.isna(low) else f"{low:.2f} to {high:.2f}" for low, high in bounds]
    return summary.assign(interval=intervals).filter(_SHOWN).rename(columns=_SHOWN).dropna(axis=1, how="all")


def measured_tables(results: Results, **part: Any) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """What the study measured besides scores: each measure's name, what it means, and its table as text."""
    for measure in results.study.measure:
        table = _where(getattr(results, measure), **part).drop(columns=list(part)).dropna(axis=1, how="all")
        shown = {}
        for column, values in table.items():
            name, unit, style = _MEASURED.get(column, (_SHOWN.get(column, column.replace("_", " ")), 1, ".3g"))
            is_measured = pd.api.types.is_float_dtype(values)
            shown[name] = (values / unit).map(f"{{:{style}}}".format, na_action="ignore") if is_measured else values
        yield measure.capitalize(), _ABOUT[measure], pd.DataFrame(shown)


def _section(results: Results, part: dict[str, Any], stem: Path, simulated: bool) -> dict[str, Any]:
    summary = _where(results.summary, **part)
    n_shots = min(summary["n_shots"], key=lambda count: abs(count - USUAL_SHOTS))
    main = part | {"n_shots": n_shots, "condition": CLEAN}
    first = summary["method"].iloc[0]

    figures = []
    for name, caption, figure in _figures(results, summary, main, first):
        if simulated:
            figure.suptitle("Simulated data", x=0.01, ha="left", size=8, color="0.4")
        figures.append((caption, save_vector(figure, Path(f"{stem}-{name}"))))
    comparisons = _where(results.comparisons, **part).drop(columns=list(part))
    for name in comparisons.columns.intersection(["p", "p_holm"]):
        comparisons[name] = comparisons[name].map("{:.2g}".format)
    means = _where(summary, **main).groupby("method", sort=False, as_index=False)["macro_f1"].mean()
    classes = _where(results.per_class, **main, method=first).drop(columns=[*main, "method"])
    return {
        "title": ", ".join(part.values()),
        "about": PROTOCOLS[part["protocol"]].summary,
        "n_shots": n_shots,
        "first": first,
        "ranking": means.sort_values("macro_f1", ascending=False).to_dict("records"),
        "scores": score_table(summary.drop(columns=list(part))),
        "measured": list(measured_tables(results, **part)),
        "classes": classes.rename(columns={"f1": "F1", "called_damaged": "called damaged"}).dropna(axis=1, how="all"),
        "figures": figures,
        "comparisons": comparisons,
    }


def _figures(
    results: Results, summary: pd.DataFrame, main: dict[str, Any], first: str
) -> Iterator[tuple[str, str, Figure]]:
    """Each figure's name, caption and drawing."""
    n_shots, own = main["n_shots"], _where(results.predictions, **main, method=first)
    if "transfer" in summary and "transfer" not in main:
        caption = f"Macro-F1 at {n_shots} shots in each direction, with 95% intervals."
        yield "transfers", caption, study_figures.scores(_where(summary, **main), "transfer")
        return
    clean = _where(summary, condition=CLEAN)
    yield "scores", "Macro-F1 on clean records, with 95% intervals.", study_figures.scores(clean, "n_shots")
    if summary["condition"].nunique() > 1:
        caption = f"Macro-F1 at {n_shots} shots, with noise or a fault added to the scored records only."
        yield "conditions", caption, study_figures.scores(_where(summary, n_shots=n_shots), "condition")
    if 0 < own["label"].nunique() <= MOST_DRAWN_CLASSES:
        yield "confusion", f"What {first} predicted at {n_shots} shots.", study_figures.confusion(own)
    caption = f"Calibration at {n_shots} shots. Below the diagonal, a method is too sure of itself."
    yield "calibration", caption, study_figures.calibration(_where(results.calibration, **main))


def _where(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]
