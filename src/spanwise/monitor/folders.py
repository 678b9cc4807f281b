"""Looks through a structure's folder for files that are new, and no longer being written."""

import glob
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

from spanwise.io import FileSource, ReadOptions, read
from spanwise.io.collect import MANIFEST_NAME, is_clutter, path_key
from spanwise.io.readers import format_by_name
from spanwise.monitor.fleet import Fleet, Structure
from spanwise.monitor.store import Store
from spanwise.records import InputError

#: What copying programs call a file until it is whole.
_PARTIAL = (".tmp", ".part", ".partial", ".filepart", ".crdownload", "_index")
#: Keeps files that carry no time in the order of their names.
_TICK_S = 0.001


@dataclass(frozen=True)
class Listed:
    """What the folder's manifest says of one file."""

    options: ReadOptions
    time: Any
    order: float
    covariates: dict[str, float]
    is_reference: bool
    is_simulated: bool
    is_foreign: bool


@dataclass
class Scanner:
    """`unsettled` remembers since when each waiting file has looked the same, in case the share's clock is wrong."""

    unsettled: dict[str, dict[bytes, tuple[tuple[int, int], float]]] = field(default_factory=dict)

    def scan(self, store: Store, fleet: Fleet, structure: Structure) -> float | None:
        """Queue the files that are ready. Gives the seconds until the others should be, if there are any."""
        name, now_s, listed = structure.name, time.time(), manifest_of(structure)
        query = "SELECT path, size, mtime_ns, id FROM files WHERE structure = ? AND NOT overwritten"
        known = {row[0]: row for row in store.rows(query, name)}
        before, waiting = self.unsettled.get(name, {}), {}
        ready, waits_s = [], []
        for relative, stat in _walk(structure.folder, structure.files, _not_recordings(fleet, structure)):
            path, mark = os.fsencode(relative), (stat.st_size, stat.st_mtime_ns)
            if (path in known and known[path][1:3] == mark) or (relative in listed and listed[relative].is_foreign):
                continue
            seen_s = before[path][1] if path in before and before[path][0] == mark else time.monotonic()
            # A copy may be given its original's time of writing, but not its time of change.
            still_s = max(now_s - max(stat.st_mtime, stat.st_ctime), time.monotonic() - seen_s)
            if still_s >= structure.settle_s:
                ready.append((relative, path, mark))
            else:
                waiting[path] = mark, seen_s
                waits_s.append(structure.settle_s - still_s)
        self.unsettled[name] = waiting

        with store.transaction():
            last_s = store.value("SELECT max(time_s) FROM files WHERE structure = ? AND NOT dated", name) or 0
            ready.sort(key=lambda each: (listed[each[0]].order if each[0] in listed else math.inf, path_key(each[0])))
            for _, path, (size, mtime_ns) in ready:
                if path in known:
                    store.update("files", known[path]["id"], size=size, mtime_ns=mtime_ns, pending=1)
                else:
                    last_s = max(min(mtime_ns / 1e9, now_s), last_s + _TICK_S)
                    store.insert("files", structure=name, path=path, size=size, mtime_ns=mtime_ns, time_s=last_s)
            store.update("structures", name, checked_s=now_s, n_waiting=len(waiting))
            _follow_settings(store, structure)
        return max(waits_s, default=None)


def _follow_settings(store: Store, structure: Structure) -> None:
    """Other settings may make a file readable, change what is read from it, and change which alerts stand."""
    name, settings = structure.name, f"{structure.model_dump_json()} {mark_of(structure.folder / MANIFEST_NAME)}"
    before = store.row("SELECT reading, settings FROM structures WHERE name = ?", name)
    if before["reading"] != structure.reading:
        store.run("UPDATE files SET pending = 1 WHERE structure = ? AND NOT overwritten", name)
    if before["settings"] != settings:
        retry_set_aside(store, name)
        store.update("structures", name, reading=structure.reading, settings=settings, stale=1)


def retry_set_aside(store: Store, name: str) -> None:
    store.run("UPDATE files SET pending = 1 WHERE structure = ? AND reason IS NOT NULL AND NOT overwritten", name)


def logs_of(structure: Structure) -> list[str]:
    """The files of its slower log, newest name first."""
    if structure.log is None or structure.log.is_file():
        return [str(structure.log)] if structure.log else []
    return sorted(glob.glob(str(structure.log)), key=path_key, reverse=True)  # noqa: PTH207 - it is absolute


def _not_recordings(fleet: Fleet, structure: Structure) -> set[str]:
    """Other files of the fleet that may lie in the folder, and other structures' folders."""
    others = [each.folder for each in fleet.structures if each.folder != structure.folder]
    own = [fleet.path, fleet.findings, structure.model, structure.folder / MANIFEST_NAME]
    return {*map(str, [*own, *others]), *logs_of(structure)}


def _walk(root: Path, pattern: str | None, skipped: set[str], below: str = "") -> Iterator[tuple[str, os.stat_result]]:
    try:
        entries = list(os.scandir(root / below))
    except OSError as error:
        # A subfolder may be archived while it is being looked at, and a disk's lost+found is not for us.
        if below and (isinstance(error, FileNotFoundError) or below == "lost+found/"):
            return
        raise InputError(
            f"{root / below}: the folder cannot be read ({error.strerror}). Check the path, and that it is mounted."
        ) from error
    for entry in entries:
        name, relative = entry.name, below + entry.name
        if is_clutter(name) or entry.path in skipped or name.lower().endswith(_PARTIAL):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(root, pattern, skipped, f"{relative}/")
        elif (fnmatch(relative, pattern) or fnmatch(name, pattern)) if pattern else _is_data(name[-12:]):
            try:
                if entry.is_file():
                    yield relative, entry.stat()
            except FileNotFoundError:
                continue


def _is_data(ending: str) -> bool:
    return _has_format(ending[-7:] if ending.lower().endswith(".csv.gz") else ending[ending.rfind(".") :])


@lru_cache(maxsize=256)
def _has_format(suffix: str) -> bool:
    return format_by_name(PurePath(f"file{suffix}")) is not None


def manifest_of(structure: Structure) -> dict[str, Listed]:
    """The rows of ``records.csv`` in the folder, by each file's path from there."""
    path = structure.folder / MANIFEST_NAME
    return _manifest(path, mark, structure.name, structure.read_options) if (mark := mark_of(path)) else {}


def mark_of(path: Path) -> tuple[int, int] | None:
    """A file's size and time of writing, if it is there."""
    try:
        return (stat := path.stat()).st_size, stat.st_mtime_ns
    except OSError:
        return None


@lru_cache(maxsize=4)
def _manifest(path: Path, mark: tuple[int, int], name: str, options: ReadOptions) -> dict[str, Listed]:
    records = read(path, **vars(options))
    if any(records.column("start_s")) or any(records.column("stop_s")):
        raise InputError(f"{path}: it selects spans, and the monitor takes whole files. Remove start_s and stop_s.")
    owners = [None if each is None else str(each) for each in records.column("structure")]
    if len(named := set(owners) - {None}) > 1 and name not in named:
        raise InputError(f"{path}: it lists several structures, and none is {name!r}. Give this one its name there.")
    table, listed = records.to_frame(), {}
    columns = (
        records.column("time"),
        records.column("order"),
        table[records.covariates].to_dict("index").values(),
        records.is_reference,
    )
    for source, owner, origin, when, order, covariates, is_reference in zip(
        records.sources, owners, records.column("origin"), *columns, strict=True
    ):
        assert isinstance(source, FileSource)
        is_foreign = len(named) > 1 and owner != name
        relative = Path(os.path.relpath(source.name, path.parent)).as_posix()
        listed[relative] = Listed(
            source.options, when, order or 0, covariates, is_reference, origin == "simulated", is_foreign
        )
    return listed
