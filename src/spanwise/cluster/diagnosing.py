"""`Model.predict` on a cluster. A row's answer never depends on the others, so rows are simply dealt out."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spanwise.cluster.workers import connect
from spanwise.methods.model import Data, Model, as_records
from spanwise.records import Diagnosis, InputError, Records, Status, progress
from spanwise.records.arrays import ArraySource

#: Enough work to outweigh a task's few milliseconds, and little enough to share out and to repeat.
TASK_BYTES = 16 << 20
MOST_TASK_ROWS = 256


class _Part(NamedTuple):
    """A diagnosis as tables whose `row`, or index, is the position among all rows."""

    rows: pd.DataFrame
    windows: pd.DataFrame
    quality: pd.DataFrame


def predict(model: Model, records: Data, cluster: Any, windows: bool = True) -> Diagnosis:
    """What ``model.predict(records)`` gives, worked out on a Dask cluster.

    Parameters
    ----------
    records : files are read by the workers, which must see them at the same paths. Arrays are sent.
    cluster : a scheduler's address such as ``tcp://10.0.0.5:8786``, a Dask cluster object, or a `Client`.
    windows : also judge each window there. If not, `Diagnosis.windows` does that here when it is called.
    """
    records = as_records(records)
    shares = list(_shares(records))
    parts, refused = [], []
    with connect(cluster) as workers, progress.task("Diagnosing", len(records)) as advance:
        tasks = ((records[rows], rows) for rows in shares)
        done = workers.map(_attempt, tasks, [model, windows], thread_safe=not model.method.extra)
        for rows, part in zip(shares, done, strict=True):
            if part is None:
                refused += rows
            else:
                parts.append(part)
            advance(len(rows))
    if not parts:
        return model.predict(records)
    if refused:
        # A model raises when it can read no row. Beside one that it can, it reports each of them in its place.
        read = (parts[0].rows["status"] != Status.UNREADABLE).idxmax()
        parts.append(_diagnose(model, windows, records[[*refused, read]], [*refused, -1]))
    verdicts, each, quality = map(_stacked, zip(*parts, strict=True))
    return Diagnosis(
        verdicts.sort_index().reset_index(drop=True),
        _by_row(each).copy if windows else lambda: model.predict(records).windows(),
        _by_row(quality),
    )


def _shares(records: Records) -> Iterator[list[int]]:
    """Runs of rows. Spans of one file count its size once, so they stay together and it is parsed once."""
    rows: list[int] = []
    n_bytes, last = 0, None
    for row, source in enumerate(records.sources):
        if len(rows) == MOST_TASK_ROWS or (n_bytes >= TASK_BYTES and source != last):
            yield rows
            rows, n_bytes = [], 0
        n_bytes += _n_bytes(source) if source != last else 0
        rows.append(row)
        last = source
    if rows:
        yield rows


def _n_bytes(source: Any) -> int:
    if isinstance(source, ArraySource):
        return source.samples.nbytes
    try:
        return source.path.stat().st_size
    except (AttributeError, OSError):
        return TASK_BYTES // 8


def _attempt(model: Model, windows: bool, records: Records, places: list[int]) -> _Part | None:
    try:
        return _diagnose(model, windows, records, places)
    except InputError:
        return None


def _diagnose(model: Model, windows: bool, records: Records, places: list[int]) -> _Part:
    """A row whose place is -1 is left out."""
    with progress.listening(None):
        diagnosis = model.predict(records)
    place = np.array(places)

    def placed(table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(row=place[table["row"]]).query("row >= 0") if len(table) else table

    rows = diagnosis.to_frame().set_axis(places)[place >= 0]
    return _Part(rows, placed(diagnosis.windows() if windows else pd.DataFrame()), placed(diagnosis.quality()))


def _by_row(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("row", kind="stable", ignore_index=True)


def _stacked(tables: tuple[pd.DataFrame, ...]) -> pd.DataFrame:
    """An empty table or column has no type of its own, and only some parts may have learnt a `time`."""
    filled = [table for table in tables if len(table)] or list(tables[:1])
    stacked = pd.concat(filled)
    for name in stacked:
        if len({table[name].dtype if name in table else None for table in filled}) > 1:
            stacked[name] = pd.Series(stacked[name].astype(object).where(stacked[name].notna(), None).tolist()).array
    return stacked[list(dict.fromkeys([*max(filled, key=lambda table: table.shape[1]), *stacked]))]
