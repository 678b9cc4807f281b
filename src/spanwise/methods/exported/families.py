"""Each family of networks as it is once exported: the same preparation, checks and head, round a graph."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from spanwise.features.examples import Training, evenly
from spanwise.methods.graph import Graph
from spanwise.methods.judge import Judge
from spanwise.methods.model import Data, Method, Model
from spanwise.methods.neural import NetworkModel
from spanwise.methods.neural.features import NetworkFeatures
from spanwise.methods.neural.learning import learn_again
from spanwise.methods.neural.model import Learnt
from spanwise.methods.ultrasonic import ImageModel
from spanwise.methods.ultrasonic.networks import aligned
from spanwise.records import InputError

N_WINDOWS = 32
N_IMAGES = 4


class Source(NamedTuple):
    """A model's PyTorch module, inputs for it by name from the model's own records, and its outputs' names."""

    module: Any
    examples: dict[str, np.ndarray]
    outputs: tuple[str, ...]


class Exported(Model):
    @property
    @abstractmethod
    def graph(self) -> Graph: ...

    @staticmethod
    @abstractmethod
    def source(model: Any) -> Source: ...

    @staticmethod
    @abstractmethod
    def state_with(model: Any, graph: Graph) -> Any:
        """The state of `model`, with `graph` in place of its PyTorch weights."""

    def fit(self, source: Data, *unused: Any, **options: Any) -> Self:
        raise self._untrainable()

    def describe(self) -> dict[str, str]:
        exported = f"ONNX, {self.graph.precision}, {self.graph.content.nbytes / 1e6:.1f} MB"
        return super().describe() | {"network": exported}  # type: ignore[safe-super]

    def _untrainable(self) -> InputError:
        return InputError(
            f"{self.method.name}: an exported network cannot be trained. Teach the model that it came from, "
            "and export that again."
        )


class ExportedFeatures(NetworkFeatures):
    kind: Literal["exported network"] = "exported network"  # type: ignore[assignment]
    graph: Graph

    def embed(self, examples: np.ndarray) -> np.ndarray:
        if list(examples.shape[1:]) != self.graph.session.get_inputs()[0].shape[1:]:
            raise InputError(
                "reference: its windows are not of the size that the network was exported for. "
                "Adapt the model that it came from, and export that again."
            )
        return self.graph(examples)[0]


class ExportedNetworkModel(Exported, NetworkModel):
    """It can be adapted again, and loses a sensor as any model does: the head is refitted round the same graph."""

    @property
    def graph(self) -> Graph:
        return self._state.judge.features.graph

    @staticmethod
    def source(model: NetworkModel) -> Source:
        memory, features = model._adapted.memory, model._state.judge.features
        windows = np.concatenate([memory.reference.windows, memory.shots.windows])
        grouped = features.inputs(windows[evenly(len(windows), N_WINDOWS)] / model._adapted.scales)
        examples = grouped.reshape(-1, *grouped.shape[2:])
        return Source(features.weights.module(), {"window": examples}, ("features",))

    @staticmethod
    def state_with(model: NetworkModel, graph: Graph) -> Any:
        def emptied(holder: Any) -> Any:
            return holder.model_copy(update={"weights": holder.weights.model_copy(update={"arrays": {}})})

        adapted = model._adapted
        fields = {name: value for name, value in emptied(adapted.judge.features) if name != "kind"}
        judge = adapted.judge.model_copy(update={"features": ExportedFeatures(**fields, graph=graph)})
        pretrained = emptied(model.pretrained) if model.pretrained else None
        return Learnt(pretrained=pretrained, adapted=adapted.model_copy(update={"judge": judge}))

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        def learn(training: Training, settings: Any, pretrained: Any) -> Judge:
            return learn_again(training, settings, self._state.judge.features)

        frozen = NetworkModel(replace(self.method, learn=learn), self.settings, self.learnt)
        return type(self)(self.method, self.settings, frozen.adapt(reference, shots, unlabelled).learnt)

    def with_settings(self, settings: Any) -> Self:
        raise self._untrainable()


class ExportedImageModel(Exported, ImageModel):
    """It can be adapted to a specimen's reference, but not to shots."""

    @property
    def graph(self) -> Graph:
        return self._state.knowledge.stager.graph

    @staticmethod
    def source(model: ImageModel) -> Source:
        from spanwise.nn.exporting import Reading

        network, known = model._network, model._state.source or model._state.shots
        levels_db, images = aligned(known.features[evenly(len(known), N_IMAGES)], network.usual_db)
        return Source(
            Reading(*network._module), {"levels_db": levels_db, "aligned": images}, ("probabilities", "attention")
        )

    @staticmethod
    def state_with(model: ImageModel, graph: Graph) -> Any:
        state, network = model._state, model._network
        stager = type(network)(**dict(network) | {"weights": {}, "graph": graph})
        # The images that it was trained on would be most of the file, and nothing reads them again.
        light = {
            name: examples.model_copy(update={"features": examples.features[:, :0]})
            for name in ("source", "shots")
            if (examples := getattr(state, name))
        }
        return state.model_copy(update={**light, "knowledge": state.knowledge.model_copy(update={"stager": stager})})

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        if shots is not None:
            raise self._untrainable()
        return super().adapt(reference, None, unlabelled)

    def _taught(self, state: Any, **hints: Any) -> Self:
        raise self._untrainable()


FAMILIES: dict[type[Model], type[Exported]] = {NetworkModel: ExportedNetworkModel, ImageModel: ExportedImageModel}


def exported_method(method: Method) -> Method:
    """The method as its exported models have it."""
    for family, exported in FAMILIES.items():
        if issubclass(method.family, family):
            return replace(method, family=exported, extra="onnx")
    raise InputError(f"{method.name}: it has no network to export, and runs without PyTorch. Use the model as it is.")
