"""The paper's baselines: scikit-learn's classifiers, with one setting chosen on held-out specimens."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from spanwise.methods.model import Settings
from spanwise.methods.ultrasonic.committee import Scaling, calibrated, floored_log
from spanwise.methods.ultrasonic.examples import Lesson
from spanwise.methods.ultrasonic.heads import softmax
from spanwise.records.stored import Array, Stored

Learner = Literal["svm", "knn", "forest"]

#: The SVM's C, the number of neighbours, and the least leaf. The paper gives none. The first wins a tie.
CHOICES: dict[Learner, tuple[int, ...]] = {"svm": (10, 100, 1, 1000), "knn": (5, 3, 9, 1), "forest": (1,)}
N_TREES = 100


class Classical(Stored):
    """It stores its examples and fits again when loaded, since scikit-learn's models save only as pickles."""

    kind: Literal["classical"] = "classical"
    learner: Learner
    choice: int
    seed: int
    features: Array
    stages: Array
    n_stages: int
    sharpness: float = 1.0

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * self.scores(features))

    def describe(self) -> str:
        return {"svm": "RBF SVM, C = {}", "knn": "{} nearest neighbours", "forest": "random forest, leaves of {}"}[
            self.learner
        ].format(self.choice)

    def scores(self, features: np.ndarray) -> np.ndarray:
        scaling, estimator = self._fitted
        if self.learner == "svm":
            known = estimator.decision_function(scaling(features))
            known = np.column_stack([-known, known]) if known.ndim == 1 else known
        else:
            known = floored_log(estimator.predict_proba(scaling(features)))
        scores = np.full((len(features), self.n_stages), -10.0)
        scores[:, estimator.classes_] = known
        return scores

    @cached_property
    def _fitted(self) -> tuple[Scaling, Any]:
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.neighbors import KNeighborsClassifier
        from sklearn.svm import SVC

        estimator = {
            "svm": SVC(C=self.choice, class_weight="balanced"),
            "knn": KNeighborsClassifier(min(self.choice, len(self.stages))),
            "forest": RandomForestClassifier(
                N_TREES, min_samples_leaf=self.choice, class_weight="balanced", random_state=self.seed
            ),
        }[self.learner]
        scaling = Scaling.learn(self.features, least=1e-12)
        return scaling, estimator.fit(scaling(self.features), self.stages)


def learn_classical(learner: Learner, lesson: Lesson, settings: Settings) -> Classical:
    def fitted(choice: int, kept: Any, sharpness: float = 1.0) -> Classical:
        return Classical(
            learner=learner,
            choice=choice,
            seed=settings.seed,
            features=lesson.features[kept],
            stages=lesson.stages[kept],
            n_stages=lesson.n_stages,
            sharpness=sharpness,
        )

    choices, held = CHOICES[learner], np.zeros(len(lesson.stages), bool)
    scores = np.zeros((len(choices), len(held), lesson.n_stages))
    for kept, out in lesson.splits():
        scores[:, out] = [fitted(choice, kept).scores(lesson.features[out]) for choice in choices]
        held |= out
    best = int((((scores.argmax(axis=2) == lesson.stages) & held) @ lesson.weights).argmax())
    return fitted(choices[best], slice(None), calibrated(scores[best, held], lesson, held) if held.any() else 1.0)
