"""The manifest: a table with one row per recording or span."""

import unicodedata
from dataclasses import fields
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from spanwise.io.options import ReadOptions
from spanwise.io.problems import FileProblem
from spanwise.io.readers import format_by_name
from spanwise.io.sheets import Sheet, read_sheet, time_column
from spanwise.records import COLUMNS

OPTION_COLUMNS = tuple(field.name for field in fields(ReadOptions))

_NUMBERS = ("order", "start_s", "stop_s", "sample_rate_hz")
_ALIASES = {
    **dict.fromkeys(("filename", "file_name", "path", "filepath", "file_path", "files"), "file"),
    **dict.fromkeys(("sample_rate", "sampling_rate", "sampling_rate_hz", "fs", "fs_hz"), "sample_rate_hz"),
    **dict.fromkeys(("sampleratehz", "samplerate", "rate_hz"), "sample_rate_hz"),
    **dict.fromkeys(("start", "starts"), "start_s"),
    **dict.fromkeys(("stop", "stops", "end", "end_s"), "stop_s"),
    **{"labels": "label", "timestamp": "time", "datetime": "time"},
}


def find_manifest(path: Path) -> Sheet | None:
    """The file's cells if it is a manifest; None if it is something else, such as data."""
    return read_sheet(path, _ALIASES, _is_header)


def _is_header(names: list[str], below: list[str]) -> bool:
    """An instrument's preamble can have a line ``File, x.dat`` too, so the word alone is not enough."""
    if "file" not in names:
        return False
    if set(names) & (set(COLUMNS) - {"file", "time"}):
        return True
    first_file = "".join(below[names.index("file") :][:1])
    return format_by_name(PurePath(first_file)) is not None or (not below and names == ["file"])


def manifest_table(sheet: Sheet, date_order: str | None) -> pd.DataFrame:
    """Typed and checked columns. The index holds each row's line number."""
    if not sheet.lines:
        raise FileProblem("the manifest has no rows. Add one for each recording or span.")
    date_order = next((cell.lower() for cell in sheet.text("date_order") if cell), date_order)
    columns: dict[str, Any] = {}
    for name in sheet.columns:
        if name == "time":
            columns[name] = time_column(sheet.times(name, date_order))
        elif name in _NUMBERS or (name not in COLUMNS + OPTION_COLUMNS and sheet.holds_numbers(name)):
            columns[name] = sheet.numbers(name, strictly=name in _NUMBERS)
        else:
            columns[name] = sheet.text(name)
    for name in ("role", "date_order"):
        if name in columns:
            columns[name] = [cell and cell.lower() for cell in columns[name]]
    if "order" in columns and (columns["order"] % 1 == 0).all():
        columns["order"] = columns["order"].astype(np.int64)
    table = pd.DataFrame(columns).set_axis(sheet.lines)
    _check(table)
    for name in {"label", "structure", "survey"} & set(table):
        table[name] = _first_spellings(table[name])
    return table


def _check(table: pd.DataFrame) -> None:
    rows = table.reindex(columns=["file", "role", "start_s", "stop_s"])
    start_s = rows["start_s"].fillna(0)
    for wrong, problem in (
        (rows["file"].isna(), "file is empty. Name a file, or remove the row"),
        (
            rows["role"].notna() & (rows["role"] != "reference"),
            "role is {role!r}. Write reference, or nothing",
        ),
        ((start_s < 0) | np.isinf(start_s), "start_s is {start_s:g}. Count from the start of the recording"),
        (rows["stop_s"] <= start_s, "stop_s is {stop_s:g}, not after the start. Correct the span"),
    ):
        if wrong.any():
            line = wrong.idxmax()
            raise FileProblem(f"line {line}: {problem.format(**rows.loc[line])}.")


def _first_spellings(cells: pd.Series) -> pd.Series:
    """Healthy and healthy would be two classes, which nobody means."""
    first: dict[str, str] = {}
    spelt = {
        cell: first.setdefault(" ".join(unicodedata.normalize("NFKC", cell).casefold().rstrip(".").split()), cell)
        for cell in cells.dropna().unique()
    }
    return cells.map(spelt) if len(first) < len(spelt) else cells
