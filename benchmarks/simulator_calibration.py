"""How hard the simulated bridges are. docs/simulator.md sets the scores beside those of the real Z24 bridge.

python benchmarks/simulator_calibration.py z24|healthy|population|lab [--seeds N] [--episodes N]
"""

import argparse

import numpy as np
import pandas as pd

from spanwise import Records, evaluate, simulate

N_WINDOW = 2048
RECIPE = {"band_hz": (0.5, 30.0)}
METHODS = [{"name": name, "settings": RECIPE} for name in ("loudness", "log-spectrum", "cross-spectral")]
VARIANTS = [
    {"name": "cross-spectral", "label": "with unlabelled recordings", "settings": RECIPE, "unlabelled": True},
    {"name": "cross-spectral", "label": "without damping", "settings": RECIPE | {"damping": 1e9}},
    {"name": "cross-spectral", "label": "1-15 Hz only", "settings": {"band_hz": (1.0, 15.0)}},
]


def scores(records: Records, methods: list, n_episodes: int, **options: object) -> pd.DataFrame:
    """Macro-F1 at 5 shots, for each structure, method, condition and split."""
    study = evaluate.Study(
        protocol=["interleaved", "chronological"],
        methods=methods,
        n_shots=5,
        n_episodes=n_episodes,
        window_s=20.48,
        **options,
    )
    return evaluate.run(study, data=records).per_structure


def z24(seed: int, n_episodes: int) -> list[pd.DataFrame]:
    records = simulate.bridge("z24", seed)
    print(f"seed {seed}: {share_with_peaks(records):.0%} of windows peak above 10 robust deviations", flush=True)
    return [
        scores(records, METHODS[:2] + VARIANTS, n_episodes),
        scores(records, METHODS[2:], n_episodes, snr_db=0),
    ]


def healthy(seed: int, n_episodes: int) -> list[pd.DataFrame]:
    """Eight healthy surveys, each labelled by its day: what a method scores with no damage at all."""
    records = simulate.bridge("z24", seed, states=["healthy"] * 8)
    surveys = records.column("survey")
    labels = [
        "healthy" if reference or survey == surveys[-1] else survey
        for survey, reference in zip(surveys, records.is_reference, strict=True)
    ]
    return [scores(records.with_columns(label=labels), METHODS, n_episodes)]


def population(seed: int, n_episodes: int) -> list[pd.DataFrame]:
    return [scores(simulate.bridge("population", seed, n_bridges=1), METHODS, n_episodes)]


def lab(seed: int, n_episodes: int) -> list[pd.DataFrame]:
    return [scores(simulate.bridge(f"lab-b{seed % 4 + 1}", seed), [each["name"] for each in METHODS], n_episodes)]


def share_with_peaks(records: Records) -> float:
    """The share of windows in which any channel strays more than 10 robust deviations from its median."""
    peaked = []
    for source in records.sources:
        recording = source.open()
        windows = recording.read(0, recording.n_samples).reshape(len(recording.channels), -1, N_WINDOW)
        distances = np.abs(windows - np.median(windows, axis=-1, keepdims=True))
        peaked.append((distances.max(axis=-1) > 10 * 1.4826 * np.median(distances, axis=-1)).any(axis=0))
    return float(np.mean(peaked))


def main() -> None:
    benches = {bench.__name__: bench for bench in (z24, healthy, population, lab)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", choices=benches)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--episodes", type=int, default=2)
    asked = parser.parse_args()
    table = pd.concat([part for seed in range(asked.seeds) for part in benches[asked.bench](seed, asked.episodes)])
    summary = table.groupby(["method", "condition", "protocol"], sort=False)["macro_f1"].agg(
        lambda f1: f"{f1.mean():.2f} ({f1.min():.2f}-{f1.max():.2f})"
    )
    print(f"Simulated {asked.bench}, macro-F1 at 5 shots: mean (range) over {asked.seeds} seeds")
    print(summary.unstack("protocol").to_string())


if __name__ == "__main__":
    main()
