"""What a model has learnt of the stages: a stager, a severity, and how unlike the examples a record may be."""

from typing import Annotated

import numpy as np
from pydantic import Field

from spanwise.features.wave_baseline import Baseline, Observation
from spanwise.features.wave_indices import compressed
from spanwise.methods.roles import Classes, Label
from spanwise.methods.ultrasonic.classical import Classical
from spanwise.methods.ultrasonic.committee import Committee, Scaling
from spanwise.methods.ultrasonic.examples import OWN, Lesson
from spanwise.methods.ultrasonic.networks import Network
from spanwise.records.stored import Array, Stored

Stager = Committee | Classical | Network

#: How far past the examples' own spread a record may go before it is called novel or unknown.
MARGIN = 1.25
#: A flaw takes energy. A wave this much stronger than any example's points to the gain or the coupling.
GAIN_MARGIN_DB = 6.0


class Range(Stored):
    """The examples' indices, and how far held-out specimens' records lay from the nearest of them."""

    scaling: Scaling
    points: Array
    limit: float
    most_gain_db: float

    @classmethod
    def learn(cls, lesson: Lesson) -> "Range | None":
        indices = compressed(lesson.examples.indices)
        if not np.isfinite(indices).all():
            return None
        scaling = Scaling.learn(indices)
        points = scaling(indices)
        gaps = [_gap(point, points[kept]) for kept, out in lesson.splits() for point in points[out]]
        # The floor is half the examples' own spread: records of one specimen can lie very close together.
        limit = max(MARGIN * np.quantile(gaps, 0.98), 0.5) if gaps else np.inf
        return cls(scaling=scaling, points=points, limit=limit, most_gain_db=lesson.examples.indices[:, 0].max())

    def strangeness(self, indices: np.ndarray) -> float:
        apart = _gap(self.scaling(compressed(indices)), self.points) / self.limit
        return max(apart, (indices[0] - self.most_gain_db) / GAIN_MARGIN_DB)


class Knowledge(Stored):
    """`stay` is the chance that the next record is of the same stage, and `silent` the stages seen with no wave."""

    classes: tuple[Label, ...]
    healthy: Label | None
    counts: tuple[int, ...]
    stager: Annotated[Stager, Field(discriminator="kind")]
    severity: Committee | None
    least_severity: float
    range: Range | None
    healthy_distance: float
    knows_others: bool
    stay: Array
    silent: tuple[int, ...]

    @classmethod
    def of(cls, lesson: Lesson, classes: Classes, stager: Stager, severity: Committee | None) -> "Knowledge":
        examples, stages = lesson.examples, lesson.stages
        is_healthy = np.array([label == classes.healthy for label in classes.labels])[stages]
        sound = is_healthy & ~examples.is_reference & np.isfinite(examples.distances)
        distances = examples.distances[sound] if sound.any() else np.zeros(1)
        counts = np.bincount(stages, minlength=lesson.n_stages)
        n_visits = [max(1, len(np.unique(examples.specimens[stages == stage]))) for stage in range(lesson.n_stages)]
        return cls(
            classes=classes.labels,
            healthy=classes.healthy,
            counts=tuple(counts.tolist()),
            stager=stager,
            severity=severity,
            least_severity=-np.inf if (examples.severities < 0).any() else 0.0,
            range=Range.learn(lesson),
            # One healthy record with a knocked sensor must not make every later change look usual.
            healthy_distance=MARGIN * min(np.quantile(distances, 0.98), 5 * np.median(distances)),
            knows_others=bool((examples.specimens[sound] != OWN).any()),
            stay=np.clip(1 - np.array(n_visits) / np.maximum(counts, 1), 0.5, 0.98),
            silent=tuple(np.unique(stages[examples.indices[:, -1] == 1]).tolist()),
        )


def novelty(seen: Observation, baseline: Baseline | None, knowledge: Knowledge | None) -> float:
    """The distance from the reference, over the furthest that healthy records go.

    Repeats made minutes apart say too little about that, so labelled healthy records widen the limit.
    """
    if baseline is None:
        return np.nan
    overall = seen.distance / max(baseline.distance_limit, knowledge.healthy_distance if knowledge else 0)
    return overall if knowledge and knowledge.knows_others else max(overall, seen.local / baseline.local_limit)


def _gap(point: np.ndarray, points: np.ndarray) -> float:
    return float(np.sqrt(np.mean((points - point) ** 2, axis=1).min()))
