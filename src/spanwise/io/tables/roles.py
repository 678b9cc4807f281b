"""Tell time, counters and flags from signals, by their names and their first values."""

from enum import Enum, auto

import numpy as np

from spanwise.io.tables import names
from spanwise.io.tables.table import Column, Table
from spanwise.records.units import quantity_of

# Fewer rising values than this could be a signal's.
_CONVINCING = 16


class Role(Enum):
    SIGNAL = auto()
    TIME = auto()
    FREQUENCY = auto()
    COUNTER = auto()
    FLAG = auto()


def roles_of(table: Table, head: np.ndarray) -> list[Role]:
    """Each column's role. `head` holds the first rows, shape (n_columns, n_rows)."""
    roles: list[Role] = []
    clock_names: set[str] = set()
    has_signal = False
    for number, (column, values) in enumerate(zip(table.columns, head, strict=True)):
        follows_gap = number > 0 and column.place > table.columns[number - 1].place + 1
        leading = follows_gap or not has_signal
        clock_names = set() if follows_gap else clock_names
        is_plain = table.all_signals and not names.says_time(column.name)
        roles.append(Role.SIGNAL if is_plain else _role(column, values[np.isfinite(values)], leading, clock_names))
        clock_names |= {column.name} if roles[-1] is Role.TIME else set()
        has_signal |= roles[-1] is Role.SIGNAL
    if len(roles) == 1 and not table.columns[0].stamp and not names.is_time(table.columns[0].name):
        return [Role.SIGNAL]
    return roles


def _role(column: Column, values: np.ndarray, leading: bool, clock_names: set[str]) -> Role:
    has_time = bool(clock_names)
    if column.stamp:
        return Role.TIME
    name = column.name
    unit = None if (column.unit or "").lower() in ("sequence", "rn", "samples", "-") else column.unit
    in_time_units = quantity_of(unit) == "time"
    if names.is_time(name) and (in_time_units or not quantity_of(unit)):
        return Role.TIME
    if len(values) < 2:
        return Role.SIGNAL
    steps = np.diff(values)
    # A few steps back are allowed: the time axis must be found in order to complain of them.
    never_falls = np.count_nonzero(steps < 0) <= len(steps) // 50 and values[-1] >= values[0]
    rises = never_falls and np.count_nonzero(steps > 0) > 0.9 * len(steps)
    whole = bool((values == np.round(values)).all())

    if never_falls and (in_time_units or (not unit and names.says_time(name) and steps.any())):
        return Role.TIME
    if leading and not has_time and rises and names.is_frequency(name, unit):
        return Role.FREQUENCY
    if unit or not (never_falls or whole):
        return Role.SIGNAL
    if whole and names.is_flag(name):
        return Role.FLAG
    by_ones = whole and np.count_nonzero(steps == 1) > 0.9 * len(steps)
    if by_ones and (names.is_counter(name) or names.may_be_time(name)) and (name or len(values) > 3):
        return Role.COUNTER
    if whole and name and names.is_counter(name) and never_falls:
        return Role.COUNTER
    is_first_clock = not has_time and (rises or (leading and never_falls and steps.any() and name != "T"))
    if names.may_be_time(name) and (is_first_clock or (rises and name in clock_names)):
        return Role.TIME
    if leading and not has_time and not name and len(values) > 3 and _is_ramp(values, steps):
        return Role.TIME
    if whole and len(values) >= _CONVINCING and (by_ones or (leading and steps[0] > 0 and not np.ptp(steps))):
        return Role.COUNTER
    return Role.SIGNAL


def _is_ramp(values: np.ndarray, steps: np.ndarray) -> bool:
    """Whether values climb as steadily as a clock does, jitter and gaps allowed."""
    if steps.min() < 0 or values[-1] == values[0]:
        return False
    if len(values) < _CONVINCING:
        return bool(np.ptp(steps) < 0.02 * steps.mean())
    eighths = np.diff(values[:: len(values) // 8])
    return bool(np.count_nonzero(np.abs(eighths - np.median(eighths)) < 0.2 * np.median(eighths)) >= 6)
