"""Diagnosis of simulated files by a Dask worker a core, on loopback, beside one process.

python benchmarks/speed.py cluster [--large]
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from bridge_windows import RATE_HZ, bridge
from distributed import Client
from timing import Timing, best_s

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cluster.loopback import Loopback

import spanwise


def timings(large=False):
    n_files, n_workers = 2400 if large else 120, os.cpu_count()
    reference, shots, x = bridge(n_per_recording=8)
    model = spanwise.method("vibration").adapt(reference, shots)
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "files")).mkdir()
        np.save(folder / "0.npy", np.concatenate(x[np.arange(32) % 8], axis=-1))
        for number in range(1, n_files):
            np.save(folder / f"{number}.npy", np.load(folder / "0.npy"))
        records = spanwise.read(folder, sample_rate_hz=RATE_HZ)
        cluster = Loopback(Path(name))
        try:
            for _ in range(n_workers):
                cluster.add_worker()
            with Client(cluster.address, set_as_default=False) as client:
                client.wait_for_workers(n_workers, timeout=120)
            ours_s = best_s(lambda: spanwise.cluster.predict(model, records, cluster.address, windows=False), 2)
        finally:
            cluster.stop()
        alone_s = best_s(lambda: model.predict(records), 1)
    what = f"Diagnose {n_files:,} files of 11 minutes on {n_workers} Dask workers"
    yield Timing(what, ours_s, None, "one process", alone_s, "the scheduler and client share their cores")
