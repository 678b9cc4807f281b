"""Run studies in one process, so that they share the frozen layers' cache, and draw the networks' training curves.

python benchmarks/ultrasonic_studies.py studies/ultrasonic/{paper-table,ablation,networks}.toml -o results

Each study gets a folder with what `spanwise evaluate` writes, and curves.csv and curves.png. It resumes if stopped.
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from spanwise import evaluate
from spanwise.io import write_table
from spanwise.io.atomic import replacing
from spanwise.report.page import is_simulated
from spanwise.report.study import write_study

SHOWN = [
    "method",
    "accuracy",
    "macro_precision",
    "macro_recall",
    "macro_f1",
    "macro_f1_sd",
    "macro_f1_low",
    "macro_f1_high",
    "stage_error",
    "crack_mm_rmse",
]
PARTS = {"": "training", "validation_": "validation", "augmented_": "validation, lightly augmented"}


def curves_of(predictions: pd.DataFrame) -> pd.DataFrame:
    """One row for each epoch of each training."""
    trainings = predictions.dropna(subset="history").drop_duplicates(["method", "history"])
    return pd.DataFrame(
        {"method": row.method, "training": number, "seed": row.episode, **epoch}
        for number, row in enumerate(trainings.itertuples())
        for epoch in json.loads(row.history)
    )


def draw(curves: pd.DataFrame, title: str, path: Path) -> None:
    methods = curves.groupby("method", sort=False)
    figure = Figure(figsize=(3.8 * len(methods) + 1, 6), layout="constrained")
    figure.suptitle(title)
    axes = figure.subplots(2, len(methods), sharex=True, sharey="row", squeeze=False)
    for column, (method, epochs) in zip(axes.T, methods, strict=True):
        column[0].set_title(method.replace(" f", "\nf"), fontsize=10)
        column[1].set_xlabel("epoch")
        for ax, metric in zip(column, ("accuracy", "loss"), strict=True):
            ax.set_ylabel(metric)
            for prefix, label in PARTS.items():
                if prefix + metric in epochs:
                    values = epochs.groupby("epoch")[prefix + metric].agg(["mean", "min", "max"])
                    ax.plot(values["mean"], "--" if "augmented" in label else "-", label=label)
                    ax.fill_between(values.index, values["min"], values["max"], alpha=0.15)
    axes[1, 0].legend()
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", nargs="+", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--data", help="records to use in place of the studies'")
    arguments = parser.parse_args()
    for path in arguments.studies:
        study, folder = evaluate.read_study(path), arguments.output / path.stem
        results = evaluate.run(study.with_data(arguments.data) if arguments.data else study, folder)
        write_study(folder, results)
        title = f"{study.title} ({'simulated' if is_simulated(results.predictions) else 'measured'} data)"
        print(title, results.summary.filter(SHOWN).round(3).to_string(index=False), *results.warnings, sep="\n")
        if len(curves := curves_of(results.predictions)):
            write_table(curves, folder / "curves.csv")
            draw(curves, f"{title}: mean and range over the trainings", folder / "curves.png")
        if "augmented_accuracy" in curves:
            kept = curves.loc[curves.groupby("training")["validation_loss"].idxmin()]
            checked = kept.groupby("method", sort=False)[["epoch", "validation_accuracy", "augmented_accuracy"]]
            print("At the epoch that was kept:", checked.mean().round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
