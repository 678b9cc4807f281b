"""`Records`: an immutable table of spans of recordings, whose samples load on demand."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spanwise.records.arrays import array_rows, per_row
from spanwise.records.display import notebook_html
from spanwise.records.errors import InputError
from spanwise.records.recording import Channel, Source

#: Columns with a fixed meaning. Any other numeric column is a covariate.
COLUMNS = (
    "file",
    "recording",
    "structure",
    "survey",
    "label",
    "role",
    "time",
    "order",
    "start_s",
    "stop_s",
    "sample_rate_hz",
)

# Spans that touch may differ by the rounding of a typed or computed time.
_TOUCHING_S = 1e-9


class Records:
    """Rows, each a recording or a span of one, with what is known about it.

    Make them with `spanwise.read` or `Records.from_array`. ``records[rows]`` selects by position, slice or
    mask, and ``a + b`` joins two sets. `time` is when a row's recording began; its span counts from there.
    """

    def __init__(self, table: pd.DataFrame, sources: Iterable[Source]) -> None:
        self._table = table.reset_index(drop=True)
        self._sources = tuple(sources)
        if "recording" not in self._table:
            self._table["recording"] = [source.name for source in self._sources]

    @classmethod
    def from_array(
        cls,
        x: Any,
        sample_rate_hz: Any = None,
        *,
        channels: Sequence[str | Channel] | None = None,
        **columns: Any,
    ) -> Records:
        """Wrap a copy of samples that are in memory.

        Parameters
        ----------
        x : array, shape (n_records, n_channels, n_samples)
        sample_rate_hz : float, or one per row
        channels : names or `Channel`s. Without them, channels are matched by their place.
        **columns
            Manifest columns: one value, or one per row. Without `recording`, each row is its own recording.
            With `recording`, `start_s` says where in it a row was cut from.
        """
        given = {name: value for name, value in columns.items() if value is not None}
        return cls(*array_rows(x, channels, {**given, "sample_rate_hz": sample_rate_hz}))

    @classmethod
    def concat(cls, parts: Iterable[Records]) -> Records:
        """Join sets of rows, in order."""
        parts = list(parts)
        table = pd.concat([part._table for part in parts]) if parts else pd.DataFrame()
        return cls(table, [source for part in parts for source in part._sources])

    @property
    def sources(self) -> tuple[Source, ...]:
        """Where each row's samples are."""
        return self._sources

    @property
    def covariates(self) -> list[str]:
        """The names of the numeric columns that have no fixed meaning."""
        return [name for name in self._table.select_dtypes("number") if name not in COLUMNS]

    @property
    def is_reference(self) -> np.ndarray:
        """A mask of the rows whose role is ``reference``."""
        return np.array([str(role).strip().lower() == "reference" for role in self.column("role")], bool)

    def to_frame(self) -> pd.DataFrame:
        """A copy of the table, one row per record."""
        return self._table.copy()

    def column(self, name: str) -> list[Any]:
        """A column's values, with None where a cell is empty or the column is absent."""
        if name not in self._table:
            return [None] * len(self)
        cells = self._table[name]
        empty = cells.isna().tolist()
        return [None if gone or cell == "" else cell for cell, gone in zip(cells.tolist(), empty, strict=True)]

    def spans_s(self) -> np.ndarray:
        """Each row's start and stop in its recording, shape (n_rows, 2). An open end is infinite."""
        spans = np.array([[source.offset_s, np.inf] for source in self._sources]).reshape(-1, 2)
        for ends, name in zip(spans.T, ("start_s", "stop_s"), strict=True):
            if name in self._table:
                given = self._table[name].to_numpy(float, na_value=np.nan)
                np.copyto(ends, given, where=~np.isnan(given))
        return spans

    def where(self, **wanted: Any) -> Records:
        """The rows whose columns hold the given value, or one of the given values."""
        keep = np.ones(len(self), bool)
        for name, value in wanted.items():
            if name not in self._table:
                raise InputError(f"The records have no column {name!r}. Use one of: {', '.join(self._table)}.")
            values = value if pd.api.types.is_list_like(value) else [value]
            keep &= self._table[name].isin(values).to_numpy()
        return self[keep]

    def with_columns(self, **columns: Any) -> Records:
        """The same rows with columns added or replaced. None removes a column."""
        if fixed := {"file", "sample_rate_hz"} & columns.keys():
            raise InputError(f"{fixed.pop()} is set when records are read. Read them again with another value.")
        table = self._table.drop(columns=[name for name in columns if columns[name] is None], errors="ignore")
        added = {name: per_row(name, value, len(self)) for name, value in columns.items() if value is not None}
        return Records(table.assign(**added), self._sources)

    def overlaps(self, other: Records) -> np.ndarray:
        """A mask of the rows that share samples with any row of `other`."""
        theirs: dict[str, list[np.ndarray]] = {}
        for key, span in zip(*other._extents(), strict=True):
            theirs.setdefault(key, []).append(span)
        by_key = {key: np.array(spans) for key, spans in theirs.items()}
        shared = np.zeros(len(self), bool)
        for row, (key, (start, stop)) in enumerate(zip(*self._extents(), strict=True)):
            if (spans := by_key.get(key)) is not None:
                shared[row] = (np.minimum(spans[:, 1], stop) - np.maximum(spans[:, 0], start) > _TOUCHING_S).any()
        return shared

    def _extents(self) -> tuple[list[str], np.ndarray]:
        keys = {id(source): source for source in self._sources}
        by_source = {identity: source.key for identity, source in keys.items()}
        return [by_source[id(source)] for source in self._sources], self.spans_s()

    def __len__(self) -> int:
        return len(self._sources)

    def __getitem__(self, rows: Any) -> Records:
        if type(rows) is int:
            row = range(len(self))[rows]
            rows = slice(row, row + 1)
        if isinstance(rows, slice):
            return Records(self._table.iloc[rows], self._sources[rows])
        rows = np.asarray(rows) if np.size(rows) else np.array([], int)
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return Records(self._table.iloc[chosen], [self._sources[row] for row in chosen])

    def __add__(self, other: Records) -> Records:
        return Records.concat([self, other])

    def __deepcopy__(self, memo: dict) -> Records:
        return self

    def __repr__(self) -> str:
        return f"<Records: {len(self)} rows of {self._table['recording'].nunique()} recordings>"

    def _repr_html_(self) -> str:
        counts = {
            name: self._table[name].value_counts() for name in ("structure", "label", "role") if name in self._table
        }
        notes = (
            f"{name}: {', '.join(f'{value} ({n})' for value, n in found.head(12).items())}{', …' * (len(found) > 12)}"
            for name, found in counts.items()
            if len(found)
        )
        return notebook_html(repr(self)[1:-1], self._table, notes)
