"""Parquet, through Arrow. Only the row groups and columns that a span needs are read."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from spanwise.io.dates import stamp_kind
from spanwise.io.problems import FileProblem
from spanwise.io.readers.request import Request
from spanwise.io.tables import names
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.spool import MEMORY_BYTES, Spool, pieces
from spanwise.io.tables.table import Column, Table
from spanwise.records import Recording

_TICKS_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_BLOCK_VALUES = 1 << 20


def read(request: Request) -> Recording:
    with parquet.ParquetFile(request.path, buffer_size=1 << 16, pre_buffer=False) as file:
        metadata = file.metadata
        first = next(file.iter_batches(1), None)
        if first is None:
            raise FileProblem("it holds no samples. Check the export.")
        fields = [field for field in first.schema if _is_wanted(field, first[field.name][0])]
        if not fields:
            raise FileProblem("it holds no column of numbers. Save one column for each channel.")
        readers = [_Values(first[field.name]) for field in fields]
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        spool = None
        if 8 * max(sizes) * len(fields) > 2 * MEMORY_BYTES or any(each.stamps for each in readers):
            spool = Spool()
            for batch in file.iter_batches(max(_BLOCK_VALUES // len(fields), 1), columns=[f.name for f in fields]):
                spool.append(np.array([each.of(cells) for each, cells in zip(readers, batch.columns, strict=True)]))
    request.held_bytes += spool.held_bytes if spool else 8 * max(sizes) * len(fields)
    starts = [0, *accumulate(sizes)]

    @lru_cache(maxsize=len(fields))
    def in_group(group: int, column: int) -> np.ndarray:
        with parquet.ParquetFile(request.path, metadata=metadata) as file:
            return readers[column].of(file.read_row_group(group, [fields[column].name], use_threads=False)[0])

    def span(columns: Sequence[int], start: int, stop: int) -> np.ndarray:
        if spool:
            rows = zip(columns, spool.read(columns, start, stop), strict=True)
            return np.array([readers[n].stamps.decode(row) if readers[n].stamps else row for n, row in rows])
        values = np.empty((len(columns), stop - start))
        for group, first, last in pieces(starts, start, stop):
            place = starts[group] + first - start
            for row, column in zip(values, columns, strict=True):
                row[place : place + last - first] = in_group(group, column)[first:last]
        return values

    columns = [
        each.column(field, place, request) for place, (each, field) in enumerate(zip(readers, fields, strict=True))
    ]
    return recording_from(request, Table(columns, starts[-1], span))


def _is_wanted(field: pa.Field, first: pa.Scalar) -> bool:
    kind = field.type
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return bool(stamp_kind(first.as_py() or ""))
    tests = (
        pa.types.is_floating,
        pa.types.is_integer,
        pa.types.is_decimal,
        pa.types.is_timestamp,
        pa.types.is_duration,
    )
    return any(test(kind) for test in tests)


class _Values:
    """Turns one column's cells into numbers, given its first cell. Times become seconds."""

    def __init__(self, first: pa.Array) -> None:
        self._first = first
        self._ticks_per_second = _TICKS_PER_SECOND.get(getattr(first.type, "unit", ""))
        self.stamps: Any = None
        if isinstance(text := first[0].as_py(), str):
            from spanwise.io.tables.stamp_cells import StampCells

            self.stamps = StampCells(stamp_kind(text) or "both", wraps=True)

    def of(self, cells: Any) -> np.ndarray:
        if self.stamps:
            if (seconds := self.stamps.encode(cells.fill_null(""))) is None:
                raise FileProblem("its column of times holds text that is no time. Correct it.")
            return seconds
        if self._ticks_per_second:
            ticks = cells.cast(pa.int64()).to_numpy(zero_copy_only=False)
            return (ticks - (self._first.cast(pa.int64())[0].as_py() or 0)) / self._ticks_per_second
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)

    def column(self, field: pa.Field, place: int, request: Request) -> Column:
        if self.stamps:
            origin = self.stamps.settle(request.options.date_order, request.notes)
            return Column(field.name, None, self.stamps.kind, origin, place)
        if self._ticks_per_second:
            origin = self._first[0].as_py() if pa.types.is_timestamp(field.type) else None
            return Column(field.name, None, "both", origin, place)
        name, unit = names.name_and_unit(field.name)
        stated = (field.metadata or {}).get(b"unit") or (field.metadata or {}).get(b"units")
        return Column(name, stated.decode() if stated else unit, place=place)
