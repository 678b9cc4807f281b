"""Labels given as spans of time, laid over recordings."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from spanwise.io.problems import FileProblem, explained
from spanwise.io.sheets import read_sheet
from spanwise.io.timing import epoch_s, timed_spans_s, zones_differ
from spanwise.records import Records

SPAN_ALIASES = {
    **dict.fromkeys(("from", "begin", "start_time", "since"), "start"),
    **dict.fromkeys(("to", "end", "until", "stop_time", "end_time"), "stop"),
    **dict.fromkeys(("state", "stage"), "label"),
}
_GIVEN = ("label", "role", "survey")


def label_spans(records: Records, spans: str | os.PathLike[str], date_order: str | None = None) -> Records:
    """Label records by when they were made. A row that crosses the end of a span is split there.

    Parameters
    ----------
    spans : a CSV file or spreadsheet with the columns ``start``, ``stop`` and ``label``
        An empty start or stop leaves that end open. ``role`` and ``survey`` are passed on too, and
        ``structure`` limits a span to one structure.
    date_order : ``dmy`` or ``mdy``, for dates such as 01/02/2024.
    """
    with explained(os.fspath(spans), "a table of spans"):
        sheet = read_sheet(Path(spans), SPAN_ALIASES, lambda names, _: {"start", "stop"} <= set(names))
        if sheet is None or not sheet.columns.keys() & set(_GIVEN):
            raise FileProblem("it lacks the columns start, stop and label. Put those names in its first row.")
        starts, stops = sheet.times("start", date_order), sheet.times("stop", date_order)
        starts_s, stops_s = np.nan_to_num(epoch_s(starts), nan=-np.inf), np.nan_to_num(epoch_s(stops), nan=np.inf)
        if (backwards := np.flatnonzero(stops_s <= starts_s)).size:
            raise FileProblem(f"line {sheet.lines[backwards[0]]}: stop is not after start. Correct the span.")
        times, extents_s = timed_spans_s(records)
        if zones_differ(times + starts + stops):
            raise FileProblem(
                "of its times and the recordings', some have a zone and some have none. "
                "Give both a zone, as in 2024-03-31 14:00+02:00, or neither."
            )
        owners = np.array(sheet.text("structure"), object)
        pieces = []
        for row, (began_s, structure) in enumerate(zip(epoch_s(times), records.column("structure"), strict=True)):
            lines = np.flatnonzero(pd.isna(owners) | (owners == structure))
            ends_s = np.round([starts_s[lines] - began_s, stops_s[lines] - began_s], 6)
            for start_s, stop_s, covering in _pieces(extents_s[row, 0], extents_s[row, 1], ends_s):
                if len(covering) > 1:
                    one, other = (sheet.lines[lines[each]] for each in covering[:2])
                    raise FileProblem(f"the spans on lines {one} and {other} overlap. End one where the other starts.")
                pieces.append((row, start_s, stop_s, lines[covering[0]] if len(covering) else None))
        if all(line is None for *_, line in pieces):
            raise FileProblem("none of its spans meets a recording. Check its dates, and their zone.")

    labelled = records[[row for row, *_ in pieces]]
    columns = {}
    for name in (name for name in _GIVEN if name in sheet.columns):
        given, before = sheet.text(name), labelled.column(name)
        columns[name] = [
            old if line is None else given[line] or old for (*_, line), old in zip(pieces, before, strict=True)
        ]
    if len(pieces) > len(records):
        is_split = np.bincount([row for row, *_ in pieces]) > 1
        for place, name in enumerate(("start_s", "stop_s"), 1):
            before = labelled.column(name)
            columns[name] = np.array(
                [piece[place] if is_split[piece[0]] else old for piece, old in zip(pieces, before, strict=True)], float
            ).tolist()
    return labelled.with_columns(time=[times[row] for row, *_ in pieces], **columns)


def _pieces(start_s: float, stop_s: float, ends_s: np.ndarray) -> list[tuple[float, float, np.ndarray]]:
    """Cut a row at the ends of spans, and give each piece with the spans that cover it."""
    cuts_s = np.unique(ends_s[(ends_s > start_s) & (ends_s < stop_s)])
    return [
        (first_s, last_s, np.flatnonzero((ends_s[0] <= first_s) & (first_s < ends_s[1])))
        for first_s, last_s in pairwise([start_s, *cuts_s, stop_s])
    ]
