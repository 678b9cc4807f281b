"""What a worker does: fit a source, or adapt to an episode and score it."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from spanwise.evaluate.corruption import CLEAN, condition_name, corrupted
from spanwise.evaluate.measures import MEASURES
from spanwise.evaluate.protocols import NOTHING, Episode
from spanwise.evaluate.variants import Variant, with_settings
from spanwise.methods import Model, load
from spanwise.methods.ultrasonic import ImageModel, StagedModel
from spanwise.records import InputError, Records, SpanwiseError, progress


@dataclass(frozen=True)
class Fit:
    """A source that several trials share, and the file in which the fitted model is kept."""

    model: Model
    source: Records
    path: Path

    def run(self) -> tuple[Model, float] | str:
        """The fitted model and the seconds that it took, or the reason why the method cannot run."""
        started = time.perf_counter()
        try:
            with progress.listening(None):
                return self.model.fit(self.source), time.perf_counter() - started
        except SpanwiseError as error:
            return str(error)


@dataclass(frozen=True)
class Trial:
    """One variant on one episode. `fitted` is the file of its `Fit`, where it shares one."""

    episode: Episode
    variant: Variant
    seed: int
    conditions: tuple[str | float, ...]
    measures: tuple[str, ...]
    fitted: Path | None

    def run(self) -> pd.DataFrame | str:
        """The predictions, or the reason why the method cannot run."""
        try:
            with progress.listening(None):
                model = self.variant.model(self.seed)
                if self.fitted:
                    model = with_settings(load(self.fitted), model.settings)
                is_fitted = bool(self.fitted or self.variant.fitted)
                unlabelled = bool(self.variant.diet.unlabelled)
                return predict_episode(model, self.episode, unlabelled, self.conditions, self.measures, is_fitted)
        except SpanwiseError as error:
            return str(error)


def predict_episode(
    model: Model,
    episode: Episode,
    unlabelled: bool = False,
    conditions: Sequence[str | float] = (CLEAN,),
    measures: Sequence[str] = (),
    is_fitted: bool = False,
) -> pd.DataFrame:
    """Fit a model unless it `is_fitted`, adapt it, and give one row per prediction. It never sees a scored label."""
    started = time.perf_counter()
    adapted = (replace(episode, source=NOTHING) if is_fitted else episode).adapt(model, unlabelled)
    learn_s = time.perf_counter() - started
    if len(adapted.classes) < 2:
        raise InputError(f"{model.method.name}: it learnt no classes to tell apart. Give it shots with n_shots.")
    measured = {key: value for name in measures for key, value in MEASURES[name](model, adapted, episode).items()}

    tables = []
    for condition in conditions:
        started = time.perf_counter()
        table = adapted.predict(corrupted(episode.test.with_columns(label=None), condition, episode.number)).to_frame()
        tables.append(
            table.assign(
                # Labels are stored as text, so that tables of all structures join.
                label=[str(label) for label in episode.test.column("label")],
                prediction=table["prediction"].map(str, na_action="ignore"),
                prediction_set=[[str(label) for label in labels] for labels in table["prediction_set"]],
                stages=json.dumps(list(map(str, adapted.classes))) if isinstance(adapted, StagedModel) else None,
                history=json.dumps(adapted.history) if isinstance(adapted, ImageModel) else None,
                healthy=None if adapted.healthy is None else str(adapted.healthy),
                protocol=episode.protocol,
                structure=episode.structure,
                episode=episode.number,
                n_shots=episode.n_shots,
                condition=condition_name(condition),
                learn_s=learn_s,
                predict_s=(time.perf_counter() - started) / len(table),
                **measured,
            )
        )
    return pd.concat(tables, ignore_index=True)
