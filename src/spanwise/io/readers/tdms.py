"""National Instruments TDMS, through npTDMS, with every stored scaling applied."""

import io
import logging
import threading
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.request import Request
from spanwise.io.readers.traces import Trace, table_of
from spanwise.io.tables import names
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.spool import MEMORY_BYTES
from spanwise.records import Recording
from spanwise.records.units import conversion_factor

# LabVIEW writes its epoch, 1904, for a waveform with no date.
_EARLIEST = np.datetime64("1905")
_SECOND = np.timedelta64(1, "s")
_LEAD_IN_BYTES = 28

# What it would warn of is raised here as an error.
log_manager.set_level(logging.ERROR)


def read(request: Request) -> Recording:
    size = request.path.stat().st_size
    _check_whole(request.path, size)
    file = _Reopening(request.path)
    with file:
        # Handing over a file and not a path also keeps a stale index file beside it out of play.
        tdms = (TdmsFile.read if size <= MEMORY_BYTES else TdmsFile.open)(file)
    request.held_bytes += 4 * size if size <= MEMORY_BYTES else 0
    groups = {
        group.name: channels
        for group in tdms.groups()
        if (channels := [c for c in group.channels() if len(c) and c.dtype.kind in "fiubM"])
    }
    if not groups:
        raise FileProblem("it holds no channel of numbers. Check the export.")
    channels = _chosen_channels(request, groups)
    is_spectrum = all(
        names.is_frequency(str(c.properties.get("wf_xname", "")), c.properties.get("wf_xunit_string")) for c in channels
    )
    began = next(filter(None, map(_start_of, channels)), None)
    table = table_of(request, [_trace(channel, file, began) for channel in channels])
    return recording_from(request, table, is_spectrum)


def _check_whole(path: Path, size: int) -> None:
    """Follow the segments' lengths. npTDMS would read what is left of a cut one without an error."""
    offset = 0
    with path.open("rb", buffering=0) as file:
        while offset < size:
            file.seek(offset)
            lead_in = file.read(_LEAD_IN_BYTES)
            if len(lead_in) < _LEAD_IN_BYTES:
                raise cut_off("it ends inside a segment's header")
            if lead_in[:4] != b"TDSm":
                raise ValueError(f"no segment starts at byte {offset}")
            length = int.from_bytes(lead_in[12:20], "big" if lead_in[4] & 64 else "little")
            if length == 2**64 - 1:
                raise cut_off("its writer stopped before finishing the last segment")
            offset += _LEAD_IN_BYTES + length
    if offset > size:
        raise cut_off(f"its last segment lacks {offset - size:,} bytes")


def _chosen_channels(request: Request, groups: dict[str, list[Any]]) -> list[Any]:
    if asked := request.selected(groups):
        return [channel for name in asked for channel in groups[name]]
    every = [channel for channels in groups.values() for channel in channels]
    if len({channel.name for channel in every}) == len(every):
        # Names that never repeat are different sensors, so groups only sort them.
        timings = {(len(c), c.properties.get("wf_increment")) for c in every}
        starts = [start for start in map(_start_of, every) if start]
        together = len(timings) == 1 and (not starts or max(starts) - min(starts) < _SECOND)
        if together or request.unmatched:
            return every
    return groups[request.choose({name: sum(map(len, channels)) for name, channels in groups.items()}, "groups")]


def _start_of(channel: Any) -> np.datetime64 | None:
    start = channel.properties.get("wf_start_time")
    return start if isinstance(start, np.datetime64) and start > _EARLIEST else None


def _trace(channel: Any, file: "_Reopening", began: np.datetime64 | None) -> Trace:
    properties = channel.properties
    unit = properties.get("unit_string") or properties.get("NI_UnitDescription") or properties.get("Unit")
    span = partial(_span, channel, file)
    if channel.dtype.kind == "M":
        first = span(0, 1)[0]
        return Trace(
            channel.name, None, len(channel), None, lambda a, b: (span(a, b) - first) / _SECOND, 0, _utc(first), "both"
        )
    size_s = conversion_factor(properties.get("wf_xunit_string"), "s") or 1.0
    step_s = float(properties.get("wf_increment") or 0) * size_s or None
    start = _start_of(channel)
    # A step of exactly one, with no date and no unit, is what LabVIEW writes for a plain array.
    if step_s == 1 and not start and not properties.get("wf_xunit_string"):
        step_s = None
    offset_s = float(properties.get("wf_start_offset") or 0) * size_s
    start_s = offset_s + (float((start - began) / _SECOND) if start and began else 0.0)
    start_time = _utc(start + np.timedelta64(round(offset_s * 1e6), "us")) if start else None
    return Trace(channel.name, unit and str(unit), len(channel), step_s, span, start_s, start_time)


def _span(channel: Any, file: "_Reopening", start: int, stop: int) -> np.ndarray:
    with file:
        return channel[start:stop]


def _utc(moment: np.datetime64) -> datetime:
    return moment.astype("datetime64[us]").item().replace(tzinfo=UTC)


class _Reopening:
    """A file that is open only inside ``with``, so that parsed metadata outlives the handle."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._file: io.BufferedReader | None = None

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
        self._file = None
        self._lock.release()

    def __getattr__(self, name: str) -> Any:
        self._file = self._file or self._path.open("rb")
        return getattr(self._file, name)
