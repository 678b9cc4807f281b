"""The vibration default's speed and memory on simulated records, beside aeon's MiniRocket transform.

python benchmarks/vibration_speed.py [--gigabytes 2]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from aeon.transformations.collection.convolution_based import MiniRocket
from threadpoolctl import threadpool_limits

import spanwise

N_WINDOW = 2048
# A child's peak memory starts from its parent's, so a small process starts the command and reports on it.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, "-m", "spanwise", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)
"""


def windows_of(records):
    """All the windows, and each one's label and recording."""
    whole = np.stack([(recording := source.open()).read(0, recording.n_samples) for source in records.sources])
    x = whole.reshape(*whole.shape[:2], -1, N_WINDOW).swapaxes(1, 2)
    return x.reshape(-1, *x.shape[2:]), *(
        np.repeat(records.column(name), x.shape[1]) for name in ("label", "recording")
    )


def best_s(work, repeat=3):
    return min(timeit.repeat(work, number=1, repeat=repeat))


def command(*arguments):
    """Wall seconds and peak megabytes."""
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    return tuple(map(float, done.stdout.split()))


def in_python(n_channels):
    preset, options = ("z24", {}) if n_channels == 5 else ("population", {"n_bridges": 1, "n_channels": n_channels})
    records = spanwise.simulate.bridge(preset, 950, n_recordings=10, n_samples=30 * N_WINDOW, **options)
    healthy, _, names = windows_of(records[records.is_reference])
    x, labels, recordings = windows_of(records[~records.is_reference][::2])
    reference = spanwise.Records.from_array(healthy, 100, recording=names)
    shots = spanwise.Records.from_array(x[::30], 100, label=labels[::30], recording=recordings[::30])

    def adapt():
        return spanwise.method("vibration").adapt(reference, shots)

    first_s, again_s = timeit.repeat(adapt, number=1, repeat=2)
    print(
        f"{n_channels} channels, {len(reference)} + {len(shots)} windows: adapt {first_s:.2f} s, then {again_s:.2f} s"
    )
    model = adapt()
    for n_rows, n_threads in ((1, 1), (600, 1), (600, os.cpu_count())):
        batch, peer = x[1::2][:n_rows], MiniRocket(n_jobs=n_threads).fit(x[:8])
        peer.transform(batch[:1])
        with threadpool_limits(n_threads):
            ours_s = best_s(lambda batch=batch: model.predict(spanwise.Records.from_array(batch, 100)).to_frame())
            theirs_s = best_s(lambda batch=batch, peer=peer: peer.transform(batch), 3 if n_rows == 1 else 1)
        print(
            f"  predict {n_rows} windows on {n_threads} threads: {1000 * ours_s / n_rows:.2f} ms each; "
            f"MiniRocket {1000 * theirs_s / n_rows:.1f} ms; ratio {theirs_s / ours_s:.1f}"
        )
    return model, x


def by_command(model, x, gigabytes):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save(folder / "model")
        run = np.concatenate(x[:960], axis=-1)
        np.save(folder / "small.npy", run[:, : 32 * N_WINDOW])
        n_runs = int(np.ceil(gigabytes * 1e9 / run.nbytes))
        large = np.lib.format.open_memmap(folder / "large.npy", "w+", run.dtype, (len(run), n_runs * run.shape[1]))
        large.reshape(len(run), n_runs, -1)[:] = run[:, None]
        large.flush()
        print("--help: {:.2f} s, {:.0f} MB".format(*min(command("--help") for _ in range(3))))
        for title, file, more in (
            ("11 minutes", "small.npy", []),
            ("11 minutes, with a report", "small.npy", ["--report", folder / "report.html"]),
            (f"{large.nbytes / 1e9:.1f} GB, with a report", "large.npy", ["--report", folder / "report.html"]),
        ):
            seconds, megabytes = command("diagnose", folder / "model", folder / file, "--sample-rate-hz", 100, *more)
            print(f"diagnose {title}: {seconds:.2f} s, {megabytes:.0f} MB")
        print("demo bridge: {:.1f} s, {:.0f} MB".format(*command("demo", "bridge", "-o", folder / "demo")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    gigabytes = parser.parse_args().gigabytes
    print(f"Simulated records, {os.cpu_count()} cores, {time.strftime('%Y-%m-%d')}")
    model, x = in_python(5)
    in_python(22)
    by_command(model, x, gigabytes)


if __name__ == "__main__":
    main()
