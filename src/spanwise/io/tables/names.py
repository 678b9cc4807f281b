"""What the name and unit of a column, variable or header field say that it is."""

import re

from spanwise.io.cells import snake_case
from spanwise.records.units import quantity_of

_TIME_WORDS = (
    r"\w*?time(stamp|s|vec|vector|base|axis)?|\w*zeit(stempel|punkt)?|temps|tiempo|tempo|tijd|tid|czas|aika"
    r"|date|datum|fecha|elapsed|epoch|millis|micros|nanos|ts|secs?|seconds?|时间|時間|время"
)
_TIME = re.compile(rf"({_TIME_WORDS})\d*")
_MAYBE_TIME = re.compile(r"(t|tt|tout|tvec|t_vec|x|x_axis|x_value|x_values)\d*")
_FREQUENCY = re.compile(r"f|freqs?|frequenc(y|ies)|frequenz|fr[eé]quence|frecuencia")
_COUNTER = re.compile(
    r"|n|i|no|nr|id|idx|index(_level_\d)?|rec|record|seq|sequence|count(er)?|row|scans?|tick|unnamed_\d+"
    r"|(data_?)?points?|samples?|(sample|scan|record|packet|row|point)_?(no|nr|num|number|index|id|count(er)?)"
)
_FLAG = re.compile(
    r"(\w+_)?(flags?|status|markers?|events?|labels?|class|target|overload|ovl|valid|alarm\d*)"
    r"|year|month|day|hour|minute|(total_)?cycles?|cycle_count|segments?|step"
)
_REMARK = re.compile(r"comments?|notes?|remarks?|kommentar|bemerkung(en)?|start|increment|x_value")
_OTHER_UNITS = re.compile(
    r"(?i)%|°[cf]?|deg[_ ]?[cf]?|degrees?|[ck]|[mµμu]?a|amps?|amperes?|[kµμum]?(w|t|nm|ohm|Ω)|nt|n[ ·*]m|kg|lbs?"
    r"|(rad|deg|°)(/s(ec)?)?|rpm|db\w*|counts?|lsb|m?v/v|m?l|%rh|lux|lx|sequence|voltage|ts|rn|-"
)
_BRACKETED = re.compile(r"(?P<name>.*?)\s*(?:\[(?P<square>[^\[\]]*)\]|\((?P<round>[^()]*)\)|\{(?P<curly>.*)\})")
_AFTER_MARK = re.compile(r"(?P<name>.+?)(?:\s*/\s*|,\s*|\s+in\s+)(?P<unit>\S+)")
# Only endings that no one would use as a sensor's letter.
_SUFFIX_UNITS = {"kn": "kN", "mm": "mm", "mpa": "MPa", "kpa": "kPa", "mps2": "m/s²", "mv": "mV", "hz": "Hz"}


def words(name: str) -> list[str]:
    """``sampleRateHz`` as sample, rate, hz."""
    return snake_case(re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", "_", name)).split("_")


def is_unit(cell: str) -> bool:
    return bool(quantity_of(cell) or _OTHER_UNITS.fullmatch(bare_unit(cell) or ""))


def bare_unit(cell: str) -> str | None:
    """``[kN]`` as ``kN``."""
    return re.sub(r"^[(\[{](.*)[)\]}]$", r"\1", cell.strip()).strip() or None


def name_and_unit(heading: str) -> tuple[str, str | None]:
    """Take the unit out of a heading such as ``Load (kN)`` or ``Load / kN``."""
    if (parts := _BRACKETED.fullmatch(heading.replace("\uff08", "(").replace("\uff09", ")"))) and parts["name"]:
        unit = parts["square"] or parts["round"] or parts["curly"] or ""
        # Other brackets are part of the name: "Response (Trigger)", "acc[0]".
        if is_unit(unit) or (parts["square"] and re.search(r"[^\W\d]", unit) and len(unit) > 1):
            return parts["name"], unit.strip()
    if (parts := _AFTER_MARK.fullmatch(heading)) and quantity_of(parts["unit"]):
        return (heading, None) if is_unit(heading) else (parts["name"], parts["unit"])
    *rest, last = words(heading)
    return heading, _SUFFIX_UNITS.get(last) if rest else None


def says_time(name: str) -> bool:
    """Whether a name holds a word for time, as ``Running Time`` and ``t_ms`` do."""
    parts = words(name)
    return any(map(_TIME.fullmatch, parts)) or (parts[0] == "t" and time_unit_in(name) is not None)


def is_time(name: str) -> bool:
    """Whether a name says time and nothing else."""
    first, *rest = words(name)
    return (
        says_time(name)
        and all(map(_TIME.fullmatch, [first, *rest[:-1]]))
        and (not rest or rest[-1] == "stamp" or says_time(rest[-1]) or quantity_of(rest[-1]) == "time")
    )


def may_be_time(name: str) -> bool:
    """Names such as ``t`` and ``X``, which are time only if their values agree."""
    return _MAYBE_TIME.fullmatch(snake_case(name)) is not None


def time_unit_in(name: str) -> str | None:
    """The unit in a name such as ``time_ms``, ``seconds_elapsed`` or ``TimeUS``."""
    parts = words(re.sub(r"(?<=ime)(?=[A-Z])", "_", name))
    return next((word for word in reversed(parts) if quantity_of(word) == "time"), None)


def is_frequency(name: str, unit: str | None) -> bool:
    return quantity_of(unit) == "frequency" or (not unit and bool(_FREQUENCY.fullmatch(words(name)[0])))


def is_counter(name: str) -> bool:
    return _COUNTER.fullmatch("_".join(words(name))) is not None


def is_flag(name: str) -> bool:
    return _FLAG.fullmatch("_".join(words(name))) is not None


def is_remark(name: str) -> bool:
    """Whether a heading over an empty column is a note or a setting, and not a dead sensor."""
    return bool(_REMARK.fullmatch(snake_case(name)) or re.search("=|: ", name)) or is_flag(name)
