"""How the vibration default treats what it was never shown, on simulated Z24; and its answers on measured data.

python benchmarks/vibration_doubt.py [--shared ../shared]
"""

import argparse
from pathlib import Path

import pandas as pd
from sklearn.metrics import f1_score

import spanwise
from spanwise.evaluate import Study, episodes

SEEDS = range(930, 936)


def novel(records):
    """Whole recordings' `novel`, from a reference of one day, and of the odd recordings of two."""
    healthy = records.where(label="healthy")
    for name, reference in (("one day", records[records.is_reference]), ("two days", healthy[:9:2] + healthy[9::2])):
        model = spanwise.method().adapt(reference.with_columns(role=None))
        yield model.predict(records[~records.overlaps(reference)]).to_frame().assign(reference=name)


def never_shown(records):
    """Later recordings of each damaged state, judged by a model that has five shots of all the others."""
    episode = next(episodes(Study(protocol="chronological"), records))
    later = records.where(recording=episode.test.column("recording"))
    states = set(episode.shots.column("label"))
    for state in sorted(states - {"healthy"}):
        model = spanwise.method().adapt(episode.reference, episode.shots.where(label=states - {state}))
        table = model.predict(later.where(label=state).with_columns(temperature_c=None)).to_frame()
        called = table["prediction"].where(table["prediction"] == "healthy", "other damage")
        yield table.assign(answer=table["status"].where(table["status"] != "ok", "ok: " + called))


def measured(folder):
    bearings = folder / "cwru-bearings"
    for name in ("vibration", "cross-spectral", "log-spectrum", "minirocket"):
        diagnosis = spanwise.method(name).adapt(shots=bearings / "shots.csv").predict(bearings / "test.csv")
        tables = diagnosis.to_frame(), diagnosis.windows()
        rows, windows = (f1_score(table["label"], table["prediction"], average="macro") for table in tables)
        print(f"cwru-bearings, {name}: macro-F1 {rows:.3f} by record, {windows:.3f} by window; {diagnosis}")
    frame = spanwise.read(folder / "weimar-frame")
    print("weimar-frame, the last 7 against the first 8:", spanwise.method().adapt(frame[:8]).predict(frame[8:]))
    bridge = spanwise.read(folder / "unibw-bridge")
    model = spanwise.method().adapt(shots=bridge.with_columns(start_s=0, stop_s=103))
    diagnosis = model.predict(bridge.with_columns(start_s=300))
    accuracy = (diagnosis.windows()["prediction"] == diagnosis.windows()["label"]).mean()
    print(f"unibw-bridge, five shots and then from 300 s on: {accuracy:.2f} of windows right; {diagnosis}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    folder = parser.parse_args().shared / "data"
    if folder.is_dir():
        measured(folder)
    flags, answers = [], []
    for seed in SEEDS:
        records = spanwise.simulate.bridge("z24", seed)
        flags += novel(records)
        answers += never_shown(records)
    print("Simulated: the share of recordings that are novel")
    print(pd.concat(flags).pivot_table("novel", "label", "reference").astype(float).round(2))
    print("Simulated: answers to a state that was never shown")
    print(pd.concat(answers)["answer"].value_counts(normalize=True).round(2))


if __name__ == "__main__":
    main()
