"""Why a model gave its answer: spectra against the baseline, and the sensors and bands that counted."""

from dataclasses import dataclass

import numpy as np

from spanwise import dsp
from spanwise.features.examples import Examples, evenly
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.gathering import Gatherer
from spanwise.methods.judge import Judge
from spanwise.methods.memory import Memory
from spanwise.records import Channel, Records, progress

MOST_ROWS = 32
MOST_WINDOWS = 128


@dataclass(frozen=True)
class Explanation:
    """Spectra of shape (n_channels, n_frequencies), in each channel's unit squared per Hz, and drivers.

    `drivers`, shape (n_channels, n_driver_frequencies), sums to 1: each sensor's and band's share of the
    evidence for `question`. It is None for a method whose features have no place in the spectrum.
    """

    channels: tuple[Channel, ...]
    frequencies_hz: np.ndarray
    spectra: np.ndarray
    baseline_name: str
    baseline_spectra: np.ndarray
    question: str
    driver_frequencies_hz: np.ndarray | None
    drivers: np.ndarray | None


def explain(records: Records, memory: Memory, scales: np.ndarray, judge: Judge) -> Explanation | None:
    preparation = memory.preparation
    gatherer = Gatherer(preparation, list(memory.covariates), {})
    with progress.listening(None):
        # As for unlabelled rows, one that cannot be read is passed over.
        examples, faults = gatherer.gather("unlabelled", records[evenly(len(records), MOST_ROWS)])
    examples = examples.take(~faults.any(axis=1))
    if not len(examples):
        return None
    examples = examples.take(evenly(len(examples), MOST_WINDOWS))

    baseline_name, baseline = "reference", memory.reference
    if not len(baseline):
        baseline_name, baseline = "shots", memory.shots
        if memory.healthy_class is not None:
            baseline_name, baseline = "healthy shots", baseline.take(baseline.classes == memory.healthy_class)
    n_frame = preparation.n_samples // 2
    band = dsp.band_bins(n_frame, preparation.sample_rate_hz, preparation.band_hz)
    frequencies_hz, spectra = dsp.power_spectrum(examples.windows, preparation.sample_rate_hz, n_frame)
    usual = dsp.power_spectrum(
        baseline.windows[evenly(len(baseline), MOST_WINDOWS)], preparation.sample_rate_hz, n_frame
    )[1]

    question, drivers, driver_frequencies_hz = "", None, None
    if isinstance(judge.features, VibrationFeatures):
        question, contributions = _contributions(examples, judge, memory, scales)
        shares, fractions = judge.features.locate(contributions)
        shares = np.maximum(shares, 0)
        if shares.any():
            drivers, driver_frequencies_hz = shares / shares.sum(), fractions * preparation.sample_rate_hz
    return Explanation(
        preparation.channels,
        frequencies_hz[band],
        np.median(spectra[..., band], axis=0),
        baseline_name,
        np.median(usual[..., band], axis=0),
        question,
        driver_frequencies_hz,
        drivers,
    )


def _contributions(examples: Examples, judge: Judge, memory: Memory, scales: np.ndarray) -> tuple[str, np.ndarray]:
    """Each feature's term in the margin of the best class over its rival, or else in the novelty."""

    def mean_features(chosen: Examples) -> np.ndarray:
        chosen = chosen.take(evenly(len(chosen), MOST_WINDOWS))
        return judge.features(chosen.windows / scales, chosen.covariates).mean(axis=0, keepdims=True, dtype=float)

    features = mean_features(examples)
    if judge.classifier:
        evidence = judge.weigh(features, np.array([len(examples)]))
        best, rival = np.argsort(-evidence.probabilities[0])[:2]
        if not (best == memory.healthy_class and evidence.novelty[0] > 1):
            rival = rival if memory.healthy_class in (None, best) else memory.healthy_class
            usual = mean_features(memory.shots.take(memory.shots.classes == rival) or memory.reference)
            direction = judge.direction(best, rival)
            return f"{memory.classes[best]} rather than {memory.classes[rival]}", (features - usual)[0] * direction
    offset = judge.compared(features)[0] - judge.familiarity.origin
    return "a difference from the healthy records", offset * judge.familiarity.damping.duals(offset)
