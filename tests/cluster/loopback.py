"""A real Dask scheduler and workers on loopback, each a process that a test can kill."""

import json
import logging
import multiprocessing
import os
import time
from importlib import import_module

# Dask serves a status page even with no dashboard, so it is closed at once.
CLOSE_PAGE = "def dask_setup(node):\n    node.http_server.stop()\n"


class Loopback:
    def __init__(self, folder):
        self.folder, self.workers = folder, []
        (folder / "close_page.py").write_text(CLOSE_PAGE)
        # Forked from one interpreter, so that the imports are paid for once.
        self._context = multiprocessing.get_context("forkserver" if hasattr(os, "fork") else "spawn")
        self._context.set_forkserver_preload(["pytest", "distributed", "spanwise.evaluate", "spanwise.monitor"])
        self.scheduler = self._start("scheduler", "--port", "0")

    @property
    def address(self):
        deadline = time.monotonic() + 120
        while self.scheduler.is_alive() and time.monotonic() < deadline:
            try:
                return json.loads((self.folder / "scheduler.json").read_text())["address"]
            except (OSError, ValueError):
                time.sleep(0.05)
        raise RuntimeError("the scheduler did not start")

    def add_worker(self):
        self.workers.append(self._start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", "."))

    def stop(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.join()

    def _start(self, role, *options):
        quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--preload", "close_page.py"]
        place = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json"]
        process = self._context.Process(target=dask, args=[self.folder, role, *place, *quiet, *options], daemon=True)
        process.start()
        return process


def dask(folder, role, *arguments):
    """`dask scheduler` or `dask worker`."""
    os.chdir(folder)
    logging.disable(logging.INFO)
    import_module(f"distributed.cli.dask_{role}").main(arguments)
