"""The default's stager: models from one number to a kernel, weighted by how they do on held-out specimens.

With six specimens, a model that fits twenty weights mostly learns the specimens. So the simplest members fit
none: they add up indices, each signed the way that damage moves it. Richer members get a say as they earn it.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from spanwise.features.wave_indices import NAMES, WINDOWS
from spanwise.methods.ultrasonic.examples import Lesson
from spanwise.methods.ultrasonic.heads import STRAY_SHARE, Head, View, fit_number, fit_ordered, fit_unordered, softmax
from spanwise.records.stored import Array, Stored

COVERAGE = 0.9
#: An index that hardly varies in the source is not blown up. It is in units of a repeat's change.
LEAST_SPREAD = 0.1

#: Which way a flaw in the path moves each index. The spectrum's shape and the stretch can go either way.
_SIGNS = np.array(
    [-1.0 if name.startswith("energy") else float(not name.startswith(("band", "stretch"))) for name in NAMES]
)
_PARTS = {window: np.array([name.endswith(window) for name in NAMES]) for window in WINDOWS}
_SHARPNESSES = np.exp(np.linspace(-2, 3, 101))


class Scaling(Stored):
    centre: Array
    spread: Array

    @classmethod
    def learn(cls, features: np.ndarray, least: float = LEAST_SPREAD) -> "Scaling":
        return cls(centre=features.mean(axis=0), spread=features.std(axis=0) + least)

    def __call__(self, features: np.ndarray) -> np.ndarray:
        return (features - self.centre) / self.spread


class Committee(Stored):
    """`shares` of the `members` sum to one. `reach` is the half-width that holds 90% of held-out numbers."""

    kind: Literal["committee"] = "committee"
    scaling: Scaling
    names: tuple[str, ...]
    members: tuple[Head, ...]
    shares: Array
    sharpness: float = 1.0
    reach: float = np.nan

    def blend(self, features: np.ndarray) -> np.ndarray:
        return np.tensordot(self.shares, [member(self.scaling(features)) for member in self.members], 1)

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * floored_log(self.blend(features)))

    def describe(self) -> str:
        leading = [place for place in np.argsort(-self.shares) if self.shares[place] >= 0.05]
        return ", ".join(f"{self.names[place]} ({self.shares[place]:.0%})" for place in leading)


def learn_committee(lesson: Lesson, settings: object = None) -> Committee:
    def fit(kept: np.ndarray, features: np.ndarray) -> dict[str, Head]:
        given = features, lesson.stages[kept], lesson.weights[kept], lesson.n_stages
        views = _views(features)
        return {
            **{name: fit_ordered(views[name], *given, 0.03) for name in views if name.endswith("summed")},
            **({"direct wave": fit_unordered(views["direct wave"], *given, 0.5)} if "direct wave" in views else {}),
            "all indices in order": fit_ordered(views["all indices"], *given, 3.0),
            "all indices, stiff": fit_unordered(views["all indices"], *given, 2.0),
            "all indices, supple": fit_unordered(views["all indices"], *given, 0.1),
            "kernel": fit_unordered(views["kernel"], *given, 0.02),
        }

    committee, guesses, held = _convene(lesson.features, list(lesson.splits()), fit)
    if not held.any():
        return committee.model_copy(update={"shares": softmax(_log_priors(committee)), "sharpness": 0.7})
    stages, weights = lesson.stages[held], lesson.weights[held]
    losses = np.average(-floored_log(guesses)[:, np.arange(len(stages)), stages], axis=1, weights=weights)
    shares = softmax(_log_priors(committee) - lesson.n_independent * losses)
    sharpness = calibrated(floored_log(np.tensordot(shares, guesses, 1)), lesson, held)
    # The best of several looks better on the folds that picked it than it is, so trust is hardly ever raised.
    return committee.model_copy(update={"shares": shares, "sharpness": min(sharpness, 1.2)})


def learn_severity(lesson: Lesson) -> Committee | None:
    """A committee for a continuous severity, from the examples that have one."""
    features, values = lesson.features, lesson.examples.severities
    known = np.isfinite(values)
    if len(np.unique(values[known])) < 2:
        return None
    values = values[known]

    def fit(kept: np.ndarray, features: np.ndarray) -> dict[str, Head]:
        penalties = {"direct wave": 3.0, "all indices": 10.0, "kernel": 0.1}
        return {
            name: fit_number(view, features, values[kept], penalties.get(name, 0.03))
            for name, view in _views(features).items()
        }

    splits = [(kept[known], out[known]) for kept, out in lesson.splits() if kept[known].any() and out[known].any()]
    committee, guesses, held = _convene(features[known], splits, fit)
    if not held.any():
        return committee
    errors = guesses[..., 0] - values[held]
    shares = softmax(_log_priors(committee) - lesson.n_independent / 2 * np.log(np.mean(errors**2, axis=1) + 1e-12))
    level = min(1, COVERAGE * (1 + 1 / lesson.n_independent))
    return committee.model_copy(update={"shares": shares, "reach": float(np.quantile(np.abs(shares @ errors), level))})


def calibrated(scores: np.ndarray, lesson: Lesson, held: np.ndarray) -> float:
    """The most probable factor on the held-out examples' scores, which are log odds up to that factor."""
    logs = floored_log(softmax(_SHARPNESSES[:, None, None] * scores))[:, np.arange(len(scores)), lesson.stages[held]]
    cost = np.log(_SHARPNESSES) ** 2 / 2 - lesson.n_independent * np.average(logs, axis=1, weights=lesson.weights[held])
    # Records that share a specimen with the fitted ones can lower trust, but not raise it.
    return float(min(_SHARPNESSES[cost.argmin()], np.inf if lesson.by_specimen else 1))


def floored_log(probabilities: np.ndarray) -> np.ndarray:
    return np.log((1 - STRAY_SHARE) * probabilities + STRAY_SHARE / probabilities.shape[-1])


def _log_priors(committee: Committee) -> np.ndarray:
    """Echoes depend on each specimen's shape, so a member that rests on them alone must do clearly better."""
    return np.array([-3.0 * ("echoes" in name) for name in committee.names])


def _views(features: np.ndarray) -> dict[str, View]:
    everything = np.eye(features.shape[1])
    if features.shape[1] != len(NAMES):
        return {"all indices": View(matrix=everything), "kernel": View.kernel(features)}
    return {
        **{f"{part}, summed": View(matrix=(_SIGNS * own)[:, None] / own.sum()) for part, own in _PARTS.items()},
        "whole wave, summed": View(matrix=_SIGNS[:, None] / np.abs(_SIGNS).sum()),
        "direct wave": View(matrix=everything[:, _PARTS["direct wave"]]),
        "all indices": View(matrix=everything),
        "kernel": View.kernel(features),
    }


def _convene(
    features: np.ndarray,
    splits: list[tuple[np.ndarray, np.ndarray]],
    fit: Callable[[np.ndarray, np.ndarray], dict[str, Head]],
) -> tuple[Committee, np.ndarray, np.ndarray]:
    """The members fitted on everything with equal shares, their answers when held out, and who was held out."""

    def convened(kept: np.ndarray) -> Committee:
        scaling = Scaling.learn(features[kept])
        members = fit(kept, scaling(features[kept]))
        shares = np.full(len(members), 1 / len(members))
        return Committee(scaling=scaling, names=tuple(members), members=tuple(members.values()), shares=shares)

    committee, held = convened(np.ones(len(features), bool)), np.zeros(len(features), bool)
    guesses = np.zeros((len(committee.members), len(features), committee.blend(features[:1]).shape[1]))
    for kept, out in splits:
        inner = convened(kept)
        guesses[:, out] = [member(inner.scaling(features[out])) for member in inner.members]
        held |= out
    return committee, guesses[:, held], held
