"""The figures of a study."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from spanwise.evaluate import metrics

WIDTH_IN = 7.0
MOST_WRITTEN_CLASSES = 14
_AXES = {"n_shots": "shots a class", "condition": "test condition", "transfer": "source → target"}


def scores(summary: pd.DataFrame, along: str) -> Figure:
    """Macro-F1 with its interval: a line for each method, against shots, the test condition or the transfer."""
    figure = Figure(figsize=(WIDTH_IN, _height_in(summary)))
    axes = figure.add_subplot()
    steps = list(summary[along].unique())
    if len(steps) == 1:
        axes.errorbar(summary["macro_f1"], range(len(summary)), xerr=_reaches(summary), fmt="o", capsize=2)
        axes.set_yticks(range(len(summary)), summary["method"])
        axes.set(xlabel="macro-F1", xlim=(0, 1.02), ylim=(len(summary) - 0.5, -0.5))
        axes.grid(axis="x", alpha=0.3)
        figure.set_figheight(0.9 + 0.26 * len(summary))
        return figure
    methods = summary.groupby("method", sort=False)
    is_ordered = along == "n_shots" or all(step.endswith(" dB") for step in steps[1:])
    for number, (method, rows) in enumerate(methods):
        places = np.array([steps.index(step) for step in rows[along]]) + 0.4 * (number / len(methods) - 0.5)
        style = "-" if is_ordered else "none"
        axes.errorbar(
            places, rows["macro_f1"], _reaches(rows), label=f" {method}", linestyle=style, linewidth=1, capsize=2
        )
    many = len(steps) > 6
    axes.set_xticks(range(len(steps)), map(str, steps), rotation=30 * many, ha="right" if many else "center")
    axes.set(xlabel=_AXES[along], ylabel="macro-F1", ylim=(0, 1.02))
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def confusion(predictions: pd.DataFrame) -> Figure:
    """Each true class's predictions, as shares of it."""
    counts, labels = metrics.confusion(predictions)
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    side_in = min(WIDTH_IN, 2.4 + 0.3 * len(labels))
    figure = Figure(figsize=(side_in + 0.8, side_in))
    axes = figure.add_subplot()
    edges = np.arange(len(labels) + 1) - 0.5
    figure.colorbar(
        axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1), label="share of the true class"
    )
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="true", ylim=(edges[-1], edges[0]))
    for row, column in np.argwhere((shares >= 0.005) & (len(labels) <= MOST_WRITTEN_CLASSES)):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, f"{shares[row, column]:.2f}", ha="center", va="center", color=colour, size=7)
    return figure


def calibration(bins: pd.DataFrame) -> Figure:
    """Accuracy against confidence, for bins that hold at least 1% of a method's predictions."""
    figure = Figure(figsize=(WIDTH_IN - 1, _height_in(bins)))
    axes = figure.add_subplot()
    axes.axline((0, 0), (1, 1), color="0.6", linewidth=0.8, linestyle=":")
    for method, rows in bins.groupby("method", sort=False):
        rows = rows[rows["n"] >= 0.01 * rows["n"].sum()]
        # Matplotlib leaves a label that starts with an underscore out of the legend.
        axes.plot(rows["confidence"], rows["accuracy"], label=f" {method}", linewidth=1)
    axes.set(xlabel="confidence", ylabel="accuracy", xlim=(0, 1.02), ylim=(0, 1.02))
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _height_in(table: pd.DataFrame) -> float:
    """Enough for a legend of all the methods."""
    return max(3.2, 0.5 + 0.2 * table["method"].nunique())


def _reaches(rows: pd.DataFrame) -> np.ndarray:
    f1 = rows["macro_f1"]
    return np.nan_to_num([f1 - rows["macro_f1_low"], rows["macro_f1_high"] - f1]).clip(min=0)
