"""What a user can say about a file that it does not say itself."""

import math
import re
from dataclasses import dataclass

from spanwise.io.problems import FileProblem
from spanwise.records.units import quantity_of


@dataclass(frozen=True)
class ReadOptions:
    """Each is a keyword of `read`, a manifest column and an option of ``spanwise inspect``.

    Attributes
    ----------
    sample_rate_hz : the rate of a file that states none.
    select : the group, variable, sheet, table or channels to read, separated by commas.
    time_unit : the unit of the file's time column, where that is missing or wrong.
    date_order : ``dmy`` or ``mdy``, for dates such as 01/02/2024.
    channels, units : names and units, separated by commas, for a file that has none. One unit serves all.
    """

    sample_rate_hz: float | None = None
    select: str | None = None
    time_unit: str | None = None
    date_order: str | None = None
    channels: str | None = None
    units: str | None = None

    def __post_init__(self) -> None:
        if self.sample_rate_hz is not None and not 0 < self.sample_rate_hz < math.inf:
            raise FileProblem(f"sample_rate_hz is {self.sample_rate_hz:g}. Give a positive rate in Hz.")
        if self.time_unit is not None and quantity_of(self.time_unit) != "time":
            raise FileProblem(f"time_unit is {self.time_unit!r}. Give one of ns, us, ms, s, min, h, d.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise FileProblem(f"date_order is {self.date_order!r}. Give dmy or mdy.")


def items(text: str | None) -> list[str]:
    """The parts of a list that was typed in one cell."""
    return [part.strip() for part in re.split(r"[,;|]", text or "") if part.strip()]
