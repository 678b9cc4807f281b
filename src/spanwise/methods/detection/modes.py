"""A structure's modes: those that most of its records show."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from spanwise import dsp
from spanwise.dsp.modal import stable_groups
from spanwise.features.preparation import Preparation
from spanwise.records.stored import Array, Stored

#: Records of different hours and days agree on a frequency to about this share.
SAME_FREQUENCY = 0.02
LEAST_SHARE = 0.37
MOST_MODES = 16
#: A record's mode is a known one if its change of frequency and of shape, over these, sum to under 1.
MOST_SHIFT, MOST_UNLIKENESS = 0.25, 0.35


class Modes(Stored):
    """In rising order. `shapes` has shape (n_modes, n_channels), with the real and imaginary parts on a last axis."""

    frequencies_hz: Array
    errors_hz: Array
    damping: Array
    shapes: Array

    def __len__(self) -> int:
        return len(self.frequencies_hz)

    @property
    def complex_shapes(self) -> np.ndarray:
        return self.shapes[..., 0] + 1j * self.shapes[..., 1]

    def to_frame(self, channels: list[str], scales: np.ndarray) -> pd.DataFrame:
        """One row a mode. The shape is in the channels' own units, made real, with its largest entry 1."""
        shapes = self.complex_shapes * scales.ravel()
        shapes = (shapes / np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1)[:, None], axis=1)).real
        columns = {"frequency_hz": self.frequencies_hz, "sd_hz": self.errors_hz, "damping": self.damping}
        shape = {f"shape_{name}": column for name, column in zip(channels, shapes.T, strict=True)}
        return pd.DataFrame({"mode": np.arange(len(self)) + 1, **columns, **shape})

    def match(self, frequencies_hz: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places of the modes that are among those given, their places there, and their shapes' MAC."""
        from scipy.optimize import linear_sum_assignment

        alike = dsp.mac(self.complex_shapes, shapes)
        shifts = np.log(frequencies_hz / self.frequencies_hz[:, None])
        # One channel has no shape to go by, so its modes may not move as far.
        reach = MOST_SHIFT if self.shapes.shape[1] > 1 else MOST_SHIFT / 2
        costs = np.minimum(np.abs(shifts) / reach + (1 - alike) / MOST_UNLIKENESS, 1)
        own, theirs = linear_sum_assignment(costs)
        own, theirs = (places[costs[own, theirs] < 1] for places in (own, theirs))
        return own, theirs, alike[own, theirs]


def identify(windows: np.ndarray, preparation: Preparation) -> dsp.IdentifiedModes:
    """The modes of scaled windows, taken as one record."""
    return dsp.identify_modes(np.concatenate(windows, axis=-1), preparation.sample_rate_hz, preparation.band_hz)


def common_modes(records: Iterable[dsp.IdentifiedModes], band_hz: tuple[float, float]) -> Modes:
    """The modes inside the band that most of these records have, or the strongest if they are many."""
    found = list(records)
    frequencies_hz, errors_hz, damping, shapes, strengths = (
        np.concatenate([getattr(each, name) for each in found])
        for name in ("frequencies_hz", "frequency_errors_hz", "damping", "shapes", "strengths")
    )
    origins = np.repeat(np.arange(len(found)), list(map(len, found)))
    fewest = max(LEAST_SHARE * len(found), min(2, len(found)))
    groups = stable_groups(frequencies_hz, damping, shapes, strengths, origins, fewest, SAME_FREQUENCY)
    groups = [group for group in groups if band_hz[0] < np.median(frequencies_hz[group]) < band_hz[1]]
    strongest = np.argsort([-strengths[group].sum() for group in groups])[:MOST_MODES]
    groups = [groups[place] for place in np.sort(strongest)]

    def medians(values: np.ndarray) -> np.ndarray:
        return np.array([np.median(values[group]) for group in groups])

    typical = shapes[[group[0] for group in groups]]
    scatter = np.array([frequencies_hz[group].var() for group in groups])
    return Modes(
        frequencies_hz=medians(frequencies_hz),
        errors_hz=np.sqrt(np.maximum(scatter, medians(errors_hz) ** 2) / [len(group) for group in groups]),
        damping=medians(damping),
        shapes=np.stack([typical.real, typical.imag], axis=-1),
    )
