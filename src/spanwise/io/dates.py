"""Dates in any spelling. Day and month are never swapped on a guess."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

from spanwise.io.problems import FileProblem

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
# These patterns keep to what both Python and Arrow understand.
DATE = (
    r"(?:[a-z]{3,9},? +)?(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})"
    rf"|{_DAY}[-. /]+{_MONTH}[-., /]+(?:\d{{4}}|\d{{2}})|{_MONTH}[-. ]+{_DAY}[-, ]+\d{{4}})"
)
CLOCK = r"(?P<hour>\d{1,3}):(?P<minute>\d{2})(?::(?P<second>\d{1,2}))?(?:[.,:](?P<fraction>\d+))?"
ZONE = r"(?P<zone>z|(?:utc|gmt)? ?[+-]\d{2}(?::?\d{2})?|utc|gmt)"
STAMP = rf"(?i)^\s*(?P<date>{DATE})?[t ,_-]*(?:{CLOCK}\s*(?P<half>[ap]m)?\s*{ZONE}?)?\s*$"

_STAMP = re.compile(STAMP)
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d{2})(?!\d)")
EXCEL_EPOCH = datetime(1899, 12, 30)


class AmbiguousDate(FileProblem):
    """Day and month could be either way round."""


def stamp_kind(cell: str) -> str | None:
    """Whether a cell is a ``date``, a ``clock`` time or ``both``."""
    parts = _STAMP.match(cell) if len(cell) < 64 else None
    if parts is None or not (parts["date"] or parts["hour"]):
        return None
    return "clock" if not parts["date"] else "both" if parts["hour"] else "date"


def day_comes_first(texts: Iterable[str], date_order: str | None = None) -> bool:
    """Settle the order of day and month from all the dates of one column."""
    if date_order:
        return date_order == "dmy"
    doubtful = None
    for text in texts:
        if parts := _YEAR_LAST.search(text):
            first, second = int(parts[1]), int(parts[3])
            if first > 12 or second > 12 or parts[2] == ".":
                return second <= 12
            if first != second:
                doubtful = doubtful or text
    if doubtful:
        raise AmbiguousDate(
            f"in {doubtful!r}, day and month could be either way round. Write it as YYYY-MM-DD, "
            "or set date_order to dmy or mdy."
        )
    return False


def moment(text: str, day_first: bool = False) -> datetime | None:
    """The date and time in `text`, with its zone if it has one; None if it is no date."""
    from dateutil.parser import parse

    text = text.strip()
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if re.fullmatch(r"[2-7]\d{4}([.,]\d+)?", text):
        # A spreadsheet's day number, from a cell that lost its format.
        return EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400, 2))
    if re.fullmatch(r"1\d{9}", text):
        return datetime.fromisoformat("1970-01-01T00:00Z") + timedelta(seconds=int(text))
    if not re.search(rf"(?i){DATE}|{_MONTH} +\d.*\d{{4}}|^\d{{8}}[T_ -]\d{{4}}", text):
        return None
    # dateutil takes UTC+1 for an hour behind UTC, as POSIX does; people mean ahead.
    text = re.sub(r"(?i)(?:utc|gmt) ?(?=[+-])", "", text).replace("_", " ")
    year_last = _YEAR_LAST.search(text)
    if year_last and int(year_last[3 if day_first else 1]) > 12:
        return None
    try:
        return parse(text, dayfirst=day_first and bool(year_last), tzinfos=_zone_offset_s)
    except (ValueError, OverflowError):
        return None


def _zone_offset_s(name: str | None, offset_s: int | None) -> int | None:
    # Left alone, dateutil would read a zone's name by this computer's settings.
    return {"CET": 3600, "MEZ": 3600, "CEST": 7200, "MESZ": 7200}.get(name or "", offset_s)
