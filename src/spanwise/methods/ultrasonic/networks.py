"""A fine-tuned image network as a stager. PyTorch is imported only when one is trained or asked."""

from functools import cached_property
from types import ModuleType
from typing import Annotated, Any, Literal, get_args

import numpy as np
from pydantic import Field

from spanwise.methods.graph import Graph
from spanwise.records.errors import import_extra
from spanwise.records.stored import Array, Stored

Backbone = Literal["deit_small_patch16_224.fb_in1k", "resnet18.a1_in1k"]
DEIT, RESNET = get_args(Backbone)
#: timm would read any other suffix as a pickle.
WeightsFile = Annotated[str, Field(pattern=r"\.safetensors$")]


def fine_tuning() -> ModuleType:
    import_extra("timm", "deep", "An image network")
    return import_extra("spanwise.nn.fine_tuning", "deep", "An image network")


def aligned(features: np.ndarray, usual_db: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Images in dB and aligned, from features whose first two rows are each frequency's centre and spread.

    Where those are NaN there was no alignment, and `usual_db`, the same for all specimens, takes their place.
    """
    features = features.astype(np.float32)
    centres, spreads = (np.nan_to_num(features[:, row, :, None], nan=usual_db[row]) for row in (0, 1))
    return features[:, 2:], (features[:, 2:] - centres) / spreads


class Architecture(Stored):
    backbone: Backbone
    weights: WeightsFile | None
    n_classes: int
    frequency_module: bool


class Network(Stored):
    """Only the weights that were trained. The frozen ones are fetched again, and checked against `frozen_digest`."""

    kind: Literal["network"] = "network"
    architecture: Architecture
    frozen_digest: str
    weights: dict[str, Array]
    usual_db: tuple[float, float]
    history: tuple[dict[str, float], ...]
    #: In an exported model, the whole network, in place of `weights`.
    graph: Graph | None = None

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.look(features)[0]

    def look(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, and each patch's share of the network's attention, shape (n_rows, n_high, n_wide)."""
        images = aligned(features, self.usual_db)
        if self.graph is None:
            return fine_tuning().infer(self._module, *images)
        probabilities, shares = self.graph(*images)
        return probabilities.astype(float), shares

    def describe(self) -> str:
        return f"{self.architecture.backbone}, fine-tuned for {len(self.history)} epochs"

    @cached_property
    def _module(self) -> Any:
        return fine_tuning().restore(self.architecture.model_dump(), self.weights, self.frozen_digest)
