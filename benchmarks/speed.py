"""Run the timing part of every benchmark, and print one table of times, ratios to peers and peak memory.

python benchmarks/speed.py [PART ...] [--large]

A part is a file here with a function `timings(large)` that yields `Timing` rows. Each runs in a process of its own,
on one thread unless it says otherwise. The exit code is 1 if a part fails or a check does not hold.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from timing import Timing

HERE = Path(__file__).resolve().parent
PARTS = {
    path.stem.removesuffix("_speed"): path.stem
    for path in sorted(HERE.glob("*.py"))
    if re.search(r"^def timings\(", path.read_text(encoding="utf-8"), re.MULTILINE)
}


def hardware():
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", described.read_text()) if described.exists() else None
    memory_gb = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores, {memory_gb:.0f} GB; "
        f"{platform.system()}, Python {platform.python_version()}, NumPy {version('numpy')}; "
        f"load {os.getloadavg()[0]:.1f} at the start; {time.strftime('%Y-%m-%d')}"
    )


def measured(part, large):
    """A part's rows. Those that it gave before any failure are kept."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rows")).touch()
        code = "import sys, speed; speed.write_rows(*sys.argv[1:])"
        paths = os.pathsep.join(filter(None, [str(HERE), os.environ.get("PYTHONPATH")]))
        done = subprocess.run(
            [sys.executable, "-c", code, PARTS[part], path, "large" * large],
            env=os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": paths},
            stdout=sys.stderr,
        )
        rows = [Timing(**json.loads(line)) for line in path.read_text().splitlines()]
    return rows + [Timing("The part stopped with an error", float("nan"), failed=True)] * bool(done.returncode)


def write_rows(module, path, large):
    with Path(path).open("w") as file:
        for row in import_module(module).timings(bool(large)):
            print(json.dumps(asdict(row), default=lambda number: number.item()), file=file, flush=True)


def duration(seconds):
    if seconds is None or seconds != seconds:
        return ""
    value, unit = (seconds, "s") if seconds >= 0.9995 else (1000 * seconds, "ms")
    return f"{value:.{0 if value >= 99.5 else 1 if value >= 9.95 else 2}f} {unit}"


def line(part, row):
    peer = f"{row.peer}: {duration(row.peer_s) or 'not run'}" if row.peer else ""
    ratio = f"{row.peer_s / row.seconds:.1f}×" if row.peer_s else ""
    memory = "" if row.peak_mb is None else f"{row.peak_mb:.0f}"
    note = f"**FAILED** {row.note}".strip() if row.failed else row.note
    return f"| {' | '.join([part, row.what, duration(row.seconds), peer, ratio, memory, note])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    parser.add_argument("--large", action="store_true", help="add the large sizes and the slow peers")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}. Choose from {', '.join(PARTS)}")

    machine, lines, failed = hardware(), [], False
    for part in arguments.parts or PARTS:
        started = time.perf_counter()
        rows = measured(part, arguments.large)
        lines += [line(part, row) for row in rows]
        failed |= any(row.failed for row in rows)
        print(f"{part} took {time.perf_counter() - started:.0f} s", file=sys.stderr, flush=True)
    print(machine, "", "| Part | Job | Time | Peer | Speed-up | Peak MB | Note |", "|---" * 7 + "|", *lines, sep="\n")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
