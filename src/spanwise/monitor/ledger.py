"""Takes pending files from the state in batches, and records what became of each batch, whole or not at all."""

import json
import os
import sqlite3
import time
from dataclasses import dataclass, field
from pathlib import Path

from spanwise.io import FileSource
from spanwise.monitor.eras import eras_of
from spanwise.monitor.fleet import Structure
from spanwise.monitor.folders import manifest_of
from spanwise.monitor.history import shown_path
from spanwise.monitor.judging import Batch, Item, examine
from spanwise.monitor.store import Store

#: Enough to outweigh loading the model, and little enough to lose to a kill.
BATCH_FILES = 24
_FACTS = ("digest", "time_s", "dated", "duration_s", "n_channels", "bands", "reason")


@dataclass
class Tally:
    """What some rounds did for one structure."""

    n_judged: int = 0
    set_aside: list[str] = field(default_factory=list)
    deferred: set[int] = field(default_factory=set)
    problem: str | None = None
    log_problem: str | None = None

    def fail(self, problem: str) -> None:
        self.problem = self.problem or problem


def items_of(structure: Structure, rows: list[sqlite3.Row]) -> list[Item]:
    items, manifest, options = [], manifest_of(structure), structure.read_options
    for row in rows:
        relative = os.fsdecode(row["path"])
        path, listed = structure.folder / relative, manifest.get(relative)
        source = FileSource(path, shown_path(row["path"]), listed.options if listed else options)
        items.append(
            Item(
                *(row["id"], path, source, listed, (row["size"], row["mtime_ns"]), row["time_s"], row["version"]),
                is_reference=row["reference_of"] is not None,
                digest=row["digest"],
                dated=bool(row["dated"]),
                covariates=json.loads(row["covariates"]),
            )
        )
    return items


def batches_of(store: Store, structure: Structure, skipped: set[int]) -> list[Batch]:
    """The pending files, oldest first."""
    rows = store.rows("SELECT * FROM files WHERE structure = ? AND pending ORDER BY time_s", structure.name)
    items = items_of(structure, [row for row in rows if row["id"] not in skipped])
    if not items:
        return []
    models = [
        (era.start_s, era.version["number"], store.models / era.version["file"])
        if era.version
        else (era.start_s, None, None)
        for era in eras_of(store, structure.name)
    ]
    first_s = _first_s(store, structure, items[0]) if structure.log else None
    starts = range(0, len(items), BATCH_FILES)
    return [Batch(structure, models, items[start : start + BATCH_FILES], first_s) for start in starts]


def _first_s(store: Store, structure: Structure, oldest: Item) -> float:
    query = "SELECT min(time_s) FROM files WHERE structure = ? AND digest IS NOT NULL"
    if (first_s := store.value(query, structure.name)) is None:
        examine(oldest, structure)
    return oldest.time_s if first_s is None else first_s


def record(store: Store, structure: Structure, items: list[Item], tally: Tally) -> None:
    """Commit a batch. A file stops being pending in the same transaction that stores its result."""
    done = [item for item in items if not item.deferred]
    with store.transaction():
        befores = [store.row("SELECT * FROM files WHERE id = ?", item.id) for item in done]
        changed = [_record(store, structure, item, before) for item, before in zip(done, befores, strict=True)]
        if any(changed):
            store.update("structures", structure.name, stale=1)
    news = [item for item, is_news in zip(done, changed, strict=True) if is_news]
    tally.n_judged += sum(bool(item.answer) and not item.reason for item in news)
    tally.set_aside += [item.reason for item in news if item.reason]
    tally.deferred |= {item.id for item in items if item.deferred or item.passing}


def _record(store: Store, structure: Structure, item: Item, before: sqlite3.Row) -> bool:
    """Whether the history is any different for it."""
    was_good = before["digest"] is not None and before["reason"] is None
    is_same = was_good and item.digest == before["digest"]
    if (
        was_good
        and item.reason
        and item.digest in (None, before["digest"])
        and (before["version"] or item.is_reference)
    ):
        # It has been archived since, or a later model cannot read it: the result that it has stands.
        store.update("files", item.id, pending=item.passing)
        return False

    twin = None
    if not is_same and not item.reason:
        twin = store.row(
            "SELECT * FROM files WHERE structure = ? AND digest = ? AND id != ? AND reason IS NULL AND NOT superseded",
            *(structure.name, item.digest, item.id),
        )
    file = item.id
    if was_good and not is_same:
        store.update("files", item.id, overwritten=1, pending=0)
        kept = {name: before[name] for name in ("structure", "path", "size", "mtime_ns", "time_s")}
        file = store.insert("files", **kept)
    if twin and (twin["overwritten"] or not Path(structure.folder, os.fsdecode(twin["path"])).exists()):
        # It was renamed or moved, and is the recording that it was.
        store.run("DELETE FROM files WHERE id = ?", file)
        store.update("files", twin["id"], path=before["path"], size=item.mark[0], mtime_ns=item.mark[1], overwritten=0)
        item.answer = None
        return True
    if twin:
        item.reason = f"{item.source.name}: it is a copy of {shown_path(twin['path'])}. Remove it, or check the logger."

    facts = {name: getattr(item, name) for name in _FACTS}
    store.update("files", file, **facts, covariates=json.dumps(item.covariates), pending=item.passing)
    if item.reason:
        return item.reason != before["reason"]
    if not is_same:
        _supersede(store, item, before)
    if item.answer:
        # A version that counts again, after a reference is withdrawn, gives the answer that it gave.
        store.run("INSERT OR IGNORE INTO results VALUES (?, ?, ?, ?)", file, item.version, time.time(), item.answer)
        store.update("files", file, version=item.version)
    return True


def _supersede(store: Store, item: Item, before: sqlite3.Row) -> None:
    """Under one name, the same start is the same recording; with no start to go by, so is one that has grown."""
    last = store.row(
        "SELECT * FROM files WHERE structure = ? AND path = ? AND overwritten ORDER BY id DESC",
        *(before["structure"], before["path"]),
    )
    if last and (last["time_s"] == item.time_s if item.dated else (last["duration_s"] or 0) < (item.duration_s or 0)):
        store.update("files", last["id"], superseded=1)
