"""Staging with one specimen left out: single records, and apart from them the causal filter and its warning.

python benchmarks/ultrasonic_staging.py                      simulated campaigns that no choice was made on
python benchmarks/ultrasonic_staging.py --data records.csv   your specimens
"""

import argparse

import numpy as np
import pandas as pd

import spanwise
from spanwise.evaluate import Study, episodes, metrics
from spanwise.simulate.specimens import shear_tests

PROTOCOL = "leave-one-structure-out"
METHODS = ["ultrasonic", "wpe-svm", "wpe-knn", "wpe-forest", "energy", "elapsed-time"]
FILTERED = ["ultrasonic", "elapsed-time"]


def followed(name, records):
    """Every labelled record's answer, from a model that never saw its specimen's labels."""
    tables = []
    for episode in episodes(Study(protocol=PROTOCOL), records):
        model = spanwise.method(name).fit(episode.source).adapt(episode.reference)
        rows = model.follow(model.predict(episode.test.with_columns(label=None)))
        rows["label"] = episode.test.column("label")
        cracking = model.classes[model.classes.index("III") if "III" in model.classes else 1 :]
        # Records from the first cracked one to the first warning: under zero is early, and NaN is missed.
        first = [flags.argmax() if flags.any() else np.nan for flags in (rows["warning"], rows["label"].isin(cracking))]
        tables.append(rows.assign(warning_delay=first[0] - first[1]))
    return pd.concat(tables, ignore_index=True)


def scores(rows, answer):
    found = {"macro_f1": float(metrics.macro_f1(metrics.confusion(rows.assign(prediction=rows[answer]))[0]))}
    if answer == "filtered":
        delays = rows.groupby("structure")["warning_delay"].first()
        return found | {"warned_within_1": (delays.abs() <= 1).mean(), "mean_delay": delays.mean()}
    return (
        found
        | metrics.ordinal_scores(rows)
        | {
            "set_coverage": np.mean(
                [label in labels for label, labels in zip(rows["label"], rows["prediction_set"], strict=True)]
            ),
            "set_size": rows["prediction_set"].map(len).mean(),
            "unknown_state": (rows["status"] == "unknown state").mean(),
        }
    )


def in_memory(records):
    """Simulated sweeps are synthesised each time they are read, and every fold reads them all."""
    x = [(opened := source.open()).read(0, opened.n_samples) for source in records.sources]
    return spanwise.Records.from_array(x, **records.to_frame().to_dict("list"))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data")
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--samples", type=int, default=32_768, help="in a simulated sweep")
    parser.add_argument("--methods", nargs="+", default=METHODS)
    arguments = parser.parse_args()
    results = []
    for seed in [None] if arguments.data else arguments.seeds:
        records = (
            spanwise.read(arguments.data) if seed is None else in_memory(shear_tests(seed, n_samples=arguments.samples))
        )
        for name in arguments.methods:
            rows = followed(name, records)
            results.append({"method": name, **scores(rows, "prediction")})
            if name in FILTERED:
                results.append({"method": f"{name}, filtered", **scores(rows, "filtered")})
    methods = pd.DataFrame(results).groupby("method", sort=False)
    table = methods.mean().join(methods["macro_f1"].agg(lowest="min", highest="max"))
    print(arguments.data or f"Simulated, seeds {arguments.seeds}, {arguments.samples:,} samples a sweep")
    print(table.round(3).to_string(na_rep=""))
    if {"ultrasonic", "wpe-svm"} <= set(arguments.methods):
        errors = [1 - methods.get_group(name)["macro_f1"].to_numpy() for name in ("ultrasonic", "wpe-svm")]
        print(f"The default's error over wpe-svm's: {np.round(errors[0] / errors[1], 2).tolist()}")


if __name__ == "__main__":
    main()
