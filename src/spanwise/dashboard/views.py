"""What the pages show, gathered from the monitor's state."""

import json
import math
import time
from collections import Counter
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import pandas as pd

from spanwise.dashboard import figures
from spanwise.dashboard.timeline import timeline, whole_span_s
from spanwise.features.examples import evenly
from spanwise.monitor import Concern, Fleet, Standing
from spanwise.monitor.alerts import SILENT_AFTER_H
from spanwise.monitor.history import history_of
from spanwise.monitor.store import Store
from spanwise.records import Status
from spanwise.report.page import page_templates
from spanwise.report.verdict import Verdict

MOST_LISTED = 50
N_LATEST = 12
TONES = {Concern.ALARM: "bad", Concern.ACKNOWLEDGED_ALARM: "bad", Concern.QUIET: "good", Concern.NO_VERDICT: "neutral"}


def render(template: str, with_figures: bool, **context: Any) -> str:
    """A page in the reports' frame. All text is escaped."""
    return str(
        _own_templates().get_template(template).render(plotly="", plotly_source=with_figures and _plotly(), **context)
    )


def overview(store: Store, fleet: Fleet, ranked: list[Standing]) -> dict[str, Any]:
    counts, total = Counter(each.concern for each in ranked), f"{len(ranked)} structure{'s' * (len(ranked) != 1)}"
    n_alarms = counts[Concern.ALARM] + counts[Concern.ACKNOWLEDGED_ALARM]
    n_others = len(ranked) - n_alarms - counts[Concern.QUIET]
    headline = f"Alarm on {n_alarms} of {total}." if n_alarms else f"No alarm on {total}."
    headline += f" {n_others} {'more ' * bool(n_alarms)}to look at." if n_others else ""
    caveats = lapses(store, fleet, ranked)
    tone: Any = "bad" if n_alarms else "doubt" if n_others or caveats else "good"
    checked = min(ranked, key=lambda each: each.checked_s or 0)
    return {
        "fleet": fleet,
        "ranked": ranked,
        "verdict": Verdict(headline, tone, caveats),
        "counts": {concern.words: count for concern, count in sorted(counts.items())},
        "checked": checked.checked_s
        and f"{checked.structure.clock(checked.checked_s)} ({checked.structure.time_zone})",
        "simulated": any(each.simulated for each in ranked),
    }


def lapses(store: Store, fleet: Fleet, ranked: list[Standing]) -> list[str]:
    """Reasons not to trust a calm page."""
    found = []
    if n_old := sum(time.time() - (each.checked_s or 0) > SILENT_AFTER_H * 3600 for each in ranked):
        which = f"{n_old} of these" if len(ranked) > 1 else "it"
        found.append(f"The monitor has not looked at {which} for over a day, or ever. Run spanwise monitor.")
    n_left, error = store.row("SELECT count(*), max(error) FROM notices WHERE delivered_s IS NULL AND n_attempts")
    if n_left and fleet.webhook:
        found.append(f"Alerts are not getting through: the webhook {error}.")
    return found


def detail(
    store: Store, standing: Standing, n_points: int, from_s: float | None = None, to_s: float | None = None
) -> dict[str, Any]:
    """One structure's tables, and its figures between two times. Modes are drawn for `n_points` of the files."""
    structure, name = standing.structure, standing.structure.name
    history = history_of(store, name, brief=True)
    alerts, findings, versions = (
        store.rows(f"SELECT * FROM {table} WHERE structure = ? ORDER BY {key} DESC", name)
        for table, key in (("alerts", "start_s"), ("findings", "start_s"), ("versions", "number"))
    )
    bands = {
        row[0]: row[1] for row in store.rows("SELECT id, bands FROM files WHERE structure = ? AND bands NOT NULL", name)
    }
    judged = history[history["version"].notna()]
    current = next((each for each in versions if each["number"] == standing.summary.get("version")), None)
    facts = json.loads(current["facts"]) if current else None

    def listed(rows: pd.DataFrame, n_rows: int, **columns: str) -> pd.DataFrame:
        rows = rows.iloc[::-1][:n_rows]
        times = [f"{structure.local(time_s):%Y-%m-%d %H:%M:%S}" for time_s in rows["time_s"]]
        rows = rows.assign(time=times).filter(list(columns)).rename(columns=columns)
        return rows.replace("", None).dropna(axis=1, how="all")

    whole_s = whole_span_s(history) if len(history) else (0, 1)
    span_s = max(whole_s[0], from_s or 0), min(whole_s[1], to_s or math.inf)
    span_s = span_s if span_s[1] - span_s[0] >= 1 else whole_s
    shown, classes = judged["id"][judged["time_s"].between(*span_s)], facts["classes"] if facts else []
    set_aside = history[history["status"] == Status.UNREADABLE]
    states = {"filtered": "stage", "prediction": "best class", "confidence": "confidence"}
    return {
        "standing": standing,
        "timeline": len(history) and timeline(structure, history, span_s, classes, alerts, findings),
        "length_s": whole_s[1] - whole_s[0],
        "modes": figures.modes_figure(structure, history_of(store, name, ids=shown.iloc[evenly(len(shown), n_points)])),
        "bands": figures.bands_figure(structure, history, bands),
        "coverage": len(history) and figures.coverage_figure(structure, history),
        "sensors": _sensors(standing, judged, facts),
        "set_aside": listed(set_aside, MOST_LISTED, time="time", note="reason"),
        "latest": listed(
            judged,
            N_LATEST,
            time="time",
            file="file",
            **states,
            novelty="novelty",
            status="status",
            version="model",
            note="note",
        ),
        "alerts": alerts[:MOST_LISTED],
        "findings": findings,
        "versions": versions,
        "facts": facts,
    }


def _sensors(standing: Standing, judged: pd.DataFrame, facts: dict[str, Any] | None) -> pd.DataFrame:
    faults = [
        (time_s, each)
        for time_s, each in zip(judged["time_s"].tolist(), judged["faults"].tolist(), strict=True)
        if each
    ]
    used = facts["described"].get("channels", "").split(", ") if facts else []
    lasting = {alert["subject"] for alert in standing.alerts}
    rows = []
    for channel in filter(None, dict.fromkeys([*used, *(channel for _, each in faults for channel in each)])):
        own = [(time_s, each[channel]) for time_s, each in faults if channel in each]
        rows.append(
            {
                "sensor": channel,
                "now": "faulty" if channel in lasting else "in use" if channel in used else "",
                "files with a problem": len(own),
                "latest problem": f"{own[-1][1]}, {standing.structure.clock(own[-1][0])}" if own else "",
            }
        )
    return pd.DataFrame(rows)


def sparkline(values: list[float | None]) -> str:
    """The points of a line in a box of 120 by 30, on one scale for the fleet: novelty from 1/4 to 4."""
    step = 116 / max(1, len(values) - 1)
    heights = ((place, min(max(math.log(value, 4), -1), 1)) for place, value in enumerate(values) if value)
    return " ".join(f"{2 + place * step:.0f},{15 - 13 * height:.1f}" for place, height in heights)


@cache
def _own_templates() -> Any:
    from jinja2 import ChoiceLoader, PackageLoader

    templates = page_templates().overlay(
        loader=ChoiceLoader([PackageLoader("spanwise.dashboard"), page_templates().loader])
    )
    own = {"version": version("spanwise"), "sparkline": sparkline, "tone": lambda concern: TONES.get(concern, "doubt")}
    templates.globals = templates.globals | own
    return templates


@cache
def _plotly() -> str:
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")
