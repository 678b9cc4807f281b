"""Model versions: their files, their rows in the state, and the verdicts that each must give again."""

import json
import os
import re
import shutil
import time
import zlib

from spanwise.io.atomic import replacing
from spanwise.methods import Model
from spanwise.monitor.eras import Era, sort_files
from spanwise.monitor.facts import facts_of
from spanwise.monitor.fleet import Structure
from spanwise.monitor.folders import mark_of
from spanwise.monitor.judging import digest_of, opened
from spanwise.monitor.store import StateError, Store
from spanwise.records import InputError

#: A new version judges the files of this many days again. Older ones keep the verdict of their day.
REJUDGED_DAYS = 30


def _next_number(store: Store, name: str) -> int:
    return 1 + (store.value("SELECT max(number) FROM versions WHERE structure = ?", name) or 0)


def save_model(store: Store, structure: Structure, model: Model, given: str | None = None) -> str:
    """Write the model before its version is committed. A given one is copied, once for the whole fleet."""
    slug = re.sub(r"[^A-Za-z0-9]+", "-", structure.name)[:40].strip("-") or "structure"
    file = f"{slug}-{zlib.crc32(structure.name.encode()):08x}-v{_next_number(store, structure.name)}.model"
    try:
        if not (given and structure.model):
            model.save(store.models / file)
        elif not (store.models / (file := f"given-{given}{structure.model.suffix}")).exists():
            with replacing(store.models / file) as temporary:
                shutil.copyfile(structure.model, temporary)
    except InputError as error:
        raise StateError(str(error)) from error
    return file


def add_version(
    store: Store,
    structure: Structure,
    era: Era,
    model: Model,
    file: str,
    base: str,
    known: list[int],
    cause: str,
    from_s: float,
) -> str:
    name, number = structure.name, _next_number(store, structure.name)
    made = {"file": file, "cause": cause, "made_s": time.time(), "facts": json.dumps(facts_of(model), default=str)}
    store.insert("versions", structure=name, number=number, era=era.id, base=base, findings=json.dumps(known), **made)
    sort_files(store, name)
    last_s = store.value("SELECT max(time_s) FROM files WHERE structure = ? AND version IS NOT NULL", name) or 0
    # The files that it was taught with would flatter it, so they keep their earlier verdict.
    store.run(
        "UPDATE files SET pending = 1 WHERE structure = ? AND time_s >= ? AND time_s < ? AND version IS NOT NULL "
        "AND NOT overwritten AND NOT EXISTS (SELECT 1 FROM findings WHERE id IN (SELECT value FROM json_each(?)) "
        "AND files.time_s >= start_s AND files.time_s < stop_s)",
        *(name, max(from_s, last_s - REJUDGED_DAYS * 86_400), era.stop_s, json.dumps(known)),
    )
    if not known:
        # What the last model could not read, this one may.
        query = "UPDATE files SET pending = 1 WHERE structure = ? AND time_s >= ? AND reason IS NOT NULL AND n_channels"
        store.run(query, name, era.start_s)
    store.update("structures", name, stale=1)
    return f"Model version {number}. {cause}."


def given_digest(store: Store, structure: Structure) -> str | None:
    """Of the fleet file's model, remembered so that a round does not read every model."""
    if structure.model is None:
        return None
    path, mark = os.fsencode(structure.model), mark_of(structure.model)
    row = store.row("SELECT size, mtime_ns, digest FROM digests WHERE path = ?", path)
    if row and row[:2] == mark:
        return str(row["digest"])
    # It says what is wrong with a file that is missing or damaged.
    opened(structure.model)
    store.run("REPLACE INTO digests VALUES (?, ?, ?, ?)", path, *mark or (0, 0), digest := digest_of(structure.model))
    return digest
