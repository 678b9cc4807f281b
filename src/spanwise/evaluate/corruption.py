"""Noise and sensor faults, added to the scored rows only."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spanwise.records import Recording, Records, Source
from spanwise.simulate import faults

CLEAN = "clean"

#: Each takes samples of shape (n_channels, n_samples), the channel to spoil, and a seed.
FAULTS: dict[str, Callable[[np.ndarray, int, int], np.ndarray]] = {
    "dead": lambda x, channel, seed: faults.dead(x, channel),
    "clipped": lambda x, channel, seed: faults.clipped(x, channel),
    "swapped": lambda x, channel, seed: faults.swapped(x, channel, (channel + 1) % len(x)),
    "rescaled": lambda x, channel, seed: faults.rescaled(x, channel),
    "out-of-step": lambda x, channel, seed: faults.out_of_step(x, channel),
    "spikes": lambda x, channel, seed: faults.spikes(x, channel, seed=seed),
    "gaps": lambda x, channel, seed: faults.gaps(x, channel, seed=seed),
}


@dataclass(frozen=True)
class _Corrupted:
    """A source seen through a fault, given by name, or through white noise, given as an SNR in dB."""

    source: Source
    condition: str | float
    episode: int

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def key(self) -> str:
        return self.source.key

    @property
    def offset_s(self) -> float:
        return self.source.offset_s

    def open(self) -> Recording:
        recording = self.source.open()

        def read(start: int, stop: int) -> np.ndarray:
            x, seed = recording.read(start, stop), zlib.crc32(f"{self.key} {start} {self.episode}".encode())
            if isinstance(self.condition, str):
                # Each episode spoils another channel.
                return FAULTS[self.condition](x, self.episode % len(x), seed)
            return faults.white_noise(x, self.condition, seed=seed)

        return replace(recording, read=read)


def corrupted(records: Records, condition: str | float, episode: int) -> Records:
    if condition == CLEAN:
        return records
    return Records(records.to_frame(), [_Corrupted(source, condition, episode) for source in records.sources])


def condition_name(condition: str | float) -> str:
    return condition if isinstance(condition, str) else f"{condition:g} dB"
