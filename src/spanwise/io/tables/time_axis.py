"""The rate, start and stamps of a table, from its time columns and its header."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

from spanwise.io.dates import EXCEL_EPOCH
from spanwise.io.readers.request import Request
from spanwise.io.stamps import EVEN_WITHIN, rate_behind_rounding, tidy
from spanwise.io.tables import names
from spanwise.io.tables.table import Table
from spanwise.records.units import conversion_factor, quantity_of

_BLOCK = 1 << 17
_DAY_S = 86400.0
_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIX_RANGE_S = (6e8, 4.2e9)
_LABVIEW_RANGE_S = (3e9, 4.2e9)
_LABVIEW_EPOCH = datetime(1904, 1, 1, tzinfo=UTC)
_MATLAB_RANGE_DAYS = (719_529, 767_011)
_EXCEL_RANGE_DAYS = (25_569, 73_051)
_LOG_STEPS_S = (2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200, 10800, 21600, 43200)
# No logger waits this long between samples, so the unit is wrong.
_ABSURD_STEP_S = 4e6


@dataclass(frozen=True)
class TimeAxis:
    sample_rate_hz: float | None = None
    start_time: datetime | None = None
    times_s: np.ndarray | None = None


@dataclass(frozen=True)
class _Clock:
    """Time as a sum of columns, each with its size in seconds. A size of None is not known."""

    name: str
    parts: dict[int, float | None]
    origin: datetime | None = None


def time_axis(
    request: Request, table: Table, head: np.ndarray, times: Sequence[int], counters: Sequence[int]
) -> TimeAxis:
    """The time axis, given which columns are times and which are counters."""
    stated = TimeAxis(table.step_s and tidy(1 / table.step_s, 1e-12), table.start_time)
    known_step_s = table.step_s or (request.options.sample_rate_hz and 1 / request.options.sample_rate_hz)
    clocks = _clocks(request, table, head, times, known_step_s)
    for clock in clocks:
        if clock.origin:
            first_s = sum(head[column, 0] * (size or 0) for column, size in clock.parts.items())
            if np.isfinite(first_s):
                stated = replace(stated, start_time=clock.origin + timedelta(seconds=first_s))
                break

    def n_ticks(clock: _Clock) -> int:
        values = sum(head[column] * (size or 1) for column, size in clock.parts.items())
        return int(np.count_nonzero(np.abs(np.diff(values)) > 0))

    running = [clock for clock in clocks if n_ticks(clock)]
    if usable := [clock for clock in running if None not in clock.parts.values()]:
        # Of equally fine clocks the first counts, but elapsed time is exact where a date is rounded.
        finest = max(map(n_ticks, usable))
        fine = [clock for clock in usable if n_ticks(clock) >= 0.9 * finest]
        best = min(fine, key=lambda clock: clock.origin is not None)
        if running[0] not in usable:
            request.notes.append(f"The unit of {running[0].name!r} is missing or wrong; {best.name!r} gave the time.")
        return _from_stamps(request, table, best, stated)
    if running:
        request.notes.append(
            f"The unit of its time column {running[0].name!r} is missing or cannot be right: "
            "give it with --time-unit or the manifest column time_unit."
        )
    elif request.options.time_unit and not clocks:
        request.notes.append("It has no time column, so the given unit of time was not used.")
    elif counters and known_step_s and np.median(np.diff(head[counters[0]])) == 1:
        # A counter that skips shows lost samples. One that starts over shows nothing.
        counted = _from_stamps(request, table, _Clock("", {counters[0]: known_step_s}), stated)
        if counted.times_s is not None and (np.diff(counted.times_s) > 0).all():
            return counted
    return stated


def _clocks(
    request: Request, table: Table, head: np.ndarray, times: Sequence[int], known_step_s: float | None
) -> list[_Clock]:
    columns = table.columns
    by_name = {"_".join(names.words(column.name)).removesuffix("s"): n for n, column in enumerate(columns)}
    if {"hour", "minute", "second"} <= by_name.keys():
        sizes = {"hour": 3600.0, "minute": 60.0, "second": 1.0, "millisecond": 1e-3, "day": _DAY_S}
        return [_Clock("second", {by_name[name]: size for name, size in sizes.items() if name in by_name})]
    date = next((number for number in times if columns[number].stamp == "date"), None)
    clocks: list[_Clock] = []
    for number in times:
        column = columns[number]
        if column.stamp == "clock" and date is not None:
            clocks.insert(0, _Clock(column.name, {date: 1.0, number: 1.0}, columns[date].origin))
        elif column.stamp:
            clocks.append(_Clock(column.name, {number: 1.0}, column.origin))
        elif (values := head[number][np.isfinite(head[number])]).size:
            size_s, origin = _size_and_origin(request, column.name, column.unit, values, known_step_s)
            # A day number with no time of day would put the start at midnight.
            is_bare_day = size_s == _DAY_S and not (values % 1).any()
            clocks.append(_Clock(column.name or "1", {number: size_s}, None if is_bare_day else origin))
    return clocks


def _size_and_origin(
    request: Request, name: str, unit: str | None, values: np.ndarray, known_step_s: float | None
) -> tuple[float | None, datetime | None]:
    """How many seconds a numeric time column's unit is, and the date that it counts from."""
    first = float(values[0])
    forward = np.diff(values)[np.diff(values) > 0]
    step = float(np.median(forward)) if forward.size else 0.0
    unit = request.options.time_unit or (unit if quantity_of(unit) == "time" else names.time_unit_in(name))
    size_s = conversion_factor(unit, "s") if unit else None

    for size in [size_s] if size_s else (1.0, 1e-3, 1e-6, 1e-9):
        # A logger's uptime in microseconds is as large as a date in seconds, but it steps in thousands.
        is_uptime = not unit and size == 1 and step > 100 and step % 60 != 0
        if _UNIX_RANGE_S[0] < first * size < _UNIX_RANGE_S[1] and size <= 1 and not is_uptime:
            return size, _LABVIEW_EPOCH if first * size > _LABVIEW_RANGE_S[0] else _UNIX_EPOCH
    says_date = size_s == _DAY_S or (not unit and "dat" in name.lower())
    if says_date and _EXCEL_RANGE_DAYS[0] < first < _EXCEL_RANGE_DAYS[1]:
        return _DAY_S, EXCEL_EPOCH
    if size_s:
        return (size_s if step * size_s < _ABSURD_STEP_S else None), None
    if request.path.suffix.lower() == ".mat" and _MATLAB_RANGE_DAYS[0] < first < _MATLAB_RANGE_DAYS[1]:
        request.notes.append(f"Its time {name!r} was read as MATLAB day numbers.")
        return _DAY_S, None
    whole = not (values % 1).any()
    if known_step_s and step:
        for size in (1.0, 1e-3, 1e-6, 1e-9):
            if 0.5 < step * size / known_step_s < 2:
                return size, None
        if whole and step == 1 and len(forward) > 0.9 * len(values):
            return known_step_s, None
    # Whole numbers are as often milliseconds or a count as seconds, and 45365.917 may be a spreadsheet's date.
    is_log_in_days = step < 2e-5 or np.isclose(step * _DAY_S, _LOG_STEPS_S, rtol=0.005).any()
    if whole or (is_log_in_days and _EXCEL_RANGE_DAYS[0] < first < _EXCEL_RANGE_DAYS[1]):
        return None, None
    if names.words(name) != ["x", "value"]:
        request.notes.append(f"Its time column {name or '1'!r} has no unit, and was read as seconds.")
    return 1.0, None


def _from_stamps(request: Request, table: Table, clock: _Clock, stated: TimeAxis) -> TimeAxis:
    columns, sizes = list(clock.parts), np.array(list(clock.parts.values()), float)[:, None]
    first = table.read(columns, 0, 1)
    first = np.where(np.isfinite(first), first, 0).astype(first.dtype)

    def elapsed_s(start: int, stop: int) -> np.ndarray:
        parts = (table.read(columns, start, stop) - first) * sizes
        return parts[0] if len(parts) == 1 else parts.sum(axis=0)

    n_rows, times_s = table.n_rows, None
    shortest_s, longest_s = _step_range_s(elapsed_s, n_rows)
    span_s = float(elapsed_s(n_rows - 1, n_rows)[0])
    if np.isnan(shortest_s):
        times_s = _completed(_whole(elapsed_s, n_rows))
        shortest_s, longest_s, span_s = np.diff(times_s).min(), np.diff(times_s).max(), times_s[-1]
        request.notes.append("Rows without a time stamp were spaced evenly between those with one.")
    step_s = span_s / (n_rows - 1)
    if step_s > 0 and max(longest_s - step_s, step_s - shortest_s) <= EVEN_WITHIN * step_s:
        # Stamps that passed through float32 are off by a part in ten million, however even their steps.
        doubt = max((longest_s - shortest_s) / span_s, 1e-7)
        if stated.sample_rate_hz and abs(stated.sample_rate_hz * step_s - 1) <= 2 * doubt:
            return stated
        _note_contradiction(request, stated, 1 / step_s)
        return replace(stated, sample_rate_hz=_rate_hz(step_s, min(doubt, 1e-6)))

    times_s = _whole(elapsed_s, n_rows) if times_s is None else times_s
    fitted_hz = rate_behind_rounding(times_s) if stated.sample_rate_hz else None
    if stated.sample_rate_hz and fitted_hz and abs(fitted_hz / stated.sample_rate_hz - 1) < EVEN_WITHIN:
        agrees = abs(times_s[-1] - (n_rows - 1) / stated.sample_rate_hz) <= longest_s - shortest_s
        return stated if agrees else replace(stated, sample_rate_hz=fitted_hz)
    if times_s[-1] > 0:
        _note_contradiction(request, stated, (n_rows - 1) / times_s[-1])
    return replace(stated, sample_rate_hz=None, times_s=times_s)


def _rate_hz(step_s: float, doubt: float) -> float:
    """The roundest rate that the stamps allow. For a slow log it is the step that is round."""
    return 1 / tidy(step_s, doubt) if step_s > 1 else tidy(1 / step_s, doubt)


def _whole(elapsed_s: Callable[[int, int], np.ndarray], n_rows: int) -> np.ndarray:
    times_s = np.empty(n_rows)
    for start in range(0, n_rows, _BLOCK):
        times_s[start : start + _BLOCK] = elapsed_s(start, min(start + _BLOCK, n_rows))
    return times_s


def _step_range_s(elapsed_s: Callable[[int, int], np.ndarray], n_rows: int) -> tuple[float, float]:
    """The shortest and the longest step; NaN if a stamp is missing."""
    ends = []
    for start in range(0, n_rows - 1, _BLOCK):
        steps = np.diff(elapsed_s(start, min(start + _BLOCK + 1, n_rows)))
        ends += [steps.min(), steps.max()]
    return float(np.min(ends)), float(np.max(ends))


def _completed(times_s: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(np.isfinite(times_s))
    step_s = (times_s[known[-1]] - times_s[known[0]]) / (known[-1] - known[0])
    rows = np.arange(len(times_s))
    times_s = np.interp(rows, known, times_s[known]) + (rows - rows.clip(known[0], known[-1])) * step_s
    return times_s - times_s[0]


def _note_contradiction(request: Request, stated: TimeAxis, rate_hz: float) -> None:
    if stated.sample_rate_hz and abs(rate_hz / stated.sample_rate_hz - 1) > EVEN_WITHIN:
        request.notes.append(
            f"Its header says {stated.sample_rate_hz:g} Hz, but its stamps come at {rate_hz:g} Hz on "
            "average. The stamps were used."
        )
