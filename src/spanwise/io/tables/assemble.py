"""Make a recording of a table: its signals, on its time axis."""

from dataclasses import replace
from functools import partial

import numpy as np

from spanwise.io.problems import FileProblem, listed
from spanwise.io.readers.request import HOW_TO_SELECT, Request, Spectrum, channel
from spanwise.io.tables import names
from spanwise.io.tables.roles import Role, roles_of
from spanwise.io.tables.table import Column, Table, letters
from spanwise.io.tables.time_axis import TimeAxis, time_axis
from spanwise.records import Recording
from spanwise.records.units import conversion_factor

_HEAD_VALUES = 1 << 20
_HEAD_ROWS = 4096


def recording_from(request: Request, table: Table, is_spectrum: bool = False) -> Recording:
    if not table.n_rows or not table.columns:
        raise FileProblem("it holds no samples. Check the export.")
    columns = table.columns
    n_head = min(table.n_rows, _HEAD_ROWS, max(_HEAD_VALUES // len(columns), 64))
    is_plain = table.all_signals and not any(names.says_time(column.name) for column in columns)
    head = np.empty((len(columns), 0)) if is_plain else table.read(range(len(columns)), 0, n_head).astype(float)
    roles = roles_of(table, head)
    table, numbers = _one_of_side_by_side(request, table, roles, head)
    columns, head = table.columns, head[:, : table.n_rows]

    def having(role: Role) -> list[int]:
        return [number for number in numbers if roles[number] is role]

    asked = set(request.selected(columns[number].name for number in numbers if columns[number].name))
    signals = [n for n in numbers if columns[n].name in asked and roles[n] is not Role.TIME]
    if not signals:
        signals = having(Role.SIGNAL)
        others = having(Role.COUNTER) + having(Role.FLAG)
        others += [n for n in having(Role.TIME)[1:] if not columns[n].stamp and not names.is_time(columns[n].name)]
        if left_out := [columns[n].name or letters(columns[n].place) for n in sorted(others)]:
            request.notes.append(f"Counters, flags and further clocks were left out: {listed(left_out)}.")
    if not signals:
        raise FileProblem("it holds time stamps or counters, but no signal. Check the export.")
    table = _at_one_rate(table, signals)

    is_spectrum |= table.is_spectrum or (bool(having(Role.FREQUENCY)) and not having(Role.TIME))
    axis = TimeAxis() if is_spectrum else time_axis(request, table, head, having(Role.TIME), having(Role.COUNTER))
    channels = [
        channel(column.name or f"ch{count}", column.unit, column.clock_offset_s, named=bool(column.name))
        for count, column in enumerate((columns[number] for number in signals), 1)
    ]
    return request.recording(
        channels,
        table.n_rows,
        axis.sample_rate_hz,
        partial(table.read, signals),
        axis.start_time,
        axis.times_s,
        Spectrum if is_spectrum else Recording,
    )


def _one_of_side_by_side(
    request: Request, table: Table, roles: list[Role], head: np.ndarray
) -> tuple[Table, list[int]]:
    """Join tables that lie side by side on the same clock, or else choose one. Gives its columns."""
    columns = list(table.columns)
    groups: list[list[int]] = [[]]
    clocks: list[int] = []
    for number, role in enumerate(roles):
        if role is Role.TIME and not clocks:
            clocks.append(number)
        elif role is Role.TIME and _starts_table(table, roles, head, clocks[-1], number):
            clocks.append(number)
            groups.append([])
        groups[-1].append(number)
    if len(groups) == 1:
        return table, groups[0]

    spans = {f"{letters(columns[g[0]].place)}:{letters(columns[g[-1]].place)}": n for n, g in enumerate(groups)}
    lengths = [_n_filled(table, clock) for clock in clocks]
    named = [column.name for column, role in zip(columns, roles, strict=True) if role is Role.SIGNAL and column.name]
    lags = head[clocks] - head[clocks[0]]
    step = abs(np.nanmean(np.diff(head[clocks[0]])))
    in_step = len(set(lengths)) == 1 and bool((np.abs(lags - lags[:, :1]) <= 0.5 * step)[:, : lengths[0]].all())
    asked = request.selected(spans)
    if not asked and in_step and len(set(named)) == len(named):
        lags_s = (lags[:, 0] - lags[:, 0].min()) * (conversion_factor(columns[clocks[0]].unit, "s") or 1)
        for group, lag_s in zip(groups, lags_s, strict=True):
            for number in group:
                columns[number] = replace(columns[number], clock_offset_s=float(lag_s))
        return replace(table, columns=columns), [n for n in range(len(columns)) if n not in clocks[1:]]
    sizes = {span: lengths[number] for span, number in spans.items()}
    chosen = spans[asked[0] if asked else request.choose(sizes, "tables side by side")]
    return replace(table, n_rows=max(lengths[chosen], 1)), groups[chosen]


def _starts_table(table: Table, roles: list[Role], head: np.ndarray, clock: int, number: int) -> bool:
    """Whether a later time column has signals of its own, or is just a second clock."""
    if Role.SIGNAL not in roles[clock:number] or roles[number + 1 : number + 2] != [Role.SIGNAL]:
        return False
    this, first = table.columns[number], table.columns[clock]
    if this.name == first.name or this.place > table.columns[number - 1].place + 1:
        return True
    spans = [np.nanmax(head[each], initial=-np.inf) - head[each, 0] for each in (clock, number)]
    return (this.unit, this.stamp) == (first.unit, first.stamp) and not np.isclose(
        spans[0], spans[1], rtol=0.05, atol=0
    )


def _n_filled(table: Table, number: int) -> int:
    """A column's length without the empty cells that pad it to that of its neighbours."""
    for stop in range(table.n_rows, 0, -_HEAD_VALUES):
        start = max(stop - _HEAD_VALUES, 0)
        if (filled := np.flatnonzero(np.isfinite(table.read([number], start, stop)[0]))).size:
            return start + int(filled[-1]) + 1
    return 0


def _at_one_rate(table: Table, signals: list[int]) -> Table:
    by_step: dict[float, list[Column]] = {}
    for column in (table.columns[number] for number in signals):
        if column.step_s:
            by_step.setdefault(column.step_s, []).append(column)
    if len(by_step) > 1:
        rates = "; ".join(f"{listed(c.name for c in same)} at {1 / step_s:g} Hz" for step_s, same in by_step.items())
        raise FileProblem(f"its channels have different rates: {rates}. Pick those of one rate with {HOW_TO_SELECT}.")
    if len({column.step_s for column in table.columns} - {None}) > 1 and by_step:
        n_rows = max(_n_filled(table, number) for number in signals)
        return replace(table, step_s=next(iter(by_step)), n_rows=n_rows)
    return table
