"""Alerts: spells that have been given a number, told once, and can be acknowledged."""

import json
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import asdict, replace

import pandas as pd

from spanwise.monitor import spells
from spanwise.monitor.eras import eras_of, sort_files
from spanwise.monitor.fleet import Fleet, Structure
from spanwise.monitor.history import history_of
from spanwise.monitor.judging import opened
from spanwise.monitor.notices import post
from spanwise.monitor.spells import Kind, Spell
from spanwise.monitor.store import Store
from spanwise.monitor.summary import summarise

#: An archive holds faults that are long over. They are listed, but nobody is called about them.
OLD_NEWS_S = 7 * 86_400
#: A day and a little, for loggers that send their files nightly.
SILENT_AFTER_H = 26.0
SILENT_INTERVALS = 3


def review(store: Store, fleet: Fleet, structure: Structure) -> list[str]:
    """Bring a structure's alerts and summary up to its history, if that has changed. Gives a line for each event."""
    if not store.value("SELECT stale FROM structures WHERE name = ?", structure.name):
        return []
    with store.transaction():
        sort_files(store, structure.name)
        history, eras = history_of(store, structure.name, brief=True), eras_of(store, structure.name)
        found, nearness = [*spells.sensor_faults(history), *spells.bad_files(history)], 0.0
        found += spells.log_outages(history) if structure.log else []
        for era in eras:
            judged = history[history["version"].notna() & history["time_s"].between(era.start_s, era.stop_s, "left")]
            alarms: list[Spell] = []
            nearness = 0.0
            if era.version and len(judged):
                if (facts := json.loads(era.version["facts"]))["has_stages"]:
                    model = opened(store.models / era.version["file"])
                    judged = history_of(store, structure.name, ids=judged["id"])
                    alarms, filtered = spells.staged(model, structure, judged)
                    nearness = 2 * filtered["p_cracking"].iloc[-1]
                    _keep_filtered(store, judged, filtered)
                    history = history_of(store, structure.name, brief=True)
                else:
                    alarms, nearness = spells.detected(facts, structure, judged)
            found += alarms if era is eras[-1] else [replace(each, ended=True) for each in alarms]
        latest_s = history["time_s"].max()
        events = _reconcile(store, fleet, structure, (Kind.ALARM, Kind.SENSOR_FAULT, Kind.BAD_FILES), found, latest_s)
        summary = summarise(store, structure, history, eras[-1], nearness)
        store.update("structures", structure.name, summary=json.dumps(summary), stale=0)
    return events


def check_pulse(store: Store, fleet: Fleet, structure: Structure, problem: str | None) -> list[str]:
    """Raise or end the alerts of a structure that is silent, or that cannot be watched."""
    now_s, found = time.time(), []
    with store.transaction():
        row = store.row("SELECT * FROM structures WHERE name = ?", structure.name)
        summary = json.loads(row["summary"])
        query = "SELECT kind, start_s FROM alerts WHERE structure = ? AND NOT ended"
        since_s = {alert["kind"]: alert["start_s"] for alert in store.rows(query, structure.name)}
        # By when files were written, so that a logger whose clock is wrong is still heard.
        heard_s = summary.get("heard_s") or row["added_s"]
        usual_h = max(SILENT_AFTER_H, SILENT_INTERVALS * (summary.get("interval_s") or 0) / 3600)
        limit_h = structure.silent_after_h or usual_h
        if now_s - heard_s > 3600 * limit_h:
            text = (
                f"No file has come since {structure.clock(heard_s)}, and the limit is {limit_h:g} h. Check the logger."
            )
            found.append(Spell(Kind.SILENT, "", since_s.get(Kind.SILENT, heard_s), heard_s, False, text))
        if problem:
            found.append(Spell(Kind.STOPPED, "", start_s := since_s.get(Kind.STOPPED, now_s), start_s, False, problem))
        if problem != row["problem"]:
            store.update("structures", structure.name, problem=problem)
        return _reconcile(store, fleet, structure, (Kind.SILENT, Kind.STOPPED), found, now_s)


def _reconcile(
    store: Store, fleet: Fleet, structure: Structure, kinds: Iterable[Kind], found: list[Spell], latest_s: float
) -> list[str]:
    """A spell that overlaps an alert of its kind is that alert, though a late file may have moved its ends."""
    events = []

    def tell(event: str, alert: int) -> None:
        row = store.row("SELECT * FROM alerts WHERE id = ?", alert)
        events.append(post(store, fleet, structure, event, row))

    unmatched: dict[tuple[str, str], list[sqlite3.Row]] = {}
    for kind in kinds:
        for row in store.rows(
            "SELECT * FROM alerts WHERE structure = ? AND kind = ? ORDER BY id", structure.name, kind
        ):
            unmatched.setdefault((kind, row["subject"]), []).append(row)
    for spell in sorted(found, key=lambda each: each.start_s):
        rivals = unmatched.get((spell.kind, spell.subject), [])
        overlapping = [row for row in rivals if row["start_s"] <= spell.last_s and spell.start_s <= row["last_s"]]
        if not overlapping:
            alert = store.insert("alerts", structure=structure.name, raised_s=time.time(), **asdict(spell))
            if spell.kind == Kind.ALARM or not spell.ended or latest_s - spell.last_s < OLD_NEWS_S:
                tell("raised", alert)
            continue
        rivals.remove(known := max(overlapping, key=lambda row: not row["ended"]))
        if any(known[name] != value for name, value in asdict(spell).items()):
            store.update("alerts", known["id"], **asdict(spell))
        if known["ended"] and not spell.ended:
            store.update("alerts", known["id"], acknowledged_s=None)
        if known["ended"] != spell.ended:
            tell("ended" if spell.ended else "raised", known["id"])
    for row in [row for rows in unmatched.values() for row in rows if not row["ended"]]:
        store.update("alerts", row["id"], ended=1)
        tell("ended", row["id"])
    return events


def _keep_filtered(store: Store, judged: pd.DataFrame, filtered: pd.DataFrame) -> None:
    """Put the filter's columns beside each result, for the pages and exports."""
    filtered = filtered.round(6)
    changed = (judged.reindex(columns=list(filtered)) != filtered).any(axis=1)
    for place, added in filtered[changed].to_dict("index").items():
        key = int(judged["id"][place]), int(judged["version"][place])
        store.run(
            "UPDATE results SET answer = json_patch(answer, ?) WHERE file = ? AND version = ?", json.dumps(added), *key
        )
