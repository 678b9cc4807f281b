"""A user's unpacked copy of the PHM 2019 challenge data: guided waves in aluminium lap joints under fatigue."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from spanwise.io.cells import natural_key, number
from spanwise.io.options import ReadOptions
from spanwise.io.problems import FileProblem, explained
from spanwise.io.source import FileSource
from spanwise.records import Records

#: Cracks longer than this are labelled long.
LONG_CRACK_MM = 3.5

_RECEIVER = "ch2"
# The download may be named by a specimen's folder, by training or validation, or by a folder above those.
_DESCRIPTIONS = ("", "T[1-8]/", "*/T[1-8]/", "PHMDC2019*/*/T[1-8]/")


def is_copy(path: Path) -> bool:
    return bool(_descriptions(path))


def _descriptions(root: Path) -> list[Path]:
    found = [path for above in _DESCRIPTIONS for path in root.glob(f"{above}Description_T[1-8].xlsx")]
    return sorted(found, key=lambda path: path.name)


def records_of(root: Path, options: ReadOptions) -> Records:
    """One row for each signal. A specimen's first state is its reference, if that has no crack."""
    options = replace(options, select=options.select or _RECEIVER)
    rows, sources = [], []
    for description in _descriptions(root):
        specimen = description.stem.rpartition("_")[2]
        files = [path for path in description.parent.glob("*/signal_*.csv") if path.parent.name.isdecimal()]
        files.sort(key=lambda path: (int(path.parent.name), natural_key(path.name)))
        cracks_mm = _cracks_mm(description, {int(path.parent.name) for path in files})
        for path in files:
            cycles = int(path.parent.name)
            crack_mm = cracks_mm.get(cycles, np.nan)
            sources.append(FileSource(path.resolve(), str(path), options))
            rows.append(
                {
                    "file": str(path),
                    "recording": f"{specimen}/{cycles}/{path.stem}",
                    "structure": specimen,
                    "survey": f"{specimen}/{cycles}",
                    "label": _label(crack_mm),
                    "role": "reference" if path.parent == files[0].parent and crack_mm == 0 else None,
                    "order": cycles,
                    "crack_mm": crack_mm,
                }
            )
    if not rows:
        raise FileProblem("it has the descriptions of PHM 2019, but no signal_1.csv. Unpack the whole download.")
    return Records(pd.DataFrame(rows), sources)


def _label(crack_mm: float) -> str | None:
    if np.isnan(crack_mm):
        return None
    return "no_crack" if crack_mm == 0 else "short_crack" if crack_mm < LONG_CRACK_MM else "long_crack"


def _cracks_mm(description: Path, measured_cycles: set[int]) -> dict[int, float]:
    from spanwise.io.readers.spreadsheet import as_text, sheets

    with explained(str(description), "a spreadsheet"):
        rows = as_text(next(iter(sheets(description).values())))
    header = next((line for line, row in enumerate(rows) if re.match("(?i)number of cycle", row[0])), len(rows))
    pairs = [(row[0], number(row[1])) for row in rows[header + 1 :] if len(row) > 1 and row[0].isdecimal()]
    cracks_mm = {int(cycles): crack_mm for cycles, crack_mm in pairs if crack_mm is not None}
    # One sheet of the download drops a digit: its 7054 is the folder 67054.
    for typed in cracks_mm.keys() - measured_cycles:
        meant = [cycles for cycles in measured_cycles - cracks_mm.keys() if str(cycles)[1:] == str(typed)]
        if len(meant) == 1:
            cracks_mm[meant[0]] = cracks_mm[typed]
    return cracks_mm
