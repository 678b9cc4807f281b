"""A column of dates or times of day, turned into seconds as it streams by."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spanwise.io.dates import STAMP, AmbiguousDate, day_comes_first, moment
from spanwise.io.problems import FileProblem

# A stamp is kept as its day's number times this, plus its time of day.
_DAY_CODE = 2.0**17


class StampCells:
    """Whether 01/02 is in January is known only at the end, so days are numbered first and dated last."""

    def __init__(self, kind: str, wraps: bool) -> None:
        self.kind = kind
        self._wraps = wraps
        self._days: dict[str, int] = {}
        self._day_starts_s = np.zeros(1)
        self._last_s, self._lost_s = np.nan, 0.0

    def encode(self, cells: pa.Array | list[str]) -> np.ndarray | None:
        """Numbers for `decode`, NaN for an empty cell; None if a cell is no stamp."""
        cells = pa.array(cells, pa.string()) if isinstance(cells, list) else cells.cast(pa.string())
        if (quick := self._encode_iso(cells)) is not None:
            return quick
        parts = pc.extract_regex(cells, STAMP)
        if parts.null_count:
            return None

        def number(name: str, prefix: str = "0") -> np.ndarray:
            text = pc.binary_join_element_wise(prefix, parts.field(name), "")
            return text.cast(pa.float64()).to_numpy()

        def has(name: str) -> np.ndarray:
            return pc.binary_length(parts.field(name)).to_numpy() > 0

        hour, minute = number("hour"), number("minute")
        if (halves := has("half")).any():
            afternoon = pc.starts_with(parts.field("half"), "p", ignore_case=True).to_numpy(False)
            hour = np.where(halves, hour % 12 + 12 * afternoon, hour)
        # A spreadsheet shows a time with a fraction as minutes and seconds alone: 12:34.5.
        no_hours = has("fraction") & ~has("second")
        seconds = np.where(no_hours, hour * 60 + minute, hour * 3600 + minute * 60 + number("second"))
        seconds = np.where(has("date") | has("hour"), seconds + number("fraction", "0."), np.nan)
        if self.kind == "clock":
            return self._unwrapped(seconds, 3600.0 if no_hours.any() else 86400.0)
        days = pc.binary_join_element_wise(parts.field("date"), parts.field("zone"), " 00:00").dictionary_encode()
        codes = np.array([self._code(day) for day in days.dictionary.to_pylist()])
        return codes[days.indices.to_numpy()] * _DAY_CODE + seconds

    def _encode_iso(self, cells: pa.Array) -> np.ndarray | None:
        """The commonest spelling, which Arrow reads ten times faster than the pattern does."""
        with suppress(pa.ArrowInvalid):
            days, rest_ns = np.divmod(cells.cast(pa.timestamp("ns")).cast(pa.int64()).to_numpy(), 86400 * 10**9)
            distinct, places = np.unique(days, return_inverse=True)
            codes = np.array([self._code(f"{np.datetime64(int(day), 'D')} 00:00") for day in distinct])
            return codes[places] * _DAY_CODE + rest_ns / 1e9
        return None

    def _code(self, day: str) -> float:
        return np.nan if day.startswith(" ") else self._days.setdefault(day, len(self._days))

    def _unwrapped(self, seconds: np.ndarray, period_s: float) -> np.ndarray:
        """A clock with no date beside it starts over at midnight."""
        known = np.flatnonzero(np.isfinite(seconds))
        if not self._wraps or not known.size:
            return seconds
        wraps = np.diff(seconds[known], prepend=self._last_s) < -0.6 * period_s
        self._last_s = seconds[known[-1]]
        seconds[known] += self._lost_s + period_s * np.cumsum(wraps)
        self._lost_s += period_s * wraps.sum()
        return seconds

    def settle(self, date_order: str | None, notes: list[str]) -> datetime | None:
        """Date the days, and give the first one's midnight if it is certain."""
        if not self._days:
            return None
        try:
            orders = [day_comes_first(self._days, date_order)]
        except AmbiguousDate as doubt:
            orders = [False, True]
            if len(self._days) == 1:
                notes.append(f"Its start was left out: {doubt}".replace(" 00:00", ""))
        readings = [self._dated(day_first) for day_first in orders]
        # The days of one recording follow each other; the other reading puts them a month apart.
        days = min(readings, key=lambda days: max(days) - min(days))
        self._day_starts_s = np.array([(day - days[0]).total_seconds() for day in days])
        return days[0] if len(orders) == 1 or len(days) > 1 else None

    def _dated(self, day_first: bool) -> list[datetime]:
        days = []
        for text in self._days:
            if (day := moment(text, day_first)) is None:
                raise FileProblem(f"{text.replace(' 00:00', ' ').strip()!r} is not a date like the others. Correct it.")
            days.append(day)
        return days

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Seconds from the first day's midnight."""
        if not self._days:
            return codes
        days = np.nan_to_num(codes // _DAY_CODE)
        return self._day_starts_s[days.astype(int)] + (codes - days * _DAY_CODE)
