"""Units as instruments spell them, and the factors between them."""

import re
import unicodedata
from functools import lru_cache

_G = 9.80665
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "in": 0.0254, "ft": 0.3048}
_LENGTH_WORDS = {"micron": 1e-6, "meter": 1.0, "metre": 1.0, "millimeter": 1e-3, "millimetre": 1e-3}

# Each quantity's spellings, as `_plain` leaves them, with their size in SI units.
_SIZES: dict[str, dict[str, float]] = {
    "acceleration": {
        **{length + per: size for length, size in _LENGTHS.items() for per in ("/s2", "/s/s", "/ss", "s-2")},
        **{"g": _G, "gn": _G, "g's": _G, "mg": _G * 1e-3, "ug": _G * 1e-6, "%g": _G * 1e-2},
        **{"gal": 1e-2, "mgal": 1e-5, "mps2": 1.0},
    },
    "velocity": {
        **{length + per: size for length, size in _LENGTHS.items() for per in ("/s", "s-1")},
        **{"ips": 0.0254, "km/h": 1 / 3.6},
    },
    "displacement": {**_LENGTHS, **_LENGTH_WORDS, "inch": 0.0254, "inches": 0.0254, "mil": 2.54e-5},
    "strain": {
        **{"strain": 1.0, "m/m": 1.0, "mm/mm": 1.0, "in/in": 1.0, "ε": 1.0, "mm/m": 1e-3, "mε": 1e-3},
        **dict.fromkeys(("um/m", "uε", "ue", "ustrain", "ustr", "microstrain", "uin/in", "ueps"), 1e-6),
        **{"millistrain": 1e-3, "nm/m": 1e-9, "nε": 1e-9},
    },
    "force": {
        **{"n": 1.0, "newton": 1.0, "dan": 10.0, "kn": 1e3, "mN": 1e-3, "MN": 1e6},
        **{"lbf": 4.4482216152605, "kip": 4448.2216152605, "kgf": _G},
    },
    "stress": {
        **{"pa": 1.0, "pascal": 1.0, "hpa": 1e2, "kpa": 1e3, "mpa": 1e6, "mPa": 1e-3, "gpa": 1e9},
        **{"n/mm2": 1e6, "n/m2": 1.0, "kn/m2": 1e3, "bar": 1e5, "mbar": 1e2},
        **{"psi": 6894.757293168, "ksi": 6894757.293168},
    },
    "voltage": {"v": 1.0, "volt": 1.0, "mv": 1e-3, "millivolt": 1e-3, "uv": 1e-6, "nv": 1e-9, "kv": 1e3},
    "time": {
        **dict.fromkeys(("s", "second", "seconde", "sek", "sekunde", "sekunden", "seg", "segundo"), 1.0),
        **dict.fromkeys(("ms", "millisecond", "milli", "millisec"), 1e-3),
        **dict.fromkeys(("us", "microsecond", "micro"), 1e-6),
        **dict.fromkeys(("ns", "nanosecond", "nano"), 1e-9),
        **{"ps": 1e-12, "min": 60.0, "minute": 60.0, "h": 3600.0, "hr": 3600.0, "hour": 3600.0},
        **{"d": 86400.0, "day": 86400.0},
    },
    "frequency": {"hz": 1.0, "hertz": 1.0, "khz": 1e3, "mhz": 1e6, "mHz": 1e-3, "ghz": 1e9},
}
_UNITS = {name: (quantity, size) for quantity, sizes in _SIZES.items() for name, size in sizes.items()}


def conversion_factor(unit: str | None, to: str | None) -> float | None:
    """What to multiply values in `unit` by, to have them in `to`.

    Returns
    -------
    float or None
        1.0 if either unit is unstated or both are the same; None if they cannot be converted.
    """
    if not unit or not to or "-" in (unit, to):
        return 1.0
    have, want = _known(unit), _known(to)
    if have and want:
        return have[1] / want[1] if have[0] == want[0] else None
    return 1.0 if _plain(unit).lower() == _plain(to).lower() else None


def quantity_of(unit: str | None) -> str | None:
    """What a unit measures, such as ``acceleration``; None if the unit is not known."""
    known = _known(unit) if unit else None
    return known[0] if known else None


@lru_cache(maxsize=1024)
def _known(unit: str) -> tuple[str, float] | None:
    plain = _plain(unit)
    # Case tells milli from mega, so the exact spelling comes first. Last comes a plural such as "Volts".
    singular = plain.lower().removesuffix("s") if len(plain) > 3 else ""
    return _UNITS.get(plain) or _UNITS.get(plain.lower()) or _UNITS.get(singular)


def _plain(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).replace("μ", "u").replace("−", "-").replace("ɛ", "ε")
    text = re.sub(r"(?i)secs?(?![a-z])", "s", re.sub(r"[\s^*·⋅()\[\]{}]", "", text))
    return re.sub(r"(?i)^deg(?:rees?)?_?(?=[cf]$)", "°", text)
