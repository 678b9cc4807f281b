"""How the neural baselines adapt, where that is not as the bridge paper's own method does."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.features.examples import Training, each_class, group_means
from spanwise.methods.calibration import Trial, try_learner
from spanwise.methods.judge import Described, Judge
from spanwise.methods.neural import learning
from spanwise.methods.neural.features import NetworkFeatures, Weights
from spanwise.methods.neural.inputs import Inputs
from spanwise.methods.neural.settings import NetworkSettings
from spanwise.methods.ridge import Classifier, Fit
from spanwise.records import InputError

if TYPE_CHECKING:
    from spanwise.nn.encoders import Encoder
    from spanwise.nn.few_shot import Labelled

#: MAML's inner steps take all their examples at once.
MOST_SUPPORT_EXAMPLES = 256

#: Trains an encoder in place on the shots, and gives a head's weights and biases.
Adaptation = Callable[["Encoder", "Labelled", Inputs], tuple[np.ndarray, np.ndarray]]


def learn_pretrained(training: Training, settings: NetworkSettings, pretrained: Weights | None = None) -> Judge:
    return learning.learn_network(training, settings, _required(pretrained, settings))


def learn_protonet(training: Training, settings: NetworkSettings, pretrained: Weights | None = None) -> Judge:
    judge = learn_pretrained(training, settings, pretrained)
    if training.n_classes < 2:
        return judge
    described = Described.of(training, judge.features)
    centre = described.shots.mean(axis=0)
    points = described.shots - centre
    duals = points / max(1e-12, np.square(points).sum(axis=1).mean())
    classifier = nearest_mean(duals @ points.T, described).classifier(duals, centre)
    return judge.model_copy(update={"classifier": classifier})


def nearest_mean(gram: np.ndarray, described: Described) -> Trial:
    """Half the negative squared distance to each class's mean, less what all classes share."""
    shots = described.split()

    def learner(kept: np.ndarray) -> Fit:
        means = np.zeros((len(gram), shots.n_classes))
        means[kept] = group_means(np.eye(kept.sum()), shots.classes[kept]).T
        bias = -(means * (gram @ means)).sum(axis=0) / 2
        return Fit(means, bias, gram @ means + bias)

    return try_learner(learner, gram, shots)


def learn_maml(training: Training, settings: NetworkSettings, pretrained: Weights | None = None) -> Judge:
    def adapt(encoder: "Encoder", shots: "Labelled", inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        from spanwise.nn.baselines.adapting import take_inner_steps

        rows = each_class(shots.classes, max(1, MOST_SUPPORT_EXAMPLES // len(inputs.groups) // training.n_classes))
        return take_inner_steps(encoder, type(shots)(*(part[rows] for part in vars(shots).values())), settings)

    return learn_by(adapt, training, settings, _required(pretrained, settings))


def learn_by(adapt: Adaptation, training: Training, settings: NetworkSettings, pretrained: Weights | None) -> Judge:
    """As `learn_network`, with `adapt` in place of fine-tuning."""
    inputs, extras = learning.learn_inputs(training, settings), learning.learn_extras(training, settings)
    encoder = learning.adapted_encoder(training, settings, pretrained, inputs)
    classifier = None
    if training.n_classes > 1:
        weights, bias = adapt(encoder, learning.labelled(training, inputs, extras), inputs)
        classifier = Classifier(weights=weights, bias=bias, sharpness=1)
    built = settings.model_copy(update={"n_inputs": inputs.n_inputs})
    features = NetworkFeatures(inputs=inputs, weights=Weights.of(encoder, built), extras=extras)
    return learning.learn_head(training, features, settings, None if settings.head == "ridge" else classifier)


def _required(pretrained: Weights | None, settings: Any) -> Weights:
    if pretrained is None:
        raise not_fitted(f"objective {settings.objective}")
    return pretrained


def not_fitted(name: str) -> InputError:
    return InputError(
        f"{name}: it learns from other structures first, and has been given none. Fit it on a source, or use the "
        "method `vibration` or `cnn`, which need none."
    )
