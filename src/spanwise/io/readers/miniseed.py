"""miniSEED 2 and 3, through pymseed. Gaps are missing samples, and values are as stored, often counts."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from pathlib import Path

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


def read(request: Request) -> Recording:
    chunks, source_ids = _chunks(request.path)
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

        def span(start: int, stop: int) -> np.ndarray:
            values = np.full(stop - start, np.nan)
            for n in np.flatnonzero((starts < stop) & (stops > start)):
                first, last = max(starts[n], start), min(stops[n], stop)
                samples = unpacked(same[n].chunk)[1][same[n].place]
                values[first - start : last - start] = samples[first - starts[n] : last - starts[n]]
            return values

        began = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=began_ns // 1000)
        return Trace(name, None, int(stops.max()), 1 / rate_hz, span, (began_ns - first_ns) * 1e-9, began)

    in_file_order = sorted(runs, key=lambda key: source_ids.index(key[0]))
    return recording_from(request, table_of(request, [trace(runs[key]) for key in in_file_order]))


def _chunks(path: Path) -> tuple[list[tuple[int, int]], list[str]]:
    """Cut the file between records. Also gives the channels in the order in which they first come."""
    edges, offset = [0], 0
    source_ids: dict[str, None] = {}
    with MS3Record.from_file(str(path), validate_crc=False) as records:
        for record in records:
            source_ids[record.sourceid] = None
            offset += record.reclen
            if offset - edges[-1] >= _CHUNK_BYTES:
                edges.append(offset)
    if offset < path.stat().st_size:
        raise cut_off("its last record is incomplete")
    return list(zip(edges, [*edges[1:], offset], strict=True))[: len(edges) - (edges[-1] == offset)], list(source_ids)


def _unpacked(path: Path, chunk: tuple[int, int], with_samples: bool = True) -> tuple[list[_Run], list[np.ndarray]]:
    with path.open("rb") as file:
        file.seek(chunk[0])
        records = file.read(chunk[1] - chunk[0])
    runs: list[_Run] = []
    samples = []
    for channel in MS3TraceList.from_buffer(records, unpack_data=with_samples):
        for segment in channel:
            if segment.samprate > 0 and segment.samplecnt:
                runs.append(
                    _Run(channel.sourceid, segment.samprate, segment.starttime, segment.samplecnt, chunk, len(runs))
                )
                samples += [segment.take_np_datasamples()] if with_samples else []
    return runs, samples
