"""What a study can measure of a model besides its answers."""

from collections.abc import Callable

import numpy as np

from spanwise.evaluate.protocols import Episode
from spanwise.methods import Model
from spanwise.methods.neural import NetworkModel
from spanwise.methods.neural.corpus import Corpus
from spanwise.methods.neural.distances import proxy_a_distance, sliced_wasserstein
from spanwise.methods.neural.features import NetworkFeatures
from spanwise.methods.neural.suitability import MOST_EXAMPLES, suits
from spanwise.methods.windowed import WindowedModel

COST = ("n_parameters", "flops")
DISCREPANCY = (
    "raw_proxy_a_distance",
    "raw_sliced_wasserstein",
    "proxy_a_distance",
    "sliced_wasserstein",
    "augmented_sliced_wasserstein",
    "effective_rank",
)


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


def discrepancy(fitted: Model, adapted: Model, episode: Episode) -> dict[str, float]:
    """From the source to the scored rows: as raw windows, in the fitted encoder's features, and when augmented."""
    if not isinstance(fitted, NetworkModel) or not len(episode.source):
        return {}
    sides = episode.source, episode.test.with_columns(label=None)
    plain, augmented = suits(*sides, fitted).distances.tail(2).to_dict("records")
    unwhitened = fitted.settings.of_fit().model_copy(update={"whiten": False})
    raw = [Corpus(side, unwhitened, most_examples=MOST_EXAMPLES).shard(0)[0] for side in sides]
    raw = [each[..., : min(side.shape[-1] for side in raw)].reshape(len(each), -1) for each in raw]
    return {
        "raw_proxy_a_distance": proxy_a_distance(*raw),
        "raw_sliced_wasserstein": sliced_wasserstein(raw[0], raw[1]),
        "proxy_a_distance": plain["proxy_a_distance"],
        "sliced_wasserstein": plain["sliced_wasserstein"],
        "augmented_sliced_wasserstein": augmented["sliced_wasserstein"],
        "effective_rank": plain["target_rank"],
    }


#: Each takes the model as fitted, the same one as adapted, and their episode.
MEASURES: dict[str, Callable[[Model, Model, Episode], dict[str, float]]] = {"cost": cost, "discrepancy": discrepancy}
