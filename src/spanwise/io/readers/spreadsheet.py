"""Excel and OpenDocument sheets, through calamine. Their tables are found as those of text are."""

import warnings
from datetime import timedelta
from functools import lru_cache
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from python_calamine import CalamineWorkbook

from spanwise.io.cells import decimal_mark
from spanwise.io.readers.request import Request
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.filling import Filling
from spanwise.io.tables.rows import Row
from spanwise.io.tables.scan import chosen_table, scan
from spanwise.records import Recording

#: A larger workbook is data, and never a manifest.
MANIFEST_WORKBOOK_BYTES = 4 << 20

_BLOCK_ROWS = 4096


def read(request: Request) -> Recording:
    books = sheets(request.path, request)
    found = {name: scan(_SheetCursor(rows), request.options.date_order) for name, rows in books.items()}
    sizes = {name: max(table.spool.n_rows for table in tables) for name, tables in found.items() if tables}
    return recording_from(request, chosen_table(request, found[request.choose(sizes, "sheets")] if sizes else []))


def sheets(path: Path, request: Request | None = None) -> dict[str, list[list[Any]]]:
    """The cells of each sheet, or of those that the request selects."""
    stat = path.stat()
    if stat.st_size > MANIFEST_WORKBOOK_BYTES:
        return _parsed(path, request)
    found = _remembered(path.resolve(), stat.st_size, stat.st_mtime_ns)
    return {name: found[name] for name in (request and request.selected(found)) or found}


@lru_cache(maxsize=1)
def _remembered(path: Path, *_version: int) -> dict[str, list[list[Any]]]:
    """A small workbook is looked at twice: first to see whether it is a manifest."""
    return _parsed(path, None)


def _parsed(path: Path, request: Request | None) -> dict[str, list[list[Any]]]:
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning), path.open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
        names = (request and request.selected(book.sheet_names)) or book.sheet_names
        return {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}


def as_text(rows: list[list[Any]], decimal: str = ".") -> list[Row]:
    """Cells as a text file would have them."""
    return [[_text(cell, decimal) for cell in row] for row in rows]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell).strip()


class _SheetCursor:
    loosely_cut = False

    def __init__(self, rows: list[list[Any]]) -> None:
        self._rows, self._place = rows, 0
        # Numbers that were pasted in as text keep the mark of wherever they came from.
        self.decimal = decimal_mark(cell for row in rows[-30:] for cell in row if isinstance(cell, str)) or "."

    def peek(self, n_rows: int) -> list[Row]:
        return as_text(self._rows[self._place : self._place + n_rows], self.decimal)

    def skip(self, n_rows: int) -> None:
        self._place += n_rows

    def line_of(self, row: int) -> int:
        return self._place + row + 1

    def pour(self, filling: Filling) -> bool:
        began, n_columns = self._place, len(filling.places)
        pick = itemgetter(*filling.places)
        while not filling.stamps and (rows := self._rows[self._place : self._place + _BLOCK_ROWS]):
            cells = list(chain.from_iterable(map(pick, rows)) if n_columns > 1 else map(pick, rows))
            in_margin = any(row[place] != "" for place in filling.layout.margin for row in rows)
            if in_margin or not set(map(type, cells)) <= {float, int}:
                break
            filling.add_block(np.array(cells, float).reshape(-1, n_columns).T)
            self._place += len(rows)
        return self._place > began
