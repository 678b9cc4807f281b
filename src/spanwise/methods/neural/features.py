"""A trained encoder as a source of features."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from spanwise.features.featurizer import Featurizer
from spanwise.methods.neural.inputs import Inputs
from spanwise.nn.settings import EncoderSettings
from spanwise.records.errors import import_extra
from spanwise.records.stored import Array, Stored

if TYPE_CHECKING:
    from spanwise.nn.encoders import Encoder


def need_torch() -> None:
    import_extra("torch", "deep", "A neural network")


class Weights(Stored):
    """An encoder: how it is built, and its weights by name."""

    settings: EncoderSettings
    arrays: dict[str, Array]

    @classmethod
    def of(cls, encoder: "Encoder", settings: EncoderSettings) -> "Weights":
        from spanwise.nn.encoders import weights_of

        built = EncoderSettings(**{name: getattr(settings, name) for name in EncoderSettings.model_fields})
        return cls(settings=built, arrays=weights_of(encoder))

    def module(self) -> "Encoder":
        """A new PyTorch module, in evaluation mode."""
        need_torch()
        from spanwise.nn.encoders import new_encoder

        return new_encoder(self.settings, weights=self.arrays)

    @cached_property
    def embed(self) -> Callable[[np.ndarray], np.ndarray]:
        """From (n, n_inputs, n_samples) to (n, n_features)."""
        module = self.module()
        from spanwise.nn.inference import Embedder

        return Embedder(module, self.settings)


class Extras(Stored):
    """Covariates that join the features: their places, and what standardises them. A missing one is average."""

    places: tuple[int, ...]
    centre: Array
    gains: Array

    def __call__(self, covariates: np.ndarray) -> np.ndarray:
        return np.nan_to_num((covariates[:, list(self.places)] - self.centre) * self.gains, posinf=0, neginf=0)


class NetworkFeatures(Featurizer):
    """The encoder's features of each group of channels, side by side, and then the extras, times their gains."""

    kind: Literal["network"] = "network"
    inputs: Inputs
    weights: Weights
    extras: Extras
    gains: Array | None = None

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        grouped = self.inputs(windows)
        embedded = self.embed(grouped.reshape(-1, *grouped.shape[2:]))
        joined = np.column_stack([embedded.reshape(len(windows), -1), self.extras(covariates)])
        return joined if self.gains is None else joined * self.gains

    def embed(self, examples: np.ndarray) -> np.ndarray:
        """The only step that needs PyTorch."""
        return self.weights.embed(examples)
