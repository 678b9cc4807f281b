"""The vibration default on simulated records, beside aeon's MiniRocket transform, and the commands from a cold start.

python benchmarks/speed.py vibration [--large]
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from bridge_windows import N_WINDOW, RATE_HZ, bridge, rows
from threadpoolctl import threadpool_limits
from timing import Timing, allocated_mb, best_s, command

import spanwise

LARGE_FILE_GB = 2


def in_python(reference, shots, x, large, logarithm=None):
    def adapt():
        return spanwise.method("vibration", logarithm=logarithm).adapt(reference, shots)

    model, size = adapt(), f"{x.shape[1]} × {N_WINDOW:,}" + ", with logarithms" * bool(logarithm)
    what = f"Adapt to {len(reference)} reference windows and {len(shots)} shots of {size}"
    yield Timing(what, best_s(adapt, 1), allocated_mb(adapt))
    for n_rows, n_threads in [(600, 1), (1, 1)] + [(600, os.cpu_count())] * large:
        batch, peer = x[:n_rows], MiniRocket(n_jobs=n_threads).fit(x[:8])
        peer.transform(batch[:1])

        def predict(batch=batch):
            return model.predict(rows(batch)).to_frame()

        with threadpool_limits(n_threads):
            ours_s = best_s(predict)
            theirs_s = best_s(lambda batch=batch, peer=peer: peer.transform(batch), 3 if n_rows == 1 else 1)
        what = f"Diagnose {len(batch)} window{'s' * (n_rows > 1)} of {size}{f', {n_threads} threads' * (n_threads > 1)}"
        note = f"{1000 * ours_s / len(batch):.2f} ms a window" * (n_rows > 1)
        yield Timing(what, ours_s, allocated_mb(predict), "MiniRocket", theirs_s, note)
    return model


def by_command(model, x, folder, large):
    def diagnose(file, *more):
        return command("diagnose", folder / "model", folder / file, "--sample-rate-hz", RATE_HZ, *more)

    model.save(folder / "model")
    run = np.concatenate(x, axis=-1)
    np.save(folder / "small.npy", run[:, : 32 * N_WINDOW])
    report = "--report", folder / "report.html"
    yield Timing("`spanwise --help`", *min(command("--help") for _ in range(3)))
    yield Timing("`diagnose` 11 minutes of 5 channels, cold", *min(diagnose("small.npy") for _ in range(2)))
    yield Timing("The same, with a report", *diagnose("small.npy", *report))
    if large:
        n_runs = int(np.ceil(LARGE_FILE_GB * 1e9 / run.nbytes))
        whole = np.lib.format.open_memmap(folder / "large.npy", "w+", run.dtype, (len(run), n_runs * run.shape[1]))
        whole.reshape(len(run), n_runs, -1)[:] = run[:, None]
        whole.flush()
        yield Timing(
            f"`diagnose` a file of {whole.nbytes / 1e9:.1f} GB, with a report", *diagnose("large.npy", *report)
        )
        yield Timing("`demo bridge`", *command("demo", "bridge", "-o", folder / "demo"))


def timings(large=False):
    five = bridge()
    model = yield from in_python(*five, large)
    yield from in_python(*five, False, logarithm=True)
    if large:
        yield from in_python(*bridge(22), large)
    with tempfile.TemporaryDirectory() as folder:
        yield from by_command(model, five.x, Path(folder), large)
