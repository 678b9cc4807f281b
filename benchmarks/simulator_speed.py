"""The CPU time that simulated recordings take. Run with OMP_NUM_THREADS=1."""

import time

import pandas as pd

from spanwise import Records, simulate


def cpu_s(records: Records) -> float:
    started = time.process_time()
    for source in records.sources:
        recording = source.open()
        recording.read(0, recording.n_samples)
    return time.process_time() - started


def main() -> None:
    z24 = simulate.describe("z24")
    sixth = z24.sensors[0].model_copy(update={"name": "R4V", "x_m": 51.0})
    six_channels = z24.model_copy(update={"sensors": (*z24.sensors, sixth)})
    day = pd.date_range("2025-06-01", periods=144, freq="10min")
    hourly = pd.date_range("2025-01-01", periods=30 * 24, freq="h")
    for name, records in {
        "z24 with 6 channels, 24 hours at 100 Hz": simulate.history(six_channels, day, n_samples=60_000),
        "z24, all surveys": simulate.bridge("z24"),
        "lab-b1, all surveys": simulate.bridge("lab-b1"),
        "z24, 30 days of one 8,192-sample recording an hour": simulate.history("z24", hourly),
    }.items():
        print(f"{name}: {cpu_s(records):.1f} s", flush=True)


if __name__ == "__main__":
    main()
