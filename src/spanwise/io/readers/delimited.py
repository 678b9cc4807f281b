"""Delimited text, from any instrument: one pass, in blocks, through Arrow wherever the rows are plain."""

import gzip
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from spanwise.io.cells import encoding_of, number
from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.raw import Scratch
from spanwise.io.readers.request import Request
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.dialect import SPACES, Dialect, sniff
from spanwise.io.tables.filling import Filling
from spanwise.io.tables.rows import Row
from spanwise.io.tables.scan import chosen_table, scan
from spanwise.records import Recording

_HEAD_BYTES = 64 << 10
_LONGEST_LINE_BYTES = 16 << 20
_PEEK_BYTES = 32 << 20
_SMALLEST_CHUNK, _LARGEST_CHUNK = 16 << 10, 8 << 20
# More numbers to a row than this, in so few rows, are samples: the table was saved on its side.
_SIDEWAYS_COLUMNS, _SIDEWAYS_ROWS = 256, 64
_NULLS = ["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None"]


def read(request: Request) -> Recording:
    with _plain_lines(request.path) as (file, encoding):
        head = (file.read(_HEAD_BYTES) + file.readline(_LONGEST_LINE_BYTES)).decode(encoding, "replace")
        if "\0" in head.rstrip("\0"):
            raise FileProblem("it is binary, and of no format that Spanwise reads. Export it as CSV or TDMS.")
        lines = head.splitlines()
        dialect = sniff(lines, request.notes)
        cursor = _upright(request, file, encoding, dialect, "".join(lines[:1]))
        tables = scan(cursor, request.options.date_order)
        if tables:
            _check_ending(file, dialect)
    return recording_from(request, chosen_table(request, tables))


@contextmanager
def _plain_lines(path: Path) -> Iterator[tuple[IO[bytes], str]]:
    """The text in a form that can be cut at any newline byte, with its encoding."""
    is_packed = path.suffix.lower() == ".gz"
    with gzip.open(path) if is_packed else path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        encoding = encoding_of(head)
        file.seek(0)
        if not is_packed and encoding != "utf_16" and (b"\n" in head or b"\r" not in head):
            yield file, encoding  # type: ignore[misc]
            return
        scratch = Scratch()
        text = io.TextIOWrapper(file, encoding, "replace")
        while part := text.read(_LARGEST_CHUNK):
            scratch.append(part.encode())
    with scratch.opened() as copy:
        copy.seek(0)
        yield copy, "utf_8"


def _upright(request: Request, file: IO[bytes], encoding: str, dialect: Dialect, first_line: str) -> "_TextCursor":
    """A cursor over the file, or over its transpose where a few long rows are its channels."""
    cursor = _TextCursor(file, encoding, dialect)
    cells = next(dialect.rows([first_line]), [])
    is_long = len(cells) > _SIDEWAYS_COLUMNS and all(number(cell, dialect.decimal) is not None for cell in cells[1:9])
    rows = [row for row in cursor.peek(_SIDEWAYS_ROWS + 1) if row] if is_long else []
    if not 0 < len(rows) <= _SIDEWAYS_ROWS:
        return cursor
    if file.read(1) or len(set(map(len, rows))) > 1:
        raise FileProblem(
            f"its rows are channels, but they differ in length or take over {_PEEK_BYTES >> 20} MB. "
            "Save one sample to a row, or use .npy."
        )
    request.notes.append("Each row was read as a channel, since the rows are few and long.")
    text = "".join("\t".join(sample) + "\n" for sample in zip(*rows, strict=True))
    return _TextCursor(io.BytesIO(text.encode()), "utf_8", Dialect("\t", dialect.decimal))


def _check_ending(file: IO[bytes], dialect: Dialect) -> None:
    """A last line with no newline is whole only if it looks like those before it."""
    file.seek(max(file.seek(0, 2) - _HEAD_BYTES, 0))
    *before, last = file.read().decode("latin_1").split("\n")
    if "\0" in last:
        raise cut_off("it ends in zero bytes")
    if len(before) < 4 or last.endswith("\r") or not re.match(r'[\s",;]*[+-]?[\d.]*(\d|$)', last) or not last.strip():
        return

    def shape(line: str) -> tuple[int, str]:
        row = next(dialect.rows([line]), None) or [""]
        return len(row), re.sub(r"\d", "0", re.sub(r"^[+-]?\d+", "0", row[-1])).replace("-", "+")

    n_cells, ending = shape(last)
    usual = [shape(line) for line in before[1:][-30:] if line.strip()]
    is_short = all(n_cells < count for count, _ in usual)
    is_stub = len(usual) > 20 and len(set(usual)) == 1 and usual[0][1] != ending and usual[0][1].startswith(ending)
    if usual and (is_short or is_stub):
        raise FileProblem(
            f"the file is cut off (its last line, {last.strip()[-40:]!r}, is incomplete). "
            "Copy it again, or remove that line."
        )


class _TextCursor:
    def __init__(self, file: IO[bytes], encoding: str, dialect: Dialect) -> None:
        self.dialect = dialect
        self.decimal = dialect.decimal
        self.loosely_cut = dialect.delimiter == SPACES
        self._file, self._encoding = file, encoding
        file.seek(0)
        self._offset = 3 if file.read(3) == b"\xef\xbb\xbf" else 0
        self._row_offsets = [self._offset]
        self._chunk_bytes = 1 << 20
        self._counted = (0, 1)

    def peek(self, n_rows: int) -> list[Row]:
        self._file.seek(self._offset)
        self._row_offsets = [self._offset]
        rows = []
        for row in islice(self.dialect.rows(self._lines()), n_rows):
            rows.append(row)
            self._row_offsets.append(self._file.tell())
            if self._row_offsets[-1] - self._offset > _PEEK_BYTES:
                break
        return rows

    def _lines(self) -> Iterator[str]:
        while line := self._file.readline(_LONGEST_LINE_BYTES):
            if len(line) == _LONGEST_LINE_BYTES:
                raise FileProblem(f"a line is over {_LONGEST_LINE_BYTES >> 20} MB long. Save one sample to a line.")
            yield line.decode(self._encoding, "replace").replace("\r", "").replace("\x1a", "")

    def skip(self, n_rows: int) -> None:
        self._offset = self._row_offsets[n_rows]

    def line_of(self, row: int) -> int:
        # Lines are counted only when a message needs them, and on from the last count.
        target = self._row_offsets[row]
        offset, line = self._counted if self._counted[0] <= target else (0, 1)
        self._file.seek(offset)
        for start in range(offset, target, _LARGEST_CHUNK):
            line += self._file.read(min(_LARGEST_CHUNK, target - start)).count(b"\n")
        self._counted = (target, line)
        return line

    def pour(self, filling: Filling) -> bool:
        began = self._offset
        while True:
            self._file.seek(self._offset)
            chunk = self._file.read(self._chunk_bytes)
            end = chunk.rfind(b"\n") + 1
            block = self._parsed(memoryview(chunk)[:end], filling) if end else None
            if block is not None:
                filling.add_block(block)
                self._offset += end
                self._chunk_bytes = min(2 * self._chunk_bytes, _LARGEST_CHUNK)
            elif min(self._chunk_bytes, len(chunk)) > _SMALLEST_CHUNK:
                self._chunk_bytes = max(min(self._chunk_bytes, len(chunk)) // 8, _SMALLEST_CHUNK)
            else:
                break
        return self._offset > began

    def _parsed(self, chunk: memoryview, filling: Filling) -> np.ndarray | None:
        """The chunk's values; None if any row needs a closer look."""
        layout = filling.layout
        names = [str(place) for place in filling.places]
        # The margin is read too, since text in it marks a header.
        margin = [str(place) for place in layout.margin if place not in filling.places]
        types = {name: pa.string() if n in filling.stamps else pa.float64() for n, name in enumerate(names + margin)}
        try:
            table = arrow_csv.read_csv(
                _arrow_copy(_single_spaced(chunk) if self.loosely_cut else chunk),
                arrow_csv.ReadOptions(column_names=[str(place) for place in range(layout.width)]),
                arrow_csv.ParseOptions(delimiter=self.dialect.delimiter),
                arrow_csv.ConvertOptions(
                    column_types=types, include_columns=list(types), null_values=_NULLS, decimal_point=self.decimal
                ),
            )
        except pa.ArrowInvalid:
            return None
        block = np.empty((len(names), table.num_rows))
        for count, values in enumerate(block):
            cells = table.column(count)
            if count not in filling.stamps:
                if cells.num_chunks:
                    np.concatenate([part.to_numpy(zero_copy_only=False) for part in cells.chunks], out=values)
            elif (seconds := filling.stamps[count].encode(cells.combine_chunks())) is not None:
                values[:] = seconds
            else:
                return None
        may_have_empty_rows = all(table.column(n).null_count for n in range(len(names)) if n not in filling.stamps)
        return None if not block.size or (may_have_empty_rows and np.isnan(block).all(axis=0).any()) else block


def _arrow_copy(data: bytes | memoryview) -> pa.Buffer:
    """Arrow's threads free their input late, and abort the process if it is Python's and Python has ended."""
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer


def _single_spaced(chunk: memoryview) -> bytes:
    """Columns aligned with spaces, as cells parted by one."""
    text = bytes(chunk).translate(bytes.maketrans(b"\t", b" "), b"\r")
    while b"  " in text:
        text = text.replace(b"    ", b" ").replace(b"  ", b" ")
    return text.replace(b"\n ", b"\n").replace(b" \n", b"\n").lstrip(b" ")
