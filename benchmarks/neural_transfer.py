"""Does pretraining pay? Runs studies/pretraining*.toml, and prints each method's paired lead over the controls.

python benchmarks/neural_transfer.py results/pretraining [--measured SOURCE]

With --measured, an encoder that was fitted on that source joins both studies. A killed run resumes.
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import wilcoxon
from sklearn.metrics import f1_score

import spanwise
from spanwise.evaluate import read_study, run
from spanwise.evaluate.variants import MethodSpec

STUDIES = Path(__file__).parents[1] / "studies"
CONTROLS = ("frozen", "from scratch", "random, frozen", "random, from scratch")


def leads(predictions):
    """Mean macro-F1, and for each control the mean lead, the episodes won and Wilcoxon's p."""
    scores = (
        predictions.groupby(["method", "episode"], sort=False)[["label", "prediction"]]
        .apply(lambda rows: f1_score(rows["label"], rows["prediction"], average="macro"))
        .unstack("method", sort=False)
    )
    table = pd.DataFrame({"macro-F1": scores.mean().round(3), "sd": scores.std().round(3)})
    for control in scores.columns.intersection(CONTROLS):
        for name in scores.filter(like="pretrained"):
            lead = scores[name] - scores[control]
            p = wilcoxon(lead).pvalue if lead.any() else 1
            table.loc[name, f"over {control}"] = f"{lead.mean():+.3f}, {(lead > 0).sum()}/{len(lead)}, p={p:.3f}"
    return table.fillna("")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--measured", help="a manifest of measured records of other bridges")
    arguments = parser.parse_args()
    for name in ("pretraining-reverse", "pretraining"):
        study = read_study(STUDIES / f"{name}.toml")
        if arguments.measured:
            path = arguments.output / "measured.model"
            if not path.exists():
                spanwise.method("simsiam-scconv", **study.settings).fit(arguments.measured).save(path)
            added = MethodSpec(model=path, label="pretrained on the measured source")
            study = study.model_copy(update={"methods": (*study.methods, added)})
        results = run(study, arguments.output / name)
        print(study.title, leads(results.predictions).to_string(), *results.warnings, "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
