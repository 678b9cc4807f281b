"""The time step and the start, as the lines above a table state them."""

import re
from collections.abc import Sequence
from datetime import datetime

from spanwise.io.cells import number
from spanwise.io.dates import CLOCK, DATE, AmbiguousDate, day_comes_first, moment
from spanwise.records.units import conversion_factor

_RATE_KEY = r"(?:sampl(?:e|ing)|scan|data|acquisition)[ _]?(?:rate|freq(?:uency)?)|abtast(?:rate|frequenz)|messrate|fs"
_STEP_KEY = (
    r"(?:sampl(?:e|ing)|time|scan)[ _]?(?:interval|period|step|increment)|(?:x[ _]?)?incr(?:ement)?"
    r"|delta[ _]?[xt]|dt|[tx]inc|abtastintervall"
)
_STATED = re.compile(
    rf"(?i)(?<![a-z])(?:(?P<rate>{_RATE_KEY})|{_STEP_KEY})(?:_(?P<suffix>[a-z]+))?"
    r" *(?:[(\[](?P<bracketed>[^)\]]*)[)\]])?(?P<mark>[\s:=,;]*)(?:(?:ch\w*|analog):)?"
    r"(?P<value>\+?(?:[1-9]\d{0,2}(?: \d{3})+|\d*[.,]?\d+)(?:e[+-]?\d+)?)(?P<gap>\s*)[(\[]?(?P<unit>[^\W\d][\w/]*)?"
)
_START_KEY = re.compile(
    r"(?i)^\W*(?:t0|(?:start|begin|trigger|record(?:ing)?|acquisition)\w*[ _]?\w*|date(?:time)?|datum|time)\b"
)
_CLOCK_AND_ZONE = re.sub(r"\?P<\w+>", "?:", CLOCK) + r"(?: ?[ap]m)?(?:z\b| ?utc\b|[+-]\d\d:?\d\d)?"


def stated_step_s(line: str) -> float | None:
    """The time step that a line gives, as a step or as a rate. Its cells are joined by tabs."""
    for found in _STATED.finditer(line):
        text = found["value"]
        value = number(text, "." if re.fullmatch(r"[1-9]\d*,000", text) else "," if "," in text else ".")
        unit = found["bracketed"] or found["suffix"] or found["unit"]
        unit = unit and re.sub(r"(?i)(samples?|scans?|sa|s|1)(/s(ec)?|ps)$", "Hz", unit)
        size = unit and conversion_factor(unit, "Hz" if found["rate"] else "s")
        if not size:
            # With no unit, the number must be set off as a value, and a bare 10 could be milliseconds.
            is_value = found["mark"].strip(" ") and (not unit or "\t" in found["gap"])
            size = 1.0 if is_value and (found["rate"] or not text.isdigit()) else None
        if size and value and value < 1e13:
            return 1 / (value * size) if found["rate"] else value * size
    return None


def stated_length(lines: Sequence[str]) -> int:
    """How many samples the lines announce; zero if they do not say."""
    found = re.search(
        r"(?im)^(?:record length|maxlines|n?points|npts|number of (?:samples|points))[\s:=]+(\d{1,12})[\s,]",
        "\n".join(lines) + "\n",
    )
    return int(found[1]) if found else 0


def stated_start(lines: Sequence[str], date_order: str | None) -> datetime | None:
    """The start, from one line or from a date line and a time line. The last ones count."""
    date = clock = None
    for line in filter(_START_KEY.match, lines):
        if found := re.search(f"(?i){DATE}", line):
            date, clock, line = found[0], None, line[found.end() :]
        if found := re.search(f"(?i){_CLOCK_AND_ZONE}", line):
            clock = found[0]
    if not date or not clock:
        return None
    try:
        return moment(f"{date} {clock.replace(',', '.')}", day_comes_first([date], date_order))
    except AmbiguousDate:
        return None
