"""The family of JDA and MS-DA, which keep the natural frequencies of a source's labelled windows."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from spanwise.features.examples import each_class
from spanwise.methods.baselines.alignment import Aligned, Known
from spanwise.methods.baselines.frequencies import NaturalFrequencies
from spanwise.methods.baselines.labels import class_names, classed_windows, labelled_structures
from spanwise.methods.baselines.networks import not_fitted
from spanwise.methods.baselines.settings import ModalSettings
from spanwise.methods.controls import learn_loudness
from spanwise.methods.memory import Memory
from spanwise.methods.model import Data, Method, Model, as_records
from spanwise.methods.modelfile import write_model
from spanwise.methods.windowed import Adapted, WindowedModel
from spanwise.records import InputError
from spanwise.records.stored import Stored

#: The windows of all the sources together. The kernel grows with their square.
MOST_SOURCE_WINDOWS = 320
MOST_OF_A_CLASS = 20


class Learnt(Stored):
    sources: tuple[Known, ...] = ()
    log: tuple[str, ...] = ()
    adapted: Adapted | None = None


class ModalModel(WindowedModel):
    """Its method's `learn` takes the `Training`, the settings, the `sources` and the `names` of the classes."""

    state_type = Learnt  # type: ignore[assignment]

    def __init__(self, method: Method, settings: ModalSettings, state: Learnt | None = None) -> None:
        self.learnt = state or Learnt()
        adapted = self.learnt.adapted
        super().__init__(self._bound(method, adapted.memory) if adapted else method, settings, adapted)
        self.method = method

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.method, self.settings, self.learnt)

    def fit(self, source: Data) -> Self:
        """Identify the natural frequencies of other structures' labelled windows. No waveform is kept."""
        source = as_records(source)
        settings = Model.fit(WindowedModel(self.method, self.settings), source).settings
        memories, log = labelled_structures(source, settings, self.method.name)
        sources = []
        for memory in memories:
            try:
                sources.append(_identified(memory, settings, MOST_SOURCE_WINDOWS // len(memories)))
            except InputError as error:
                log.append(f"Set aside {memory.structure or 'the source'}: {error}")
        if not sources:
            raise InputError(f"{self.method.name}: no structure of the source can be used. {log[-1]}")
        return type(self)(self.method, settings, Learnt(sources=tuple(sources), log=tuple(log)))

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        if not self.learnt.sources:
            raise not_fitted(self.method.name)
        # The classes' names are known only once the rows have been read, so a cheap control reads them.
        reader = WindowedModel(replace(self.method, learn=learn_loudness), self.settings, self._state)
        read = reader.adapt(reference, shots, unlabelled)._adapted
        training = read.memory.training(list(range(len(read.scales))), np.inf, self.settings.seed)
        judge = self._bound(self.method, read.memory).learn(training, self.settings)
        adapted = read.model_copy(update={"judge": judge})
        return type(self)(self.method, self.settings, self.learnt.model_copy(update={"adapted": adapted}))

    def with_settings(self, settings: ModalSettings) -> Self:
        """The fitted source, not adapted, under other settings."""
        settings = (
            settings.model_copy(update={"healthy": self.settings.healthy}) if settings.healthy is None else settings
        )
        return type(self)(self.method, settings, self.learnt.model_copy(update={"adapted": None}))

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(path, self.method.name, self.settings, self.learnt)

    @property
    def log(self) -> list[str]:
        return [*self.learnt.log, *super().log]

    def describe(self) -> dict[str, str]:
        facts = {"source": ", ".join(each.structure for each in self.learnt.sources) or "none"}
        if self._state:
            features = self._adapted.judge.features
            assert isinstance(features, Aligned)
            facts["source"] = ", ".join(features.sources)
            facts["modes"] = ", ".join(f"{each:.3g}" for each in features.frequencies.usual_hz) + " Hz"
        return facts | super().describe()

    def _bound(self, method: Method, memory: Memory) -> Method:
        return replace(method, learn=partial(method.learn, sources=self.learnt.sources, names=class_names(memory)))


def _identified(memory: Memory, settings: ModalSettings, most: int) -> Known:
    training, windows, names = classed_windows(memory)
    windows = windows.take(each_class(windows.classes, np.clip(most // len(names), 2, MOST_OF_A_CLASS)))
    frequencies = NaturalFrequencies.learn(training, settings.n_modes)
    return Known(
        structure=memory.structure or "unnamed",
        frequencies_hz=frequencies(windows.windows, windows.covariates),
        classes=windows.classes,
        names=tuple(names),
    )
