"""Simulated records as a folder, written without touching a user's own files."""

import csv
import os
import re
import shutil
import tempfile
from pathlib import Path

from spanwise.io import write_records
from spanwise.io.collect import MANIFEST_NAME
from spanwise.records import InputError, Records

_OWN_FILE = re.compile(r"[\w.-]+\.npy")


def write(records: Records, folder: str | os.PathLike[str]) -> Path:
    """Write ``records.csv`` and a float32 .npy file of shape (n_channels, n_samples) for each recording.

    An earlier simulation in the folder is replaced, once every new file is ready. No other file is touched:
    if one is in the way, nothing is written.

    Returns
    -------
    Path
        The manifest, which `spanwise.read` takes.
    """
    if set(records.column("origin")) != {"simulated"}:
        raise InputError("write: there are no rows, or some are not simulated. Use spanwise.io.write_records.")
    folder = Path(folder)
    earlier = _simulated_files(folder / MANIFEST_NAME)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _check_room(records, folder)
        with tempfile.TemporaryDirectory(prefix=".simulating-", dir=folder) as staging:
            files = _simulated_files(write_records(records, staging))
            for file in sorted(files - earlier):
                if os.path.lexists(folder / file):
                    raise InputError(f"{folder / file}: exists, and no simulation lists it. Choose another folder.")
            for file in (*files, MANIFEST_NAME):
                Path(staging, file).replace(folder / file)
        for file in earlier - files:
            (folder / file).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written ({error.strerror}). Choose another folder.") from error
    return folder / MANIFEST_NAME


def _check_room(records: Records, folder: Path) -> None:
    recordings = (source.open() for source in set(records.sources))
    n_bytes = sum(4 * len(recording.channels) * recording.n_samples for recording in recordings)
    if n_bytes > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{folder}: the recordings need {n_bytes / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB are free. "
            "Ask for fewer or shorter ones."
        )


def _simulated_files(manifest: Path) -> set[str]:
    """The files of the simulation that a manifest lists. Any other manifest is refused."""
    if not os.path.lexists(manifest):
        return set()
    try:
        with manifest.open(newline="", encoding="utf-8") as text:
            rows = list(csv.DictReader(text))
    except (OSError, UnicodeDecodeError, csv.Error):
        rows = []
    if not rows or any(
        row.get("origin") != "simulated" or not _OWN_FILE.fullmatch(row.get("file") or "") for row in rows
    ):
        raise InputError(f"{manifest}: exists, and is not from a simulation. Choose another folder.")
    return {row["file"] for row in rows}
