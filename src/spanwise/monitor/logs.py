"""A structure's slower log, such as temperature or load, read at the times of its files."""

import math
from pathlib import Path

import pandas as pd

from spanwise.io import FileSource, ReadOptions, join_log
from spanwise.monitor.fleet import Structure
from spanwise.monitor.folders import logs_of
from spanwise.records import InputError, Records

_ELSEWHERE = "its times meet none"


def covariates_from_log(
    structure: Structure, spans_s: list[tuple[float, float]], first_s: float | None
) -> tuple[list[dict[str, float]], str | None]:
    """The readings for each start and duration, empty where the log has none; and what is wrong with the log.

    A log without dates counts from `first_s`, the time of the structure's first file.
    """
    found: list[dict[str, float]] = [{} for _ in spans_s]
    logs = logs_of(structure)
    problem = None if logs else f"{structure.log}: there is no such log. Check the path."
    for log in logs:
        if all(found):
            break
        try:
            readings = _readings(structure, log, [*spans_s, (first_s or spans_s[0][0], 0)])
        except InputError as error:
            problem = (
                problem if _ELSEWHERE in str(error) else str(error).replace("offset_s (--log-offset-s)", "log_offset_s")
            )
            continue
        for covariates, row in zip(found, readings.to_dict("records"), strict=False):
            covariates |= {name: round(value, 6) for name, value in row.items() if math.isfinite(value)}
    return found, problem


def _readings(structure: Structure, log: str, spans_s: list[tuple[float, float]]) -> pd.DataFrame:
    source = FileSource(Path(log), log, ReadOptions(select=structure.log_select, date_order=structure.date_order))
    began = source.open().start_time
    times = [structure.local(start_s) for start_s, _ in spans_s]
    if began and not began.tzinfo:
        # A log with no zone keeps the structure's local time.
        times = [each.replace(tzinfo=None) for each in times]
    table = pd.DataFrame({"time": pd.Series(times, dtype=object), "start_s": 0.0})
    table["stop_s"] = [float(length_s) for _, length_s in spans_s]
    joined = join_log(
        Records(table, [source] * len(table)),
        log,
        offset_s=structure.log_offset_s,
        select=structure.log_select,
        date_order=structure.date_order,
    )
    readings = joined.to_frame()[joined.covariates]
    if structure.model or any(name.startswith("temperature") for name in readings):
        return readings
    # Methods know the weather by its name. A given model keeps the names that it was taught with.
    warmth = [name for name in readings if name.endswith("_c") or ("temp" in name and not name.endswith(("_f", "_k")))]
    return readings.rename(columns=dict.fromkeys(warmth[:1], "temperature_c"))
