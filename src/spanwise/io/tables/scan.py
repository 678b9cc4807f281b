"""Walk through rows of cells, from a text file or a sheet, and gather each table in them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from spanwise.io.cells import number, snake_case
from spanwise.io.problems import FileProblem
from spanwise.io.readers.request import Request
from spanwise.io.tables.filling import Filling
from spanwise.io.tables.layout import Layout, find_layout
from spanwise.io.tables.names import says_time
from spanwise.io.tables.preamble import stated_length, stated_start, stated_step_s
from spanwise.io.tables.rows import Row, cell_at
from spanwise.io.tables.table import Column, Table

_WINDOW_ROWS = 100
_LONGEST_PREAMBLE_ROWS = 6400
_MOST_TABLES = 500
_MOST_SETTINGS = 15
_MOST_COLUMNS = 8192


class Cursor(Protocol):
    """A place in rows of cells."""

    decimal: str
    loosely_cut: bool

    def peek(self, n_rows: int) -> list[Row]:
        """The next rows, with their cells stripped."""

    def skip(self, n_rows: int) -> None:
        """Move past some of the rows of the last `peek`."""

    def line_of(self, row: int) -> int:
        """The line number of a row of the last `peek`."""

    def pour(self, filling: Filling) -> bool:
        """Move on quickly through rows of plain values, and say whether there were any."""


def scan(cursor: Cursor, date_order: str | None) -> list[Filling]:
    """Every table, in order. Blocks under the same header are one table, unless time starts over."""
    tables: list[Filling] = []
    filling = None
    while filling := _next_table(cursor, tables, filling, date_order):
        n_rows = _WINDOW_ROWS
        while True:
            n_rows = _WINDOW_ROWS if cursor.pour(filling) else min(2 * n_rows, 8192)
            rows = cursor.peek(n_rows)
            n_used, at_header = filling.add_rows(rows, cursor.line_of)
            cursor.skip(n_used)
            if at_header or not rows:
                break
    return [filling for filling in tables if filling.spool.n_rows]


def _next_table(
    cursor: Cursor, tables: list[Filling], current: Filling | None, date_order: str | None
) -> Filling | None:
    """Move to the next row of samples, and give the table that it belongs to."""
    n_rows = _WINDOW_ROWS
    while rows := cursor.peek(n_rows):
        if known := _known_table(rows, tables):
            filling, first_row = known
            preamble = _lines(rows[:first_row])
            if not _follows_on(filling, rows[first_row], preamble, cursor.decimal, date_order):
                filling = _added(tables, Filling(filling.layout, cursor.decimal, preamble))
            else:
                filling.resume()
            cursor.skip(first_row)
            return filling
        if max(map(len, rows)) > _MOST_COLUMNS:
            raise FileProblem(f"it has over {_MOST_COLUMNS:,} columns. Save one sample to a row, or use .npy.")
        layout = find_layout(rows, cursor.decimal, cursor.loosely_cut)
        is_sure = layout and not layout.is_labelled and layout.first_row < len(rows) - 16
        if is_sure or len(rows) < n_rows or n_rows >= _LONGEST_PREAMBLE_ROWS:
            if layout is None:
                return None
            if current and _goes_on(current, layout, rows[layout.first_row], cursor.decimal):
                current.pass_over(rows, range(layout.first_row), cursor.line_of)
                filling = current
            elif tables and layout.is_labelled and not layout.names_row:
                return None
            else:
                filling = _added(tables, Filling(layout, cursor.decimal, _preamble(rows, layout)))
            # Its first row is taken as it is, so that the scan always moves on.
            cursor.skip(layout.first_row)
            filling.add_rows(cursor.peek(1), cursor.line_of)
            cursor.skip(1)
            return filling
        n_rows *= 4
    return None


def _goes_on(filling: Filling, layout: Layout, row: Row, decimal: str) -> bool:
    """Whether the text before `row` was only a remark, though it may look like names."""
    if (layout.core, layout.is_labelled) != (filling.layout.core, filling.layout.is_labelled):
        return False
    if layout.names_row and (layout.clock is None or says_time(cell_at(layout.names_row, layout.clock))):
        return False
    return _follows_on(filling, row, [], decimal, None)


def _added(tables: list[Filling], filling: Filling) -> Filling:
    if len(tables) == _MOST_TABLES:
        raise FileProblem(f"it holds over {_MOST_TABLES} separate tables. Export one recording to a file.")
    tables.append(filling)
    return filling


def _known_table(rows: list[Row], tables: list[Filling]) -> tuple[Filling, int] | None:
    """The table whose names come again before any samples do, and its next row."""
    by_names = {tuple(filling.layout.names_row): filling for filling in tables if filling.layout.names_row}
    for line, row in enumerate(rows if by_names else ()):
        if filling := by_names.get((re.sub(r"^[#%]+\s*", "", row[0]), *row[1:]) if row else ()):
            first = next((n for n in range(line + 1, len(rows)) if filling.holds_samples(rows[n])), None)
            return None if first is None else (filling, first)
        if re.match(r"[+-]?\d+([.,]\d+|$)", next(filter(None, row), "")):
            break
    return None


def _follows_on(filling: Filling, row: Row, preamble: list[str], decimal: str, date_order: str | None) -> bool:
    n_rows, clock = filling.spool.n_rows, filling.layout.clock
    if clock is not None and n_rows:
        now = number(cell_at(row, clock), decimal)
        return now is None or not now < filling.spool.read([filling.places.index(clock)], n_rows - 1, n_rows)[0, 0]
    began, resumed = stated_start(filling.preamble, date_order), stated_start(preamble, date_order)
    step_s = _step_s(preamble)
    if not (began and resumed and step_s) or began == resumed:
        return True
    # The computer stamps each block as it arrives, so its times wander a little.
    return abs((resumed - began).total_seconds() - n_rows * step_s) < max(0.1, 2 * step_s, 1e-3 * n_rows * step_s)


def _lines(rows: Sequence[Row]) -> list[str]:
    return ["\t".join(row[:64]).strip() for row in rows if any(row)]


def _preamble(rows: list[Row], layout: Layout) -> list[str]:
    """The lines above a table, then the settings that stand beside it or its names."""
    above = rows[: layout.first_row]
    beside = [row[: layout.core[0]] for row in rows[layout.first_row :][:20]]
    stacked = [list(pair) for pair in zip(*above[-2:], strict=False)][layout.core[-1] + 1 :]
    return _lines(above + beside + stacked)


def _step_s(preamble: list[str]) -> float | None:
    return next(filter(None, map(stated_step_s, reversed(preamble))), None)


def finished(request: Request, filling: Filling, first_preamble: list[str]) -> Table:
    """A gathered table, with what the lines above it, or at the top of the file, state."""
    table = filling.table(request)
    preamble = filling.preamble if filling.preamble is first_preamble else first_preamble + filling.preamble
    is_spectrum = any(re.match(r"(?i)(x_dimension\t+frequency|horizontal units?\t+hz)", line) for line in preamble)
    n_stated, width = stated_length(preamble), len(table.columns)
    if width > 2 and not filling.layout.names_row and 0 <= table.n_rows * width - n_stated < width:
        request.notes.append(f"Its header counts {n_stated:,} samples, so it was read as one channel, row by row.")
        table = _unwrapped(table, n_stated)
    elif n_stated > table.n_rows + 1:
        request.notes.append(f"Its header says {n_stated:,} samples, but it holds {table.n_rows:,}. It may be cut off.")
    start_time = stated_start(preamble, request.options.date_order)
    return replace(table, step_s=_step_s(preamble), start_time=start_time, is_spectrum=is_spectrum)


def _unwrapped(table: Table, n_samples: int) -> Table:
    values = table.read(range(len(table.columns)), 0, table.n_rows).T.reshape(1, -1)
    return Table([Column()], n_samples, lambda _, start, stop: values[:, start:stop])


def chosen_table(request: Request, tables: list[Filling]) -> Table:
    """The table that the user asked for, or the evident one."""
    headings = {snake_case(column.name) for filling in tables for column in filling.layout.columns}
    if headings & {"sample_rate_hz", "start_s", "stop_s"} and tables[0].layout.is_labelled:
        raise FileProblem("it looks like a manifest, but has no column named file. Add or rename one.")
    top = tables[0].preamble if tables else []
    # A few lines of a word and a number are settings, as in a file that was cut off in its preamble.
    tables = [each for each in tables if each.spool.n_rows > _MOST_SETTINGS or not each.layout.is_labelled]
    if not tables:
        raise FileProblem(
            "no table of numbers was found in it. Check that it is a data file, or a manifest with a column named file."
        )
    by_name = {f"table {count}": filling for count, filling in enumerate(tables, 1)}
    name = request.choose({name: filling.spool.n_rows for name, filling in by_name.items()}, "tables")
    return finished(request, by_name[name], top)
