"""A small, easy structure for tests: three modes, driven by noise. A state shifts them and bends their shapes."""

import numpy as np
import pandas as pd

import spanwise

STATES = {"healthy": 0, "cracked": 1, "settled": 2}
RATE_HZ = 100


def vibration(state, n_records, n_channels=4, n_samples=2048, seed=0, rate_hz=RATE_HZ):
    """Samples of shape (n_records, n_channels, n_samples). Any state other than the three is a new one."""
    number = STATES.get(state, 7)
    random = np.random.default_rng([seed, number])
    shapes = np.random.default_rng(0).normal(size=(n_channels, 3))
    shapes += 0.4 * (number > 0) * np.random.default_rng(number).normal(size=(n_channels, 3))
    modes_hz = np.array([[4.0], [9.5], [17.0]]) * (1 - 0.07 * min(number, 3))
    ratio = np.fft.rfftfreq(n_samples, 1 / rate_hz) / modes_hz
    forces = np.fft.rfft(random.normal(size=(n_records, 3, n_samples)))
    modal = np.fft.irfft(forces / (1 - ratio**2 + 0.04j * ratio), n_samples)
    x = shapes @ modal + 0.1 * random.normal(size=(n_records, n_channels, n_samples))
    return (x * random.lognormal(0, 0.5, size=(n_records, 1, 1))).astype(np.float32)


def records(states=tuple(STATES), n_records=5, seed=0, columns=None, **shape):
    x = np.concatenate([vibration(state, n_records, seed=seed, **shape) for state in states])
    rate_hz = shape.get("rate_hz", RATE_HZ)
    return spanwise.Records.from_array(x, rate_hz, **{"label": np.repeat(states, n_records), **(columns or {})})


def reference(n_records=40, **options):
    return records(["healthy"], n_records, seed=99, **options).with_columns(label=None)


def write(folder, name, states=tuple(STATES), n_records=2, seed=0, n_samples=8192, **columns):
    """Files, and the path of their manifest."""
    rows = []
    for state in states:
        for number, x in enumerate(vibration(state, n_records, n_samples=n_samples, seed=seed)):
            np.save(folder / f"{name}-{state}-{number}.npy", x)
            rows.append({"file": f"{name}-{state}-{number}.npy", "label": state, "sample_rate_hz": RATE_HZ})
    pd.DataFrame(rows).assign(**columns).to_csv(folder / f"{name}.csv", index=False)
    return folder / f"{name}.csv"
