"""A manifest for files that have none, ready for a person to fill in."""

import os
from pathlib import Path

import pandas as pd

from spanwise.io.manifest import OPTION_COLUMNS
from spanwise.io.sheets import time_column
from spanwise.io.source import FileSource
from spanwise.io.timing import start_times, zones_differ
from spanwise.io.writers import write_table
from spanwise.records import COLUMNS, InputError, Records


def write_manifest(records: Records, path: str | os.PathLike[str]) -> None:
    """Write a manifest that names the records' files where they lie, with empty columns to fill in.

    Each row gets its start time where the file or its name gives one, and its place as `order`.
    """
    sources = [
        source for source in records.sources if isinstance(source, FileSource) and not getattr(source, "inside", ())
    ]
    if len(sources) < len(records):
        raise InputError(f"{path}: some records are arrays or lie in a zip. Save them with write_records.")
    folder = Path(path).resolve().parent
    table = records.to_frame()
    # The name that `read` gives a recording depends on where it was run, so it is left to be made again.
    if all(str(name).startswith(s.name) for name, s in zip(table["recording"], sources, strict=True)):
        table = table.drop(columns="recording")
    table["file"] = [_relative(source.path, folder) for source in sources]
    times = start_times(records)
    table["time"] = pd.Series(times, dtype=object) if zones_differ(times) else time_column(times)
    if "order" not in table:
        table["order"] = range(len(table))
    for name in OPTION_COLUMNS:
        if any(values := [getattr(source.options, name) for source in sources]):
            table[name] = values
    fixed = [name for name in COLUMNS if name != "recording" or name in table]
    write_table(table.reindex(columns=[*fixed, *(name for name in table if name not in fixed)]), path)


def _relative(path: Path, folder: Path) -> str:
    """A path from the manifest, or the whole path where the two are on different drives."""
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()
