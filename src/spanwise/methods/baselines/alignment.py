"""JDA and MS-DA: natural frequencies of the source and the target, brought into one space."""

from typing import Literal

import numpy as np

from spanwise.features.examples import Training, each_class, evenly
from spanwise.features.featurizer import Featurizer
from spanwise.methods.baselines.frequencies import NaturalFrequencies
from spanwise.methods.baselines.joint import Domain, Projection, adapt_jointly
from spanwise.methods.baselines.settings import ModalSettings
from spanwise.methods.calibration import try_ridge
from spanwise.methods.controls import DAMPING, PENALTIES
from spanwise.methods.judge import Described, Judge, describe
from spanwise.methods.ridge import Classifier, Shots
from spanwise.methods.roles import HEALTHY
from spanwise.records.stored import Array, Stored

#: The most of the target's windows in the kernel, of each role.
MOST_POINTS = 160
#: A frequency is never trusted to less than this share of itself, even if it never varied.
LEAST_SPREAD = 1e-3


class Known(Stored):
    """One structure of the source: its windows' frequencies, their classes, and each class's spelling."""

    structure: str
    frequencies_hz: Array
    classes: Array
    names: tuple[str, ...]


class Aligned(Featurizer):
    kind: Literal["aligned-frequencies"] = "aligned-frequencies"
    frequencies: NaturalFrequencies
    centre_hz: Array
    spread_hz: Array
    projection: Projection
    sources: tuple[str, ...]

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return self.projection((self.frequencies(windows, covariates) - self.centre_hz) / self.spread_hz)


def learn_jda(training: Training, settings: ModalSettings, sources: tuple[Known, ...], names: list[str]) -> Judge:
    """From the one structure that has most of the target's states. Each domain is standardised as a whole."""
    nearest = max(sources, key=lambda source: (len(set(source.names) & set(names)), len(source.names)))
    return _learn(training, settings, (nearest,), names, by_healthy=False)


def learn_ms_da(training: Training, settings: ModalSettings, sources: tuple[Known, ...], names: list[str]) -> Judge:
    """From every structure, after statistic alignment: each is standardised by its own healthy windows."""
    return _learn(training, settings, sources, names, by_healthy=True)


def _learn(
    training: Training, settings: ModalSettings, sources: tuple[Known, ...], names: list[str], by_healthy: bool
) -> Judge:
    frequencies = NaturalFrequencies.learn(training, settings.n_modes)
    n_modes = len(frequencies.usual_hz)
    described = Described.of(training, frequencies)
    shots, reference = (
        each_class(described.classes, MOST_POINTS // len(names)),
        evenly(len(described.reference), MOST_POINTS // 4),
    )
    unlabelled = training.unlabelled.take(evenly(len(training.unlabelled), MOST_POINTS))
    target = np.concatenate(
        [described.shots[shots], described.reference[reference], describe(frequencies, unlabelled).reshape(-1, n_modes)]
    )
    healthy = names.index(HEALTHY) if HEALTHY in names else -1
    classes = np.concatenate([described.classes[shots], [healthy] * len(reference), [-1] * len(unlabelled)]).astype(int)
    centre_hz, spread_hz = _statistics(target, by_healthy & (classes == healthy) & (healthy >= 0))
    described, target = described.mapped(lambda hz: (hz - centre_hz) / spread_hz), (target - centre_hz) / spread_hz
    domains = [_domain(source, names, n_modes, by_healthy) for source in sources]

    def guess(projection: Projection) -> np.ndarray:
        classifier = _classifier(described, domains, projection)
        return classifier.probabilities(projection(target)).argmax(axis=1) if classifier else classes

    projection, _ = adapt_jointly(
        domains, target, classes, guess, settings.n_components, settings.alignment_penalty, settings.n_iterations
    )
    features = Aligned(
        frequencies=frequencies,
        centre_hz=centre_hz,
        spread_hz=spread_hz,
        projection=projection,
        sources=tuple(source.structure for source in sources),
    )
    familiarity = described.mapped(projection).familiarity(DAMPING)
    return Judge(features=features, classifier=_classifier(described, domains, projection), familiarity=familiarity)


def _statistics(frequencies_hz: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and spread of the chosen windows, or of all if fewer than two are chosen."""
    values = frequencies_hz[chosen] if chosen.sum() > 1 else frequencies_hz
    return values.mean(axis=0), np.maximum(values.std(axis=0), LEAST_SPREAD * values.mean(axis=0))


def _domain(source: Known, names: list[str], n_modes: int, by_healthy: bool) -> Domain:
    """Modes are paired in rising order, and states by name. All damage that has no namesake is one group."""
    own_names = np.array(source.names)[source.classes]
    centre_hz, spread_hz = _statistics(source.frequencies_hz, by_healthy & (own_names == HEALTHY))
    points = ((source.frequencies_hz - centre_hz) / spread_hz)[:, :n_modes]

    def group(name: str) -> int:
        return names.index(name) if name in names and name in source.names else len(names) + (name == HEALTHY)

    padded = np.pad(points, [(0, 0), (0, n_modes - points.shape[1])])
    return Domain(padded, np.array(list(map(group, own_names))), np.array(list(map(group, names))))


def _classifier(described: Described, domains: list[Domain], projection: Projection) -> Classifier | None:
    """Ridge on the shots and on the source's windows of the same states. Only shots are held out to calibrate it."""
    shots = described.split()
    if shots.n_classes < 2:
        return None
    points, groups = (np.concatenate([getattr(each, name) for each in domains]) for name in ("points", "groups"))
    lent = groups < shots.n_classes
    mapped = projection(np.concatenate([described.shots, points[lent]]))
    classes, folds = np.append(shots.classes, groups[lent]), np.append(shots.folds, np.full(lent.sum(), -1))
    centred = mapped - mapped.mean(axis=0)
    joined = Shots(classes, shots.n_classes, folds, shots.independent)
    trials = [try_ridge(centred @ centred.T, joined, penalty) for penalty in PENALTIES]
    return min(trials, key=lambda trial: trial.loss).classifier(centred, mapped.mean(axis=0))
