"""The family of methods that pretrain an encoder on other structures, and adapt it to this one."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from spanwise.methods.model import Data, Method, as_records
from spanwise.methods.modelfile import write_model
from spanwise.methods.neural.corpus import Corpus
from spanwise.methods.neural.features import Weights, need_torch
from spanwise.methods.neural.learning import learn_again
from spanwise.methods.neural.settings import NetworkSettings
from spanwise.methods.windowed import Adapted, WindowedModel
from spanwise.records import Diagnosis, InputError, Records
from spanwise.records.stored import Stored

MOST_LOG_LINES = 50
NOT_FITTED = "The encoder was not pretrained, and starts from its initial weights. Run `fit` on other structures first."


class Pretrained(Stored):
    """What `fit` learnt, and from what."""

    weights: Weights
    digest: str
    structures: tuple[str, ...]
    n_windows: int
    n_steps: int
    history: tuple[dict[str, float], ...]
    log: tuple[str, ...]


class Learnt(Stored):
    pretrained: Pretrained | None = None
    adapted: Adapted | None = None


class NetworkModel(WindowedModel):
    """Its method's `learn` takes the `Training`, the settings and `pretrained`: the fitted `Weights`, or None."""

    state_type = Learnt  # type: ignore[assignment]

    def __init__(self, method: Method, settings: NetworkSettings, state: Learnt | None = None) -> None:
        self.learnt = state or Learnt()
        adapted = self.learnt.adapted
        # A refit, without a sensor or at a noise level, keeps the adapted encoder.
        known: Any = adapted and adapted.judge.features
        super().__init__(replace(method, learn=partial(learn_again, known=known)), settings, adapted)
        self.method = method

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.method, self.settings, self.learnt)

    @property
    def pretrained(self) -> Pretrained | None:
        return self.learnt.pretrained

    def fit(self, source: Data, checkpoints: str | os.PathLike[str] | None = None) -> Self:
        """Pretrain the encoder on other structures' records.

        With a folder for `checkpoints`, the same call resumes after a kill, to the same result.
        """
        source = as_records(source)
        settings = WindowedModel(self.method, self.settings).fit(source).settings
        pretrained = None if settings.objective == "none" else self._pretrain(source, checkpoints)
        return type(self)(self.method, settings, Learnt(pretrained=pretrained))

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        reference, shots, unlabelled = (
            None if data is None else self._extras_first(as_records(data), data is shots)
            for data in (reference, shots, unlabelled)
        )
        learn = partial(self.method.learn, pretrained=self.pretrained and self.pretrained.weights)
        plain = WindowedModel(replace(self.method, learn=learn), self.settings, self._state)
        learnt = Learnt(pretrained=self.pretrained, adapted=plain.adapt(reference, shots, unlabelled)._state)
        return type(self)(self.method, self.settings, learnt)

    def predict(self, records: Data) -> Diagnosis:
        return super().predict(self._extras_first(as_records(records), required=True))

    def with_settings(self, settings: NetworkSettings) -> Self:
        """The fitted encoder, not adapted, under settings that differ only in what `fit` does not read."""
        if self.pretrained and settings.of_fit() != self.settings.of_fit():
            raise InputError(f"{self.method.name}: the encoder was fitted under other settings. Fit it again.")
        if settings.healthy is None:
            settings = settings.model_copy(update={"healthy": self.settings.healthy})
        return type(self)(self.method, settings, Learnt(pretrained=self.pretrained))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(path, self.method.name, self.settings, self.learnt)

    @property
    def log(self) -> list[str]:
        if self.pretrained:
            return [*self.pretrained.log, *super().log]
        return [NOT_FITTED] * bool(self._state and self.settings.objective != "none") + super().log

    def describe(self) -> dict[str, str]:
        origin = "not pretrained"
        if fitted := self.pretrained:
            origin = f"{fitted.n_steps} steps of {self.settings.objective} on a source of {fitted.n_windows:,} windows"
        return {"encoder": f"{self.settings.encoder}, {origin}", **super().describe()}

    def _extras_first(self, records: Records, required: bool) -> Records:
        """The same rows, with `extra_features` as the first covariates."""
        names = list(self.settings.extra_features)
        if not names or not len(records):
            return records
        table = records.to_frame()
        for name in names:
            if name not in records.covariates and (required or name in table):
                raise InputError(
                    f"{records.sources[0].name}: extra_features names {name!r}, and these records have no such column "
                    "of numbers. Add it to their manifest."
                )
        return Records(table.reindex(columns=[*names, *table.columns.difference(names, sort=False)]), records.sources)

    def _pretrain(self, source: Records, checkpoints: str | os.PathLike[str] | None) -> Pretrained:
        need_torch()
        from spanwise.nn.pretraining import count_steps, objective_class, pretrain

        settings = self.settings
        corpus = Corpus(source, settings.of_fit(), objective_class(settings.objective).needs_labels)
        checkpoint = None if checkpoints is None else checkpoint_path(checkpoints, corpus.digest)
        encoder, history = pretrain(corpus, settings, settings.fit_seed, checkpoint)
        return Pretrained(
            weights=Weights.of(encoder, settings),
            digest=corpus.digest,
            structures=tuple(corpus.structures),
            n_windows=corpus.n_windows,
            n_steps=count_steps(corpus.n_examples, settings),
            history=tuple(history),
            log=tuple(dict.fromkeys(corpus.log))[:MOST_LOG_LINES],
        )


def checkpoint_path(folder: str | os.PathLike[str], digest: str) -> Path:
    """Named by the source and the settings, so that no other run resumes from it or writes over it."""
    return Path(folder) / f"fit-{digest}.checkpoint"
