"""MT-DANN. It trains on the source and the target together, so `fit` only keeps a sample of the source."""

import os
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from spanwise.features.examples import Training, each_class, evenly
from spanwise.methods.baselines.labels import classed_windows, labelled_structures
from spanwise.methods.baselines.networks import learn_by, not_fitted
from spanwise.methods.baselines.settings import AdversarialSettings
from spanwise.methods.judge import Judge
from spanwise.methods.model import Data, as_records
from spanwise.methods.neural.inputs import Inputs
from spanwise.methods.neural.learning import learn_inputs
from spanwise.methods.neural.model import Learnt, NetworkModel
from spanwise.methods.neural.settings import NetworkSettings
from spanwise.methods.roles import HEALTHY
from spanwise.records import InputError
from spanwise.records.stored import Array, Stored

if TYPE_CHECKING:
    from spanwise.nn.encoders import Encoder
    from spanwise.nn.few_shot import Labelled

MOST_OTHER_WINDOWS = 128


class Sample(Stored):
    """Examples as the encoder takes them, with a number for each label of each structure."""

    examples: Array
    classes: Array
    damaged: Array
    log: tuple[str, ...]


class WithSample(Learnt):
    sample: Sample | None = None


class AdversarialModel(NetworkModel):
    state_type = WithSample

    @property
    def sample(self) -> Sample | None:
        return getattr(self.learnt, "sample", None)

    def fit(self, source: Data, checkpoints: str | os.PathLike[str] | None = None) -> Self:
        """Keep a sample of other structures' labelled windows. It is saved with the model."""
        source = as_records(source)
        settings = super().fit(source).settings
        memories, log = labelled_structures(source, settings, self.method.name)
        parts, damaged = [], []
        classes: list[int] = []
        for memory in memories:
            training, windows, names = classed_windows(memory)
            inputs = learn_inputs(training, settings.model_copy(update={"other_channels": "groups"}))
            n_each = max(1, settings.n_source_examples // len(memories) // len(names))
            rows = each_class(windows.classes, n_each)
            # Each window gives one of its groups of channels, in turn.
            parts.append(inputs(windows.windows[rows])[np.arange(len(rows)), np.arange(len(rows)) % len(inputs.groups)])
            classes += (windows.classes[rows] + max(classes, default=-1) + 1).tolist()
            damaged += [names[each] != HEALTHY for each in windows.classes[rows]]
        n_samples = min(part.shape[-1] for part in parts)
        examples = np.concatenate([part[..., :n_samples] for part in parts])
        sample = Sample(examples=examples, classes=np.array(classes), damaged=np.array(damaged), log=tuple(log))
        return type(self)(self.method, settings, WithSample(sample=sample))

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        if self.sample is None:
            raise not_fitted(self.method.name)
        method = replace(self.method, learn=partial(self.method.learn, sample=self.sample))
        learnt = NetworkModel(method, self.settings, self.learnt).adapt(reference, shots, unlabelled).learnt
        return type(self)(self.method, self.settings, WithSample(**dict(learnt), sample=self.sample))

    def with_settings(self, settings: NetworkSettings) -> Self:
        return type(self)(self.method, super().with_settings(settings).settings, WithSample(sample=self.sample))

    @property
    def log(self) -> list[str]:
        return [*(self.sample.log if self.sample else ()), *super().log]

    def describe(self) -> dict[str, str]:
        kept = f"{len(self.sample.classes)} examples, kept in the model" if self.sample else "none"
        origin = f"{self.settings.encoder}, trained in adapt"
        return super().describe() | {"encoder": origin, "source": kept}


def learn_adversarially(training: Training, settings: AdversarialSettings, sample: Sample, pretrained: None) -> Judge:
    def adapt(encoder: "Encoder", shots: "Labelled", inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        from spanwise.nn.baselines.adapting import train_adversarially

        if inputs.n_inputs != sample.examples.shape[1]:
            raise InputError("other_channels: one encoder must take both the source and the target. Set it to groups.")
        others = training.reference.joined(training.unlabelled) or training.shots
        examples = inputs(others.windows[evenly(len(others), MOST_OTHER_WINDOWS)])
        source = sample.examples, sample.classes, sample.damaged
        return train_adversarially(encoder, shots, training.healthy, np.concatenate(examples), source, settings)

    return learn_by(adapt, training, settings, None)
