"""Find the block of numbers in rows of cells, and the names and units around it."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from spanwise.io.cells import is_missing, number
from spanwise.io.problems import FileProblem
from spanwise.io.tables import names
from spanwise.io.tables.headings import NAMES_LABEL, UNITS_LABEL, names_and_units
from spanwise.io.tables.preamble import stated_step_s
from spanwise.io.tables.rows import EMPTY, NUMBER, TEXT, Row, cell_at, kind_of, rises
from spanwise.io.tables.table import Column
from spanwise.io.tables.traps import check_commas, check_one_sensor_to_a_column, is_amount


@dataclass(frozen=True)
class Layout:
    """Where a table's values are.

    Attributes
    ----------
    first_row : the first row of values.
    width : how many cells such a row has.
    core : the places that hold a value in the usual row.
    margin : places left of those that stay empty, so that text there marks a header.
    clock : the place of a column that only rises, if one of the first does.
    names_row : as it stands in the file, to know it again.
    is_labelled : the rows begin with text, as lines of a preamble do.
    """

    first_row: int
    width: int
    columns: tuple[Column, ...]
    core: tuple[int, ...]
    margin: tuple[int, ...]
    clock: int | None
    names_row: Row | None
    is_labelled: bool


def find_layout(rows: list[Row], decimal: str, loosely_cut: bool = False) -> Layout | None:
    """The table whose kind of row is the commonest. `loosely_cut` rows were cut at spaces."""
    kinds = [[kind_of(cell, decimal) for cell in row] for row in rows]
    shapes = [tuple((p, kind == NUMBER) for p, kind in enumerate(row) if kind not in (TEXT, EMPTY)) for row in kinds]
    labelled = [next(filter(None, row), "") == TEXT for row in kinds]
    votes: dict[tuple, float] = {}
    for shape, is_labelled in zip(shapes, labelled, strict=True):
        if shape:
            votes[shape] = votes.get(shape, 0) + (0.05 if is_labelled else 1) * (1 + len(shape) / 1000)
    if not votes:
        return None
    usual = max(votes, key=lambda shape: votes[shape])
    alike = [row for row, shape in enumerate(shapes) if shape == usual]
    is_labelled = sum(labelled[row] for row in alike) > 0.8 * len(alike)
    alike = [row for row in alike if is_labelled or not labelled[row] or usual[0][0] > 1]
    core = tuple(place for place, _ in usual)
    margin = () if is_labelled or core[0] > 1 else tuple(range(core[0]))

    def fits(row: int) -> bool:
        return all(cell_at(kinds[row], place) != TEXT for place in margin) and all(
            cell_at(kinds[row], place) in (EMPTY, NUMBER)
            if numeric
            else cell_at(kinds[row], place) not in (TEXT, NUMBER)
            for place, numeric in usual
        )

    first = _first_row(rows, kinds, alike[0], core, fits, is_labelled)
    last = next((row for row in range(alike[0], len(rows)) if _is_heading(kinds[row], core)), len(rows))
    body = [row for row in range(first, last) if fits(row) and any(kinds[row])]
    if len(body) > 2 and _numbers_are_names(rows[first], [rows[row] for row in body[1:]], core, decimal):
        kinds[first] = [TEXT if cell else EMPTY for cell in rows[first]]
        first, body = body[1], body[1:]

    width = Counter(len(rows[row]) for row in body).most_common(1)[0][0]
    clock = next((p for p, numeric in usual[:3] if not numeric or rises([rows[row] for row in body], p, decimal)), None)
    header = [(_uncommented(rows[row]), kinds[row]) for row in range(first) if any(rows[row])]
    if loosely_cut and width == 1:
        header = [([" ".join(row)], [TEXT] if len(row) > 1 else kind) for row, kind in header]
    elif loosely_cut:
        header = [(row, kind) for row, kind in header if len(row) == width]
    if header and all(kind == TEXT for kind in header[-1][1]) and any(map(names.says_time, header[-1][0])):
        check_commas(header[-1][0], [rows[row] for row in body], width)
    names_row, units_row = names_and_units(header, core, clock)
    layout = Layout(first, max(width, core[-1] + 1), (), core, margin, clock, names_row, is_labelled)
    check_one_sensor_to_a_column([rows[row] for row in body], names_row or [], clock, is_labelled)
    columns = _columns(layout, units_row, [kinds[row] for row in body], [rows[row] for row in body])
    return replace(layout, columns=_with_steps(columns, [row for row, _ in header]))


def _is_heading(kinds: list[str], core: tuple[int, ...]) -> bool:
    return 2 * sum(cell_at(kinds, place) == TEXT for place in core) > len(core)


def _first_row(
    rows: list[Row],
    kinds: list[list[str]],
    anchor: int,
    core: tuple[int, ...],
    fits: Callable[[int], bool],
    is_labelled: bool,
) -> int:
    """Go up from a usual row, through those with cells missing or marked."""

    def n_values(row: int) -> int:
        return sum(cell_at(kinds[row], place) not in (TEXT, EMPTY) for place in core)

    def is_marked(row: int) -> bool:
        """A row of samples with a word such as OVER in it; names would not repeat its first value's kind."""
        same_start = cell_at(kinds[row], core[0]) == kinds[anchor][core[0]]
        return same_start and not is_labelled and 2 * n_values(row) >= len(core) and len(rows[row]) == len(rows[anchor])

    top = anchor
    while top and (fits(top - 1) or is_marked(top - 1)) and not (TEXT in kinds[top - 1] and not n_values(top - 1)):
        top -= 1
    # With no names directly above, a row of few numbers is a title or a count.
    named = top > 0 and sum(bool(cell_at(rows[top - 1], place)) for place in core) == len(core)
    fewest = 1 if named else len(core) // 2 + 1
    return next(row for row in range(top, anchor + 1) if n_values(row) >= fewest)


def _numbers_are_names(row: Row, body: list[Row], core: tuple[int, ...], decimal: str) -> bool:
    """Whether a first row such as 0,1,2 numbers the columns of a table of fractions."""
    filled = [place for place in core if cell_at(row, place)]
    if len(filled) < 2 or not all(row[place].isdecimal() for place in filled):
        return False
    counts_up = all(int(row[one]) < int(row[other]) for one, other in pairwise(filled))
    cells = [cell_at(below, place) for below in body for place in filled]
    fractions = sum(decimal in cell for cell in cells) > 0.95 * len(cells)
    return counts_up and fractions and not rises([row, *body], filled[0], decimal, strictly=True)


def _uncommented(row: Row) -> Row:
    return [re.sub(r"^(#+|%+|//)\s*(?=\w)", "", row[0]), *row[1:]]


def _columns(layout: Layout, units_row: Row | None, kinds: list[list[str]], body: list[Row]) -> list[Column]:
    core, headings, units = set(layout.core), layout.names_row or [], units_row or []
    headings = _aligned(headings, body, layout)
    has_side_notes = any(TEXT in row[: layout.core[0]] for row in kinds)
    columns = []
    for place in range(max(layout.width, len(headings))):
        seen = Counter(cell_at(row, place) for row in kinds)
        heading, unit = cell_at(headings, place), cell_at(units, place)
        n_values = len(kinds) - seen[TEXT] - seen[EMPTY]
        if seen[TEXT] > len(kinds) / 2 and heading and is_amount(cell := cell_at(body[-1], place)):
            raise FileProblem(f"its column {heading!r} holds cells such as {cell!r}. Move the unit to the header.")
        if place not in core and (n_values <= len(kinds) / 2 or seen[TEXT] > n_values):
            is_sensor = heading and not names.is_remark(heading) and number(unit) is None and place < layout.width
            if not is_sensor or seen[TEXT] > n_values or (place < layout.core[0] and has_side_notes):
                continue
        stamp = next((kind for kind in ("both", "clock", "date") if seen[kind] > seen[NUMBER]), None)
        name, unit_in_name = names.name_and_unit(heading)
        if unit and not UNITS_LABEL.fullmatch(unit) and not (unit_in_name and is_missing(names.bare_unit(unit) or "")):
            name, unit_in_name = heading, names.bare_unit(re.sub(r"(?i)^ch\w+:", "", unit))
        if NAMES_LABEL.fullmatch(name) and place == layout.clock:
            name = ""
        columns.append(Column(name, unit_in_name, stamp, place=place))
    return columns if headings else _named_from_side(columns, body)


def _aligned(headings: Row, body: list[Row], layout: Layout) -> Row:
    n_names = max((place + 1 for place, cell in enumerate(headings) if cell), default=0)
    if not 0 < n_names <= layout.core[-1]:
        return headings
    if n_names == layout.core[-1] and [row[0] for row in body[:3]] in (["1", "2", "3"], ["0", "1", "2"]):
        # R names every column but that of the row numbers.
        is_named = names.is_counter(headings[0]) or (names.says_time(headings[0]) and not rises(body, 1, "."))
        return headings if is_named else ["", *headings]
    return headings


def _named_from_side(columns: list[Column], body: list[Row]) -> list[Column]:
    """Some oscilloscopes put each trace's settings to the left of its time and values."""
    for count in range(1, len(columns)):
        time, trace = columns[count - 1 : count + 1]
        if trace.place != time.place + 1 or time.place < 3:
            continue
        side = {row[time.place - 3].lower(): row[time.place - 2] for row in body if len(row) > time.place}
        if "sample interval" in side:
            columns[count - 1] = replace(time, unit=side.get("horizontal units", "s"))
            columns[count] = replace(trace, name=side.get("source", ""), unit=side.get("vertical units"))
    return columns


def _with_steps(columns: list[Column], header: list[Row]) -> tuple[Column, ...]:
    """Give each column its own time step, where one row states them all."""
    for row in reversed(header):
        if len(row) > 2 and stated_step_s("\t".join(row[:3])):
            steps = [
                stated_step_s(cell := cell_at(row, c.place)) or stated_step_s(f"{row[0].split('=')[0]}\t{cell}")
                for c in columns
            ]
            return tuple(replace(column, step_s=step) for column, step in zip(columns, steps, strict=True))
    return tuple(columns)
