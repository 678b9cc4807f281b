"""The features of the controls and peers that the default is measured against."""

from functools import cached_property
from typing import Any, Literal

import numpy as np

from spanwise import dsp
from spanwise.features.featurizer import Featurizer
from spanwise.records.errors import import_extra
from spanwise.records.stored import Array


class Nothing(Featurizer):
    kind: Literal["nothing"] = "nothing"

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return np.zeros((len(windows), 1))


class Loudness(Featurizer):
    kind: Literal["loudness"] = "loudness"

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return np.log(np.square(windows).mean(axis=-1) + 1e-30)


class Covariates(Featurizer):
    """The rows' covariates, with the shots' mean where one is missing."""

    kind: Literal["covariates"] = "covariates"
    usual: Array

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(covariates), self.usual, covariates)


class LogSpectrum(Featurizer):
    kind: Literal["log-spectrum"] = "log-spectrum"
    n_frame: int
    bins: tuple[int, int]

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        density = dsp.power_spectrum(windows, 1.0, self.n_frame)[1][..., slice(*self.bins)]
        return np.log(density + 1e-30).reshape(len(windows), -1)


class MiniRocket(Featurizer):
    """aeon's MiniRocket transform, with its fitted dilations and biases."""

    kind: Literal["minirocket"] = "minirocket"
    shape: tuple[int, int]
    parameters: tuple[Array, ...]

    @classmethod
    def learn(cls, windows: np.ndarray, seed: int) -> "MiniRocket":
        return cls(shape=windows.shape[1:], parameters=_minirocket(random_state=seed).fit(windows).parameters)

    @cached_property
    def _transformer(self) -> Any:
        # aeon restores a transformer only from a pickle, so one is fitted and then given the stored parameters.
        transformer = _minirocket(n_kernels=84).fit(np.random.default_rng(0).normal(size=(1, *self.shape)))
        transformer.parameters = self.parameters
        return transformer

    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        return self._transformer.transform(windows)


def _minirocket(**arguments: int) -> Any:
    module = import_extra("aeon.transformations.collection.convolution_based", "baselines", "minirocket")
    return module.MiniRocket(**arguments)
