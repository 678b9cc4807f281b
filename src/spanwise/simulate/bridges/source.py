"""A recording that is synthesised when it is read."""

import hashlib
import threading
from collections import OrderedDict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from spanwise.records import Channel, InputError, Recording
from spanwise.simulate.bridges.description import Bridge, State
from spanwise.simulate.bridges.response import synthesise

#: Weather, traffic and drift are functions of the hours since this moment.
EPOCH = datetime(2025, 1, 1, tzinfo=UTC)
# Enough for one bridge's surveys at the default sizes and five channels.
_CACHE_BYTES = 128 * 2**20

_recent: OrderedDict[str, np.ndarray] = OrderedDict()
_lock = threading.Lock()


def hours_since_epoch(time: datetime) -> float:
    return (time - EPOCH).total_seconds() / 3600


@dataclass(frozen=True, eq=False)
class SimulatedSource:
    """All that determines a recording's samples."""

    name: str
    bridge: Bridge
    state: State
    seed: int
    time: datetime
    temperature_c: float
    n_samples: int
    offset_s = 0.0

    @cached_property
    def key(self) -> str:
        described = self.bridge.model_dump_json(exclude={"states"}) + self.state.model_dump_json()
        drawn = f"{self.seed} {hours_since_epoch(self.time)} {self.temperature_c} {self.n_samples}"
        return hashlib.sha256((described + drawn).encode()).hexdigest()[:16]

    def open(self) -> Recording:
        top_m = self.bridge.deck.depth_m / 2
        channels = tuple(
            Channel(
                sensor.name,
                "m/s^2",
                "acceleration",
                (sensor.x_m, sensor.y_m, top_m if sensor.on == "deck" else -top_m),
                sensor.direction,
            )
            for sensor in self.bridge.sensors
        )
        rate_hz = self.bridge.sample_rate_hz
        return Recording(channels, self.n_samples, rate_hz, self._read, self.time, format="simulated")

    def _read(self, start: int, stop: int) -> np.ndarray:
        with _lock:
            samples = _recent.pop(self.key, None)
        if samples is None:
            time_h = hours_since_epoch(self.time)
            with np.errstate(over="ignore", invalid="ignore"):
                samples = synthesise(self.bridge, self.state, self.seed, time_h, self.temperature_c, self.n_samples)
            if not np.isfinite(samples).all():
                raise InputError(f"{self.bridge.name}: its response overflows. Check the units of its loads.")
            samples.flags.writeable = False
        with _lock:
            _recent[self.key] = samples
            while len(_recent) > 1 and (len(_recent) > 256 or _cached_bytes() > _CACHE_BYTES):
                _recent.popitem(last=False)
        return samples[:, start:stop]


def _cached_bytes() -> int:
    return sum(samples.nbytes for samples in _recent.values())
