"""Sorts the rows given to `adapt` into reference, shots and unlabelled, and names the classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwise.records import InputError, Records

Label = str | int | float | bool

HEALTHY = "healthy"
MAX_CLASSES = 100


@dataclass(frozen=True)
class Roles:
    reference: Records
    shots: Records
    unlabelled: Records


def sort_roles(reference: Records | None, shots: Records | None, unlabelled: Records | None) -> Roles:
    """A row whose role is `reference` is reference, and a shot with no label is unlabelled, wherever they came."""
    nothing = Records.concat([])
    reference, shots, unlabelled = reference or nothing, shots or nothing, unlabelled or nothing
    if reference.is_reference.any():
        reference = reference[reference.is_reference]
    for other in (shots, unlabelled):
        marked = other[other.is_reference]
        if len(marked):
            reference += marked[~marked.overlaps(reference)]
    shots = shots[~shots.is_reference]
    labelled = np.array([label is not None for label in shots.column("label")], bool)
    if len(shots) and not labelled.any():
        raise InputError(
            f"{shots.sources[0].name}: the shots have no labels. Give a manifest with the columns file and label."
        )
    unlabelled = (unlabelled[~unlabelled.is_reference] + shots[~labelled]).with_columns(label=None)
    return Roles(reference, shots[labelled], unlabelled)


def one_structure(roles: Roles, known: str | None) -> str | None:
    """The name of the structure that all the rows belong to."""
    names = {str(name) for records in vars(roles).values() for name in records.column("structure") if name is not None}
    names |= {known} if known else set()
    if len(names) > 1:
        raise InputError(
            f"structure: a model belongs to one structure, and these records are of {', '.join(sorted(names)[:6])}. "
            "Adapt a model to each."
        )
    return names.pop() if names else None


def labels_of(records: Records) -> list[Any]:
    """The rows' labels as plain Python values."""
    labels = [label.item() if isinstance(label, np.generic) else label for label in records.column("label")]
    # pandas turns whole numbers into floats where a column has a gap.
    labels = [int(label) if isinstance(label, float) and label.is_integer() else label for label in labels]
    return [label if isinstance(label, Label | None) else str(label) for label in labels]


def reference_label(reference: Records) -> Label | None:
    labels = list({spelling(label): label for label in labels_of(reference) if label is not None}.values())
    if len(labels) > 1:
        raise InputError(
            f"reference: its rows are labelled {', '.join(map(str, labels[:6]))}, but it must be all healthy. "
            "Give only the healthy rows, or mark them with the role `reference`."
        )
    return labels[0] if labels else None


@dataclass(frozen=True)
class Classes:
    """The labels in order, and the healthy one. Labels that differ only in case or spacing are one class."""

    labels: tuple[Label, ...]
    healthy: Label | None

    @classmethod
    def name(cls, shot_labels: list[Label], healthy: Label | None, has_reference: bool) -> "Classes":
        """`healthy` is the label that the settings or the reference give the healthy state."""
        distinct: dict[str, Label] = {}
        for label in shot_labels:
            distinct.setdefault(spelling(label), label)
        if len(distinct) > MAX_CLASSES:
            raise InputError(
                f"shots: they have {len(distinct)} labels, and the limit is {MAX_CLASSES}. Label states, not records."
            )
        wanted = [spelling(label) for label in (healthy, HEALTHY) if label is not None]
        found = next((distinct[spelling] for spelling in wanted if spelling in distinct), None)
        if found is None and has_reference:
            found = HEALTHY if healthy is None else healthy
            if distinct:
                distinct[spelling(found)] = found
        if len(distinct) == 1 and found is None:
            raise InputError(
                f"shots: all are labelled {shot_labels[0]!r}, so there is nothing to tell it from. "
                "Add a reference, or shots of another state."
            )
        in_order = sorted(distinct.values(), key=lambda label: (label != found, isinstance(label, str), label))
        return cls(tuple(in_order), found)

    def indices(self, labels: list[Any]) -> np.ndarray:
        places = {spelling(label): place for place, label in enumerate(self.labels)}
        return np.array([places[spelling(label)] for label in labels], int)


def spelling(label: Label) -> str:
    return " ".join(str(label).casefold().split())
