"""Simulated records as a folder: a manifest and one .npy file a recording."""

import csv
import os
import re
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from spanwise.io.atomic import replacing
from spanwise.records import InputError, Records
from spanwise.records.progress import task

MANIFEST = "records.csv"


def write(records: Records, folder: str | os.PathLike[str]) -> Path:
    """Write ``records.csv`` and float32 ``signals/*.npy`` files of shape (n_channels, n_samples).

    An earlier simulation in the folder is replaced, once every new file is ready. No other file is touched:
    if one is in the way, nothing is written.

    Returns
    -------
    Path
        The manifest, which `spanwise.read` takes.
    """
    folder = Path(folder)
    if set(records.column("origin")) != {"simulated"}:
        raise InputError("write: there are no rows, or some are not simulated. Give what the simulator made.")
    files = [f"signals/{re.sub(r'[^A-Za-z0-9_.-]', '_', str(name))}.npy" for name in records.column("recording")]
    sources = dict(zip(files, records.sources, strict=True))
    if any(sources[file].key != source.key for file, source in zip(files, records.sources, strict=True)):
        raise InputError("write: two different recordings share a name. Write each simulation to its own folder.")
    earlier = _earlier_files(folder / MANIFEST)
    for file in sources.keys() - earlier:
        if os.path.lexists(folder / file):
            raise InputError(f"{folder / file}: exists, and no simulation here lists it. Choose another folder.")

    table = records.to_frame().drop(columns=["recording", "file"], errors="ignore")
    table.insert(0, "file", files)
    if "time" in table:
        table["time"] = [time.isoformat() if hasattr(time, "isoformat") else time for time in table["time"]]
    # The stack puts the files in place only when all are written, and the manifest last.
    with ExitStack() as stack, task("Simulating", len(sources)) as advance:
        table.to_csv(stack.enter_context(replacing(folder / MANIFEST)), index=False)
        for file, source in sources.items():
            recording = source.open()
            samples = np.asarray(recording.read(0, recording.n_samples), np.float32)
            np.save(stack.enter_context(replacing(folder / file)), samples)
            advance(1)
    for file in earlier - sources.keys():
        (folder / file).unlink(missing_ok=True)
    return folder / MANIFEST


def _earlier_files(manifest: Path) -> set[str]:
    """The files of the simulation that this manifest lists. Any other manifest is refused."""
    if not os.path.lexists(manifest):
        return set()
    try:
        with manifest.open(newline="", encoding="utf-8") as text:
            rows = list(csv.DictReader(text))
    except (OSError, UnicodeDecodeError, csv.Error):
        rows = []
    ours = re.compile(r"signals/[A-Za-z0-9_.-]+\.npy")
    if not rows or not all(row.get("origin") == "simulated" and ours.fullmatch(row.get("file") or "") for row in rows):
        raise InputError(f"{manifest}: exists, and is not from a simulation. Choose another folder.")
    return {row["file"] for row in rows}
