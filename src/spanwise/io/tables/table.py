"""Columns of equal length, whatever file they came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np


@dataclass(frozen=True)
class Column:
    """One column.

    Attributes
    ----------
    name : empty where the file gives none.
    stamp : ``date``, ``clock`` or ``both`` where the cells were dates or times. They are read as seconds.
    origin : the moment that those seconds count from, where it is known.
    place : its position in the file, from zero. A jump in it parts tables that lie side by side.
    step_s : its own time step, where the header gives one for each column.
    """

    name: str = ""
    unit: str | None = None
    stamp: str | None = None
    origin: datetime | None = None
    place: int = 0
    step_s: float | None = None
    clock_offset_s: float = 0.0


@dataclass(frozen=True)
class Table:
    """Columns, with what their header states.

    Attributes
    ----------
    read : ``read(columns, start, stop)`` gives those rows, shape (len(columns), stop - start).
    is_spectrum : the header says that the rows are frequencies.
    all_signals : the format leaves no doubt that each column is a signal, unless its name says time.
    """

    columns: Sequence[Column]
    n_rows: int
    read: Callable[[Sequence[int], int, int], np.ndarray]
    step_s: float | None = None
    start_time: datetime | None = None
    is_spectrum: bool = False
    all_signals: bool = False


def letters(place: int) -> str:
    """A column's name in a spreadsheet."""
    return (letters(place // 26 - 1) if place > 25 else "") + chr(ord("A") + place % 26)
