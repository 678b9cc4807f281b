"""The work on a batch of files. It writes nothing, so it can run anywhere, and twice."""

import hashlib
import json
import math
import os
import time
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from spanwise.io import FileSource
from spanwise.io.summary import duration_s
from spanwise.io.timing import start_times
from spanwise.methods import Model, load
from spanwise.monitor.bands import band_energy, is_sweep
from spanwise.monitor.fleet import Structure
from spanwise.monitor.folders import Listed, mark_of
from spanwise.monitor.logs import covariates_from_log
from spanwise.records import InputError, Records, SpanwiseError, Status, progress

_YEARS = range(1971, 2200)


@dataclass
class Item:
    """One file: what the state knew of it, and then what became of it."""

    id: int
    path: Path
    source: FileSource
    listed: Listed | None
    mark: tuple[int, int]
    time_s: float
    #: The version whose result it has, which is not worked out again.
    judged_by: int | None = None
    is_reference: bool = False
    digest: str | None = None
    dated: bool = False
    duration_s: float | None = None
    n_channels: int | None = None
    covariates: dict[str, float] = field(default_factory=dict)
    #: JSON, and only of a sweep.
    bands: str | None = None
    reason: str | None = None
    #: The machine failed, and not the file: it is tried again.
    passing: bool = False
    #: It changed, or its log has yet to reach it: nothing is recorded.
    deferred: bool = False
    version: int | None = None
    answer: str | None = None


@dataclass(frozen=True)
class Batch:
    """`models` has, for each reference in turn, the time from which it holds, its version and its file."""

    structure: Structure
    models: list[tuple[float, int | None, Path | None]]
    items: list[Item]
    first_s: float | None


def judge(batch: Batch) -> tuple[list[Item], str | None, str | None]:
    """Fill in the items. Also gives what is wrong with the model and with the log, if anything."""
    with progress.listening(None):
        for item in batch.items:
            examine(item, batch.structure)
        problem, log_problem = None, _add_log(batch)
        wanted: dict[Path, list[Item]] = {}
        for item in (item for item in batch.items if not item.reason and not item.deferred):
            _, version, path = next(each for each in reversed(batch.models) if each[0] <= item.time_s)
            item.version = None if item.is_reference else version
            # A reference must not be learnt without its weather for the sake of a mistyped path.
            item.deferred = bool(log_problem and not path)
            if path and item.version and item.version != item.judged_by:
                wanted.setdefault(path, []).append(item)
        for path, items in wanted.items():
            try:
                _answer(opened(path), items, batch.structure)
            except SpanwiseError as error:
                problem = str(error)
                for item in items:
                    item.deferred = True
    for item in batch.items:
        item.deferred |= mark_of(item.path) not in (item.mark, None)
    return batch.items, problem, log_problem


def opened(path: Path) -> Model:
    return _opened(path, mark_of(path))


@lru_cache(maxsize=1)
def _opened(path: Path, mark: tuple[int, int] | None) -> Model:
    # The last model goes first, so that two are never held at once.
    _opened.cache_clear()
    return load(path)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def records_of(items: list[Item], structure: Structure) -> Records:
    """The files as rows, with their times and covariates."""
    table = pd.DataFrame([item.covariates for item in items], index=range(len(items)), dtype=float)
    # Copied files are written moments apart, which says nothing of how often the structure is measured.
    times_s = [item.time_s if item.dated else math.nan for item in items]
    table["time"] = pd.to_datetime(times_s, unit="s", utc=True).round("us")
    table["survey"] = [f"{structure.local(item.time_s):%Y-%m-%d}" for item in items]
    # A logger may use a name again, and a model tells recordings apart by name.
    table["recording"] = [f"{item.source.name} #{item.id}" for item in items]
    return Records(table, [item.source for item in items])


def examine(item: Item, structure: Structure) -> None:
    """Find the file's digest, size and time, or the reason why it cannot be read."""
    try:
        before, item.digest = item.digest, digest_of(item.path)
        if before not in (None, item.digest):
            item.judged_by, item.is_reference, item.covariates, item.dated = None, False, {}, False
            item.time_s = min(item.mark[1] / 1e9, time.time())
        recording = item.source.open()
        item.duration_s, item.n_channels = duration_s(recording), len(recording.channels)
        if is_sweep(recording):
            item.bands = json.dumps(band_energy(recording))
    except OSError as error:
        item.reason = f"{item.source.name}: it cannot be opened ({error.strerror}). Check it and its permissions."
        item.passing = os.path.lexists(item.path) or not structure.folder.is_dir()
    except SpanwiseError as error:
        item.reason, cause = str(error), error.__cause__
        item.passing = isinstance(cause, MemoryError | ImportError) or bool(getattr(cause, "errno", None))
    table = pd.DataFrame({"time": [item.listed and item.listed.time]}, dtype=object)
    (when,) = start_times(Records(table, [item.source]))
    if when and when.year in _YEARS:
        item.time_s, item.dated = structure.seconds(when), True
    if item.listed:
        item.covariates |= {name: value for name, value in item.listed.covariates.items() if math.isfinite(value)}


def _add_log(batch: Batch) -> str | None:
    structure, items = batch.structure, [item for item in batch.items if not item.reason]
    if not structure.log or not items:
        return None
    spans_s = [(item.time_s, item.duration_s or 0) for item in items]
    found, problem = covariates_from_log(structure, spans_s, batch.first_s)
    for item, covariates in zip(items, found, strict=True):
        item.covariates |= covariates
        # Without its temperature a frost could pass for damage, so a new file waits for a log that lags.
        # The warning of a live test waits for nothing.
        age_h = (time.time() - item.mark[1] / 1e9) / 3600
        item.deferred = not item.covariates and age_h < structure.log_wait_h and not item.bands
    return problem


def _answer(model: Model, items: list[Item], structure: Structure) -> None:
    records = records_of(items, structure)
    try:
        diagnosis = model.predict(records)
    except Exception as error:
        if isinstance(error, SpanwiseError) and not isinstance(error, InputError):
            raise
        if len(items) > 1:
            for item in items:
                _answer(model, [item], structure)
            return
        # Whatever one file does to a method, the rest of the fleet is still watched.
        named = isinstance(error, InputError)
        items[0].reason = str(error) if named else f"{items[0].source.name}: the method failed on it ({error!r})."
        items[0].passing = isinstance(error, MemoryError | OSError)
        return
    faults: dict[int, dict[str, str]] = {}
    for entry in diagnosis.quality().dropna(subset="channel").itertuples():
        faults.setdefault(entry.row, {})[str(entry.channel)] = entry.problem
    rows = diagnosis.to_frame().drop(columns=list(records.to_frame()), errors="ignore")
    answers: list[dict[str, Any]] = json.loads(rows.to_json(orient="records", double_precision=8, date_format="iso"))
    for row, (item, answer) in enumerate(zip(items, answers, strict=True)):
        if answer["status"] == Status.UNREADABLE:
            item.reason = answer["note"]
        else:
            item.answer = json.dumps(answer | {"faults": faults.get(row, {})}, separators=(",", ":"))
