"""How each structure stands now, and which needs a person first."""

import json
import sqlite3
import time
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from spanwise.monitor.fleet import Fleet, Structure
from spanwise.monitor.spells import Kind
from spanwise.monitor.store import Store
from spanwise.monitor.summary import RECENT_S
from spanwise.records import Status

#: An alarm that came and went still has to be seen by someone.
CURRENT = f"(NOT ended OR (kind = '{Kind.ALARM}' AND acknowledged_s IS NULL))"


class Concern(IntEnum):
    """Most pressing first."""

    ALARM = 0
    ACKNOWLEDGED_ALARM = 1
    NOT_WATCHED = 2
    SILENT = 3
    CHANGED = 4
    SENSOR_FAULT = 5
    BAD_FILES = 6
    OUTSIDE_CONDITIONS = 7
    NO_VERDICT = 8
    QUIET = 9

    @property
    def words(self) -> str:
        return {
            Concern.ACKNOWLEDGED_ALARM: "alarm, acknowledged",
            Concern.CHANGED: "worth a look",
            Concern.OUTSIDE_CONDITIONS: Status.OUTSIDE_CONDITIONS.value,
            Concern.NO_VERDICT: "no verdict yet",
        }.get(self, self.name.lower().replace("_", " "))


_OF_KIND = {
    Kind.STOPPED: Concern.NOT_WATCHED,
    Kind.SILENT: Concern.SILENT,
    Kind.SENSOR_FAULT: Concern.SENSOR_FAULT,
    Kind.BAD_FILES: Concern.BAD_FILES,
}


@dataclass(frozen=True)
class Standing:
    """`alerts` are those that last or are unacknowledged alarms. `verdict` is of the latest file alone."""

    structure: Structure
    concern: Concern
    verdict: str
    alerts: list[sqlite3.Row]
    summary: dict[str, Any]
    checked_s: float | None
    n_waiting: int

    @property
    def unacknowledged(self) -> list[sqlite3.Row]:
        return [alert for alert in self.alerts if alert["acknowledged_s"] is None]

    @property
    def simulated(self) -> bool:
        return self.structure.simulated or bool(self.summary.get("simulated"))


def standings(store: Store, fleet: Fleet) -> list[Standing]:
    """The fleet's structures, ranked by concern and then by how near each is to an alarm."""
    rows = {row["name"]: row for row in store.rows("SELECT * FROM structures")}
    alerts: dict[str, list[sqlite3.Row]] = {}
    for alert in store.rows(f"SELECT * FROM alerts WHERE {CURRENT} ORDER BY id"):
        alerts.setdefault(alert["structure"], []).append(alert)
    found = []
    for structure in fleet.structures:
        row: Any = rows.get(structure.name, {"summary": "{}", "checked_s": None, "n_waiting": 0})
        summary, own = json.loads(row["summary"]), sorted(alerts.get(structure.name, []), key=_concern_of)
        if "coverage" in summary and any(alert["kind"] == Kind.SILENT for alert in own):
            summary["coverage"] *= max(0, 1 - (time.time() - summary["heard_s"]) / RECENT_S)
        concern, verdict = _verdict(summary)
        concern = min([concern, *map(_concern_of, own)])
        found.append(Standing(structure, concern, verdict, own, summary, row["checked_s"], row["n_waiting"]))
    return sorted(found, key=lambda each: (each.concern, -each.summary.get("nearness", 0)))


def _concern_of(alert: sqlite3.Row) -> Concern:
    if alert["kind"] == Kind.ALARM:
        return Concern.ALARM if alert["acknowledged_s"] is None else Concern.ACKNOWLEDGED_ALARM
    return _OF_KIND[alert["kind"]]


def _verdict(summary: dict[str, Any]) -> tuple[Concern, str]:
    status, states = summary.get("status"), summary.get("states", [])
    if status is None:
        if not summary.get("n_files"):
            return Concern.NO_VERDICT, "no file yet"
        return Concern.NO_VERDICT, "no file after the reference yet" if summary[
            "version"
        ] else "gathering its reference"
    if status == Status.OUTSIDE_CONDITIONS:
        return Concern.OUTSIDE_CONDITIONS, status
    if status == Status.UNKNOWN_STATE:
        return Concern.CHANGED, status
    if status == Status.SENSOR_FAULT:
        return Concern.SENSOR_FAULT, status
    if not states:
        return Concern.QUIET, "like the reference"
    verdict = " or ".join(states) + " (uncertain)" * (status == Status.UNCERTAIN and len(states) == 1)
    return Concern.QUIET if verdict == summary["healthy"] else Concern.CHANGED, verdict
