"""A slower log, such as temperature or load, joined to recordings by time."""

import os
from pathlib import Path

import numpy as np

from spanwise.io.cells import snake_case
from spanwise.io.collect import file_source
from spanwise.io.options import ReadOptions
from spanwise.io.problems import FileProblem, explained
from spanwise.io.stamps import usual_step_s
from spanwise.io.timing import epoch_s, timed_spans_s, zones_differ
from spanwise.records import COLUMNS, Channel, Records

# Readings further apart than this many usual steps have an outage between them.
_OUTAGE_STEPS = 3


def join_log(
    records: Records,
    log: str | os.PathLike[str],
    *,
    offset_s: float | None = None,
    select: str | None = None,
    time_unit: str | None = None,
    date_order: str | None = None,
) -> Records:
    """Add each channel of a log as a covariate, named as in ``temperature_c``.

    A row gets the mean of the readings in its span, or else the value between the two around it. Where the log
    does not reach, or has an outage, the cell stays empty.

    Parameters
    ----------
    log : a data file of any format.
    offset_s : seconds to add to the log's clock, to have the recordings'. If the log has no dates, it says how
        long after the start of the first recording the log's first row came. It must be given in that case,
        and where only one of the two has a zone; a time with no zone then counts as UTC.
    select, time_unit, date_order : as for `read`, of the log.
    """
    name = os.fspath(log)
    times, spans_s = timed_spans_s(records)
    began_s = epoch_s(times)
    with explained(name, "a log"):
        readings = file_source(name, Path(), ReadOptions(None, select, time_unit, date_order)).open()
        if readings.times_s is None and not readings.sample_rate_hz:
            raise FileProblem(f"the log has no time column. Add one. {' '.join(readings.notes)}".strip())
        if offset_s is None and (not readings.start_time or zones_differ([*times, readings.start_time])):
            lack = "only one of it and the recordings has a zone" if readings.start_time else "it has no sure date"
            raise FileProblem(f"{lack}, so the clocks cannot be matched. Give offset_s (--log-offset-s).")
        log_s = (
            readings.times_s
            if readings.times_s is not None
            else np.arange(readings.n_samples) / (readings.sample_rate_hz or 1)
        )
        log_s = (
            log_s + (epoch_s([readings.start_time])[0] if readings.start_time else np.nanmin(began_s)) + (offset_s or 0)
        )
        order = np.argsort(log_s, kind="stable")
        spans_s = began_s[:, None] + np.where(np.isnan(spans_s), spans_s[:, :1], spans_s)
        columns = {
            _covariate(channel): _over_spans(log_s[order], values[order], spans_s)
            for channel, values in zip(readings.channels, readings.read(0, readings.n_samples), strict=True)
        }
        if all(np.isnan(values).all() for values in columns.values()):
            raise FileProblem(
                "its times meet none of the recordings'. Check its dates, or give offset_s (--log-offset-s)."
            )
    return records.with_columns(time=times, **columns)


def _covariate(channel: Channel) -> str:
    name, unit = snake_case(channel.name), snake_case(channel.unit or "").removeprefix("deg_").removeprefix("deg")
    name = name if not unit or name.endswith(f"_{unit}") else f"{name}_{unit}"
    return f"log_{name}" if name in COLUMNS else name


def _over_spans(log_s: np.ndarray, values: np.ndarray, spans_s: np.ndarray) -> np.ndarray:
    log_s, values = log_s[np.isfinite(values)], values[np.isfinite(values)].astype(float)
    if len(values) < 2:
        return np.full(len(spans_s), np.nan)
    middles_s = spans_s.mean(axis=1)
    between = np.interp(middles_s, log_s, values, left=np.nan, right=np.nan)
    after = np.searchsorted(log_s, middles_s).clip(1, len(log_s) - 1)
    between[log_s[after] - log_s[after - 1] > _OUTAGE_STEPS * usual_step_s(log_s)] = np.nan
    first, last = np.searchsorted(log_s, spans_s.T)
    totals = np.concatenate([[0], np.cumsum(values)])
    return np.where(last > first, (totals[last] - totals[first]) / np.maximum(last - first, 1), between)
