"""The monitor on a day of simulated files, and the dashboard on a year of history.

python benchmarks/monitor_speed.py [--large]     10 bridges, or with --large 100

One bridge is simulated. The others are links to its files and its model, each of which is read and judged anew, from
the system's cache. The year is that day's results repeated, beside files that are never opened.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from timing import Timing

import spanwise
from spanwise.dashboard.server import listen
from spanwise.monitor import Monitor

N_SAMPLES = 66_000
DAY = pd.date_range("2025-06-01", periods=25, freq="h", tz="UTC")
N_DAYS = 365


def simulate(folder, n_bridges):
    """The fleet file of bridges that have a model and no files yet, and the files to come."""
    bridge = spanwise.simulate.describe("population", 0, n_channels=6)
    earlier = pd.date_range(end=DAY[0], periods=33, freq="7h")[:-1]
    reference = spanwise.simulate.history(bridge, earlier, n_samples=N_SAMPLES // 2)
    spanwise.method("vibration").adapt(reference).save(model := folder / "bridge.model")
    day = spanwise.simulate.history(bridge, DAY, n_samples=N_SAMPLES)
    pd.DataFrame({"time": DAY, "temperature_c": day.column("temperature_c")}).to_csv(folder / "air.csv", index=False)
    files = [folder / f"deck_{hour:%Y%m%d_%H%M}.npy" for hour in DAY]
    for path, source in zip(files, day.sources, strict=True):
        np.save(path, source.open().read(0, N_SAMPLES).astype(np.float32))

    names = [f"b{number:03d}" for number in range(n_bridges)]
    top = 'model = "bridge.model"\nlog = "air.csv"\nsample_rate_hz = 100\nsettle_s = 0\nsimulated = true\n'
    (fleet := folder / "fleet.toml").write_text(top + "".join(f'[[structures]]\nfolder = "{n}"\n' for n in names))
    for name in names:
        (folder / name).mkdir()
        os.link(model, folder / f"{name}.model")
    Monitor(fleet).round()
    # One model for all would be loaded only once.
    for name in names:
        (folder / f"{name}.model").rename(folder / "fleet.state" / "models" / f"{name}.model")
    sql(fleet, "UPDATE versions SET file = structure || '.model'")
    return fleet, files


def sql(fleet, statement):
    with closing(sqlite3.connect(fleet.parent / "fleet.state" / "state.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def handle(fleet, files, what):
    """Deliver the files to every bridge, and time `monitor --once`. Memory is of all its processes together."""
    for folder in (folders := list(fleet.parent.glob("b[0-9]*"))):
        for path in files:
            os.link(path, folder / path.name)
    started_s, peak_mb, cpu_s = time.perf_counter(), 0, {}
    run = psutil.Popen([sys.executable, "-m", "spanwise", "monitor", fleet, "--once"], stdout=subprocess.PIPE)
    printed = []
    (reader := threading.Thread(target=lambda: printed.append(run.stdout.read().decode()))).start()
    while reader.is_alive() and run.poll() is None:
        with suppress(psutil.Error):
            family = [run, *run.children(recursive=True)]
            peak_mb = max(peak_mb, sum(each.memory_info().rss for each in family) / 1e6)
            cpu_s |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
        time.sleep(0.1)
    seconds = time.perf_counter() - started_s
    reader.join()
    failed = f"Files: {len(files) * len(folders)} judged, 0 set aside" not in printed[0]
    return Timing(what, seconds, peak_mb, note=f"{sum(cpu_s.values()):.0f} s of CPU", failed=failed)


def add_year(fleet):
    days = f"WITH RECURSIVE days(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM days WHERE n < {N_DAYS - 1})"
    ((n_files,),) = sql(fleet, "SELECT max(id) FROM files")
    sql(
        fleet,
        f"{days} INSERT INTO files (id, structure, path, size, mtime_ns, digest, time_s, dated, duration_s, "
        f"covariates, pending, version) SELECT id + n * {n_files}, structure, CAST(n || path AS BLOB), size, mtime_ns, "
        "n || digest, time_s - n * 86400, 1, duration_s, covariates, 0, 1 FROM days CROSS JOIN files",
    )
    sql(fleet, f"{days} INSERT INTO results SELECT file + n * {n_files}, 1, 0, answer FROM days CROSS JOIN results")


def opening(fleet, pages):
    """From asking for each page, in a new tab, to its being painted: the best of three."""
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        return
    server = listen(Monitor(fleet), 0)
    threading.Thread(target=server.run, daemon=True).start()
    painted = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now() / 1000))))"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        for what, (address, shown) in pages.items():
            seconds = []
            for _ in range(3):
                page = browser.new_page()
                page.goto(f"http://127.0.0.1:{server.effective_port}/{address}")
                seconds.append(page.evaluate(painted))
                failed = not page.locator(shown).count()
                page.close()
            yield Timing(what, min(seconds), note=f"the first time {seconds[0]:.2f} s", failed=failed)


def timings(large=False):
    n_bridges = 100 if large else 10
    with tempfile.TemporaryDirectory() as folder:
        fleet, files = simulate(Path(folder), n_bridges)
        yield handle(fleet, files[:24], f"Monitor: a day of hourly files from {n_bridges} bridges, 6 channels × 11 min")
        add_year(fleet)
        yield handle(fleet, files[24:], f"Monitor: the next hour's {n_bridges} files, with a year of history")
        yield from opening(
            fleet,
            {
                f"Dashboard: {n_bridges} bridges with a year of history": ("", ".ranking polyline"),
                "Dashboard: one bridge's year": ("structure?name=b000", "#timeline .points"),
            },
        )


if __name__ == "__main__":
    for row in timings("--large" in sys.argv):
        memory = f", {row.peak_mb:.0f} MB" if row.peak_mb else ""
        print(f"{row.what}: {row.seconds:.2f} s{memory} ({row.note}){' FAILED' * row.failed}", flush=True)
