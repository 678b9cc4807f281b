"""Copies a study's recordings to one scratch file, which every episode and worker then reads at little cost."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spanwise.features.timebase import evenly_sampled
from spanwise.records import Channel, InputError, Recording, Records, Source, progress

_BLOCK_VALUES = 1 << 22


@dataclass(frozen=True)
class StagedSource:
    """A recording in the scratch file. Its key is a digest of its samples, so a copy cannot hide behind a name."""

    name: str
    key: str
    offset_s: float
    path: Path
    position: int
    dtype: np.dtype
    channels: tuple[Channel, ...]
    n_samples: int
    sample_rate_hz: float | None

    def open(self) -> Recording:
        return Recording(self.channels, self.n_samples, self.sample_rate_hz, self._read)

    def _read(self, start: int, stop: int) -> np.ndarray:
        width = len(self.channels)
        position = self.position + start * width * self.dtype.itemsize
        return np.fromfile(self.path, self.dtype, (stop - start) * width, offset=position).reshape(-1, width).T.copy()


def stage(records: Records, path: Path) -> tuple[Records, str]:
    """The same rows, read from `path`, and a digest of all their samples."""
    staged: dict[int, StagedSource] = {}
    distinct = {id(source): source for source in records.sources}
    everything = hashlib.sha256()
    try:
        with path.open("wb") as scratch, progress.task("Reading the data", len(distinct)) as advance:
            for identity, source in distinct.items():
                recording = evenly_sampled(source.open(), source.name)
                dtype = np.result_type(recording.read(0, 1), np.float32)
                position, digest = scratch.tell(), hashlib.sha256()
                step = max(1, _BLOCK_VALUES // len(recording.channels))
                for start in range(0, recording.n_samples, step):
                    block = recording.read(start, min(start + step, recording.n_samples)).T
                    scratch.write(np.ascontiguousarray(block, dtype).data)
                    digest.update(np.ascontiguousarray(block, np.float32).data)
                everything.update(f"{digest.hexdigest()}{recording.channels}{recording.sample_rate_hz}".encode())
                staged[identity] = StagedSource(
                    source.name,
                    _key(source, digest.hexdigest()),
                    source.offset_s,
                    path,
                    position,
                    dtype,
                    recording.channels,
                    recording.n_samples,
                    recording.sample_rate_hz,
                )
                advance(1)
    except OSError as error:
        raise InputError(f"{path}: the scratch copy cannot be written ({error.strerror}). Make room there.") from error
    return Records(records.to_frame(), [staged[id(source)] for source in records.sources]), everything.hexdigest()


def _key(source: Source, digest: str) -> str:
    # Pieces cut from one recording differ in their samples, yet their spans must still be compared.
    return getattr(source, "placed_in", None) or digest
