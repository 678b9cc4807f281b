"""The time that simulated recordings take.

python benchmarks/speed.py simulator [--large]
"""

from functools import partial

import pandas as pd
from timing import Timing, best_s

from spanwise import simulate


def read_all(records):
    for source in records.sources:
        recording = source.open()
        recording.read(0, recording.n_samples)


def timings(large=False):
    jobs = {"`z24`, all surveys": simulate.bridge("z24")}
    if large:
        z24 = simulate.describe("z24")
        sixth = z24.sensors[0].model_copy(update={"name": "R4V", "x_m": 51.0})
        six_channels = z24.model_copy(update={"sensors": (*z24.sensors, sixth)})
        day = pd.date_range("2025-06-01", periods=144, freq="10min")
        hourly = pd.date_range("2025-01-01", periods=30 * 24, freq="h")
        jobs |= {
            "`z24` with 6 channels, 24 hours at 100 Hz": simulate.history(six_channels, day, n_samples=60_000),
            "`lab-b1`, all surveys": simulate.bridge("lab-b1"),
            "`z24`, 30 days of one 8,192-sample recording an hour": simulate.history("z24", hourly),
        }
    for name, records in jobs.items():
        # Once, since the simulator remembers its latest recordings.
        yield Timing(f"Simulate {name}", best_s(partial(read_all, records), 1))
