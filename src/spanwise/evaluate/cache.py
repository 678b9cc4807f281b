"""Finished fits and trials, kept under a digest of all that decides them, so that studies resume and share work."""

import hashlib
import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from spanwise.evaluate.protocols import Episode
from spanwise.evaluate.trials import Fit, Trial
from spanwise.io.atomic import replacing
from spanwise.methods import Model, load
from spanwise.methods.windowed import WindowedModel
from spanwise.records import InputError, Records

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Cache:
    folder: Path

    def fit(self, model: Model, source: Records, samples: str) -> Fit | None:
        """The fit that a model's trials can share, if it learns from a source. `samples` is their digest."""
        if not len(source) or not isinstance(model, WindowedModel) or type(model).fit is Model.fit:
            return None
        name = _digest(samples, _rows(source), model.method.name, _fit_settings(model))
        return Fit(model, source, self.folder / "fitted" / f"{name}.model")

    def has(self, fit: Fit) -> bool:
        """A file that no longer loads is fitted again."""
        try:
            load(fit.path)
        except InputError:
            return False
        return True

    def keep(self, fit: Fit, fitted: Model, fit_s: float) -> None:
        # The model comes last, since its file says that the fit is done.
        with replacing(fit.path.with_suffix(".json")) as temporary:
            temporary.write_text(json.dumps({"format_version": FORMAT_VERSION, "fit_s": fit_s}), encoding="utf-8")
        fitted.save(fit.path)

    def fit_s(self, fit: Fit) -> float | None:
        note = fit.path.with_suffix(".json")
        return json.loads(note.read_text(encoding="utf-8"))["fit_s"] if note.exists() else None

    def trial_path(self, trial: Trial, episode: str) -> Path:
        """`episode` is the `episode_digest` of the trial's."""
        variant = trial.variant
        given = variant.fitted and hashlib.sha256(Path(variant.fitted).read_bytes()).hexdigest()
        settings = variant.model(trial.seed).settings.model_dump_json()
        asked = variant.diet.unlabelled, trial.conditions, trial.measures
        name = _digest(episode, variant.name, settings, asked, given, trial.fitted and trial.fitted.name)
        return self.folder / "trials" / f"{name}.parquet"


def episode_digest(episode: Episode, samples: str) -> str:
    """Changes with any row, label or covariate of the episode."""
    return _digest(samples, *(_rows(each) if isinstance(each, Records) else each for each in vars(episode).values()))


def _fit_settings(model: Model) -> str:
    """The settings that `fit` reads. A family that does not name them is taken to read all."""
    return (model.settings.of_fit() if hasattr(model.settings, "of_fit") else model.settings).model_dump_json()


def _rows(records: Records) -> str:
    table = records.to_frame().to_json(orient="split", date_format="iso", default_handler=str)
    return " ".join([table, *(source.key for source in records.sources)])


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr((FORMAT_VERSION, version("spanwise"), *parts)).encode()).hexdigest()[:24]
