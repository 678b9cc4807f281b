"""Time each reader against the bare library, a large CSV against pandas, and spans of large files.

python benchmarks/speed.py readers [--large]

The data is random, and is written to a temporary folder. Each time is the best of several runs on a warm disk cache.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Timing, allocated_mb

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "io"))
import format_samples as samples

import spanwise

N_CHANNELS = 8
#: The formats that are timed without --large.
COMMON = ("npy", "csv", "parquet", "mat v5", "tdms", "uff binary", "miniseed")


def bare_readers():
    """Each format's writer, its samples a channel, and the shortest way to its samples without Spanwise."""
    import h5py
    import pyuff
    import soundfile
    from asammdf import MDF
    from nptdms import TdmsFile
    from pyarrow import parquet
    from pymseed import MS3TraceList
    from python_calamine import CalamineWorkbook
    from scipy.io import loadmat

    def hdf5(path, group):
        with h5py.File(path) as file:
            return [np.atleast_2d(dataset[()]) for dataset in file[group].values()]

    def mdf(path):
        with MDF(path) as file:
            return np.array([signal.samples for signal in file.select([f"s{n + 1}" for n in range(N_CHANNELS)])])

    def miniseed(path):
        return np.array([trace[0].np_datasamples for trace in MS3TraceList.from_file(path, unpack_data=True)])

    def sheet(path):
        return np.array(CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()[1:], float)

    return {
        "npy": (samples.npy, 2_000_000, "numpy.load", np.load),
        "npz": (samples.npz, 2_000_000, "numpy.load", lambda path: np.load(path)["acc"]),
        "csv": (samples.csv, 500_000, "pandas.read_csv", lambda path: pd.read_csv(path).to_numpy()),
        "csv.gz": (samples.csv_packed, 200_000, "pandas.read_csv", lambda p: pd.read_csv(gzip.open(p)).to_numpy()),
        "lvm": (samples.lvm, 500_000, "pandas.read_csv", lambda p: pd.read_csv(p, sep="\t", skiprows=14).to_numpy()),
        "xlsx": (samples.xlsx, 30_000, "calamine", sheet),
        "parquet": (samples.parquet, 1_000_000, "pyarrow", lambda p: np.array(parquet.read_table(p).columns)),
        "mat v4": (
            samples.mat4,
            2_000_000,
            "scipy.io.loadmat",
            lambda p: np.vstack([v for v in loadmat(p).values() if v.size > 1]),
        ),
        "mat v5": (samples.mat5_packed, 1_000_000, "scipy.io.loadmat", loadmat),
        "mat v7.3": (samples.mat73, 2_000_000, "h5py", partial(hdf5, group="run")),
        "hdf5": (samples.hdf5, 2_000_000, "h5py", lambda path: np.concatenate(hdf5(path, "deck"))),
        "tdms": (
            samples.tdms,
            2_000_000,
            "npTDMS",
            lambda p: np.array([c[:] for c in TdmsFile.read(p)["deck"].channels()]),
        ),
        "uff text": (samples.uff, 100_000, "pyuff", lambda path: pyuff.UFF(str(path)).read_sets()),
        "uff binary": (samples.uff_binary, 200_000, "pyuff", lambda path: pyuff.UFF(str(path)).read_sets()),
        "miniseed": (samples.miniseed, 2_000_000, "pymseed", miniseed),
        "sac": (samples.sac, 16_000_000, "numpy.fromfile", lambda p: np.fromfile(p, ">f4", offset=632).astype("f4")),
        "wav": (samples.wav, 2_000_000, "soundfile", soundfile.read),
        "mdf": (samples.mdf, 1_000_000, "asammdf", mdf),
    }


def read_all(path):
    # A new modification time keeps the cache of opened files out of the measurement.
    os.utime(path, ns=(time.time_ns(),) * 2)
    recording = spanwise.read(path).sources[0].open()
    return recording.read(0, recording.n_samples)


def best_times_s(path, readers, n_runs):
    times_s = np.empty((n_runs, len(readers)))
    for run in range(n_runs):
        for place, reader in enumerate(readers):
            began = time.perf_counter()
            reader(path)
            times_s[run, place] = time.perf_counter() - began
    return times_s.min(axis=0)


def time_formats(folder, large):
    for name, (writer, n_samples, library, bare) in bare_readers().items():
        if not large and name not in COMMON:
            continue
        path = folder / f"timed{samples.WRITERS[writer]}"
        n_channels = 1 if writer in samples.ONE_CHANNEL else N_CHANNELS
        writer(path, samples.signal(n_samples if large else n_samples // 4, n_channels))
        bare_s, ours_s = best_times_s(path, [bare, read_all], 5)
        what = f"Read {path.stat().st_size / 1e6:.0f} MB of {name}"
        yield Timing(what, ours_s, allocated_mb(partial(read_all, path)), library, bare_s)
        path.unlink()


# Run in a process of its own, so that its peak memory is the reader's.
STREAM = """
import json, sys, time, spanwise.io
began = time.perf_counter()
recording = spanwise.io.read(sys.argv[1]).sources[0].open()
opened = time.perf_counter()
recording.read(recording.n_samples // 2, recording.n_samples // 2 + 2048)
spanned = time.perf_counter()
for start in range(0, recording.n_samples, 1 << 17):
    recording.read(start, min(start + (1 << 17), recording.n_samples))
peak_kb = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([opened - began, spanned - opened, time.perf_counter() - spanned, peak_kb / 1024]))
"""


def streamed(path):
    """Seconds to open, to read one span and to read everything in blocks, then the peak memory in MB."""
    return json.loads(subprocess.run([sys.executable, "-c", STREAM, path], stdout=subprocess.PIPE, check=True).stdout)


def time_csv(folder, n_bytes):
    path, x = folder / "large.csv", np.random.default_rng(0).normal(size=(N_CHANNELS, 100_000))
    lines = pd.DataFrame(x.T).to_csv(header=False, index=False, float_format="%.6f").splitlines()
    with path.open("w") as file:
        file.write(",".join(["time_s", *samples.names(x)]) + "\n")
        first = 0
        while file.tell() < n_bytes:
            file.write("".join(f"{row / 100:.2f},{line}\n" for row, line in enumerate(lines, first)))
            first += len(lines)
    (pandas_s,) = best_times_s(path, [pd.read_csv], 2)
    open_s, _, stream_s, peak_mb = min(streamed(path) for _ in range(2))
    what = f"Stream {path.stat().st_size / 1e6:.0f} MB of csv, in a new process"
    yield Timing(what, open_s + stream_s, peak_mb, "pandas.read_csv", pandas_s)
    path.unlink()


def time_spans(folder):
    x = np.tile(samples.signal(1_000_000, N_CHANNELS), 10)
    writers = ("npy", "npz", "parquet", "mat4", "mat5", "mat73", "hdf5", "tdms", "miniseed", "wav", "mdf")
    for writer in (getattr(samples, name) for name in writers):
        path = folder / f"large{samples.WRITERS[writer]}"
        writer(path, x)
        open_s, span_s, _, peak_mb = streamed(path)
        what = f"2,048 samples out of {path.stat().st_size / 1e6:.0f} MB of {writer.__name__}"
        yield Timing(what, span_s, peak_mb, note=f"{open_s:.2f} s to open; the memory is of streaming it all")
        path.unlink()


def timings(large=False):
    warnings.simplefilter("ignore", DeprecationWarning)
    with tempfile.TemporaryDirectory() as scratch:
        yield from time_formats(Path(scratch), large)
        if large:
            yield from time_csv(Path(scratch), 1e9)
            yield from time_spans(Path(scratch))
