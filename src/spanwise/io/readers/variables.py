"""Files of named variables (MATLAB, HDF5, .npz): find the signals, their time axis and their names."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from posixpath import basename, dirname

import numpy as np

from spanwise.io.problems import FileProblem, listed
from spanwise.io.readers.facts import Facts
from spanwise.io.readers.raw import rows_of, stacked
from spanwise.io.readers.request import HOW_TO_SELECT, Request
from spanwise.io.tables import names
from spanwise.io.tables.assemble import recording_from
from spanwise.io.tables.table import Column, Table
from spanwise.records import Recording

# An array with a rate or a time vector counts for this many of one without, such as geometry.
_TIMED_WEIGHT = 4
_PLAIN_NAMES = ("data", "value", "values", "signal", "samples", "y", "y_values", "waveform")


@dataclass(frozen=True)
class Variable:
    """An array, its dimensions of length one left out.

    Attributes
    ----------
    path : its name, after those of its groups or structures, parted by slashes.
    span : ``span(axis, start, stop)`` gives shape (n_others, stop - start).
    """

    path: str
    shape: tuple[int, ...]
    is_complex: bool
    span: Callable[[int, int, int], np.ndarray]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Contents:
    """What a file holds: its arrays, and the numbers and text beside them."""

    def __init__(self) -> None:
        self.variables: list[Variable] = []
        self.facts = Facts()

    def add_stored(
        self, path: str, shape: Sequence[int], dtype: np.dtype, span: Callable[[int, int, int], np.ndarray]
    ) -> None:
        """Add an array whose `span` counts its axes in the full `shape`."""
        axes = [axis for axis, length in enumerate(shape) if length > 1]
        if dtype.kind in "fiubc" and axes and all(shape):
            squeezed = tuple(shape[axis] for axis in axes)
            self.variables.append(
                Variable(path, squeezed, dtype.kind == "c", lambda axis, a, b: span(axes[axis], a, b))
            )

    def add(self, path: str, values: np.ndarray) -> None:
        """Add an array, a number or text that is in memory."""
        self.facts.add(path, values)
        if values.dtype.names:
            for name in values.dtype.names:
                self.add(f"{path}/{name}", values[name])
        else:
            values = values.squeeze()
            self.add_stored(
                path,
                values.shape,
                values.dtype,
                lambda axis, a, b: np.atleast_2d(np.moveaxis(values, axis, -1)[..., a:b]),
            )


def recording_of(request: Request, contents: Contents) -> Recording:
    variables, facts = contents.variables, contents.facts
    axes = [each for each in variables if len(each.shape) == 1 and not each.is_complex and _is_axis(each, facts)]
    signals = [each for each in variables if each not in axes]
    if not signals:
        raise FileProblem(
            "it holds no array of samples. Save the signals as plain numeric arrays, not as tables or objects."
        )
    asked = _asked(request, signals)
    sets = _sets(asked or signals, axes, facts, as_asked=bool(asked))

    def weight(same: list[tuple[Variable, int]]) -> int:
        first, axis = same[0]
        is_timed = facts.step_s(first.path) or any(each.size == first.shape[axis] for each in axes)
        return sum(each.size for each, _ in same) * (_TIMED_WEIGHT if is_timed else 1)

    chosen = sets[request.choose({name: weight(same) for name, same in sets.items()}, "variables")]
    for variable, _ in chosen:
        if variable.is_complex:
            raise FileProblem(f"{variable.path} is complex, as a spectrum is. Pick a time series with {HOW_TO_SELECT}.")
        if len(variable.shape) > 2:
            raise FileProblem(f"{variable.path} has shape {variable.shape}. Save each recording as channels × samples.")
    first, axis = chosen[0]
    n_rows = first.shape[axis]
    clock = _nearest(first, [each for each in axes if each.size == n_rows])
    return recording_from(request, _table(([(clock, 0)] if clock else []) + chosen, n_rows, facts, request))


def _is_axis(variable: Variable, facts: Facts) -> bool:
    """Whether a vector is time or frequency. ``X097_DE_time`` is a signal, so the values must agree."""
    name = facts.name_of(variable.path) or basename(variable.path)
    if not (names.says_time(name) or names.may_be_time(name) or names.is_frequency(name, None)):
        return False
    head = variable.span(0, 0, min(variable.size, 256))[0].astype(float)
    return bool((np.diff(head) >= 0).all() and head[-1] > head[0])


def _asked(request: Request, signals: list[Variable]) -> list[Variable]:
    """The variables that the user named, by their path, their group or their last name."""
    by_name: dict[str, list[Variable]] = {}
    for each in signals:
        parts = each.path.split("/")
        for name in {parts[-1], *("/".join(parts[:depth]) for depth in range(1, len(parts) + 1))}:
            by_name.setdefault(name, []).append(each)
    named = {each.path for name in request.selected(by_name) for each in by_name[name]}
    return [each for each in signals if each.path in named]


def _sets(
    signals: list[Variable], axes: list[Variable], facts: Facts, as_asked: bool
) -> dict[str, list[tuple[Variable, int]]]:
    """Variables that could be one recording, each with its axis of time."""
    placed = []
    for each in signals:
        # The longer axis is time, unless a time vector says otherwise: a scan can have more traces than samples.
        clock = _nearest(each, [axis for axis in axes if axis.size in each.shape])
        placed.append((each, each.shape.index(clock.size if clock else max(each.shape))))
    by_key: dict[tuple, list[tuple[Variable, int]]] = {}
    for each, axis in placed:
        by_key.setdefault((dirname(each.path), each.shape[axis], facts.step_s(each.path)), []).append((each, axis))

    sets: dict[tuple, list[tuple[Variable, int]]] = {}
    for (group, *timing), same in by_key.items():
        first = same[0][0]
        if len(same) == 1 and len(first.shape) == 1 and (as_asked or basename(first.path).lower() in _PLAIN_NAMES):
            # One vector to a group, as in ch1/data and ch2/data: the groups are the channels.
            sets.setdefault((dirname(group), "channels", *timing), []).extend(same)
        elif as_asked or sum(len(each.shape) > 1 for each, _ in same) < 2:
            sets[group, *timing] = same
        else:
            sets.update({(each.path,): [(each, axis)] for each, axis in same})
    return {listed((each.path for each, _ in same), 6): same for same in sets.values()}


def _nearest(variable: Variable, axes: list[Variable]) -> Variable | None:
    """The axis whose path shares the most with the variable's."""

    def shared(axis: Variable) -> tuple[int, int]:
        pairs = zip(axis.path.split("/"), variable.path.split("/"), strict=False)
        return sum(one == other for one, other in pairs), len(
            set(names.words(axis.path)) & set(names.words(variable.path))
        )

    return max(axes, key=shared, default=None)


def _table(chosen: list[tuple[Variable, int]], n_rows: int, facts: Facts, request: Request) -> Table:
    last_names = [basename(each.path) for each, _ in chosen]
    n_matrices = sum(len(each.shape) > 1 for each, _ in chosen)
    columns: list[Column] = []
    origins: list[tuple[int, int]] = []
    for count, (variable, _) in enumerate(chosen):
        path, n_columns = variable.path, variable.size // n_rows
        own = basename(dirname(path) if last_names.count(basename(path)) > 1 else path)
        if n_columns == 1:
            given = [facts.name_of(path) or ("" if own.startswith("arr_") else own)]
        else:
            plain = [f"{own}{n + 1}" if n_matrices > 1 else "" for n in range(n_columns)]
            given = facts.names_of(path, n_columns) or plain
        units = facts.units_of(
            path, n_columns, is_axis=count == 0 and _is_axis(variable, facts) if n_columns == 1 else False
        )
        for row, (name, unit) in enumerate(zip(given, units, strict=True)):
            name, unit_in_name = (name, None) if unit else names.name_and_unit(name)
            columns.append(Column(name, unit or unit_in_name, place=len(columns)))
            origins.append((count, row))
    scalings = [facts.scaling(each.path) for each, _ in chosen]

    def read(wanted: Sequence[int], start: int, stop: int) -> np.ndarray:
        groups = [
            (count, [row for _, row in same]) for count, same in groupby((origins[n] for n in wanted), itemgetter(0))
        ]
        parts = (
            scalings[count](rows_of(chosen[count][0].span(chosen[count][1], start, stop), rows))
            for count, rows in groups
        )
        return next(parts) if len(groups) == 1 else stacked(parts, (len(wanted), stop - start))

    path = chosen[-1][0].path
    return Table(columns, n_rows, read, facts.step_s(path), facts.start_time(path, request.options.date_order))
