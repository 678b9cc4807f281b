"""Among the lines above a table, find the names and the units."""

import re
from dataclasses import dataclass

from spanwise.io.cells import number
from spanwise.io.tables import names
from spanwise.io.tables.preamble import stated_step_s
from spanwise.io.tables.rows import EMPTY, NUMBER, TEXT, Row, cell_at

UNITS_LABEL = re.compile(r"(?i)\W*(y_unit_label|(vertical |y ?|channel |eng\w* )?units?|einheit(en)?)\W*")
NAMES_LABEL = re.compile(r"(?i)\W*(source|(channel|signal)[ _]?(name)?s?|names?|kanal(name)?)\W*")


@dataclass(frozen=True)
class _Line:
    """A line above the table, seen over the table's `core` columns and its `clock`."""

    row: Row
    kinds: list[str]
    core: tuple[int, ...]
    clock: int | None

    @property
    def cells(self) -> list[str]:
        return [self.row[place] for place in self.core if cell_at(self.row, place)]

    @property
    def over_clock(self) -> str:
        return "" if self.clock is None else cell_at(self.row, self.clock)

    def could_name(self) -> bool:
        first, core = self.row[0], self.core
        is_setting = first.endswith((":", "=")) or first == "TOA5" or UNITS_LABEL.fullmatch(first)
        has_stamps = any(cell_at(self.kinds, place) not in (NUMBER, TEXT, EMPTY) for place in core)
        covers = 2 * len(self.cells) > len(core) or (len(core) == 2 and not first and bool(self.cells))
        return covers and TEXT in self.kinds[: core[-1] + 1] and not is_setting and not has_stamps

    def names_time(self) -> bool:
        return names.says_time(self.over_clock) or names.may_be_time(self.over_clock)

    def holds_units(self) -> bool:
        if names.is_unit(self.over_clock):
            return not any(re.match(r"(?i)ch[a-z ]*\d", cell) for cell in self.cells)
        known = [names.is_unit(cell) or cell[0] + cell[-1] in ("[]", "()") for cell in self.cells]
        return bool(known) and sum(known) >= 0.6 * len(known) and not self.names_time()

    def is_word_and_number(self) -> bool:
        return len(self.cells) == 2 and number(self.cells[1]) is not None

    def states_something(self) -> bool:
        is_amount = self.is_word_and_number() and not self.cells[1].isdigit()
        return is_amount or stated_step_s("\t".join(self.cells)) is not None


def names_and_units(
    header: list[tuple[Row, list[str]]], core: tuple[int, ...], clock: int | None
) -> tuple[Row | None, Row | None]:
    """The row of names and the row of units, given each line's cells and their kinds."""
    lines = [_Line(row, kinds, core, clock) for row, kinds in header]
    last = len(lines) - 1
    able = {place for place, line in enumerate(lines) if line.could_name()}
    has_units = {place for place in able if place < last and lines[place + 1].holds_units()}

    def names_time(place: int) -> bool:
        # "Second,Volt" may be the units of the line above, and "Time base,0.5" is a setting.
        is_setting = lines[place].is_word_and_number() and place < last and place not in has_units
        return lines[place].names_time() and place - 1 not in has_units and not is_setting

    def is_over_units(place: int) -> bool:
        return place in has_units and (place + 2 >= last or len(core) > 2)

    def is_labelled(place: int) -> bool:
        return core[0] == clock and NAMES_LABEL.fullmatch(lines[place].row[0]) is not None

    def ends_header(place: int) -> bool:
        is_close = place == last or (place == last - 1 and len(lines[place].cells) > 2)
        return is_close and place == max(able) and not lines[place].states_something()

    labelled_units = next((line.row for line in reversed(lines) if UNITS_LABEL.fullmatch(line.row[0])), None)
    # The surest sign comes first, and of lines that show it the one nearest to the table counts.
    for sign in (names_time, is_over_units, is_labelled, ends_header):
        if (place := max(filter(sign, able), default=None)) is not None:
            return lines[place].row, lines[place + 1].row if place in has_units else labelled_units
    return None, labelled_units
