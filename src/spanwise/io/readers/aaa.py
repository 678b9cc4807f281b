"""The .aaa text files of the Z24 bridge: a name, a count, a time step, then one value in g to a line."""

import re
from datetime import datetime

import numpy as np

from spanwise.io.dates import moment
from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.request import Request
from spanwise.io.readers.traces import Trace, table_of
from spanwise.io.tables.assemble import recording_from
from spanwise.records import Recording

_END = b"Timehistories end here"
_MOST_BYTES = 64 << 20


def read(request: Request) -> Recording:
    if request.path.stat().st_size > _MOST_BYTES:
        raise FileProblem(f"it is over {_MOST_BYTES >> 20} MB, which no .aaa file is. Check that it is one.")
    return recording_of(request, {request.path.stem: request.path.read_bytes()})


def recording_of(request: Request, files: dict[str, bytes]) -> Recording:
    """One channel from each file's bytes."""
    traces = [_trace(name, text) for name, text in files.items()]
    request.held_bytes += 8 * sum(trace.n_samples for trace in traces)
    return recording_from(request, table_of(request, traces))


def start_in(text: bytes) -> datetime | None:
    """When the first segment began, from a file's footer."""
    found = re.search(rb"Segment #1\s+Start\s*:([^\r\n]*)", text)
    return moment(found[1].decode("latin_1")) if found else None


def _trace(name: str, text: bytes) -> Trace:
    body, _, footer = text.partition(_END)
    _, count, step_s, numbers = body.split(b"\n", 3)
    values = np.array(numbers.split(), float)
    if len(values) != int(count) or not footer:
        raise cut_off(f"{name} holds {len(values):,} of {int(count):,} samples, and ends early")
    return Trace(name, "g", len(values), float(step_s), lambda a, b: values[a:b], start_time=start_in(footer))
