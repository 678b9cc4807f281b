"""The table that users read: the columns of every method, with transmission and severity beside them."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spanwise.methods.scanning import Scan
from spanwise.methods.verdicts import QUALITY_COLUMNS, Vocabulary, diagnose
from spanwise.records import Diagnosis, Records, Status

NO_TRANSMISSION = "no transmission"
_ADVICE = "A loose sensor looks the same as a broken specimen: check the patches and cables."


@dataclass(frozen=True)
class Answer:
    """One record's `evidence` (probabilities, novelty, strangeness), and its `faults` and `silent` by channel.

    `expected` is true where the best stage has been seen with no transmission.
    """

    row: int
    start_s: float
    evidence: np.ndarray
    faults: np.ndarray
    silent: np.ndarray
    expected: bool
    estimates: dict[str, float]


def tabulate(
    records: Records, answers: list[Answer], errors: dict[int, str], outside: list[str], words: Vocabulary
) -> Diagnosis:
    rows = np.array([answer.row for answer in answers], int)
    evidence = np.array([answer.evidence for answer in answers]).reshape(len(rows), len(words.classes) + 2)
    faults = np.array([answer.faults for answer in answers], np.uint8).reshape(len(rows), len(words.channels))
    scan = Scan(rows, np.array([answer.start_s for answer in answers]), faults, evidence, evidence)
    plain = diagnose(records, scan, errors, outside, words)

    table, quality = plain.to_frame(), plain.quality()
    statuses, notes, entries = table["status"].tolist(), table["note"].tolist(), []
    for answer in answers:
        for channel in np.array(words.channels)[answer.silent & (answer.faults == 0)]:
            span = answer.start_s, answer.start_s + words.window_s
            entries.append((answer.row, table["recording"][answer.row], channel, *span, NO_TRANSMISSION, "used"))
            notes[answer.row] = f"{notes[answer.row]} {channel}: {NO_TRANSMISSION}.".strip()
        if entries and entries[-1][0] == answer.row:
            notes[answer.row] += f" {_ADVICE}"
            # No record alone can tell the two apart, so such an answer is never simply "ok".
            if statuses[answer.row] != Status.SENSOR_FAULT:
                statuses[answer.row] = (Status.UNCERTAIN if answer.expected else Status.SENSOR_FAULT).value
    if entries:
        quality = pd.DataFrame([*quality.itertuples(index=False), *entries], columns=QUALITY_COLUMNS)

    added = pd.DataFrame([answer.estimates for answer in answers], index=rows).reindex(table.index)
    added["no_transmission"] = pd.Series([answer.silent.all() for answer in answers], rows, "boolean")
    table = _with(table.assign(status=statuses, note=notes), added)
    windows = partial(_windows, plain, table.loc[rows, ["status", *added]].reset_index(drop=True))
    return Diagnosis(table, windows, quality.sort_values("row", kind="stable", ignore_index=True))


def _windows(plain: Diagnosis, changed: pd.DataFrame) -> pd.DataFrame:
    return _with(plain.windows().assign(status=changed["status"]), changed.drop(columns="status"))


def _with(table: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    clashes: dict[Any, str] = {name: f"input_{name}" for name in added if name in table}
    return pd.concat([table.rename(columns=clashes), added], axis=1)
