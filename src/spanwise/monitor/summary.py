"""What is said of a structure at a glance. It is stored with each review, so the fleet's page reads no history."""

import json
import re
import time
from typing import Any

import numpy as np
import pandas as pd

from spanwise.monitor.eras import Era
from spanwise.monitor.fleet import Structure
from spanwise.monitor.folders import manifest_of
from spanwise.monitor.history import REFERENCE, history_of
from spanwise.monitor.store import Store
from spanwise.records import Status

RECENT_S = 30 * 86_400
N_TREND = 40
#: The present is the median of this many files, so that one lorry does not decide it.
N_LATEST = 6
TEMPERATURE = "temperature"


def modes_in(history: pd.DataFrame) -> list[int]:
    """The numbers of the modes whose frequency is tracked."""
    found = (re.fullmatch(r"f(\d+)_hz", name) for name in history)
    return sorted(int(each[1]) for each in found if each and history[each[0]].notna().any())


def temperature_in(history: pd.DataFrame) -> str | None:
    names = history.attrs["covariates"]
    return next(iter([n for n in names if n.startswith(TEMPERATURE)] or [n for n in names if n.endswith("_c")]), None)


def interval_s(history: pd.DataFrame) -> float | None:
    """The usual time from one file to the next."""
    steps_s = np.diff(history["time_s"].to_numpy()[-500:])
    return float(np.median(steps_s[steps_s > 0])) if (steps_s > 0).any() else None


def summarise(store: Store, structure: Structure, history: pd.DataFrame, era: Era, nearness: float) -> dict[str, Any]:
    now_s, step_s = time.time(), interval_s(history)
    written_ns = store.value("SELECT max(mtime_ns) FROM files WHERE structure = ?", structure.name)
    facts = json.loads(era.version["facts"]) if era.version else {}
    summary: dict[str, Any] = {
        "n_files": len(history),
        "n_set_aside": int((history["status"] == Status.UNREADABLE).sum()),
        "heard_s": written_ns and min(written_ns / 1e9, now_s),
        "interval_s": step_s,
        "version": era.version and era.version["number"],
        "nearness": float(nearness),
        "simulated": any(row.is_simulated for row in manifest_of(structure).values()),
    }
    sound = history[history["status"] != Status.UNREADABLE]
    if not len(sound):
        return summary
    last_s = float(sound["time_s"].iloc[-1])
    recent = sound[sound["time_s"] > last_s - RECENT_S]
    # Files that were set aside or never came both count against it.
    covered_s = history["time_s"].iloc[-1] - max(history["time_s"].iloc[0], last_s - RECENT_S + (step_s or 0))
    summary |= {"last_s": last_s, "coverage": min(1, len(recent) / (covered_s / step_s + 1)) if step_s else 1.0}
    if name := temperature_in(history):
        summary["temperature_c"] = _median(sound[name].tail(1))
    judged = sound[sound["version"].notna() & (sound["time_s"] >= era.start_s)]
    if not len(judged) or sound["status"].iloc[-1] == REFERENCE:
        return summary

    latest, shown = judged.iloc[-1], judged["novelty"][judged["time_s"] > last_s - RECENT_S].to_numpy()
    states = latest["prediction_set"]
    summary |= {
        "status": latest["status"],
        "judged_by": int(latest["version"]),
        "states": [str(latest["filtered"])] if pd.notna(latest.get("filtered")) else [str(each) for each in states],
        "healthy": str(facts.get("healthy")),
        "note": latest["note"],
        "trend": [_median(part) for part in np.array_split(shown, min(N_TREND, len(shown)))] if len(shown) else [],
    }
    latest = history_of(store, structure.name, ids=judged["id"].tail(N_LATEST))
    if modes := modes_in(latest):
        ends = {"frequency_hz": "hz", "compensated_hz": "compensated_hz"}
        summary |= {key: _median(latest[f"f{modes[0]}_{end}"]) for key, end in ends.items()}
        summary["reference_hz"] = facts["modes_hz"].get(str(modes[0]))
    return summary


def _median(values: Any) -> float | None:
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    return round(float(np.median(values)), 4) if len(values) else None
