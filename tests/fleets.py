"""Small fleets on disk, of the structure in `frames`, and a webhook on this machine."""

import json
import sqlite3
import threading
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import frames
import numpy as np

START = datetime(2025, 3, 1)
N_REFERENCE = 10


def hour(number):
    return START + timedelta(hours=number)


def record(folder, first, n_files=1, state="healthy", spoil=lambda x: x):
    """Write hourly files from hour `first`, and give the last one's path."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(first, first + n_files):
        path = folder / f"deck_{hour(number):%Y%m%d_%H%M}.npy"
        np.save(path, spoil(frames.vibration(state, 1, n_channels=3, n_samples=4096, seed=number)[0]))
    return path


def write_fleet(folder, structures=({"folder": "mill"},), **top):
    """A fleet file, by default of the quickest method. A key set to None is left out."""
    usual = {"settle_s": 0, "sample_rate_hz": 100, "method": "log-spectrum", "reference_until": str(hour(N_REFERENCE))}

    def lines(keys):
        return "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items() if value is not None)

    folder.mkdir(parents=True, exist_ok=True)
    text = lines(usual | top) + "".join(f"[[structures]]\n{lines(each)}" for each in structures)
    (folder / "fleet.toml").write_text(text)
    return folder / "fleet.toml"


def query(fleet, sql):
    with closing(sqlite3.connect(fleet.with_suffix(".state") / "state.sqlite", isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


@contextmanager
def webhook():
    """A server that keeps the bodies that it accepts. It first answers with each status put in `refusals`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.refusals.pop(0) if server.refusals else 200
            server.asked.append((self.path, self.headers["Idempotency-Key"]))
            server.taken += [body] * (status == 200)
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.taken, server.refusals = [], [], []
        server.address = f"http://127.0.0.1:{server.server_port}/secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
