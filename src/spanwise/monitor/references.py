"""Which of an era's files are its reference, and whether they have all come."""

import math
import os
import sqlite3
import time

import numpy as np

from spanwise.monitor.eras import Era
from spanwise.monitor.fleet import Structure
from spanwise.monitor.folders import manifest_of
from spanwise.monitor.store import Store
from spanwise.records import InputError

#: How long after a reference's end its last files may still be on their way.
LATE_S = 86_400
COPYING_S = 600


def files_within(store: Store, structure: Structure, start_s: float, stop_s: float) -> list[sqlite3.Row]:
    """The sound files that begin in a span and are still in the folder, in order of time."""
    rows = store.rows(
        "SELECT * FROM files WHERE structure = ? AND time_s >= ? AND time_s < ? "
        "AND digest IS NOT NULL AND reason IS NULL AND NOT overwritten ORDER BY time_s",
        *(structure.name, start_s, stop_s),
    )
    return [row for row in rows if (structure.folder / os.fsdecode(row["path"])).is_file()]


def wanted(structure: Structure, era: Era) -> tuple[float, float, int | None] | list[str] | None:
    """The reference's start, stop and count; or its files, as the manifest lists them; or None if there is none."""
    if era.finding:
        return era.finding["start_s"], era.finding["stop_s"], None
    if structure.reference_until or structure.reference_files:
        start, stop = structure.reference_from, structure.reference_until
        span_s = structure.seconds(start) if start else -math.inf, structure.seconds(stop) if stop else math.inf
        return *span_s, structure.reference_files
    return [path for path, row in manifest_of(structure).items() if row.is_reference and not row.is_foreign] or None


def gathered(store: Store, structure: Structure, era: Era) -> list[sqlite3.Row] | None:
    """The files of the reference, or None while more are to come."""
    asked = wanted(structure, era)
    if asked is None:
        return []
    n_waiting = store.value("SELECT n_waiting FROM structures WHERE name = ?", structure.name)
    unread = store.value(
        "SELECT count(*) FROM files WHERE structure = ? AND pending AND digest IS NULL AND reason IS NULL",
        structure.name,
    )
    start_s, stop_s, n_files = (-math.inf, math.inf, None) if isinstance(asked, list) else asked
    rows = files_within(store, structure, start_s, min(stop_s, era.stop_s))
    if any(row["pending"] for row in rows[:n_files]):
        return None
    if n_files:
        return rows[:n_files] if len(rows) >= n_files else None
    if isinstance(asked, list):
        paths = set(map(os.fsencode, asked))
        rows = [row for row in rows if row["path"] in paths]
        if not rows or (len(rows) < len(paths) and (n_waiting or unread)):
            return None
        return rows

    times_s = [row["time_s"] for row in rows]
    is_full = len(rows) > 1 and times_s[-1] + np.median(np.diff(times_s)) >= stop_s
    query = "SELECT max(time_s) FROM files WHERE structure = ? AND digest IS NOT NULL AND reason IS NULL"
    if (last_s := store.value(query, structure.name)) is None:
        return None
    is_past = last_s >= stop_s or time.time() > stop_s + LATE_S
    if not (is_full or is_past) or (last_s < stop_s and not is_full and (n_waiting or unread)):
        return None
    # One file may always be being written. More, just after these came, are the rest of an archive in any order.
    if n_waiting > 1 and any(_age_s(structure, row) < COPYING_S for row in rows):
        return None
    if not rows:
        raise InputError(
            f"{structure.name}: no sound file falls in its reference, which stops at {structure.clock(stop_s)}. "
            "Correct its times, and check that the files or their names say when they were recorded."
        )
    return rows


def _age_s(structure: Structure, row: sqlite3.Row) -> float:
    return time.time() - (structure.folder / os.fsdecode(row["path"])).stat().st_ctime
