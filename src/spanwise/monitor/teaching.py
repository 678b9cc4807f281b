"""An era's model follows from its reference and its findings. When they change, a new version is learnt."""

import json
import math
import sqlite3
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from spanwise.methods import Model, method
from spanwise.methods.registry import default_name
from spanwise.monitor import references
from spanwise.monitor.eras import FIRST, Era, eras_of, sort_files
from spanwise.monitor.findings import STANDING
from spanwise.monitor.fleet import Structure
from spanwise.monitor.judging import opened, records_of
from spanwise.monitor.ledger import items_of
from spanwise.monitor.store import Store
from spanwise.monitor.versions import add_version, given_digest, save_model
from spanwise.records import InputError, Records

MOST_LEFT_OUT = 20


@dataclass
class Teacher:
    """`failures` spares a reference that cannot be learnt another try for an hour, unless it has changed."""

    failures: dict[str, tuple[tuple[str, int], float, str]] = field(default_factory=dict)

    def teach(self, store: Store, structure: Structure, deferred: set[int]) -> Iterator[str]:
        """Make the versions that are due, and yield a line for each. The `deferred` files are not waited for."""
        if store.value("SELECT stale FROM structures WHERE name = ?", structure.name):
            with store.transaction():
                sort_files(store, structure.name)
        eras = eras_of(store, structure.name)
        # The present matters most, and a fault in an earlier era must not hold it up.
        for era in reversed(eras):
            if era.id == FIRST and not structure.model and references.wanted(structure, era) is None:
                if len(eras) == 1 and not era.version:
                    raise InputError(
                        f"{structure.name}: nothing says which of its files are healthy. "
                        "Give it reference_until, reference_files or model in the fleet file."
                    )
            else:
                yield from self._new_reference(store, structure, era)
            yield from _learn_findings(store, structure, era.id, deferred)

    def _new_reference(self, store: Store, structure: Structure, era: Era) -> list[str]:
        given = given_digest(store, structure)
        recipe = [given, structure.method, structure.settings, structure.reading, references.wanted(structure, era)]
        base = f"{zlib.crc32(json.dumps(recipe, sort_keys=True, default=str).encode()):08x}"
        if era.version and era.version["base"] == base:
            return []
        try:
            rows = references.gathered(store, structure, era)
        except InputError as error:
            if not era.finding or era.version:
                raise
            return [_refuse(store, era.finding, error)]
        if rows is None:
            return []
        attempt, tried_s, problem = self.failures.get(structure.name, (None, 0, ""))
        if attempt == (base, len(rows)) and time.time() - tried_s < 3600:
            raise InputError(problem)
        try:
            model = opened(structure.model) if structure.model else _new_model(structure, rows)
            if rows:
                model, rows = _adapted(structure, rows, lambda records: model.adapt(reference=records))
        except InputError as error:
            if era.finding and not era.version:
                return [_refuse(store, era.finding, error)]
            self.failures[structure.name] = (base, len(rows)), time.time(), f"The reference cannot be learnt. {error}"
            raise InputError(self.failures[structure.name][2]) from error

        cause = f"Given as {structure.model.name}" if structure.model and not rows else ""
        if rows:
            ends = (structure.clock(rows[end]["time_s"]) for end in (0, -1))
            cause = "Reference of {} files, {} to {}".format(len(rows), *ends)
        file = save_model(store, structure, model, None if rows else given)
        with store.transaction():
            store.run(
                "UPDATE files SET reference_of = NULL WHERE structure = ? AND reference_of = ?", structure.name, era.id
            )
            for row in rows:
                store.update("files", row["id"], reference_of=era.id)
            store.run("UPDATE findings SET state = 'learnt' WHERE id = ? AND state = 'waiting'", era.id)
            return [add_version(store, structure, era, model, file, base, [], cause, era.start_s)]


def _learn_findings(store: Store, structure: Structure, era_id: int, deferred: set[int]) -> list[str]:
    """Go back to the last version that knows no withdrawn finding, then teach it the others one by one."""
    era = next((each for each in eras_of(store, structure.name) if each.id == era_id), None)
    if era is None or era.version is None:
        return []
    findings = store.rows(
        f"SELECT * FROM findings WHERE structure = ? AND label IS NOT NULL AND {STANDING} "
        "AND start_s >= ? AND start_s < ? ORDER BY id",
        *(structure.name, era.start_s, era.stop_s),
    )
    base, standing, made = era.version["base"], {row["id"] for row in findings}, []
    query = "SELECT * FROM versions WHERE structure = ? AND era = ? AND base = ? ORDER BY number DESC"
    versions = store.rows(query, structure.name, era.id, base)
    last = next(each for each in versions if standing.issuperset(json.loads(each["findings"])))
    file, known = last["file"], json.loads(last["findings"])
    if last["number"] != era.version["number"]:
        model, cause = opened(store.models / file), f"A finding was withdrawn: as version {last['number']}"
        with store.transaction():
            made.append(add_version(store, structure, era, model, file, base, known, cause, era.start_s))

    for finding in [each for each in findings if each["id"] not in known]:
        if _is_early(store, finding, deferred):
            continue
        model, label = opened(store.models / file), finding["label"]
        rows = references.files_within(store, structure, finding["start_s"], min(finding["stop_s"], era.stop_s))
        rows = [row for row in rows if row["reference_of"] is None]
        try:
            if not rows:
                raise InputError("No sound file begins in the span, the reference apart. Give a wider span.")
            model, rows = _adapted(structure, rows, _with_shots(model, label))
        except InputError as error:
            made.append(_refuse(store, finding, error))
            continue
        file, known = save_model(store, structure, model), [*known, finding["id"]]
        with store.transaction():
            store.run("UPDATE findings SET state = 'learnt' WHERE id = ? AND state = 'waiting'", finding["id"])
            cause = f"Learnt {label} from {len(rows)} file{'s' * (len(rows) > 1)}"
            made.append(add_version(store, structure, era, model, file, base, known, cause, finding["stop_s"]))
    return made


def _is_early(store: Store, finding: sqlite3.Row, deferred: set[int]) -> bool:
    """Whether its files have yet to come, or the last version has files to judge before it is replaced."""
    sound, name = "FROM files WHERE structure = ? AND reason IS NULL", finding["structure"]
    last_s = store.value(f"SELECT max(time_s) {sound}", name) or -math.inf
    return last_s < finding["start_s"] or any(
        file not in deferred or finding["start_s"] <= time_s < finding["stop_s"]
        for file, time_s in store.rows(f"SELECT id, time_s {sound} AND pending", name)
    )


def _with_shots(model: Model, label: str) -> Callable[[Records], Model]:
    return lambda records: model.adapt(shots=records.with_columns(label=label))


def _new_model(structure: Structure, rows: list[sqlite3.Row]) -> Model:
    if structure.method:
        return method(structure.method, **structure.settings)
    rate_hz = items_of(structure, rows[:1])[0].source.open().sample_rate_hz
    return method(default_name(rate_hz), **structure.settings)


def _adapted(
    structure: Structure, rows: list[sqlite3.Row], adapt: Callable[[Records], Model]
) -> tuple[Model, list[sqlite3.Row]]:
    """Learn from the files, less any that the model refuses by name. Those are judged, or set aside, afterwards."""
    usual = Counter(row["n_channels"] for row in rows).most_common(1)[0][0]
    rows, n_left_out = [row for row in rows if row["n_channels"] == usual], 0
    while True:
        items = items_of(structure, rows)
        try:
            return adapt(records_of(items, structure)), rows
        except InputError as error:
            kept = [
                row for row, item in zip(rows, items, strict=True) if not str(error).startswith(f"{item.source.name}:")
            ]
            if len(kept) == len(rows) or (n_left_out := n_left_out + 1) > min(MOST_LEFT_OUT, len(kept)):
                raise
            rows = kept


def _refuse(store: Store, finding: sqlite3.Row, error: InputError) -> str:
    with store.transaction():
        store.run(
            f"UPDATE findings SET state = 'refused', reason = ? WHERE id = ? AND {STANDING}", str(error), finding["id"]
        )
        store.update("structures", finding["structure"], stale=1)
        sort_files(store, finding["structure"])
    return f"{finding['label'] or 'The new reference'} was not learnt. {error}"
