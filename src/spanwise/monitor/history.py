"""A structure's history as a table: one row for each file, with the verdict that counts."""

import json
from collections.abc import Iterable

import numpy as np
import pandas as pd

from spanwise.monitor.fleet import Structure
from spanwise.monitor.store import Store
from spanwise.records import Status

REFERENCE = "reference"
#: The status of a file that no model has judged, as while a reference is still being gathered.
HELD = "not judged"
_ALWAYS = ("prediction", "confidence", "prediction_set", "novelty", "status", "note", "faults")
_BRIEF = [*_ALWAYS, "filtered", "changed_near"]


def shown_path(path: bytes) -> str:
    return path.decode(errors="replace")


def history_of(store: Store, name: str, brief: bool = False, ids: Iterable[int] | None = None) -> pd.DataFrame:
    """In order of time: `id`, `file`, `time_s`, `time`, `duration_s`, `version`, covariates, then the diagnosis.

    `dated` is false where the time is only that of the file's writing.
    Beside the statuses of a diagnosis there are `reference` and `not judged`. A file that was set aside is
    `unreadable`, with the reason as its `note`. The table's ``attrs["covariates"]`` names the covariates.
    A `brief` table has only the diagnosis's main columns, and is much quicker; `ids` picks some of the files.
    """
    answer = "coalesce(answer, '{}')"
    answer = f"json_extract({answer}, {', '.join(repr(f'$.{each}') for each in _BRIEF)})" if brief else answer
    picked = [] if ids is None else [json.dumps(list(map(int, ids)))]
    rows = store.rows(
        f"SELECT id, path, time_s, dated, duration_s, files.version, reason, reference_of, covariates, {answer} "
        "FROM files LEFT JOIN results ON file = id AND results.version = files.version "
        "WHERE structure = ? AND NOT superseded AND (digest IS NOT NULL OR reason IS NOT NULL) "
        f"{'AND id IN (SELECT value FROM json_each(?))' * len(picked)} ORDER BY time_s, id",
        *(name, *picked),
    )
    file_ids, paths, times_s, dated, durations_s, versions, reasons, eras, *texts = (
        zip(*rows, strict=True) if rows else [()] * 10
    )
    covariates, answers = (json.loads(f"[{','.join(each)}]") for each in texts)
    covariates = pd.DataFrame(covariates, range(len(rows)))
    answers = pd.DataFrame(answers, range(len(rows)), _BRIEF if brief else None)
    answers = answers.reindex(columns=list(dict.fromkeys([*answers, *_ALWAYS])))
    unjudged = [
        Status.UNREADABLE.value if why else HELD if era is None else REFERENCE
        for why, era in zip(reasons, eras, strict=True)
    ]
    answers["status"] = answers["status"].astype(object).fillna(pd.Series(unjudged, dtype=object))
    answers["note"] = answers["note"].astype(object).fillna(pd.Series(reasons, dtype=object)).fillna("")
    answers["novelty"] = answers["novelty"].astype(float)
    files = pd.DataFrame(
        {
            "id": np.array(file_ids, int),
            "file": pd.Series([shown_path(path) for path in paths], dtype=object),
            "time_s": np.array(times_s, float),
            "time": pd.to_datetime(np.round(np.array(times_s, float) * 1e3).astype("int64"), unit="ms", utc=True),
            "dated": np.array(dated, bool),
            "duration_s": np.array(durations_s, float),
            "version": pd.array(versions, "Int64"),
        }
    )
    covariates = covariates.rename(columns=lambda each: f"input_{each}" if each in files or each in answers else each)
    table = pd.concat([files, covariates, answers], axis=1)
    table.attrs["covariates"] = list(covariates)
    return table


def exported(store: Store, structure: Structure) -> pd.DataFrame:
    """The history as users get it: times in the structure's zone, and the label of a finding that covers a file."""
    table = history_of(store, structure.name)
    labels = pd.Series(None, table.index, dtype=object)
    query = "SELECT * FROM findings WHERE structure = ? AND label IS NOT NULL AND state = 'learnt'"
    for finding in store.rows(query, structure.name):
        labels[table["time_s"].between(finding["start_s"], finding["stop_s"], "left")] = finding["label"]
    table["time"] = table["time"].dt.tz_convert(structure.zone)
    table.insert(0, "structure", structure.name)
    table.insert(table.columns.get_loc("version"), "finding", labels)
    return table.drop(columns=["id", "time_s", "faults"])
