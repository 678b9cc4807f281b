"""Text as people and instruments write it: bytes to characters, and cells to numbers."""

import re
import unicodedata
from collections.abc import Iterable

from spanwise.io.problems import FileProblem

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]

_MISSING = re.compile(r"(?i)|-+|n/?a|null|none|#.*[!?]|#n/?[av]|[+-]?(nan|inf|infinity|∞|1[.,]#\w+)")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([,' \xa0\u202f\u2019]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([.' \xa0\u202f\u2019]\d{3})+(,\d*)?"),
}
_FORTRAN = re.compile(r"[+-]?\d*[.,]\d*[dD][+-]\d+")


class NotText(FileProblem):
    """No encoding that people save text in reads these bytes."""


def encoding_of(raw: bytes) -> str:
    """The name of the codec that reads `raw`."""
    from charset_normalizer import from_bytes

    match = from_bytes(raw, cp_isolation=_ENCODINGS, threshold=10.0, preemptive_behaviour=False).best()
    if match is None:
        raise NotText("it is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV in UTF-8.")
    return match.encoding


def decoded(raw: bytes) -> str:
    return raw.decode(encoding_of(raw)).lstrip("\ufeff")


def is_missing(cell: str) -> bool:
    """Whether a cell is one of the ways to write that there is no number."""
    return _MISSING.fullmatch(cell) is not None


def number(cell: str, decimal: str = ".") -> float | None:
    """The number in a cell, or None. Thousands may be grouped."""
    if decimal == "." or "." not in cell:
        try:
            # Python reads 1_000, but in a file that is a name.
            return None if "_" in cell else float(cell if decimal == "." else cell.replace(",", "."))
        except ValueError:
            pass
    if not cell.isascii() and (plain := unicodedata.normalize("NFKC", cell).replace("−", "-")) != cell:
        return number(plain, decimal)
    if _FORTRAN.fullmatch(cell):
        return number(cell.lower().replace("d", "e"), decimal)
    if grouped := _GROUPED[decimal].fullmatch(cell):
        return number(cell.replace(grouped[1][0], ""), decimal)
    return None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that more cells need; None if they do not tell, as ``1,234`` does not."""
    lead = 0
    for cell in cells:
        if "." in cell or "," in cell:
            lead += (number(cell, ".") is not None) - (number(cell, ",") is not None)
    return None if not lead else "." if lead > 0 else ","


def snake_case(heading: str) -> str:
    """``Temperature (°C)`` as ``temperature_c``."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def natural_key(text: object) -> list[tuple[int, str]]:
    """Sorts 2 before 10."""
    parts = re.findall(r"([0-9]{1,30})|([^0-9]+)", str(text).casefold())
    return [(int(digits), "") if digits else (10**30, word) for digits, word in parts]
