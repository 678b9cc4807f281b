"""The small numbers and texts in a file of variables, looked up from the array that they describe."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from posixpath import dirname
from typing import Any

import numpy as np

from spanwise.io.cells import decoded, number
from spanwise.io.dates import AmbiguousDate, day_comes_first, moment
from spanwise.records.units import conversion_factor, quantity_of

# Keys are matched in lower case, without spaces and underscores.
_RATE = re.compile(
    r"(fs|sr|sf|srate|sfreq|fsamp(le)?|samp(le|ling)?(rate|freq(uency)?)|(frame|scan|data)?rate|abtastrate)"
    r"(?P<unit>[km]?hz)?"
)
_STEP = re.compile(
    r"(dt|ts|tinterval|delta[tx]?|xinc(rement)?|increment|wfincrement|(time|sampl(e|ing))(step|interval|period))"
    r"(?P<unit>[mun]?s)?"
)
_START = re.compile(r"start(time|date(time)?)|t0|(date)?time(stamp)?")
_NAME = re.compile(r"(signal|channel|long)name|label")
_NAMES = re.compile(r".*(label|name|channel|column|header|sensor|items).*")
_UNITS = re.compile(r"(y|data|channel|ch|signal|eng|physical)?units?")
_TIME_UNIT = re.compile(r"(x|t|time)units?")
_GAIN, _OFFSET = re.compile(r"scalefactor|yinc(rement)?"), re.compile(r"addoffset|yorg|yorigin")
_FILL = re.compile(r"fillvalue|missingvalue")
_MOST_TEXTS = 100_000


class Facts:
    def __init__(self) -> None:
        self._by_group: dict[str, dict[str, Any]] = {}

    def add(self, path: str, values: np.ndarray) -> None:
        """Keep a single number, or texts. Anything else is no fact."""
        fact: Any = None
        if values.dtype.kind in "fiu" and values.size == 1:
            fact = float(values.item())
        elif values.dtype.kind in "SUO" and 0 < values.size <= _MOST_TEXTS:
            cells = values.ravel().tolist()
            if all(isinstance(cell, str | bytes) for cell in cells):
                fact = [_text(cell).strip(" \0") for cell in cells]
        if fact is not None:
            group, _, key = path.rpartition("/")
            self._by_group.setdefault(group, {})[re.sub(r"[\W_]", "", key.lower())] = fact

    def _own(self, path: str, pattern: re.Pattern[str]) -> list[Any]:
        # catman keeps Channel_1_Data's facts in Channel_1_Header.
        groups = dict.fromkeys((path, re.sub(r"(?i)data$", "Header", path)))
        return [
            fact for group in groups for key, fact in self._by_group.get(group, {}).items() if pattern.fullmatch(key)
        ]

    def _outwards(self, path: str) -> Iterator[dict[str, Any]]:
        """An array's own facts, then its groups'."""
        yield self._by_group.get(re.sub(r"(?i)data$", "Header", path), {})
        while path:
            yield self._by_group.get(path, {})
            path = dirname(path)
        yield self._by_group.get("", {})

    def _first(self, path: str, pattern: re.Pattern[str], kind: type) -> Iterator[Any]:
        return (
            f
            for facts in self._outwards(path)
            for key, f in facts.items()
            if pattern.fullmatch(key) and isinstance(f, kind)
        )

    def step_s(self, path: str) -> float | None:
        """The time step stated nearest to an array, or else the only one in a group of settings."""
        if step_s := next(filter(None, map(_step_s, self._outwards(path))), None):
            return step_s
        pattern = re.compile(r"(?i)(^|/)[^/]*(meta|info|header|config|setting|param|acqui|setup|values)[^/]*$")
        stated = {_step_s(facts) for group, facts in self._by_group.items() if pattern.search(group)} - {None}
        return stated.pop() if len(stated) == 1 else None

    def start_time(self, path: str, date_order: str | None) -> datetime | None:
        for texts in self._first(path, _START, list):
            with suppress(AmbiguousDate):
                if len(texts) == 1 and (start := moment(texts[0], day_comes_first(texts, date_order))):
                    return start
        return None

    def name_of(self, path: str) -> str | None:
        """A vector's name, where it is not that of its variable."""
        # pandas stores a frame's index of times under this name.
        if any(
            kind[0].startswith("datetime64") for kind in self._own(path, re.compile("kind")) if isinstance(kind, list)
        ):
            return "time"
        return next((texts[0] for texts in self._own(path, _NAME) if isinstance(texts, list) and len(texts) == 1), None)

    def names_of(self, path: str, n_channels: int) -> list[str] | None:
        lists = (texts if len(texts) > 1 else texts[0].split(",") for texts in self._first(path, _NAMES, list))
        return next((texts for texts in lists if len(set(texts)) == len(texts) == n_channels), None)

    def units_of(self, path: str, n_channels: int, is_axis: bool) -> list[Any]:
        found = (
            [*self._own(path, _UNITS), *self._first(path, _TIME_UNIT, list)]
            if is_axis
            else self._first(path, _UNITS, list)
        )
        for texts in found:
            if isinstance(texts, list) and len(texts) in (1, n_channels):
                units = [re.sub(r" since .*", "", text) or None for text in texts]
                return units * (n_channels // len(units))
        return [None] * n_channels

    def scaling(self, path: str) -> Callable[[np.ndarray], np.ndarray]:
        """From stored values to physical ones."""
        gain, offset, fill = (
            next(
                (fact for fact in (*self._own(path, key), *self._own(dirname(path), key)) if isinstance(fact, float)),
                None,
            )
            for key in (_GAIN, _OFFSET, _FILL)
        )

        def scaled(values: np.ndarray) -> np.ndarray:
            is_raw = values.dtype.kind != "f"
            if fill is not None:
                values = np.where(values == fill, np.nan, values)
            return values * gain + (offset or 0.0) if gain and is_raw else values

        return scaled


def _text(cell: str | bytes) -> str:
    if isinstance(cell, str):
        return cell
    return cell.decode() if cell.isascii() else decoded(cell)


def _step_s(facts: dict[str, Any]) -> float | None:
    for pattern, base in ((_RATE, "Hz"), (_STEP, "s")):
        for key, fact in facts.items():
            if not (found := pattern.fullmatch(key)):
                continue
            unit = found["unit"]
            if isinstance(fact, list) and (parts := re.fullmatch(r"([\d.,eE+-]+) *(\w*)", fact[0])):
                fact, unit = number(parts[1].replace(",", ".")), parts[2] or unit
            elif isinstance(fact, list):
                continue
            x_unit = "".join(facts["xunit"]) if isinstance(facts.get("xunit"), list) else None
            if base == "s" and not unit and (x_unit or key in ("delta", "deltax", "increment")):
                # A step along an unnamed axis is time only if its unit says so.
                unit = x_unit or ("s" if key == "increment" else "?")
            if "signalname" in facts and key == "dt" and not unit:
                # catman's headers give it in milliseconds.
                unit = "ms"
            size = conversion_factor(unit, base) if quantity_of(unit) or not unit else None
            # A long Ts is a duration or a start more often than a step.
            if size and fact and 0 < fact < np.inf and not (key == "ts" and fact >= 1):
                return fact * size if base == "s" else 1 / (fact * size)
    return None
