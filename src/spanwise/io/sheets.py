"""Small tables that people keep by hand: manifests and lists of labelled spans."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from spanwise.io.cells import decimal_mark, decoded, is_missing, number, snake_case
from spanwise.io.dates import day_comes_first, moment
from spanwise.io.problems import FileProblem
from spanwise.io.readers import SPREADSHEET, format_by_name

_HEAD_BYTES = 16 << 10
_HEAD_ROWS = 50
_MOST_BYTES = 256 << 20

#: Says whether a row of column names, and the first row below it, are the table that is wanted.
HeaderTest = Callable[[list[str], list[str]], bool]


@dataclass(frozen=True)
class Sheet:
    """Columns of text by name. `lines` has each row's line number, for messages."""

    columns: dict[str, list[str]]
    lines: list[int]
    delimiter: str

    def text(self, name: str) -> list[str | None]:
        return [cell or None for cell in self.columns.get(name, [""] * len(self.lines))]

    def holds_numbers(self, name: str) -> bool:
        """Whether most filled cells are numbers, so that the others are mistakes."""
        cells = [cell for cell in self.columns[name] if not is_missing(cell)]
        return 2 * sum(number(c) is not None or number(c, ",") is not None for c in cells) > len(cells)

    def numbers(self, name: str, strictly: bool) -> np.ndarray:
        """A column's numbers. Taken `strictly`, a failed formula such as #REF! is no empty cell."""
        cells = self.columns[name]
        mark = decimal_mark(set(cells)) or self._decimal_mark(name)
        values = {
            cell: np.nan if is_missing(cell) and number(cell) is None else number(cell, mark) for cell in set(cells)
        }
        for line, cell in zip(self.lines, cells, strict=True):
            if values[cell] is None or (strictly and cell.startswith("#")):
                raise FileProblem(
                    f"line {line}: {name} is {cell!r}, which is not a number like the others. "
                    f"Write it as in 12{mark}5, or leave it empty."
                )
        return np.array([values[cell] for cell in cells], float)

    def _decimal_mark(self, name: str) -> str:
        """For a column whose cells all read both ways, such as 12,000 or 1.250."""
        if mark := decimal_mark({cell for cells in self.columns.values() for cell in cells}):
            return mark
        for line, cell in zip(self.lines, self.columns[name], strict=True):
            if re.search(r"\d,\d" if self.delimiter != ";" else r"\d\.\d", cell) and number(cell) is not None:
                raise FileProblem(
                    f"line {line}: {name} is {cell!r}, whose mark may set off thousands or decimals. "
                    "Write it without grouping, or with another number of decimals."
                )
        return "," if self.delimiter == ";" else "."

    def times(self, name: str, date_order: str | None) -> list[datetime | None]:
        cells = self.columns[name]
        day_first = day_comes_first(cells, date_order)
        moments = {cell: moment(cell, day_first) for cell in set(cells) if not is_missing(cell)}
        for line, cell in zip(self.lines, cells, strict=True):
            if cell in moments and moments[cell] is None:
                raise FileProblem(
                    f"line {line}: {name} is {cell!r}, which is not a date. Write it as 2024-03-31 14:00:00."
                )
        return [moments.get(cell) for cell in cells]


def time_column(moments: list[datetime | None]) -> pd.Series:
    """Times as a column. Offsets that differ, as across a change to summer time, become UTC."""
    offsets = {each.utcoffset() for each in moments if each is not None}
    if None in offsets and len(offsets) > 1:
        raise FileProblem("some times have a zone and some have none. Give all of them one, or none.")
    return pd.to_datetime(pd.Series(moments, dtype=object), utc=len(offsets) > 1)


def read_sheet(path: Path, aliases: Mapping[str, str], is_header: HeaderTest) -> Sheet | None:
    """The table under the first row that passes `is_header`; None if no row near the top does."""
    for delimiter, head, whole in _candidates(path):
        filled = [(place, row) for place, row in enumerate(head) if _is_filled(row)]
        for (place, row), (_, below) in zip(filled, [*filled[1:], (0, [])], strict=False):
            names = [snake_case(cell) for cell in row]
            names = [name if aliases.get(name) in names else aliases.get(name, name) for name in names]
            if is_header(names, [cell.strip() for cell in below]):
                return _sheet(names, place, whole(), delimiter)
    return None


def _candidates(path: Path) -> Iterator[tuple[str, list[list[str]], Callable[[], list[list[str]]]]]:
    """Each way to cut the file into cells: its delimiter, its first rows, and a way to get them all."""
    size = path.stat().st_size
    if format_by_name(path) is SPREADSHEET:
        from spanwise.io.readers.spreadsheet import MANIFEST_WORKBOOK_BYTES, as_text, sheets

        for rows in sheets(path).values() if size <= MANIFEST_WORKBOOK_BYTES else ():
            yield "", as_text(rows[:_HEAD_ROWS]), lambda rows=rows: as_text(rows)  # type: ignore[misc]
        return

    def cut(text: str, delimiter: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)

    def whole(delimiter: str) -> list[list[str]]:
        if size > _MOST_BYTES:
            raise FileProblem(f"it is over {_MOST_BYTES >> 20} MB. Split it into several.")
        return list(cut(decoded(path.read_bytes()), delimiter))

    with path.open("rb") as file:
        head = decoded(file.read(_HEAD_BYTES))
    heads = {delimiter: list(islice(cut(head, delimiter), _HEAD_ROWS)) for delimiter in ",;\t|"}
    # A table of one column has no delimiter, so the one that cuts the names apart must come first.
    for delimiter in sorted(heads, key=lambda each: -sum(len(row) > 1 for row in heads[each])):
        yield delimiter, heads[delimiter], lambda delimiter=delimiter: whole(delimiter)  # type: ignore[misc]


def _is_filled(row: list[str]) -> bool:
    return any(cell.strip() for cell in row) and not re.match(r"#( |$)|```", row[0])


def _sheet(names: list[str], header_place: int, rows: list[list[str]], delimiter: str) -> Sheet:
    named = [name for name in names if name]
    if twice := [name for name in named if named.count(name) > 1]:
        raise FileProblem(f"two columns are named {twice[0]}. Remove or rename one.")
    columns: dict[str, list[str]] = {name: [] for name in named}
    lines = []
    for line, row in enumerate(rows[header_place + 1 :], header_place + 2):
        if not _is_filled(row) or row == rows[header_place]:
            continue
        if any(cell.strip() for cell in row[len(names) :]):
            raise FileProblem(
                f"line {line} has {len(row)} cells under {len(names)} names. "
                f"Put quotes around a cell that holds {delimiter!r}."
            )
        lines.append(line)
        for name, cell in zip(names, row + [""] * len(names), strict=False):
            if name:
                # `write_table` guards text that looks like a formula with an apostrophe.
                columns[name].append(re.sub(r"^'(?=[=+@-])", "", cell.strip()))
    return Sheet(columns, lines, delimiter)
