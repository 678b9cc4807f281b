"""Natural frequencies of each window, by stochastic subspace identification."""

from typing import Literal

import numpy as np

from spanwise import dsp
from spanwise.dsp.modal import FEWEST_SAMPLES
from spanwise.features.examples import Training, evenly
from spanwise.features.featurizer import Featurizer
from spanwise.records import InputError
from spanwise.records.stored import Array

#: The baseline's modes are identified from this many of its windows together.
N_JOINED = 16
#: A mode weaker than this share of the strongest is seldom found in one window.
LEAST_STRENGTH = 0.4
WINDOW_ORDER = 24
#: A window's mode is one of the baseline's if it lies within this share of its frequency, with at least this MAC.
REACH = 0.2
LEAST_MAC = 0.5


class NaturalFrequencies(Featurizer):
    """The baseline's first modes, found again in each window. One that is not found keeps its usual frequency."""

    kind: Literal["natural-frequencies"] = "natural-frequencies"
    sample_rate_hz: float
    band_hz: tuple[float, float]
    usual_hz: Array
    #: Real and imaginary parts, shape (2, n_modes, n_channels).
    shapes: Array

    @classmethod
    def learn(cls, training: Training, n_modes: int) -> "NaturalFrequencies":
        baseline, sample_rate_hz, band_hz = training.baseline, training.sample_rate_hz, training.band_hz
        # Without a reference, several states together would show each mode several times.
        if not len(training.reference):
            baseline = baseline[training.shots.classes == (training.healthy or 0)]
        if baseline.shape[-1] < FEWEST_SAMPLES:
            raise InputError(
                f"window_s: natural frequencies need windows of {FEWEST_SAMPLES} samples, and these have "
                f"{baseline.shape[-1]}. Give longer records, or use the method `vibration`."
            )
        modes = dsp.identify_modes(np.hstack(list(baseline[evenly(len(baseline), N_JOINED)])), sample_rate_hz, band_hz)
        if not len(modes):
            raise InputError(
                "modes: no lightly damped mode was identified between {:g} and {:g} Hz. Change band_hz, or use the "
                "method `vibration`.".format(*band_hz)
            )
        kept = np.flatnonzero(modes.strengths >= LEAST_STRENGTH * modes.strengths.max())[:n_modes]
        shapes = np.stack([modes.shapes[kept].real, modes.shapes[kept].imag])
        return cls(sample_rate_hz=sample_rate_hz, band_hz=band_hz, usual_hz=modes.frequencies_hz[kept], shapes=shapes)

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return np.array([self._track(window) for window in windows]).reshape(len(windows), len(self.usual_hz))

    def _track(self, window: np.ndarray) -> np.ndarray:
        from scipy.optimize import linear_sum_assignment

        found_hz = self.usual_hz.copy()
        if not np.ptp(window, axis=1).any():
            return found_hz
        modes = dsp.identify_modes(window, self.sample_rate_hz, self.band_hz, WINDOW_ORDER)
        if len(modes):
            apart = np.abs(np.log(modes.frequencies_hz / self.usual_hz[:, None])) / REACH
            unlike = (1 - dsp.mac(self.shapes[0] + 1j * self.shapes[1], modes.shapes)) / (1 - LEAST_MAC)
            allowed = (apart < 1) & (unlike < 1)
            usual, found = linear_sum_assignment(np.where(allowed, apart + unlike + 1 - modes.strengths, 3))
            matched = allowed[usual, found]
            found_hz[usual[matched]] = modes.frequencies_hz[found[matched]]
        return found_hz
