"""Spells in a history that someone should hear of: the detector's alarms, sensor faults and bad files."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from spanwise.methods import Model
from spanwise.methods.detection import AlarmState, Episode, advance
from spanwise.methods.ultrasonic import StagedModel
from spanwise.monitor.facts import rule_in
from spanwise.monitor.fleet import Structure
from spanwise.records import Diagnosis, Status

#: A fault is over after this many files without it, so that one which comes and goes is one alert.
N_CLEAN = 3
FILTERED = ["filtered", "filtered_confidence", "p_cracking"]


class Kind(StrEnum):
    """Only an alarm is about the structure. The others are about watching it."""

    ALARM = "alarm"
    STOPPED = "not watched"
    SILENT = "silent"
    SENSOR_FAULT = "sensor fault"
    BAD_FILES = "bad files"


@dataclass(frozen=True)
class Spell:
    kind: Kind
    subject: str
    start_s: float
    last_s: float
    ended: bool
    text: str


def detected(facts: dict[str, Any], structure: Structure, judged: pd.DataFrame) -> tuple[list[Spell], float]:
    """The detector's episodes in one era's rows, and the share of an alarm's evidence that stands at their end."""
    rule, budget = rule_in(facts), structure.false_alarms_per_year
    # A time of writing may be that of a copy, so such files are only counted.
    judged = judged if judged["dated"].all() else judged.drop(columns="time")
    state, episodes = advance(rule, AlarmState(), judged, budget)
    spells = []
    for episode in episodes:
        rows = _during(episode, judged)
        text = f"Unlike its reference over {episode.n_records} files, with novelty up to {episode.peak_novelty:.1f}."
        is_named = (rows["status"] == Status.OK) & rows["prediction"].notna() & (rows["prediction"] != facts["healthy"])
        if is_named.any():
            text += f" It looks like {_commonest(rows['prediction'][is_named])}."
        spells.append(_alarm("", episode, rows, text))
        # Damage that is known keeps its alarm on, which must not hide a further change.
        later = rows[is_named.cummax()]
        later = later.assign(novelty=later["novelty"].where(later["status"] != Status.OK, 0))
        later = later[later["status"].isin([Status.OK, Status.UNKNOWN_STATE])]
        for further in advance(rule, AlarmState(), later, budget)[1]:
            text = f"It has changed again, over {further.n_records} files, to a state that the model was not shown."
            spell = _alarm("further", further, _during(further, later), text)
            spells.append(replace(spell, ended=spell.ended or episode.ended is not None))
    return spells, state.evidence / rule.threshold(budget)


def _during(episode: Episode, rows: pd.DataFrame) -> pd.DataFrame:
    if isinstance(episode.began, int):
        return rows.iloc[episode.began : episode.ended + 1 if isinstance(episode.ended, int) else None]
    return rows[rows["time"].between(episode.began, episode.ended or rows["time"].iloc[-1])]


def _alarm(subject: str, episode: Episode, rows: pd.DataFrame, text: str) -> Spell:
    if near := _commonest(rows["changed_near"]):
        text += f" The change is nearest {near}."
    return Spell(Kind.ALARM, subject, rows["time_s"].iloc[0], rows["time_s"].iloc[-1], episode.ended is not None, text)


def staged(model: Model, structure: Structure, judged: pd.DataFrame) -> tuple[list[Spell], pd.DataFrame]:
    """The warnings of a specimen's stage filter, and the filter's columns for each row."""
    assert isinstance(model, StagedModel)
    # An earlier version may not have known every stage.
    chances = judged.reindex(columns=[f"p_{stage}" for stage in model.classes]).astype(float).fillna(0)
    rows = pd.concat([judged[["time", "time_s", "file", "status"]], chances], axis=1).reset_index(drop=True)
    rows = model.follow(Diagnosis(rows, pd.DataFrame, pd.DataFrame()), structure.warn_at)
    spells = []
    for run, ended in _runs(rows["p_cracking"].to_numpy() > 0.5, 1):
        first, last = rows.iloc[run[0]], rows.iloc[run[-1]]
        text = f"Cracking has begun by {first['file']}. The stage is {last['filtered']} at {last['file']}."
        spells.append(Spell(Kind.ALARM, "", first["time_s"], last["time_s"], ended, text))
    return spells, rows[FILTERED].set_axis(judged.index)


def sensor_faults(history: pd.DataFrame) -> Iterator[Spell]:
    judged = history[history["version"].notna()]
    times_s, faulty = judged["time_s"].to_numpy(), (judged["status"] == Status.SENSOR_FAULT).tolist()
    faults: list[dict[str, str]] = [
        each if counts else {} for each, counts in zip(judged["faults"].tolist(), faulty, strict=True)
    ]
    for channel in dict.fromkeys(channel for each in faults for channel in each):
        for run, ended in _runs(np.array([channel in each for each in faults]), N_CLEAN):
            problem = _commonest(pd.Series([faults[row][channel] for row in run]))
            text = f"{channel}: {problem} in {_files(len(run))}. Check the sensor and its cable."
            yield Spell(Kind.SENSOR_FAULT, channel, times_s[run[0]], times_s[run[-1]], ended, text)


def log_outages(history: pd.DataFrame) -> Iterator[Spell]:
    sound = history[history["status"] != Status.UNREADABLE]
    times_s, missing = sound["time_s"].to_numpy(), sound[history.attrs["covariates"]].isna().all(axis=1).to_numpy()
    for run, ended in _runs(missing, N_CLEAN):
        if len(run) >= N_CLEAN:
            text = f"The log has no reading for {_files(len(run))}, which are taken without. Check it and its clock."
            yield Spell(Kind.SENSOR_FAULT, "the log", times_s[run[0]], times_s[run[-1]], ended, text)


def bad_files(history: pd.DataFrame) -> Iterator[Spell]:
    times_s, notes = history["time_s"].to_numpy(), history["note"].to_numpy()
    for run, ended in _runs((history["status"] == Status.UNREADABLE).to_numpy(), N_CLEAN):
        text = f"{_files(len(run))} set aside. {notes[run[-1]]}"
        yield Spell(Kind.BAD_FILES, "", times_s[run[0]], times_s[run[-1]], ended, text)


def _runs(flags: np.ndarray, n_clean: int) -> Iterator[tuple[np.ndarray, bool]]:
    """The flagged places of each run, and whether it is over."""
    places = np.flatnonzero(flags)
    for run in np.split(places, np.flatnonzero(np.diff(places) > n_clean) + 1) if len(places) else ():
        yield run, bool(run[-1] + n_clean < len(flags))


def _commonest(values: pd.Series) -> str:
    return str(next(iter(values[values != ""].value_counts().index), ""))


def _files(count: int) -> str:
    return f"{count} file{'s' * (count != 1)}"
