"""`FileSource`: a row's samples in a file, opened on demand and remembered for the next row."""

import threading
from collections import OrderedDict
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from spanwise.io.options import ReadOptions, items
from spanwise.io.problems import FileProblem, explained, listed
from spanwise.io.readers import format_of, open_file
from spanwise.io.readers.request import Spectrum
from spanwise.io.stamps import rate_behind_rounding, usual_step_s
from spanwise.records import Channel, InputError, Recording
from spanwise.records.units import conversion_factor, quantity_of

# Headers round their time step, so a given rate this close to the file's is the more exact of the two.
_ROUNDED_RATE = 0.005
_JITTERED_RATE = 0.1


@dataclass(frozen=True)
class FileSource:
    """A file and how to read it. `name` is what messages call it."""

    path: Path
    name: str
    options: ReadOptions = field(default_factory=ReadOptions)
    offset_s: float = 0.0

    @property
    def key(self) -> str:
        return f"{self.path}#{self.options.select}" if self.options.select else str(self.path)

    def open(self) -> Recording:
        """Read the header, or raise `InputError`."""
        recording = self.stored()
        if isinstance(recording, Spectrum):
            raise InputError(f"{self.name}: it holds a spectrum, not a time series. Export the time history.")
        return recording

    def stored(self) -> Recording:
        """Like `open`, but a spectrum is let through."""
        with explained(self.name, "a file that Spanwise reads"):
            stat = self.path.stat()
            return _OPENED.get(self, (stat.st_size, stat.st_mtime_ns))

    def parsed(self) -> tuple[Recording, int]:
        """What the file itself says, and the bytes that this keeps. A known layout has its own way."""
        if not self.path.is_file():
            raise FileProblem("it is a folder or a device. Name a file.")
        format = format_of(self.path)
        with explained(self.name, format.name):
            return open_file(self.path, format, self.options)

    def _load(self) -> tuple[Recording, int]:
        recording, held_bytes = self.parsed()
        recording = _with_rate(recording, self.options.sample_rate_hz)
        stored_read, n_samples, kind = recording.read, recording.n_samples, recording.format
        channels = _described(recording.channels, self.options.channels, self.options.units)

        def read(start: int, stop: int) -> np.ndarray:
            start, stop = max(int(start), 0), min(int(stop), n_samples)
            if stop <= start:
                return np.empty((len(channels), 0))
            with explained(self.name, kind):
                samples = stored_read(start, stop)
                if samples.shape != (len(channels), stop - start):
                    raise ValueError("it holds fewer samples than its header says")
            return samples if samples.dtype in (np.float32, np.float64) else samples.astype(np.float64)

        return replace(recording, channels=channels, read=read), held_bytes


class _OpenedFiles:
    """The latest recordings, within a budget. The newest is kept whatever its size."""

    def __init__(self, most_files: int, most_bytes: int) -> None:
        self._most_files, self._most_bytes = most_files, most_bytes
        self._entries: OrderedDict[tuple, tuple[Recording, int]] = OrderedDict()
        self._lock = threading.Lock()
        # Threads that want the same file wait for one of them to parse it.
        self._loading = [threading.Lock() for _ in range(31)]

    def get(self, source: FileSource, version: tuple[int, int]) -> Recording:
        key = (source, version)
        with self._loading[hash(key) % len(self._loading)]:
            with self._lock:
                if key in self._entries:
                    self._entries.move_to_end(key)
                    return self._entries[key][0]
            entry = source._load()
            with self._lock:
                self._entries[key] = entry
                while len(self._entries) > 1 and self._is_over_budget():
                    self._entries.popitem(last=False)
            return entry[0]

    def _is_over_budget(self) -> bool:
        held_bytes = sum(size for _, size in self._entries.values())
        return len(self._entries) > self._most_files or held_bytes > self._most_bytes


_OPENED = _OpenedFiles(most_files=64, most_bytes=96 << 20)


def _with_rate(recording: Recording, rate_hz: float | None) -> Recording:
    if rate_hz is None or isinstance(recording, Spectrum):
        return recording
    stated_hz, times_s = recording.sample_rate_hz, recording.times_s
    if times_s is not None:
        stated_hz = rate_behind_rounding(times_s)
        if stated_hz or _is_one_tick(times_s, rate_hz):
            times_s = None
        elif step_s := usual_step_s(times_s):
            stated_hz = 1 / step_s
    if stated_hz and abs(rate_hz / stated_hz - 1) > (_ROUNDED_RATE if times_s is None else _JITTERED_RATE):
        raise FileProblem(
            f"the file says {stated_hz:g} Hz, but sample_rate_hz is {rate_hz:g}. Leave sample_rate_hz out, "
            "or set time_unit if the file's time is in another unit."
        )
    # Uneven stamps stay in charge, since they alone show the gaps.
    return recording if times_s is not None else replace(recording, sample_rate_hz=rate_hz, times_s=None)


def _is_one_tick(times_s: np.ndarray, rate_hz: float) -> bool:
    """Whether stamps move on too seldom to give a rate, and agree with the given one as far as they go."""
    steps_s = np.diff(times_s)
    return bool(np.count_nonzero(steps_s) < 3 and abs(len(steps_s) / rate_hz - times_s[-1]) <= steps_s.max())


@lru_cache(maxsize=8)
def _described(channels: tuple[Channel, ...], names: str | None, units: str | None) -> tuple[Channel, ...]:
    """The channels, with the names and units that the user gave."""
    # A column of that name may only count the channels.
    if (given := items(names)) and given != [str(len(channels))]:
        if len(set(given)) != len(given) or len(given) != len(channels):
            raise FileProblem(
                f"it has {len(channels)} channels, but the names given are {listed(given)}. "
                "Give each channel a name of its own, or pick some with select."
            )
        channels = tuple(replace(c, name=name, named=True) for c, name in zip(channels, given, strict=True))
    if given := items(units):
        if len(given) not in (1, len(channels)):
            raise FileProblem(f"it has {len(channels)} channels and {len(given)} units. Give one, or one each.")
        pairs = list(zip(channels, given * (len(channels) // len(given)), strict=True))
        for channel, unit in pairs:
            if channel.quantity and conversion_factor(channel.unit, unit) != 1:
                raise FileProblem(f"it gives {channel.name} in {channel.unit}, but units says {unit}. Leave units out.")
        channels = tuple(replace(channel, unit=unit, quantity=quantity_of(unit)) for channel, unit in pairs)
    return channels
