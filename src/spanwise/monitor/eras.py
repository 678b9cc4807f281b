"""Eras: the spells of a structure's life that each have a reference of their own."""

import math
import sqlite3
from dataclasses import dataclass

from spanwise.monitor.store import Store

#: The era that begins with the fleet file's reference or model. Each other has the id of its finding.
FIRST = 0


@dataclass(frozen=True)
class Era:
    """`finding` is the repair or new sensor that began it, and `version` its latest model, if it has one yet."""

    id: int
    start_s: float
    stop_s: float
    finding: sqlite3.Row | None
    version: sqlite3.Row | None


def eras_of(store: Store, name: str) -> list[Era]:
    """In order of time. There is always one."""
    findings = store.rows(
        "SELECT * FROM findings WHERE structure = ? AND label IS NULL AND state IN ('waiting', 'learnt') "
        "ORDER BY start_s",
        name,
    )
    latest = {row["era"]: row for row in store.rows("SELECT * FROM versions WHERE structure = ? ORDER BY number", name)}
    ids, starts_s = [FIRST, *(row["id"] for row in findings)], [-math.inf, *(row["start_s"] for row in findings)]
    spans = zip(ids, starts_s, [*starts_s[1:], math.inf], [None, *findings], strict=True)
    return [Era(*span, latest.get(span[0])) for span in spans]


def sort_files(store: Store, name: str) -> None:
    """Take from each file a verdict or a role that belongs to another era, and queue those that now have none."""
    within = "structure = ? AND time_s >= ? AND time_s < ?"
    for era in eras_of(store, name):
        span = name, era.start_s, era.stop_s
        store.run(f"UPDATE files SET reference_of = NULL WHERE {within} AND reference_of != ?", *span, era.id)
        store.run(
            f"UPDATE files SET version = NULL WHERE {within} AND version IS NOT NULL AND (reference_of IS NOT NULL "
            "OR version IN (SELECT number FROM versions WHERE structure = ? AND era != ?))",
            *(*span, name, era.id),
        )
        if era.version:
            store.run(
                f"UPDATE files SET pending = 1 WHERE {within} AND version IS NULL AND reference_of IS NULL "
                "AND reason IS NULL AND NOT overwritten",
                *span,
            )
