"""Writing results as tables, and recordings as .npy files with a manifest."""

import json
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib import format as npy_format

from spanwise.io.atomic import replacing
from spanwise.io.collect import MANIFEST_NAME
from spanwise.io.options import items
from spanwise.io.summary import blocks
from spanwise.records import Channel, InputError, Recording, Records, Source, progress

# A sign before a plain amount, as in -5 or +20 mm, can call nothing.
_FORMULA = re.compile(r"\s*[=@]|[\t\r]|\s*[+-](?!([\d.][\w .,°%]*|[\d.]+[eE][+-]\d+|-*)$)")
_STORED = ("file", "time", "sample_rate_hz", "channels", "units")


def write_table(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Write a table as CSV or Parquet, by the suffix of `path`. The write is atomic.

    In CSV, a list is written as JSON, and text that a spreadsheet would run as a formula gets a leading
    apostrophe.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"{path}: tables are written as CSV or Parquet. End the name in .csv or .parquet.")
    with replacing(path) as temporary:
        if suffix == ".csv":
            as_csv_cells(frame).to_csv(temporary, index=False, lineterminator="\n")
        else:
            _each_text_cell(frame, _parquet_cell, mixed_only=True).to_parquet(temporary, index=False)


def as_csv_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """The table as `write_table` puts it in a CSV file."""
    return _each_text_cell(frame, _csv_cell).rename(columns=_csv_cell)


def _each_text_cell(frame: pd.DataFrame, convert: Any, mixed_only: bool = False) -> pd.DataFrame:
    frame = frame.copy()
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O" and (not mixed_only or column.dropna().map(type).nunique() > 1):
            cells = [convert(cell) for cell in column.tolist()]
            frame.isetitem(place, pd.Series(cells, index=frame.index, dtype=object))
    return frame


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, list | tuple | np.ndarray):
        values = [each.item() if isinstance(each, np.generic) else each for each in cell]
        return json.dumps(values, ensure_ascii=False, default=str)
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _parquet_cell(cell: Any) -> Any:
    """A Parquet column has one type, so numbers among text become text."""
    if pd.api.types.is_list_like(cell):
        return list(cell)
    return None if pd.isna(cell) else str(cell)


def write_records(records: Records, folder: str | os.PathLike[str]) -> Path:
    """Write each recording as a .npy file, channels × samples, and a manifest that `read` takes back.

    Returns
    -------
    Path
        The manifest, ``records.csv`` in `folder`. It is written last, so it never names a partial file.
    """
    folder = Path(folder)
    inputs = {getattr(source, "path", None) for source in records.sources}
    names = records.column("recording")
    written: dict[Any, dict[str, Any]] = {}
    taken: set[str] = set()
    rows = []
    with progress.task("Writing recordings", len(records)) as advance:
        for source, name in zip(records.sources, names, strict=True):
            if source not in written:
                target = folder / _file_name(str(name), taken)
                if target.resolve() in inputs:
                    raise InputError(f"{target}: this is one of the recordings. Write to another folder.")
                written[source] = _write_recording(source, target)
            rows.append(written[source])
            advance(1)

    table, stored = records.to_frame(), pd.DataFrame(rows, columns=list(_STORED))
    # Each file starts with its own first sample, wherever that lay in the recording.
    offsets_s = pd.Series([source.offset_s for source in records.sources], dtype=float)
    for name in {"start_s", "stop_s"} & set(table):
        table[name] -= offsets_s
    if "time" in table:
        if offsets_s.any():
            table["time"] = pd.to_datetime(table["time"]) + pd.to_timedelta(offsets_s, "s")
        stored = stored.drop(columns="time")
    stored = stored.dropna(axis="columns", how="all")
    table = pd.concat([table.drop(columns=list(stored), errors="ignore"), stored], axis="columns")
    write_table(table[sorted(table, key=lambda name: name != "file")], folder / MANIFEST_NAME)
    return folder / MANIFEST_NAME


def _file_name(recording: str, taken: set[str]) -> str:
    stem = re.sub(r"[^\w.-]+", "_", re.sub(r"\.[A-Za-z]\w{1,6}$", "", Path(recording).name)).strip("._")
    stem = name = stem[:100] or "recording"
    if name.casefold() in taken:
        name = f"{stem}_{len(taken) + 1}"
    while name.casefold() in taken:
        name += "_"
    taken.add(name.casefold())
    return f"{name}.npy"


def _write_recording(source: Source, target: Path) -> dict[str, Any]:
    recording = source.open()
    if recording.times_s is not None or any(channel.clock_offset_s for channel in recording.channels):
        raise InputError(
            f"{source.name}: a .npy file cannot keep its uneven stamps or clock offsets. Use the file itself."
        )
    with replacing(target) as temporary:
        _write_samples(recording, temporary)
    cells = (target.name, recording.start_time, recording.sample_rate_hz, *_descriptions(recording.channels))
    return dict(zip(_STORED, cells, strict=True))


def _descriptions(channels: tuple[Channel, ...]) -> tuple[str | None, str | None]:
    names = [" ".join(items(channel.name)) for channel in channels if channel.named]
    units = [channel.unit for channel in channels if channel.unit]
    if len(units) < len(channels):
        units = []
    return (
        "|".join(names) if len(names) == len(channels) else None,
        "|".join(units[:1] if len(set(units)) == 1 else units) or None,
    )


def _write_samples(recording: Recording, path: Path) -> None:
    shape = _, n_samples = len(recording.channels), recording.n_samples
    with path.open("wb") as file:
        for start, block in blocks(recording):
            if not start:
                dtype = block.dtype
                npy_format.write_array_header_1_0(file, {"descr": dtype.str, "fortran_order": False, "shape": shape})
                offset = file.tell()
            for row, values in enumerate(block):
                file.seek(offset + (row * n_samples + start) * dtype.itemsize)
                file.write(np.ascontiguousarray(values, dtype).data)
