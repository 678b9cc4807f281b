"""When each row was recorded, for what is joined to records by time."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import PurePath

import numpy as np

from spanwise.io.summary import duration_s
from spanwise.records import InputError, Records, progress

_IN_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)-?(\d\d)-?(\d\d)[T_ -]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d))?(?!\d)")


def start_times(records: Records) -> list[datetime | None]:
    """When each row's recording began: by the `time` column, or else by its file, or else by its file's name."""
    times = records.column("time")
    for row, source in enumerate(records.sources):
        if times[row] is None:
            # An unreadable file keeps its row, and is reported when it is diagnosed.
            with suppress(InputError):
                times[row] = source.open().start_time
        if times[row] is None and (found := _IN_NAME.search(PurePath(source.name).name)):
            with suppress(ValueError):
                times[row] = datetime(*(int(part or 0) for part in found.groups()))  # type: ignore[arg-type]
    return times


def timed_spans_s(records: Records) -> tuple[list[datetime | None], np.ndarray]:
    """Each row's start time, and its span in its recording with open ends closed; NaN where it has no length."""
    times, spans_s = [], records.spans_s()
    with progress.task("Reading times", len(records)) as advance:
        for row, source in enumerate(records.sources):
            times += start_times(records[row])
            if np.isinf(spans_s[row, 1]):
                spans_s[row, 1] = np.nan
                with suppress(InputError):
                    spans_s[row, 1] = source.offset_s + (duration_s(source.open()) or np.nan)
            advance(1)
    if not any(times):
        raise InputError("The recordings have no start times to join by. Give them in the manifest column time.")
    return times, spans_s


def epoch_s(moments: list[datetime | None]) -> np.ndarray:
    """Seconds on one scale. A time with no zone counts as UTC, so this computer's zone plays no part."""
    return np.array([each.replace(tzinfo=each.tzinfo or UTC).timestamp() if each else np.nan for each in moments])


def zones_differ(moments: list[datetime | None]) -> bool:
    """Whether some have a zone and some do not."""
    return len({each.tzinfo is None for each in moments if each}) > 1
