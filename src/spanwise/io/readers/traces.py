"""Channels that each have their own rate, start and length, gathered into one recording."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from spanwise.io.problems import FileProblem, listed
from spanwise.io.readers.raw import stacked
from spanwise.io.readers.request import HOW_TO_SELECT, Request
from spanwise.io.tables.table import Column, Table


@dataclass(frozen=True)
class Trace:
    """One channel. `start_s` counts from any moment that the file's traces share."""

    name: str
    unit: str | None
    n_samples: int
    step_s: float | None
    read: Callable[[int, int], np.ndarray]
    start_s: float = 0.0
    start_time: datetime | None = None
    stamp: str | None = None


def table_of(request: Request, traces: Sequence[Trace]) -> Table:
    """The traces that belong together: those of one rate and of about one length."""
    traces = [trace for trace in traces if trace.n_samples]
    if not traces:
        raise FileProblem("it holds no samples. Check the export.")
    asked = set(request.mentioned(trace.name for trace in traces))
    sets = _sets(traces)
    holding = {name: same for name, same in sets.items() if any(trace.name in asked for trace in same)}
    if len(holding) > 1:
        raise FileProblem(f"select names channels that differ: {listed(holding)}. Give each its own row.")
    sets = holding or sets
    described = {f"{name} ({listed((t.name for t in same), 3)})": same for name, same in sets.items()}
    sizes = {name: sum(trace.n_samples for trace in same) for name, same in described.items()}
    try:
        chosen = described[request.choose(sizes, "sets of channels")]
    except FileProblem:
        raise FileProblem(
            f"its channels differ in rate or length: {'; '.join(sizes)}. Name those to read with {HOW_TO_SELECT}."
        ) from None
    return _table(request, chosen)


def _sets(traces: Sequence[Trace]) -> dict[str, list[Trace]]:
    sets: list[list[Trace]] = []
    longest_first = sorted(enumerate(traces), key=lambda each: -each[1].n_samples)
    places = {id(trace): place for place, trace in longest_first}
    for _, trace in longest_first:
        same = next((same for same in sets if _belongs(trace, same[0])), None)
        same.append(trace) if same else sets.append([trace])
    return {
        f"{same[0].n_samples} samples" + (f" at {1 / same[0].step_s:g} Hz" if same[0].step_s else ""): sorted(
            same, key=lambda trace: places[id(trace)]
        )
        for same in sets
    }


def _belongs(trace: Trace, longest: Trace) -> bool:
    if not (trace.step_s and longest.step_s):
        return trace.n_samples == longest.n_samples
    # Rates that differ by less than this part by under a sample over the whole recording.
    same_rate = abs(trace.step_s / longest.step_s - 1) * longest.n_samples < 0.5
    return same_rate and 10 * trace.n_samples > longest.n_samples


def _table(request: Request, traces: list[Trace]) -> Table:
    n_rows = max(trace.n_samples for trace in traces)
    if short := [trace.name for trace in traces if trace.n_samples < n_rows]:
        request.notes.append(f"These channels end early, and their last samples are missing: {listed(short)}.")
    timed = [trace for trace in traces if trace.step_s]
    first = min(timed or traces, key=lambda trace: trace.start_s)

    def read(columns: Sequence[int], start: int, stop: int) -> np.ndarray:
        wanted = (traces[number] for number in columns)
        parts = (trace.read(min(start, trace.n_samples), min(stop, trace.n_samples)) for trace in wanted)
        return stacked(parts, (len(columns), stop - start))

    columns = [
        Column(
            trace.name,
            trace.unit,
            trace.stamp,
            trace.start_time if trace.stamp else None,
            place,
            clock_offset_s=trace.start_s - first.start_s if trace.step_s else 0.0,
        )
        for place, trace in enumerate(traces)
    ]
    # Channels with a stated rate are signals, whatever their values look like.
    return Table(columns, n_rows, read, first.step_s, first.start_time, all_signals=len(timed) == len(traces))
