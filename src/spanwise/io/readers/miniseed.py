"""miniSEED 2 and 3, through pymseed. Gaps are missing samples, and values are as stored, often counts."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from itertools import pairwise, takewhile
from pathlib import Path
from typing import IO

import numpy as np
from pymseed import MS3Record, MS3TraceList, sourceid2nslc

from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.request import Request
from spanwise.io.readers.traces import Trace, table_of
from spanwise.io.tables.assemble import recording_from
from spanwise.records import Recording

_CHUNK_BYTES = 4 << 20
_MOST_GAP = 100


@dataclass(frozen=True)
class _Run:
    """Samples with no gap in them: the `place`-th such run in a chunk of the file."""

    source_id: str
    rate_hz: float
    start_ns: int
    n_samples: int
    chunk: tuple[int, int]
    place: int
    dtype: str


def read(request: Request) -> Recording:
    chunks = _chunks(request.path)
    unpacked = lru_cache(maxsize=1)(partial(_unpacked, request.path))
    runs: dict[tuple[str, float], list[_Run]] = {}
    for chunk in chunks:
        # A small file is unpacked now, since its samples will be wanted next.
        found = unpacked(chunk)[0] if len(chunks) == 1 else _unpacked(request.path, chunk, with_samples=False)[0]
        for run in found:
            runs.setdefault((run.source_id, float(f"{run.rate_hz:.4g}")), []).append(run)
    if not runs:
        raise FileProblem("it holds no samples, only logs or headers. Check the export.")
    request.held_bytes += 8 * (chunks[0][1] - chunks[0][0])
    first_ns = min(run.start_ns for same in runs.values() for run in same)

    def trace(same: list[_Run]) -> Trace:
        same.sort(key=lambda run: run.start_ns)
        began_ns, rate_hz = same[0].start_ns, same[0].rate_hz
        starts = np.array([round((run.start_ns - began_ns) * 1e-9 * rate_hz) for run in same])
        stops = starts + [run.n_samples for run in same]
        name = (
            ".".join(sourceid2nslc(same[0].source_id)) if same[0].source_id.startswith("FDSN:") else same[0].source_id
        )
        if stops.max() > _MOST_GAP * (stops - starts).sum():
            raise FileProblem(f"gaps take up over 99% of the time of {name}. Save each event in its own file.")
        if n_gaps := np.count_nonzero(starts[1:] > np.maximum.accumulate(stops)[:-1]):
            request.notes.append(f"{name} has {n_gaps} gaps, whose samples are missing.")

        dtype = np.result_type(*{run.dtype for run in same})

        def span(start: int, stop: int) -> np.ndarray:
            values = np.empty(stop - start, dtype)
            if n_gaps:
                values.fill(np.nan)
            for n in np.flatnonzero((starts < stop) & (stops > start)):
                first, last = max(starts[n], start), min(stops[n], stop)
                samples = unpacked(same[n].chunk)[1][same[n].place]
                values[first - start : last - start] = samples[first - starts[n] : last - starts[n]]
            return values

        began = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=began_ns // 1000)
        return Trace(name, None, int(stops.max()), 1 / rate_hz, span, (began_ns - first_ns) * 1e-9, began)

    return recording_from(request, table_of(request, [trace(same) for same in _in_file_order(request.path, runs)]))


def _chunks(path: Path) -> list[tuple[int, int]]:
    """Cut the file between records."""
    size = path.stat().st_size
    with MS3Record.from_file(str(path), validate_crc=False) as records, path.open("rb") as file:
        lengths = (record.reclen for record in records)
        end = next(lengths, 0)
        edges = [*range(0, size, _CHUNK_BYTES), size]
        # Version 2 nearly always keeps to one length, a power of two, so its records need no walk.
        if end and not size % end and all(_starts_record(file, edge) for edge in edges[:-1]):
            return list(pairwise(edges))
        edges = [0]
        for length in lengths:
            edges += [end] if end - edges[-1] >= _CHUNK_BYTES else []
            end += length
    if end < size:
        raise cut_off("its last record is incomplete")
    return list(pairwise([*edges, end]))


def _starts_record(file: IO[bytes], offset: int) -> bool:
    file.seek(offset)
    return re.match(rb"[\d \0]{6}[DRQM][ \0]", file.read(8)) is not None


def _in_file_order(path: Path, runs: dict[tuple[str, float], list[_Run]]) -> list[list[_Run]]:
    """pymseed sorts channels by name. Only the chunks in which several first appear need a look."""
    by_chunk: dict[tuple[int, int], list[list[_Run]]] = {}
    for same in runs.values():
        by_chunk.setdefault(same[0].chunk, []).append(same)
    for chunk, channels in by_chunk.items():
        places: dict[str, int] = {}
        unseen = {same[0].source_id for same in channels}
        with MS3Record.from_file(str(path), start_byte_offset=chunk[0], validate_crc=False) as records:
            for record in takewhile(lambda _: len(unseen) > 1, records):  # noqa: B023 - used at once
                places.setdefault(record.sourceid, len(places))
                unseen.discard(record.sourceid)
        channels.sort(key=lambda same: places.get(same[0].source_id, len(places)))
    return [same for channels in by_chunk.values() for same in channels]


def _unpacked(path: Path, chunk: tuple[int, int], with_samples: bool = True) -> tuple[list[_Run], list[np.ndarray]]:
    with path.open("rb") as file:
        file.seek(chunk[0])
        records = file.read(chunk[1] - chunk[0])
    runs: list[_Run] = []
    samples = []
    for channel in MS3TraceList.from_buffer(records, unpack_data=with_samples):
        for segment in channel:
            if segment.samprate > 0 and segment.samplecnt:
                timing = segment.samprate, segment.starttime, segment.samplecnt
                dtype = "f4" if segment.sampletype == "f" else "f8"
                runs.append(_Run(channel.sourceid, *timing, chunk, len(runs), dtype))
                samples += [segment.take_np_datasamples()] if with_samples else []
    return runs, samples
