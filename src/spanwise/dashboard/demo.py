"""A small simulated fleet, on disk as an engineer has it: a folder of files and a temperature log for each bridge."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from spanwise import simulate
from spanwise.records import InputError, progress
from spanwise.simulate.weather import Weather

N_SAMPLES = 8192
TIMES = pd.date_range("2025-10-01", "2025-10-29", freq="6h", inclusive="left", tz="UTC")
REFERENCE_UNTIL = "2025-10-17"
DAMAGE_FROM = "2025-10-23"
MILD = Weather(mean_c=12, seasonal_c=0, spells_c=2)
#: Above freezing through the reference, and below it by the month's end.
ALPINE = Weather(mean_c=0, seasonal_c=25, cycle_c=1.5, spells_c=0.3)
#: What befalls each bridge after its reference.
STORIES = {
    "Mill Road": f"a pier settles on {DAMAGE_FROM}",
    "Canal Street": "a sensor dies, and a file is cut short",
    "High Pass": "frost, which its reference never saw",
    "Quarry Lane": "the logger stops",
    "Station Approach": "nothing",
}


def write_demo(folder: Path, seed: int) -> Path:
    """Simulate the fleet into a new folder, or keep the one that this seed wrote there. Gives the fleet file."""
    fleet, mark = folder / "fleet.toml", f"# Simulated by `spanwise demo fleet --seed {seed}`.\n"
    if fleet.is_file() and fleet.read_text(errors="replace").startswith(mark):
        return fleet
    if folder.exists():
        raise InputError(f"{folder}: exists, and is not this demonstration's. Choose another folder.")
    text = (
        f'{mark}name = "Demonstration fleet"\nsimulated = true\nsample_rate_hz = 100\nunits = "m/s2"\n'
        f"reference_until = {REFERENCE_UNTIL}\n# No logger is writing here, and no more files will come.\n"
        "settle_s = 0\nsilent_after_h = inf\n"
    )
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".simulating-", dir=folder.parent) as staging:
            for index, name in enumerate(STORIES):
                slug = name.lower().replace(" ", "-")
                channels = _write_bridge(Path(staging, "fleet", slug), name, seed, index)
                text += f'\n[[structures]]\nname = "{name}"\nfolder = "{slug}"\nlog = "{slug}/weather.csv"\n'
                text += f'channels = "{channels}"\n' + "silent_after_h = 26\n" * (name == "Quarry Lane")
            Path(staging, "fleet", fleet.name).write_text(text)
            Path(staging, "fleet").rename(folder)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}). Choose another folder.") from error
    return fleet


def _write_bridge(folder: Path, name: str, seed: int, index: int) -> str:
    """Gives its channels' names."""
    preset = "z24" if name in ("Mill Road", "High Pass") else "population"
    bridge = simulate.describe(preset, seed, index=index, n_channels=5).model_copy(update={"name": name})
    weather = ALPINE if name == "High Pass" else MILD
    damage = {"damage": "settlement-80mm", "damage_from": DAMAGE_FROM} if name == "Mill Road" else {}
    times = TIMES[:-20] if name == "Quarry Lane" else TIMES
    bridge = bridge.model_copy(update={"weather": weather})
    records = simulate.history(bridge, times, seed, n_samples=N_SAMPLES, **damage)

    folder.mkdir(parents=True)
    log = pd.DataFrame({"Time": times, "Deck temperature (°C)": records.column("temperature_c")})
    log.to_csv(folder / "weather.csv", index=False)
    with progress.task(f"Simulating {name}", len(times)) as advance:
        for n_left, time, source in zip(range(len(times), 0, -1), times, records.sources, strict=True):
            x, path = source.open().read(0, N_SAMPLES).astype(np.float32), folder / f"deck_{time:%Y%m%d_%H%M}.npy"
            np.save(path, simulate.faults.dead(x, 2) if name == "Canal Street" and n_left <= 10 else x)
            if name == "Canal Street" and n_left == 6:
                os.truncate(path, path.stat().st_size // 3)
            os.utime(path, (time.timestamp(), time.timestamp()))
            advance(1)
    return ",".join(channel.name for channel in records.sources[0].open().channels)
