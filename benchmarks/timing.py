"""What the benchmarks share: a row of the speed table, and ways to measure one."""

import subprocess
import sys
import timeit
import tracemalloc
from dataclasses import dataclass

# A child's peak memory starts from its parent's, so a small process starts the program and reports on it.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(time.perf_counter() - started, peak)
"""


@dataclass(frozen=True)
class Timing:
    """One row of the table. `what` names the job and its size; `peak_mb` is of that job alone.

    `failed` says that the row is a check, and that it did not hold.
    """

    what: str
    seconds: float
    peak_mb: float | None = None
    peer: str | None = None
    peer_s: float | None = None
    note: str = ""
    failed: bool = False


def best_s(work, repeat=3):
    """The shortest wall time of some calls."""
    return min(timeit.repeat(work, number=1, repeat=repeat))


def allocated_mb(work):
    """The most that one call holds at once in Python's and NumPy's memory. PyTorch's is not seen: use `python`."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def python(*arguments):
    """Wall seconds and peak resident megabytes of a new interpreter."""
    done = subprocess.run([sys.executable, "-c", _LAUNCHER, *map(str, arguments)], check=True, stdout=subprocess.PIPE)
    return tuple(map(float, done.stdout.split()))


def command(*arguments):
    """Wall seconds and peak resident megabytes of `spanwise ...`, from a cold start."""
    return python("-m", "spanwise", *arguments)
