"""The prepared windows that a model learns from."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from spanwise.records.stored import Array, Stored


class Examples(Stored):
    """Windows of shape (n_windows, n_channels, n_samples), and for each its recording, class and covariates.

    Recordings are numbered, and a recording's windows are in time order. A window with no class has -1.
    """

    windows: Array
    recordings: Array
    classes: Array
    covariates: Array

    def __len__(self) -> int:
        return len(self.windows)

    def take(self, rows: Any) -> "Examples":
        return Examples(**{name: array[rows] for name, array in self})

    def joined(self, other: "Examples") -> "Examples":
        return Examples(**{name: np.concatenate([array, getattr(other, name)]) for name, array in self})


@dataclass(frozen=True)
class Training:
    """Everything that a method learns from. Each channel has been divided by its RMS in the baseline."""

    reference: Examples
    shots: Examples
    unlabelled: Examples
    n_classes: int
    healthy: int | None
    #: The survey of each numbered recording, or -1.
    surveys: np.ndarray
    sample_rate_hz: float
    band_hz: tuple[float, float]
    #: When each numbered recording was made, or NaN.
    times_s: np.ndarray

    @property
    def baseline(self) -> np.ndarray:
        """The windows that say what is usual: the reference, or else the shots."""
        return (self.reference if len(self.reference) else self.shots).windows


def evenly(n_items: int, most: int) -> np.ndarray:
    """The positions of at most `most` items, evenly spread."""
    n_kept = min(n_items, most)
    return ((np.arange(n_kept) + 0.5) * n_items / max(1, n_kept)).astype(int)


def each_class(classes: np.ndarray, most: int) -> np.ndarray:
    """The positions of at most `most` members of each class, evenly spread."""
    members = [np.flatnonzero(classes == each) for each in np.unique(classes)]
    return np.concatenate([np.empty(0, int), *(rows[evenly(len(rows), most)] for rows in members)])


def group_means(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean row of each group, in the groups' sorted order."""
    members = np.unique(groups)[:, None] == groups
    return (members / members.sum(axis=1, keepdims=True)).astype(values.dtype) @ values


def deviations(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Rows less their group's mean. A row that is alone in its group says nothing, and is left out."""
    _, index, counts = np.unique(groups, return_inverse=True, return_counts=True)
    return (values - group_means(values, groups)[index])[counts[index] > 1]
