"""Checks that time and memory grow no faster than the input, at ten times the usual size.

python benchmarks/speed.py growth
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from bridge_windows import RATE_HZ, bridge, rows
from timing import Timing, allocated_mb, best_s

import spanwise
from spanwise.simulate.specimens import shear_tests

#: Ten, with room for the processor's caches and for the noise of a timing. Quadratic growth would give a hundred.
MOST_GROWTH = 15


def grown(what, usual, tenfold):
    usual()
    times_s, peaks_mb = (best_s(usual), best_s(tenfold, 1)), (allocated_mb(usual), allocated_mb(tenfold))
    time, memory = times_s[1] / times_s[0], peaks_mb[1] / peaks_mb[0]
    note = f"{time:.1f}× the time and {memory:.1f}× the memory of a tenth"
    return Timing(what, times_s[1], peaks_mb[1], note=note, failed=max(time, memory) > MOST_GROWTH)


def tenfold(x):
    """Ten times as many windows. A little noise keeps any from being a copy."""
    x = np.tile(x, (10, 1, 1))
    return x + 1e-3 * x.std() * np.random.default_rng(0).standard_normal(x.shape, np.float32)


def timings(large=False):
    reference, shots, x = bridge(n_per_recording=15)
    adapt = partial(spanwise.method("vibration").adapt, shots=shots)
    model, more = adapt(reference), tenfold(x)

    def diagnosing(data, model=model):
        return lambda: model.predict(data).to_frame()

    yield grown(f"Diagnose {len(more):,} rows", diagnosing(rows(x)), diagnosing(rows(more)))
    with tempfile.TemporaryDirectory() as folder:
        for name, windows in (("short.npy", x), ("long.npy", more)):
            np.save(Path(folder, name), np.concatenate(windows, axis=-1))
        files = (spanwise.read(Path(folder, name), sample_rate_hz=RATE_HZ) for name in ("short.npy", "long.npy"))
        yield grown(f"Diagnose one file of {len(more):,} windows", *map(diagnosing, files))
    healthy = np.array([source.samples for source in reference.sources])
    longer = rows(tenfold(healthy))
    yield grown(f"Adapt to {len(longer):,} reference windows", partial(adapt, rows(healthy)), partial(adapt, longer))

    def staging(n_samples):
        records = shear_tests(0, n_specimens=1, n_samples=n_samples)
        held = spanwise.Records.from_array([each.open().read(0, n_samples) for each in records.sources[:6]], 1e6)
        return diagnosing(held[3:], spanwise.method("ultrasonic").adapt(held[:3]))

    yield grown("Diagnose 3 sweeps of 1,000,000 samples", staging(100_000), staging(1_000_000))
