"""What a study can measure of a model besides its answers."""

from collections.abc import Callable

import numpy as np

from spanwise.evaluate.protocols import Episode
from spanwise.methods import Model
from spanwise.methods.neural.features import NetworkFeatures
from spanwise.methods.windowed import WindowedModel

COST = ("n_parameters", "flops")
DISCREPANCY = ()


def cost(fitted: Model, adapted: Model, episode: Episode) -> dict[str, float]:
    """A network's encoder: its parameters, and its operations on one window. Else the numbers that predicting reads."""
    if not isinstance(adapted, WindowedModel):
        return {}
    judge = adapted._adapted.judge
    if not isinstance(judge.features, NetworkFeatures):
        arrays: dict[str, np.ndarray] = {}
        judge.model_dump(mode="json", include={"features", "classifier"}, context=arrays)
        return {"n_parameters": sum(array.size for array in arrays.values())}
    encoder, inputs = judge.features.weights.module(), judge.features.inputs
    from spanwise.nn.baselines.sizing import count_flops, count_parameters

    shape = len(inputs.groups), inputs.n_inputs, adapted.preparation.n_samples
    return {"n_parameters": count_parameters(encoder), "flops": count_flops(encoder, shape)}


#: Each takes the model as fitted, the same one as adapted, and their episode.
MEASURES: dict[str, Callable[[Model, Model, Episode], dict[str, float]]] = {"cost": cost}
