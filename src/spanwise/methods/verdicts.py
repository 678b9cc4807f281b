"""From evidence to the tables that users read: predictions, sets, statuses and the quality log."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spanwise.features.quality import Fault
from spanwise.methods.detection.lookout import STIFFENED, Lookout
from spanwise.methods.judge import Evidence
from spanwise.methods.roles import Label
from spanwise.methods.scanning import Scan
from spanwise.records import Diagnosis, Records, Status

COVERAGE = 0.9
#: A row is a sensor fault when this share of its windows has one. Fewer are set aside, and the row's note says so.
FAULTY_SHARE = 0.1
QUALITY_COLUMNS = ["row", "recording", "channel", "start_s", "stop_s", "problem", "action"]


@dataclass(frozen=True)
class Vocabulary:
    """What is needed to put a model's evidence into words."""

    classes: tuple[Label, ...]
    healthy: Label | None
    channels: list[str]
    window_s: float


def diagnose(
    records: Records,
    scan: Scan,
    errors: dict[int, str],
    outside: list[str],
    words: Vocabulary,
    lookout: Lookout | None = None,
    rescan: Callable[[], Scan] | None = None,
) -> Diagnosis:
    """`outside` says, for each row, which of its conditions the model has not seen.

    `lookout` reads the scan's findings. `rescan` gives each window's own evidence, if the scan left it out.
    """
    n_rows = len(records)
    faulty = scan.faults.any(axis=1)
    n_windows = np.bincount(scan.rows, minlength=n_rows)
    sensor_fault = np.bincount(scan.rows, faulty, n_rows) >= FAULTY_SHARE * np.maximum(n_windows, 1)
    pooled = scan.pooled
    if lookout and scan.found is not None:
        pooled = np.column_stack([pooled[:, :-2], lookout.novelty(scan.found, pooled[:, -2]), pooled[:, -1]])
        # With no sound sensor there is nothing to say of the structure, and a failed logger must raise no alarm.
        deaf = scan.faults.all(axis=1)
        pooled[deaf, -2], scan.found[deaf] = np.nan, np.nan
    counted = (~faulty | sensor_fault[scan.rows]) & ~np.isnan(pooled).all(axis=1)
    evidence, tracked = _row_means(pooled[counted], scan.rows[counted], n_rows), {}
    if lookout and scan.found is not None:
        found, novel = _row_means(scan.found[counted], scan.rows[counted], n_rows), evidence[:, -2] > 1
        tracked = lookout.columns(found, n_windows, novel)
        frozen = novel & (lookout.unpack(found).stiffened > 0.5)
        outside = [reason or STIFFENED * each for reason, each in zip(outside, frozen.tolist(), strict=True)]
    is_outside = np.array([bool(reason) for reason in outside], bool)

    verdicts = _verdicts(evidence, sensor_fault, is_outside, words)
    identity = records.to_frame()
    quality = _quality_log(scan, errors, identity["recording"].to_numpy(), counted, words)
    notes = _notes(quality, n_rows)
    for row in np.flatnonzero(verdicts["status"] == Status.OUTSIDE_CONDITIONS):
        notes[row] = f"{outside[row]} {notes[row]}".strip()
    verdicts["status"][list(errors)] = Status.UNREADABLE.value
    rows = _beside(identity, {**verdicts, "n_windows": n_windows, "note": notes, **tracked})
    return Diagnosis(rows, partial(_window_table, identity, rescan or scan, is_outside, words), quality)


def _row_means(values: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """`rows` must not fall."""
    means, firsts = np.full((n_rows, values.shape[1]), np.nan), np.flatnonzero(np.diff(rows, prepend=-1))
    if len(firsts):
        missing = np.isnan(values)
        counts = np.add.reduceat(~missing, firsts, dtype=float)
        totals = np.add.reduceat(np.where(missing, 0, values), firsts, dtype=float)
        means[rows[firsts]] = totals / np.where(counts, counts, np.nan)
    return means


def _window_table(
    identity: pd.DataFrame, scanned: Scan | Callable[[], Scan], outside: np.ndarray, words: Vocabulary
) -> pd.DataFrame:
    scan = scanned if isinstance(scanned, Scan) else scanned()
    place = {"row": scan.rows, "start_s": scan.starts_s, "stop_s": scan.starts_s + words.window_s}
    verdicts = _verdicts(scan.own, scan.faults.max(axis=1) > 0, outside[scan.rows], words)
    return _beside(identity.iloc[scan.rows].reset_index(drop=True), {**place, **verdicts})


def _beside(identity: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """Join, keeping a user's column of the same name, such as their own `note`, as ``input_note``."""
    clashes = {name: f"input_{name}" for name in columns if name in identity}
    replaced = [name for name in ("start_s", "stop_s") if clashes.pop(name, None)]
    return pd.concat([identity.drop(columns=replaced).rename(columns=clashes), pd.DataFrame(columns)], axis=1)


def _verdicts(table: np.ndarray, sensor_fault: np.ndarray, outside: np.ndarray, words: Vocabulary) -> dict[str, Any]:
    evidence = Evidence.unstack(table)
    novel = evidence.novelty > 1
    unknown, uncertain, sound = novel, np.zeros(len(table), bool), ~novel
    prediction, confidence = np.full(len(table), None), np.full(len(table), np.nan)
    sets: list[list[Label]] = [[] for _ in table]
    if words.classes:
        labels = np.array(words.classes, object)
        ranking = np.argsort(-evidence.probabilities, axis=1, kind="stable")
        ranked = np.take_along_axis(evidence.probabilities, ranking, axis=1)
        confidence, answered = ranked[:, 0], ~np.isnan(ranked[:, 0])
        sizes = ((ranked.cumsum(axis=1) < COVERAGE).sum(axis=1) + 1) * answered
        sets = [names[:size] for names, size in zip(labels[ranking].tolist(), sizes.tolist(), strict=True)]
        prediction[answered] = labels[ranking[answered, 0]]
        called_healthy = prediction == words.healthy
        # "Healthy" is the costly mistake, so it must also look like the reference.
        unknown, uncertain, sound = (
            (evidence.strangeness > 1) | (called_healthy & novel),
            sizes > 1,
            called_healthy & ~novel,
        )
    status = np.select(
        [sensor_fault, outside & ~sound, unknown, uncertain],
        [
            Status.SENSOR_FAULT.value,
            Status.OUTSIDE_CONDITIONS.value,
            Status.UNKNOWN_STATE.value,
            Status.UNCERTAIN.value,
        ],
        Status.OK.value,
    )
    return {
        "prediction": pd.Series(prediction).infer_objects(),
        "confidence": confidence,
        **{f"p_{label}": column for label, column in zip(words.classes, evidence.probabilities.T, strict=True)},
        "prediction_set": pd.Series(sets, dtype=object),
        "novelty": evidence.novelty,
        "novel": pd.arrays.BooleanArray(novel, np.isnan(evidence.novelty)),
        "status": status.astype(object),
    }


def _quality_log(
    scan: Scan, errors: dict[int, str], recordings: np.ndarray, counted: np.ndarray, words: Vocabulary
) -> pd.DataFrame:
    """One entry for each run of windows in which a channel has one fault, and for each row that was not read."""
    entries: list[tuple[Any, ...]] = [
        (row, recordings[row], None, np.nan, np.nan, error, "record set aside") for row, error in errors.items()
    ]
    actions = np.select(
        [~counted, scan.faults.all(axis=1)],
        ["windows set aside", "used, as no channel is sound"],
        "channel left out",
    )
    for channel in np.flatnonzero(scan.faults.any(axis=0)):
        faults = scan.faults[:, channel]
        breaks = (faults[1:] != faults[:-1]) | (scan.rows[1:] != scan.rows[:-1]) | (actions[1:] != actions[:-1])
        firsts = np.flatnonzero(np.append(True, breaks))
        for first, last in zip(firsts, np.append(firsts[1:], len(faults)) - 1, strict=True):
            if faults[first]:
                row, span = scan.rows[first], (scan.starts_s[first], scan.starts_s[last] + words.window_s)
                entries.append(
                    (
                        row,
                        recordings[row],
                        words.channels[channel],
                        *span,
                        Fault(faults[first]).words,
                        str(actions[first]),
                    )
                )
    if scan.snr_db is not None:
        noisy = np.flatnonzero(np.isfinite(scan.snr_db))
        for run in np.split(noisy, np.flatnonzero(np.diff(scan.rows[noisy])) + 1) if len(noisy) else ():
            row, span = scan.rows[run[0]], (scan.starts_s[run[0]], scan.starts_s[run[-1]] + words.window_s)
            problem = f"noise in {len(run)} window{'s' * (len(run) > 1)}, down to {scan.snr_db[run].min():g} dB"
            entries.append((row, recordings[row], "all channels", *span, problem, "model matched to the noise"))
    return pd.DataFrame(sorted(entries, key=lambda entry: entry[0]), columns=QUALITY_COLUMNS)


def _notes(quality: pd.DataFrame, n_rows: int) -> list[str]:
    sentences: list[dict[str, None]] = [{} for _ in range(n_rows)]
    for entry in quality.itertuples() if len(quality) else ():
        text = entry.problem if pd.isna(entry.channel) else f"{entry.channel}: {entry.problem} ({entry.action})."
        sentences[entry.row][text] = None
    return [" ".join(each) for each in sentences]
