"""Universal File Format, dataset 58, as text or binary. Each set is one channel."""

import mmap
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from spanwise.io.cells import decoded
from spanwise.io.dates import AmbiguousDate, day_comes_first, moment
from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.raw import RawArray, opener_of
from spanwise.io.readers.request import Request
from spanwise.io.readers.traces import Trace, table_of
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.spool import MEMORY_BYTES, Spool
from spanwise.records import Recording
from spanwise.records.units import conversion_factor, quantity_of

_OPENING = re.compile(rb"\s*-1 *\r?\n *(\d+)([bB]?)([^\n]*)\n")
_CLOSING = re.compile(rb"\n {4}-1 *(?=\r?\n|\r?\Z)")
_CLOSING_AFTER_BINARY = re.compile(rb"\s{0,8}-1 *(?=\r?\n|\r?\Z)")
_HEADER_LINES = 11
_TIME_RESPONSE, _UNKNOWN = 1, 0
_DIRECTIONS = {1: "X", 2: "Y", 3: "Z", 4: "RX", 5: "RY", 6: "RZ"}


@dataclass(frozen=True)
class _Set:
    trace: Trace
    is_time: bool
    other_name: str
    abscissa: Trace | None


def read(request: Request) -> Recording:
    sets = []
    with request.path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        offset, count = 3 if data[:3] == b"\xef\xbb\xbf" else 0, 0
        while opening := _OPENING.match(data, offset):
            count += 1
            try:
                found, offset = _next_set(request, data, opening)
            except (ValueError, IndexError) as error:
                raise FileProblem(
                    f"set {count} is damaged or in an unknown dialect ({error}). Export it again, as text."
                ) from error
            sets += [found] if found else []
        if data[offset : offset + 200].strip(b" \r\n\0\x1a"):
            raise FileProblem(f"set {count + 1} does not begin as a universal file's must. Export it again.")
    if not sets:
        raise FileProblem("it holds no dataset 58, only geometry or modes. Export the time histories.")

    if in_time := [each for each in sets if each.is_time]:
        if len(in_time) < len(sets):
            request.notes.append(f"{len(sets) - len(in_time)} sets that are not time histories were left out.")
        sets = in_time
    traces = [each.trace for each in sets]
    # Some programs put the same title on every set, and tell channels apart by node.
    titles, others = {trace.name for trace in traces}, {each.other_name for each in sets}
    if len(others) > len(titles) or "" in titles:
        traces = [replace(each.trace, name=each.other_name) for each in sets]
    if in_time and (clock := sets[0].abscissa):
        stamps = clock.read(0, clock.n_samples)
        if not all(e.abscissa and np.array_equal(e.abscissa.read(0, e.abscissa.n_samples), stamps) for e in sets):
            raise FileProblem("its sets have different uneven time axes. Export them evenly spaced, or one to a file.")
        traces.insert(0, clock)
    return recording_from(request, table_of(request, traces), is_spectrum=not in_time)


def _next_set(request: Request, data: mmap.mmap, opening: re.Match[bytes]) -> tuple[_Set | None, int]:
    """The set that begins at `opening`, if it is a function, and where the next one may begin."""
    if int(opening[1]) != 58:
        return None, _closing(data, opening.end() - 1).end()
    data.seek(opening.end())
    raw = [data.readline() for _ in range(_HEADER_LINES)]
    if not raw[-1].endswith(b"\n"):
        raise cut_off("it ends inside a set's header")
    header, body = b"".join(raw), data.tell()
    lines = (header.decode() if header.isascii() else decoded(header)).split("\n")
    # Fields touch where a number fills its width, as in 0.00000E+00-1.00000E+00.
    kind, n_points, is_even, first, step = map(
        float, re.findall(r"[+-]?[\d.]+(?:E[+-]?\d+)?", lines[6].upper().replace("D", "E"))[:5]
    )
    if kind not in (2, 4, 5, 6) or n_points < 1:
        raise ValueError(f"data type {kind:g}, {n_points:g} points")
    shape = int(n_points), (1 if kind < 5 else 2) + (not is_even)

    if opening[2]:
        order = "<" if int(opening[3].split()[0]) == 1 else ">"
        dtype = np.dtype(order + ("f4" if kind in (2, 5) else "f8"))
        stored = RawArray(opener_of(request.path), body, shape, dtype)
        if body + stored.nbytes > len(data):
            raise cut_off(f"the set {lines[0].strip()!r} lacks samples")
        if not (closing := _CLOSING_AFTER_BINARY.match(data, body + stored.nbytes)):
            raise ValueError(f"its binary block is not {stored.nbytes} bytes long")

        def column(place: int, start: int, stop: int) -> np.ndarray:
            return stored.span(0, start, stop)[place]
    else:
        closing = _closing(data, body - 1)
        values = _numbers(data[body : closing.start()], shape)
        spool = Spool(MEMORY_BYTES - request.held_bytes)
        spool.append(values.T)
        request.held_bytes += spool.held_bytes

        def column(place: int, start: int, stop: int) -> np.ndarray:
            return spool.read([place], start, stop)[0] if stop > start else np.empty(0)

    function, x_unit = int(lines[5][:5]), _label(lines[7][47:67])
    by_time = int(lines[7][:10]) == 17 or quantity_of(x_unit) == "time"
    is_time = (
        kind < 5
        and quantity_of(x_unit) != "frequency"
        and (function == _TIME_RESPONSE or (function == _UNKNOWN and by_time))
    )
    size_s = (conversion_factor(x_unit, "s") if is_time else None) or 1.0
    began = None
    with suppress(AmbiguousDate):
        began = moment(lines[2], day_comes_first([lines[2]], request.options.date_order))
    trace = Trace(
        _label(lines[0]) or "",
        _label(lines[8][47:67]),
        shape[0],
        step * size_s if is_even and step else None,
        partial(column, 0 if is_even else 1),
        first * size_s,
        began,
    )
    abscissa = None if is_even else Trace("time", x_unit or "s", shape[0], None, partial(column, 0))
    return _Set(trace, is_time, _node_name(lines[5]), abscissa), closing.end()


def _closing(data: mmap.mmap, start: int) -> re.Match[bytes]:
    if closing := _CLOSING.search(data, start):
        return closing
    raise cut_off("its last set has no end")


def _numbers(text: bytes, shape: tuple[int, int]) -> np.ndarray:
    text = text.replace(b"D", b"E")
    try:
        values = np.array(text.split(), float)
    except ValueError:
        values = np.array(re.findall(rb"[+-]?\d*\.\d+(?:[eE][+-]\d{2,3}(?![.\d]))?|\S+", text), float)
    n_values = shape[0] * shape[1]
    # Some programs fill the last line with zeros.
    if not 0 <= len(values) - n_values < 6:
        raise ValueError(f"{len(values)} values where its header says {n_values}")
    return values[:n_values].reshape(shape)


def _label(field: str) -> str | None:
    return None if field.strip().upper() in ("", "NONE") else field.strip()


def _node_name(line: str) -> str:
    """A channel by where it was measured, as in ``12+Z``."""
    with suppress(ValueError):
        node, direction = int(line[41:51]), int(line[51:55])
        if node:
            return f"{node}{'-' if direction < 0 else '+'}{_DIRECTIONS.get(abs(direction), '')}".rstrip("+")
    return _label(line[31:41]) or ""
