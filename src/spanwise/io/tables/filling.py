"""Gather the rows of one table, judging each that is not plain numbers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.io.cells import is_missing, number
from spanwise.io.dates import stamp_kind
from spanwise.io.problems import FileProblem, listed
from spanwise.io.readers.request import Request
from spanwise.io.tables.layout import Layout
from spanwise.io.tables.rows import TEXT, Row, cell_at, kind_of
from spanwise.io.tables.spool import Spool
from spanwise.io.tables.table import Table

# With no clock to tell, this many empty rows in a run are lost samples; fewer are spacing.
_EMPTY_RUN = 3


class Filling:
    """A table as it is read. A fault is kept until the end, since another table may be the one wanted."""

    def __init__(self, layout: Layout, decimal: str, preamble: list[str]) -> None:
        self.layout = layout
        self.preamble = preamble
        self.places = [column.place for column in layout.columns]
        self.spool = Spool()
        self.stamps: dict[int, Any] = {}
        self.problem: FileProblem | None = None
        self._decimal = decimal
        self._notes: dict[str, None] = {}
        self._words: dict[int, set[str]] = {}
        self._has_values = np.zeros(len(self.places), bool)
        self._n_empty = 0
        self._passed_over: str | None = None
        kinds = [column.stamp for column in layout.columns]
        if any(kinds):
            from spanwise.io.tables.stamp_cells import StampCells

            self.stamps = {n: StampCells(kind, "date" not in kinds) for n, kind in enumerate(kinds) if kind}

    def add_block(self, block: np.ndarray) -> None:
        """Add values of shape (n_columns, n_rows)."""
        if self._passed_over and self.layout.clock is None:
            self._fail(f"{self._passed_over} is not a row of numbers. Correct it, or begin it with #.")
        elif self._passed_over and len(self._notes) < 4:
            self._notes[f"Text among the samples was skipped at {self._passed_over}."] = None
        if self._n_empty >= _EMPTY_RUN and self.layout.clock is None:
            self.spool.append(np.full((len(self.places), self._n_empty), np.nan))
            self._notes["Runs of empty rows were read as missing samples."] = None
        self.resume()
        if np.isinf(block).any():
            block[np.isinf(block)] = np.nan
            self._notes["Values out of range were read as missing."] = None
        if not self._has_values.all():
            self._has_values |= ~np.isnan(block).all(axis=1)
        self.spool.append(block)

    def resume(self) -> None:
        """Forget the lines since the last sample, as when they turn out to be a header."""
        self._n_empty, self._passed_over = 0, None

    def add_rows(self, rows: list[Row], line_of: Callable[[int], int]) -> tuple[int, bool]:
        """Add rows up to a header. Gives how many were used, and whether a header comes next."""
        run: list[list[Any]] = []
        n_used, at_header = 0, False
        for count, row in enumerate(rows):
            values = self._values(row, partial(line_of, count))
            if values is None:
                if at_header := self._names_columns(row):
                    break
                continue
            if count > n_used:
                self._add_run(run)
                self.pass_over(rows, range(n_used, count), line_of)
            run.append(values)
            n_used = count + 1
        self._add_run(run)
        # Text at the end may begin a header, so it waits for the next rows, unless it is all there is.
        if not n_used and not at_header:
            self.pass_over(rows, range(len(rows)), line_of)
            n_used = len(rows)
        return n_used, at_header

    def pass_over(self, rows: list[Row], skipped: range, line_of: Callable[[int], int]) -> None:
        """Skip lines that hold no samples. They are a footer, unless more samples follow."""
        for count in skipped:
            if not any(row := rows[count]):
                self._n_empty += len(row) >= self.layout.width
            elif not self._passed_over and not re.match("#|%|//", row[0]):
                self._passed_over = f"line {line_of(count)} ({' '.join(row).strip()[:40]!r})"

    def holds_samples(self, row: Row) -> bool:
        core, decimal = self.layout.core, self._decimal
        kinds = [kind_of(cell_at(row, place), decimal) for place in core]
        if any(kind_of(cell_at(row, place), decimal) == TEXT for place in self.layout.margin):
            return False
        if self.layout.clock is not None:
            expected = next(c.stamp for c in self.layout.columns if c.place == self.layout.clock)
            if (kind := kinds[core.index(self.layout.clock)]) and kind != TEXT:
                return (kind == "number") == (expected is None)
            if kind == TEXT:
                return False
        if kinds[0] == TEXT and not re.match(r"[+-]?\d", row[core[0]]) and kinds.count(TEXT) * 3 > len(kinds):
            return False
        n_texts = kinds.count(TEXT)
        return any(cell_at(row, place) for place in self.places) and 2 * n_texts <= sum(map(bool, kinds))

    def _names_columns(self, row: Row) -> bool:
        core = self.layout.core
        if (
            self.layout.names_row
            and row[1:] == self.layout.names_row[1:]
            and (len(row) > 1 or row == self.layout.names_row)
        ):
            return True
        n_texts = sum(kind_of(cell, self._decimal) == TEXT for cell in row)
        return len(core) > 1 and n_texts > 1 and not re.match(r"[+-]?\d+[.,]\d", row[0])

    def _values(self, row: Row, line: Callable[[], int]) -> list[Any] | None:
        if not self.stamps and len(row) == self.layout.width and not self.layout.margin:
            plain = [number(row[place], self._decimal) for place in self.places]
            if None not in plain:
                return plain
        if not self.holds_samples(row):
            return None
        if len(row) > self.layout.width and number(row[self.layout.width], self._decimal) is not None:
            self._fail(
                f"line {line()} has {len(row)} cells where others have {self.layout.width}. Correct or remove it."
            )
        if len(row) <= self.layout.core[-1]:
            self._notes["Some rows are short; the cells that they lack were read as missing."] = None
        return [self._value(count, cell_at(row, place), line) for count, place in enumerate(self.places)]

    def _value(self, count: int, cell: str, line: Callable[[], int]) -> Any:
        is_stamp = count in self.stamps
        if (value := (cell if stamp_kind(cell) else None) if is_stamp else number(cell, self._decimal)) is not None:
            return value
        if re.search(r"\d", cell) and self.places[count] in self.layout.core and not is_missing(cell):
            like = "a time like the others" if is_stamp else f"a number such as 12{self._decimal}5"
            self._fail(f"line {line()} has {cell[:40]!r}, which is not {like}. Correct it, or leave it empty.")
        elif not is_missing(cell) and len(words := self._words.setdefault(count, set())) < 5:
            words.add(cell[:20])
        return "" if is_stamp else np.nan

    def _add_run(self, run: list[list[Any]]) -> None:
        if run and self.stamps:
            columns = enumerate(map(list, zip(*run, strict=True)))
            self.add_block(np.array([self.stamps[n].encode(c) if n in self.stamps else c for n, c in columns]))
        elif run:
            self.add_block(np.array(run, float).T)
        run.clear()

    def _fail(self, message: str) -> None:
        self.problem = self.problem or FileProblem(message)

    def table(self, request: Request) -> Table:
        if self.problem:
            raise self.problem
        request.held_bytes += self.spool.held_bytes
        request.notes += self._notes
        # A column that only ever held words is for remarks; one that stayed empty is a dead sensor.
        kept = [n for n in range(len(self.places)) if self._has_values[n] or n not in self._words]
        if words := sorted({word for n in kept for word in self._words.get(n, ())}):
            request.notes.append(f"Words among the samples were read as missing: {listed(words)}.")
        columns = list(self.layout.columns)
        for count, stamps in self.stamps.items():
            columns[count] = replace(columns[count], origin=stamps.settle(request.options.date_order, request.notes))
        spool, all_stamps = self.spool, self.stamps

        def read(wanted: Sequence[int], start: int, stop: int) -> np.ndarray:
            counts = [kept[each] for each in wanted]
            values = spool.read(counts, start, stop)
            if all_stamps.keys().isdisjoint(counts):
                return values
            return np.array(
                [all_stamps[n].decode(row) if n in all_stamps else row for n, row in zip(counts, values, strict=True)]
            )

        return Table([columns[count] for count in kept], spool.n_rows, read)
