"""Labelled records as features, and the order of their stages."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from spanwise.methods.ridge import Shots
from spanwise.methods.roles import Classes, Label
from spanwise.records import InputError
from spanwise.records.stored import Array, Stored

MOST_FOLDS = 8
#: A labelled record of the specimen itself counts as this many of another's.
SHOT_WEIGHT = 3.0
#: The specimen number of the one that a model is adapted to.
OWN = -1


class Examples(Stored):
    """`features` are the method's own, and `indices` those of every method; NaN stands for what is not known.

    `positions` order the records of one specimen. A reference has no label, and stands in for the healthy class
    only where no other record is healthy.
    """

    features: Array
    indices: Array
    distances: Array
    labels: tuple[Label | None, ...]
    specimens: Array
    positions: Array
    severities: Array

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Examples":
        arrays = {name: value[rows] for name, value in self if name != "labels"}
        return Examples(**arrays, labels=tuple(np.array(self.labels, object)[rows]))

    @classmethod
    def concat(cls, parts: "list[Examples]") -> "Examples":
        arrays = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name, _ in parts[0] if name != "labels"
        }
        return cls(**arrays, labels=tuple(label for part in parts for label in part.labels))

    @property
    def is_reference(self) -> np.ndarray:
        return np.array([label is None for label in self.labels], bool)


class Lesson:
    """What a stager learns from: examples, their stages as numbers in order, weights and folds."""

    def __init__(self, examples: Examples, classes: Classes) -> None:
        stages = classes.indices([classes.healthy if label is None else label for label in examples.labels])
        reference = examples.is_reference
        kept = ~reference if np.isin(stages[reference], stages[~reference]).all() else np.ones(len(stages), bool)
        self.examples, self.stages, self.n_stages = examples.take(kept), stages[kept], len(classes.labels)
        self.features, self.classes = self.examples.features, classes
        # Each stage weighs the same: one that lasted longer in the source is not more likely for that.
        weights = np.where(self.examples.specimens == OWN, SHOT_WEIGHT, 1.0)
        weights /= np.bincount(self.stages, weights)[self.stages]
        self.weights = weights / weights.mean()

        specimens = np.unique(self.examples.specimens, return_inverse=True)[1]
        self.by_specimen = bool(specimens.any())
        if self.by_specimen:
            self.folds = specimens % MOST_FOLDS
        else:
            positions = self.examples.positions
            repeats = np.where(np.isnan(positions), -1 - np.arange(len(positions)), positions)
            self.folds = Shots.split(self.stages, repeats, self.n_stages).folds
        #: The records of a specimen are not independent: a stage of one specimen counts as about one record.
        self.n_independent = min(len(self.stages), max(2, specimens.max() + 1) * self.n_stages)

    def splits(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Masks of the kept and the held-out examples: whole specimens, where there are several."""
        for fold in range(self.folds.max() + 1):
            out = self.folds == fold
            if out.any() and len(np.unique(self.stages[~out])) > 1:
                yield ~out, out


def ordered_classes(examples: Examples, healthy: Label | None, stages: tuple[Label, ...] | None) -> Classes:
    """The classes in the order that `stages` gives, else in that of time, else by distance from the reference."""
    labels = [label for label in examples.labels if label is not None]
    has_reference = bool(examples.is_reference.any())
    if stages:
        listed = Classes(stages, None)
        for label in dict.fromkeys([*labels, *([] if healthy is None else [healthy])]):
            try:
                listed.indices([label])
            except KeyError:
                raise InputError(f"stages: the label {label!r} is not among them. Add it in its place.") from None
        named = Classes.name(labels, stages[0] if healthy is None else healthy, has_reference)
        ranks = listed.indices(list(named.labels)).astype(float)
    else:
        named = Classes.name(labels, healthy, has_reference)
        labelled = examples.take(~examples.is_reference)
        ranks = _ranks(labelled, named.indices(labels), len(named.labels))
        ranks[[label == named.healthy for label in named.labels]] = -np.inf
    return Classes(tuple(named.labels[place] for place in np.argsort(ranks, kind="stable")), named.healthy)


def _ranks(examples: Examples, classes: np.ndarray, n_classes: int) -> np.ndarray:
    """For each class, how many others come before it. Specimens vote, as one may lack some of the stages."""
    table = pd.DataFrame({"specimen": examples.specimens, "class": classes, "position": examples.positions})
    middles = table.groupby(["specimen", "class"])["position"].median().unstack().reindex(columns=range(n_classes))
    distances = pd.Series(examples.distances).groupby(classes).median().reindex(range(n_classes))
    ranks = np.zeros(n_classes)
    for later, earlier in permutations(range(n_classes), 2):
        vote = np.sign(middles[later] - middles[earlier]).sum() or np.nan_to_num(distances[later] - distances[earlier])
        ranks[later] += vote > 0
    return ranks
