"""Rows of cells as text, and what kind of value each cell holds."""

from itertools import pairwise

from spanwise.io.cells import is_missing, number
from spanwise.io.dates import stamp_kind

Row = list[str]

NUMBER, TEXT, EMPTY = "number", "text", ""


def kind_of(cell: str, decimal: str) -> str:
    """``number``, ``text``, the kind of a stamp, or nothing."""
    if not cell:
        return EMPTY
    if number(cell, decimal) is not None:
        return NUMBER
    return EMPTY if is_missing(cell) else stamp_kind(cell) or TEXT


def cell_at(row: Row, place: int) -> str:
    return row[place] if place < len(row) else ""


def rises(body: list[Row], place: int, decimal: str, strictly: bool = False) -> bool:
    values = [value for row in body if (value := number(cell_at(row, place), decimal)) is not None]
    steps = [other - one for one, other in pairwise(values)]
    return any(steps) and all(step > 0 or (step == 0 and not strictly) for step in steps)
