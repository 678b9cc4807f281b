"""A diagnosis in plain words."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import pandas as pd

from spanwise.methods import Model
from spanwise.methods.detection.alarming import Alarming
from spanwise.methods.detection.alarms import FEWEST_RECORDS, in_order
from spanwise.records import Status

UNCHANGED = "like the reference"
MOST_NAMED = 3
#: Healthy records pass the limit now and then. Up to this share of them, with no alarm, is no finding.
CHANCE_SHARE = 0.02

_ADVICE = {
    Status.UNKNOWN_STATE: "unlike any state that the model was shown. Inspect the structure, and label what you find.",
    Status.UNCERTAIN: "could be more than one state. The table of records lists the candidates.",
    Status.SENSOR_FAULT: "with a sensor fault, named under Data quality. The answer rests on the other sensors.",
    Status.OUTSIDE_CONDITIONS: "made in conditions that the model has not seen, so a change may be the weather.",
    Status.UNREADABLE: "could not be read. Data quality says why.",
}


@dataclass(frozen=True)
class Verdict:
    """The headline, how worrying it is, and a sentence for each kind of doubt."""

    headline: str
    tone: Literal["good", "doubt", "bad", "neutral"]
    caveats: list[str]


def findings(rows: pd.DataFrame) -> pd.Series:
    """What each row is taken to show: its class, or its status where that overrides the class."""
    answered = rows["status"].isin([Status.OK, Status.UNCERTAIN])
    return rows["prediction"].astype(object).fillna(UNCHANGED).astype(str).where(answered, rows["status"])


def summarise(rows: pd.DataFrame, model: Model) -> Verdict:
    """Put the rows of a diagnosis in words. Only a settled answer counts as damage, or as health."""
    counts = rows["status"].value_counts()
    caveats = [f"{_records(counts[status])} {advice}" for status, advice in _ADVICE.items() if status in counts]
    if "no_transmission" in rows and (n_silent := rows["no_transmission"].eq(True).sum()):
        caveats.append(f"{_records(n_silent)} with no wave at all: the specimen is severed, or a sensor is loose.")
    total, n_unknown, n_ok = _records(len(rows)), counts.get(Status.UNKNOWN_STATE, 0), counts.get(Status.OK, 0)
    answered = rows[rows["status"].isin([Status.OK, Status.UNCERTAIN])]
    if len(model.classes) > 1 and model.healthy is None:
        named = f"States found in {len(answered)} of {total}: {_named(answered)}." if len(answered) else ""
        unknown = f"{_records(n_unknown)} in an unknown state." if n_unknown else ""
        return Verdict(f"{named} {unknown}".strip() or f"No answer for {total}.", "neutral", caveats)

    if len(damaged := _damaged(rows, model)):
        return Verdict(f"Damage found in {len(damaged)} of {total}: {_named(damaged)}.", "bad", caveats)
    if n_unknown and _by_chance(rows, model):
        headline = f"No alarm: {n_unknown} of {total} unlike the reference, and none of it lasted."
        return Verdict(headline, "good" if n_ok + n_unknown == len(rows) else "doubt", caveats[1:])
    if n_unknown:
        return Verdict(f"The structure is unlike its healthy reference in {n_unknown} of {total}.", "bad", caveats)
    if n_ok == len(rows) > 0:
        return Verdict(f"No damage found: {total} like the healthy state.", "good", caveats)
    return Verdict(
        f"Not settled: {n_ok} of {total} like the healthy state, and doubt about the rest.", "doubt", caveats
    )


def alarm_lines(rows: pd.DataFrame, model: Model, false_alarms_per_year: float = 1.0) -> list[str]:
    """The alarms among a diagnosis's rows and what the budget rests on, or nothing if they are no history."""
    if not isinstance(model, Alarming) or "novelty" not in rows or rows["novelty"].count() < FEWEST_RECORDS:
        return []
    if "structure" in rows and rows["structure"].nunique() > 1:
        return []
    episodes, lines = model.alarms(rows, false_alarms_per_year), []
    if not len(episodes) and len(_damaged(rows, model)):
        # Alarms count novelty alone, and their silence must not be read as lifting a named damage.
        return []
    for episode in episodes.tail(MOST_NAMED).itertuples():
        end = "it has not ended" if pd.isna(episode.ended) else f"it ended at {_place(episode.ended)}"
        lines.append(f"Alarm at {_place(episode.raised)}, for a change since {_place(episode.began)}; {end}.")
    if len(episodes) > MOST_NAMED:
        lines.insert(0, f"{len(episodes)} alarms, of which these are the last.")
    if len(episodes) and "changed_near" in rows:
        named = rows["changed_near"][rows["changed_near"] != ""].str.partition(", ")
        if len(named):
            lines.append(
                f"The modes that dropped most are those that move {named[0].mode()[0]}: a weak hint of the place."
            )
    budget = f"The budget for false alarms is {false_alarms_per_year:g} a year; {model.alarm_rule.describe()}."
    return [*(lines or ["No alarm: no change has lasted long enough."]), budget]


def _damaged(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The answered rows that cannot be healthy."""
    answered = rows[rows["status"].isin([Status.OK, Status.UNCERTAIN])]
    return answered.loc[[bool(states) and model.healthy not in states for states in answered["prediction_set"]]]


def _by_chance(rows: pd.DataFrame, model: Model) -> bool:
    unknown = in_order(rows)["status"] == Status.UNKNOWN_STATE
    if model.classes or not isinstance(model, Alarming) or unknown.mean() > CHANCE_SHARE:
        return False
    # A change in the latest records has not yet had the time to last.
    return not unknown.iloc[-FEWEST_RECORDS:].any() and not len(model.alarms(rows))


def _place(place: datetime | float) -> str:
    return f"{place:%Y-%m-%d %H:%M %Z}" if isinstance(place, datetime) else f"record {int(place) + 1}"


def _records(count: int) -> str:
    return f"{count} record{'s' * int(count != 1)}"


def _named(rows: pd.DataFrame) -> str:
    counts = rows["prediction"].value_counts()
    named = ", ".join(
        f"{label} ({count})" for label, count in counts.head(MOST_NAMED + (len(counts) == MOST_NAMED + 1)).items()
    )
    return f"{named} and {len(counts) - MOST_NAMED} other states" if len(counts) > MOST_NAMED + 1 else named
