"""What a windowed method learns: features, a classifier and a sense of what is familiar."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from spanwise.features.examples import Examples, Training, deviations, evenly, group_means
from spanwise.features.featurizer import AnyFeaturizer, Featurizer
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.familiarity import Familiarity, Sample, learn_familiarity
from spanwise.methods.metric import Metric
from spanwise.methods.ridge import Classifier, Shots
from spanwise.records.stored import Stored

#: How many reference windows stand in for healthy shots.
REFERENCE_SHOTS = 24
UNLABELLED_WEIGHT = 0.5


@dataclass(frozen=True)
class Evidence:
    """For some windows or pools of them: class probabilities, and distances as multiples of their limits."""

    probabilities: np.ndarray
    novelty: np.ndarray
    strangeness: np.ndarray

    def stacked(self) -> np.ndarray:
        return np.column_stack([self.probabilities, self.novelty, self.strangeness])

    @classmethod
    def unstack(cls, table: np.ndarray) -> "Evidence":
        return cls(table[:, :-2], table[:, -2], table[:, -1])


class Judge(Stored):
    """Turns scaled windows into evidence."""

    features: AnyFeaturizer
    classifier: Classifier | None
    familiarity: Familiarity
    #: What the features pass through on their way to the classifier.
    metric: Metric | None = None
    #: Where set, `familiarity` is of the features' details, and this is of their outline.
    of_outline: Familiarity | None = None

    def assess(self, windows: np.ndarray, covariates: np.ndarray, pools: np.ndarray) -> tuple[Evidence, Evidence]:
        """The evidence of each window, and of each pool of windows in the pools' sorted order."""
        features = self.features(windows, covariates).astype(float)
        seen = self.metric(features) if self.metric else features
        each = self.weigh(features, np.ones(len(features)), seen)
        sizes = np.unique(pools, return_counts=True)[1]
        if len(sizes) == len(pools):
            return each, each
        return each, self.weigh(group_means(features, pools), sizes, group_means(seen, pools))

    def weigh(self, features: np.ndarray, n_windows: np.ndarray, seen: np.ndarray | None = None) -> Evidence:
        seen = (self.metric(features) if self.metric else features) if seen is None else seen
        probabilities = self.classifier.probabilities(seen) if self.classifier else np.ones((len(features), 0))
        distances = np.array(self.familiarity.measure(self.compared(features), n_windows, probabilities))
        if isinstance(self.features, VibrationFeatures) and self.of_outline:
            broad = self.of_outline.measure(self.features.outline(features), n_windows, probabilities)
            distances = np.maximum(distances, broad)
        return Evidence(probabilities, *distances)

    def compared(self, features: np.ndarray) -> np.ndarray:
        """The features as `familiarity` takes them."""
        if isinstance(self.features, VibrationFeatures) and self.of_outline:
            return self.features.details(features)
        return features

    def direction(self, best: int, rival: int) -> np.ndarray:
        """How much each feature speaks for one class against another."""
        assert self.classifier
        direction = self.classifier.weights[:, best] - self.classifier.weights[:, rival]
        return self.metric.pulled_back(direction) if self.metric else direction


@dataclass(frozen=True)
class Described:
    """A training set as feature vectors. Where no shot is healthy, some reference windows are added as shots."""

    training: Training
    reference: np.ndarray
    shots: np.ndarray
    classes: np.ndarray
    recordings: np.ndarray
    #: The reference windows that were added.
    stand_ins: np.ndarray

    @classmethod
    def of(cls, training: Training, features: Featurizer) -> "Described":
        reference, shots = describe(features, training.reference), describe(features, training.shots)
        n_features = max(reference.shape[1], shots.shape[1])
        reference, shots = reference.reshape(-1, n_features), shots.reshape(-1, n_features)
        classes, recordings = training.shots.classes, training.shots.recordings
        added = np.empty(0, int)
        if training.n_classes and training.healthy is not None and training.healthy not in classes:
            added = evenly(len(reference), min(REFERENCE_SHOTS, (len(reference) + 1) // 2))
            shots = np.concatenate([shots, reference[added]])
            classes = np.append(classes, [training.healthy] * len(added))
            recordings = np.append(recordings, training.reference.recordings[added])
        return cls(training, reference, shots, classes, recordings, added)

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Described":
        return replace(self, reference=change(self.reference), shots=change(self.shots))

    @property
    def baseline(self) -> np.ndarray:
        return self.reference if len(self.reference) > 1 else self.shots

    def split(self) -> Shots:
        return Shots.split(self.classes, self.recordings, self.training.n_classes)

    def nuisance(self, unlabelled: np.ndarray, unlabelled_weight: float = 1.0) -> np.ndarray:
        """How windows of one state differ: in the reference, and within each unlabelled recording."""
        # A stand-in that had shaped the metric would look less noisy than any new healthy window.
        varying = np.delete(self.reference, self.stand_ins, axis=0)
        within = deviations(unlabelled, self.training.unlabelled.recordings)
        return np.concatenate([deviations(varying, np.zeros(len(varying))), unlabelled_weight * within])

    def familiarity(self, strength: float, weather: np.ndarray | None = None, margin: float = 1.0) -> Familiarity:
        """`weather` is a change of the features that another day may bring to a healthy structure."""
        # Reference windows that stand in for shots were not seen on another day.
        is_healthy = (self.classes == self.training.healthy) & (np.arange(len(self.shots)) < len(self.training.shots))
        return learn_familiarity(
            Sample(self.reference, self.training.reference.recordings),
            Sample(self.shots, self.recordings),
            self.split(),
            is_healthy,
            self.training.healthy,
            strength,
            weather,
            margin,
        )


def describe(features: Callable[[np.ndarray, np.ndarray], np.ndarray], examples: Examples) -> np.ndarray:
    """The features of some examples, in double precision."""
    return features(examples.windows, examples.covariates).astype(float) if len(examples) else np.empty((0, 0))
