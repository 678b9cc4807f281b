"""Why a model gave its answer: spectra against the baseline, and the sensors and bands that counted."""

from dataclasses import dataclass

import numpy as np

from spanwise import dsp
from spanwise.features.examples import evenly
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.gathering import Gatherer
from spanwise.methods.judge import Judge
from spanwise.methods.memory import Memory
from spanwise.records import Channel, Records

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
    examples, faults = Gatherer(preparation, list(memory.covariates), {}).gather(
        "unlabelled", records[evenly(len(records), MOST_ROWS)]
    )
    examples = examples.take(~faults.any(axis=1))
    if not len(examples):
        return None
    examples = examples.take(evenly(len(examples), MOST_WINDOWS))

    baseline_name, baseline = "reference", memory.reference
    if not len(baseline):
        baseline_name, baseline = "shots", memory.shots
        if memory.healthy in memory.classes:
            baseline_name, baseline = (
                "healthy shots",
                baseline.take(baseline.classes == memory.classes.index(memory.healthy)),
            )
    n_frame = preparation.n_samples // 2
    band = dsp.band_bins(n_frame, preparation.sample_rate_hz, preparation.band_hz)
    frequencies_hz, spectra = dsp.power_spectrum(examples.windows, preparation.sample_rate_hz, n_frame)
    usual = dsp.power_spectrum(
        baseline.windows[evenly(len(baseline), MOST_WINDOWS)], preparation.sample_rate_hz, n_frame
    )[1]

    question, drivers, driver_frequencies_hz = "", None, None
    if isinstance(judge.features, VibrationFeatures):
        features = judge.features(examples.windows / scales, examples.covariates).mean(axis=0, dtype=float)
        question, contributions = _contributions(features, judge, memory)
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


def _contributions(features: np.ndarray, judge: Judge, memory: Memory) -> tuple[str, np.ndarray]:
    """Each feature's term in the margin of the best class over its rival, or else in the novelty."""
    familiarity, classifier = judge.familiarity, judge.classifier
    offset = features - familiarity.origin
    if classifier and familiarity.membership and len(memory.classes) > 1:
        evidence = judge.weigh(features[None], np.array([MOST_WINDOWS]))
        best, rival = np.argsort(-evidence.probabilities[0])[:2]
        healthy = memory.classes.index(memory.healthy) if memory.healthy in memory.classes else None
        if not (best == healthy and evidence.novelty[0] > 1):
            rival = rival if healthy in (None, best) else healthy
            direction = classifier.weights[:, best] - classifier.weights[:, rival]
            question = f"{memory.classes[best]} rather than {memory.classes[rival]}"
            return question, (offset - familiarity.membership.centroids[rival]) * direction
    return "a change from the healthy records", offset * familiarity.damping.duals(offset)
