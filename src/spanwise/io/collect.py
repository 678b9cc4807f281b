"""`read`: from whatever a user names to `Records`."""

import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from spanwise.io.cells import NotText, natural_key
from spanwise.io.datasets import phm2019, z24
from spanwise.io.manifest import OPTION_COLUMNS, find_manifest, manifest_table
from spanwise.io.options import ReadOptions
from spanwise.io.problems import FileProblem, explained
from spanwise.io.readers import SPREADSHEET, TEXT, format_by_name
from spanwise.io.sheets import Sheet
from spanwise.io.source import FileSource
from spanwise.records import InputError, Records

MANIFEST_NAME = "records.csv"

Data = str | os.PathLike[str] | Records


def read(
    data: Data | Iterable[Data],
    *,
    sample_rate_hz: float | None = None,
    select: str | Sequence[str] | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
    channels: str | Sequence[str] | None = None,
    units: str | Sequence[str] | None = None,
) -> Records:
    """List recordings. Their samples load on demand, so a bad file fails only when it is used.

    Parameters
    ----------
    data : a manifest, a data file, a folder, a glob, or a list of those
        A folder that holds ``records.csv`` means that manifest. Files come in natural order, 2 before 10.
    sample_rate_hz : the rate of files that state none.
    select : the group, variable, sheet, table or channels to read, in files that hold several.
    time_unit : the unit of the files' time column, where that is missing or wrong.
    date_order : ``dmy`` or ``mdy``, for dates such as 01/02/2024.
    channels, units : for files that name none. One unit serves all channels.

    A manifest column of the same name as a keyword takes its place, row by row.
    """
    with explained("read", "a valid option"):
        rate_hz = None if sample_rate_hz is None else float(sample_rate_hz)
        options = ReadOptions(rate_hz, _joined(select), time_unit, date_order, _joined(channels), _joined(units))
    named = [data] if isinstance(data, str | os.PathLike | Records) else list(data)
    if not named:
        raise InputError("read: the list of files is empty. Name a manifest, a file or a folder.")
    parts = [
        each if isinstance(each, Records) else _read_path(os.fspath(each), options, alone=len(named) == 1)
        for each in named
    ]
    return parts[0] if len(parts) == 1 else Records.concat(parts)


def _joined(names: str | Sequence[str] | None) -> str | None:
    return (names if names is None or isinstance(names, str) else ",".join(map(str, names))) or None


def _read_path(name: str, options: ReadOptions, alone: bool) -> Records:
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises on Excel's ~$ files
    with explained(name, "a manifest"):
        if (benchmark := _benchmark(path, options)) is not None:
            return benchmark
        if path.is_dir():
            return _read_folder(path, options)
        if sheet := _manifest_in(path):
            return _records(manifest_table(sheet, options.date_order), path.parent, options)
        if not path.exists() and glob.has_magic(name):
            return _read_pattern(str(path), options)
        # What is missing here may be a manifest or a folder, and then there is no row to report it in.
        if alone and not path.exists() and format_by_name(path) in (None, TEXT, SPREADSHEET):
            raise FileProblem("there is no such file or folder. Check the path.")
        return _files([name], options)


def _benchmark(path: Path, options: ReadOptions) -> Records | None:
    """The records of a public data set, if `path` is a copy of its download."""
    if (path / MANIFEST_NAME).is_file() or not (path.is_dir() or path.suffix.lower() == ".zip"):
        return None
    if z24.is_copy(path):
        return z24.records_of(path, options)
    return phm2019.records_of(path, options) if phm2019.is_copy(path) else None


def _manifest_in(path: Path) -> Sheet | None:
    if format_by_name(path) not in (TEXT, SPREADSHEET) or not path.is_file():
        return None
    try:
        return find_manifest(path)
    except NotText:
        return None
    except FileProblem:
        raise
    except Exception:
        # If it cannot be read as a table, its reader will say why when its row is used.
        return None


def _read_folder(folder: Path, options: ReadOptions) -> Records:
    if (folder / MANIFEST_NAME).is_file():
        return _read_path(str(folder / MANIFEST_NAME), options, alone=True)
    files = [str(path) for path in data_files(folder)]
    if not files:
        raise FileProblem(
            "the folder holds no data file of a known kind. Name the files with a glob, or in a manifest."
        )
    return _files(files, options)


def data_files(folder: Path) -> list[Path]:
    """The recordings in and below a folder, in natural order."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_clutter(name)]
        for path in (Path(parent, name) for name in names if not is_clutter(name)):
            with suppress(FileProblem):
                if format_by_name(path) and not _manifest_in(path):
                    found.append(path)
    return sorted(found, key=path_key)


def is_clutter(name: str) -> bool:
    return name.lower().startswith((".", "~$", "__macosx", "readme", "license", "licence"))


def path_key(path: str | Path) -> list[Any]:
    return [(natural_key(part), part) for part in Path(path).parts]


def _matches(pattern: str, root: Path | None = None) -> list[str]:
    found = glob.glob(pattern, root_dir=root, recursive=True)  # noqa: PTH207 - patterns may be absolute
    wanted = [name for name in found if not is_clutter(Path(name).name) and not name.endswith("_index")]
    return sorted(wanted, key=path_key)


def _read_pattern(pattern: str, options: ReadOptions) -> Records:
    matches = _matches(pattern)
    files = [name for name in matches if Path(name).is_file() and not _manifest_in(Path(name))]
    if files:
        return _files(files, options)
    if not matches:
        raise FileProblem("no file matches this pattern. Check the path.")
    return Records.concat(_read_path(name, options, alone=False) for name in matches)


def _files(names: list[str], options: ReadOptions) -> Records:
    sources = [file_source(name, Path(), options) for name in names]
    columns: dict[str, Any] = {"file": names, "recording": _recording_names(sources)}
    if options.sample_rate_hz:
        columns["sample_rate_hz"] = options.sample_rate_hz
    return Records(pd.DataFrame(columns), sources)


def _recording_names(sources: list[FileSource]) -> list[str]:
    """One name for each file and selection, however its path was spelled."""
    names: dict[str, str] = {}
    return [
        names.setdefault(source.key, f"{source.name}#{source.options.select}" if source.options.select else source.name)
        for source in sources
    ]


def _records(table: pd.DataFrame, folder: Path, defaults: ReadOptions) -> Records:
    """Give each row its source. Paths count from `folder`."""
    given = table.reindex(columns=["file", *OPTION_COLUMNS]).astype(object)
    sources: dict[tuple, FileSource] = {}
    rows = []
    for line, *cells in given.where(given.notna(), None).itertuples():
        if (key := tuple(cells)) not in sources:
            stated = {name: cell for name, cell in zip(OPTION_COLUMNS, cells[1:], strict=True) if cell is not None}
            try:
                options = ReadOptions(**asdict(defaults) | stated)
            except FileProblem as problem:
                raise FileProblem(f"line {line}: {problem}") from None
            sources[key] = file_source(cells[0], folder, options)
        rows.append(sources[key])

    table = table.drop(columns=[name for name in OPTION_COLUMNS if name != "sample_rate_hz"], errors="ignore")
    by_file = pd.Series(_recording_names(rows), index=table.index)
    table["recording"] = table["recording"].fillna(by_file) if "recording" in table else by_file
    if defaults.sample_rate_hz:
        table["sample_rate_hz"] = [source.options.sample_rate_hz for source in rows]
    return Records(table, rows)


def file_source(name: str, folder: Path, options: ReadOptions) -> FileSource:
    """The source of a file named from `folder`, perhaps on Windows."""
    path = folder / os.path.expanduser(name)  # noqa: PTH111
    if "\\" in name and not path.exists():
        path = folder / name.replace("\\", "/")
    return FileSource(Path(os.path.realpath(path)), os.path.normpath(path), options)
