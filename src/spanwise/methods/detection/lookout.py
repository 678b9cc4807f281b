"""A detector at work on a model's records, whichever of their channels are sound."""

from functools import lru_cache, partial
from threading import Lock
from typing import Any

import numpy as np

from spanwise.features.blocks import BLOCK_WINDOWS
from spanwise.features.examples import evenly
from spanwise.methods.detection.detector import Detector, Finding
from spanwise.methods.detection.pools import FEWEST_WINDOWS
from spanwise.methods.detection.reading import Reader, relearn_reader
from spanwise.methods.memory import Memory
from spanwise.methods.scanning import Hearing

N_CACHED_READERS = 32
MOST_RELEARNT_POOLS = 24
MOST_ACCEPTED = 16
#: Healthy shots of one recording stand alone if they are this many. Fewer are pooled with their survey's.
OWN_POOL_WINDOWS = 4
#: Up to three channels are named: those whose nearness is at least this, and this share of the greatest.
LEAST_NEARNESS, RIVAL_SHARE = 0.3, 0.7
STIFFENED = "Every frequency is above the reference's, as in a frost that it has not seen."


class Lookout:
    def __init__(self, detector: Detector, memory: Memory, scales: np.ndarray) -> None:
        self.detector, self._memory, self._scales = detector, memory, scales
        self._relearning = Lock()
        self._relearnt = lru_cache(N_CACHED_READERS)(partial(_relearn, detector.reader, memory, scales))

    @property
    def width(self) -> int:
        """The length of a packed finding."""
        return 3 + 3 * len(self.detector.reader.modes) + len(self._scales)

    def find(self, hearing: Hearing, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """The packed `Finding` of one pool of prepared windows."""
        reader, added = self.detector.reader, np.zeros(1)
        if len(hearing.channels) < len(self._scales):
            with self._relearning:
                reader, added = self._relearnt(hearing.channels)
        reading = reader.read(windows / self._scales[list(hearing.channels)], self._memory.preparation)
        added = (added + self.detector.added) / len(windows)
        if np.isfinite(hearing.snr_db):
            # Noise blunts a peak but does not move it. It does bend shapes, so they are left out.
            reading, added = reading._replace(shapes=reading.shapes[:, :0]), added + reading.errors**2 / 2
        return self.detector.judge(reading, len(windows), covariates, added, self._scales[:, 0]).packed()

    def unpack(self, table: np.ndarray) -> Finding:
        return Finding.unpack(table, len(self.detector.reader.modes))

    def novelty(self, table: np.ndarray, spectral: np.ndarray) -> np.ndarray:
        """The novelty of packed findings. `spectral` is the judge's, which stands where there is no finding.

        It also vouches for a pool whose frequencies are those of healthy shots.
        """
        found = self.unpack(table)
        return np.where(np.isnan(found.novelty), spectral, np.fmin(found.novelty, np.maximum(found.accepted, spectral)))

    def columns(self, table: np.ndarray, n_windows: np.ndarray, novel: np.ndarray) -> dict[str, Any]:
        """The columns that rows' mean findings add to a diagnosis."""
        found, names = self.unpack(table), self._memory.preparation.names
        errors_hz = found.errors_hz / np.sqrt(np.maximum(np.ceil(n_windows / BLOCK_WINDOWS), 1))[:, None]
        near = [""] * len(table)
        for row in np.flatnonzero(novel & ~np.isnan(found.nearness[:, 0])):
            nearness = found.nearness[row]
            least = max(LEAST_NEARNESS, RIVAL_SHARE * nearness.max())
            near[row] = ", ".join(names[each] for each in np.argsort(-nearness)[:3] if nearness[each] >= least)
        parts = {"hz": found.frequencies_hz, "sd_hz": errors_hz, "compensated_hz": found.compensated_hz}
        modes = range(errors_hz.shape[1])
        return {"changed_near": near, **{f"f{k + 1}_{name}": parts[name][:, k] for k in modes for name in parts}}

    def without_channels(self, kept: list[str]) -> Detector:
        """The detector for a model that has only the `kept` channels from now on."""
        channels, detector = [self._memory.preparation.names.index(name) for name in kept], self.detector
        reader, added = self._relearnt(tuple(channels))

        def narrowed(holder: Any) -> Any:
            return holder.model_copy(
                update={"shapes": holder.shapes.take(channels, 1 if holder is reader.modes else 2)}
            )

        scorers = {"blind": detector.blind, "informed": detector.informed}
        changes = {
            name: each and each.model_copy(update={"regimes": narrowed(each.regimes)}) for name, each in scorers.items()
        }
        reader = reader.model_copy(update={"modes": narrowed(reader.modes)})
        return detector.model_copy(update={**changes, "reader": reader, "added": detector.added + added})


def _relearn(
    reader: Reader, memory: Memory, scales: np.ndarray, channels: tuple[int, ...]
) -> tuple[Reader, np.ndarray]:
    """Only the template is learnt again. Frequencies are the structure's, so the whole reference still holds."""
    reference, preparation = memory.reference, memory.preparation
    size = int(np.clip(len(reference) // 8, FEWEST_WINDOWS, BLOCK_WINDOWS))
    runs = np.split(np.arange(len(reference)), np.flatnonzero(np.diff(reference.recordings)) + 1)
    runs = [part for run in runs for part in np.array_split(run, -(-len(run) // size))]
    pools = [reference.windows[runs[each]] / scales for each in evenly(len(runs), MOST_RELEARNT_POOLS)]
    return relearn_reader(reader, pools, list(channels), preparation)


def with_healthy_shots(detector: Detector, memory: Memory) -> Detector:
    """The detector that also accepts the frequencies of the memory's healthy shots."""
    healthy = memory.shots.take(memory.shots.classes == memory.healthy_class)
    alone = np.bincount(healthy.recordings)[healthy.recordings] >= OWN_POOL_WINDOWS
    groups: dict[tuple[str, ...], list[int]] = {}
    for window, recording in enumerate(healthy.recordings.tolist()):
        groups.setdefault(memory.recordings[recording][: 1 + alone[window]], []).append(window)
    accepted, scales = [], memory.scales()
    for members in list(groups.values())[-MOST_ACCEPTED:]:
        windows = healthy.windows[np.array(members)[evenly(len(members), BLOCK_WINDOWS)]]
        accepted.append(detector.reader.read(windows / scales, memory.preparation)[:2])
    return detector.model_copy(update={"accepted": np.reshape(accepted, (-1, 2, len(detector.reader.modes)))})
