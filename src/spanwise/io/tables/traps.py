"""Tables that would read without an error, and wrongly."""

import re
from itertools import pairwise

from spanwise.io.problems import FileProblem, listed
from spanwise.io.tables import names
from spanwise.io.tables.rows import TEXT, Row, cell_at, kind_of

_SENSOR_LABEL = re.compile(r"(?i)(sensor|channel|node|device|axis)[ _]?(id|name|type|no)?|id")


def check_one_sensor_to_a_column(body: list[Row], headings: Row, clock: int | None, is_labelled: bool) -> None:
    """Refuse rows that take turns among sensors, which would read as one signal at a multiple of the rate."""

    def share_changing(cells: list[str]) -> float:
        return sum(one != other for one, other in pairwise(cells)) / len(cells)

    if len(body) < 16:
        return
    repeats = clock is not None and share_changing([cell_at(row, clock) for row in body]) < 0.6
    for place in range(min(len(body[0]), 8)):
        cells = [cell_at(row, place) for row in body]
        is_text = kind_of(cells[0], ".") == kind_of(cells[0], ",") == TEXT
        is_named = bool(_SENSOR_LABEL.fullmatch(cell_at(headings, place)))
        takes_turns = all(cells) and 4 * len(set(cells)) <= len(cells) and share_changing(cells) > 0.6
        if takes_turns and ((is_text and (repeats or is_named or is_labelled)) or (is_named and repeats)):
            raise FileProblem(
                f"its rows take turns among {listed(dict.fromkeys(cells), 4)}. Give each sensor a column of its own."
            )


def check_commas(above: Row, body: list[Row], width: int) -> None:
    """Refuse a file whose commas part both cells and decimals."""
    has_half_the_cells = width > 2 and len(above) < width <= 2 * len(above) and all(above)
    if has_half_the_cells and all(re.fullmatch(r"-?\d*([eE][+-]?\d+)?", cell) for row in body for cell in row):
        raise FileProblem(
            f"its rows have {width} cells under {len(above)} names, as when commas part both cells and decimals. "
            "Export it with semicolons or decimal points."
        )


def is_amount(cell: str) -> bool:
    parts = re.fullmatch(r"[+-]?\d+[.,]\d+(?:[eE][+-]?\d+)? ?(\D\S*)", cell)
    return parts is not None and names.is_unit(parts[1])
