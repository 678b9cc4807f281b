"""Simulated years of hourly recordings for the detection benchmarks, synthesised once and kept on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spanwise import Records, simulate

N_CHANNELS = 5
HOURS_AFTER_DAMAGE = 48
ONSETS = pd.date_range("2026-01-10 09:00", periods=12, freq="701h", tz="UTC")


@dataclass(frozen=True)
class KeptSource:
    """A simulated recording whose samples are read from a file of many."""

    simulated: object
    samples: np.ndarray

    def __getattr__(self, name):
        return getattr(self.simulated, name)

    def open(self):
        recording = self.simulated.open()
        return type(recording)(
            recording.channels,
            recording.n_samples,
            recording.sample_rate_hz,
            lambda start, stop: np.asarray(self.samples[:, start:stop]),
            recording.start_time,
        )


def kept(records: Records, path: Path) -> Records:
    """The same records, read from `path`. Filling it resumes where it was stopped."""
    first = records.sources[0].open()
    shape = (len(records), len(first.channels), first.n_samples)
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.lib.format.open_memmap(path, "r+" if path.exists() else "w+", np.float32, shape)
    for row in np.flatnonzero(~samples[:, -1, -16:].any(axis=1)):
        samples[row] = records.sources[row].open().read(0, first.n_samples)
    return Records(records.to_frame(), map(KeptSource, records.sources, samples))


def crack(bridge, drop: float):
    """The bridge's crack, sized so that the lowest mode that it mainly affects falls by `drop`."""
    drops = 1 - simulate.true_modes(bridge, "crack").frequencies_hz / simulate.true_modes(bridge).frequencies_hz
    return simulate.scaled_damage(bridge, "crack", drop, int(np.argmax(drops[:5] > drops[:5].max() / 2)))


def years(seed: int, index: int, cache: Path, every_h: int = 1) -> tuple[Records, Records, list[Records]]:
    """A reference year, a second healthy year, and two days with a 2% drop from each of twelve onsets in it."""
    bridge = simulate.describe("population", seed, index=index, n_channels=N_CHANNELS)
    hours = pd.date_range("2025-01-01", "2027-01-01", freq=f"{every_h}h", inclusive="left")
    healthy = kept(simulate.history(bridge, hours, seed), cache / f"{bridge.name}-every-{every_h}h.npy")
    after = [onset + pd.Timedelta(hours=hour) for onset in ONSETS for hour in range(HOURS_AFTER_DAMAGE)]
    damaged = kept(simulate.history(bridge, after, seed, damage=crack(bridge, 0.02)), cache / f"{bridge.name}-2.npy")
    spells = [damaged[first : first + HOURS_AFTER_DAMAGE] for first in range(0, len(damaged), HOURS_AFTER_DAMAGE)]
    return healthy[hours.year == 2025], healthy[hours.year == 2026], spells
