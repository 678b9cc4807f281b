"""How the vibration default treats what it was never shown, on simulated Z24; and its answers on measured data.

python benchmarks/vibration_doubt.py [--shared ../shared]
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import resample
from sklearn.metrics import f1_score

import spanwise
from spanwise.evaluate import Study, episodes

SEEDS = range(930, 936)
FRAME_MODES_HZ = (4.75, 7.5, 12.25)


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


def altered(x, rate_hz, state, size):
    """State 0 is as measured. In 1 to 6 one channel takes in some of the other near a mode; in 7 all modes fall."""
    if state == 7:
        return resample(x, round(x.shape[1] * (1 + size / 25)), axis=1)
    spectra, (channel, mode) = np.fft.rfft(x), divmod(state - 1, 3)
    detuning = (np.fft.rfftfreq(x.shape[1], 1 / rate_hz) / FRAME_MODES_HZ[mode] - 1) / 0.05
    if state:
        spectra[channel] += size / (1 + detuning**2) * spectra[1 - channel] * x[channel].std() / x[1 - channel].std()
    return np.fft.irfft(spectra)


def measured_traffic(folder):
    """Made-up states under real excitation: five recordings each for the reference, the shots and the test."""
    recordings = [source.open() for source in spanwise.read(folder / "weimar-frame").sources]
    rate_hz, samples = recordings[0].sample_rate_hz, [np.array(each.read(0, 17 * 2048), float) for each in recordings]

    def rows(numbers, states, size, n_windows):
        parts = []
        for number, state in itertools.product(numbers, states):
            windows = altered(samples[number], rate_hz, state, size)[:, : 16 * 2048].reshape(2, 16, 2048).swapaxes(0, 1)
            chosen = np.roll(windows, -2 * state, axis=0)[:: 16 // n_windows]
            parts.append(spanwise.Records.from_array(chosen, rate_hz, label=state, recording=f"{number}-{state}"))
        return spanwise.Records.concat(parts)

    for size in (0.25, 0.6):
        scores = []
        for seed in range(6):
            first, second, third = np.random.default_rng(seed).permutation(15).reshape(3, 5)
            known, test = (rows(first, [0], size, 16), rows(second, range(8), size, 1)), rows(third, range(8), size, 8)
            for name in ("vibration", "cross-spectral", "log-spectrum"):
                table = spanwise.method(name).adapt(*known).predict(test).to_frame()
                covered = np.mean([row.label in row.prediction_set for row in table.itertuples()])
                scores.append((name, f1_score(table["label"], table["prediction"], average="macro"), covered))
        print(f"weimar-frame with made-up states of size {size}")
        print(pd.DataFrame(scores, columns=["method", "macro_f1", "coverage"]).groupby("method").mean().round(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[2] / "shared")
    folder = parser.parse_args().shared / "data"
    if folder.is_dir():
        measured(folder)
        measured_traffic(folder)
    answers = []
    for seed in SEEDS:
        records = spanwise.simulate.bridge("z24", seed)
        answers += never_shown(records)
    print("Simulated: answers to a state that was never shown")
    table = pd.concat(answers, ignore_index=True)
    print(pd.crosstab(table["label"], table["answer"], normalize="index", margins=True).round(2))


if __name__ == "__main__":
    main()
