"""Adapts an encoder to one structure's windows, and puts a head on it."""

from typing import TYPE_CHECKING

import numpy as np

from spanwise.features.choosing import BAND
from spanwise.features.examples import Training, evenly
from spanwise.methods.calibration import try_ridge
from spanwise.methods.damping import Damping
from spanwise.methods.judge import UNLABELLED_WEIGHT, Described, Judge, describe
from spanwise.methods.neural.features import Extras, NetworkFeatures, Weights, need_torch
from spanwise.methods.neural.inputs import Inputs
from spanwise.methods.neural.settings import NetworkSettings
from spanwise.methods.ridge import Classifier

if TYPE_CHECKING:
    from spanwise.nn.encoders import Encoder
    from spanwise.nn.few_shot import Labelled

N_STATISTICS_EXAMPLES = 128
DAMPING = 0.1
PENALTY = 0.01


def learn_network(training: Training, settings: NetworkSettings, pretrained: Weights | None = None) -> Judge:
    """Adapt the pretrained encoder, or a random one, and fine-tune it if the settings say so."""
    inputs, extras = learn_inputs(training, settings), learn_extras(training, settings)
    encoder = adapted_encoder(training, settings, pretrained, inputs)
    classifier = None
    if settings.tune_epochs and training.n_classes > 1:
        from spanwise.nn.few_shot import fine_tune

        head = fine_tune(encoder, labelled(training, inputs, extras), training.n_classes, settings)[0].head
        weights, bias = (each.detach().numpy().astype(float) for each in (head.weight, head.bias))
        classifier = Classifier(weights=weights.T, bias=bias, sharpness=1)
    built = settings.model_copy(update={"n_inputs": inputs.n_inputs})
    features = NetworkFeatures(inputs=inputs, weights=Weights.of(encoder, built), extras=extras)
    return learn_head(training, features, settings, classifier if settings.head == "softmax" else None)


def learn_again(training: Training, settings: NetworkSettings, known: NetworkFeatures) -> Judge:
    """For other channels or another noise: a new whitener and a ridge head round the same encoder."""
    inputs = learn_inputs(training, settings).model_copy(update={"n_inputs": known.inputs.n_inputs})
    return learn_head(training, known.model_copy(update={"inputs": inputs}), settings)


def learn_inputs(training: Training, settings: NetworkSettings) -> Inputs:
    n_inputs = training.baseline.shape[1] if settings.other_channels == "stem" else settings.n_inputs
    low, high = (edge / training.sample_rate_hz for edge in training.band_hz)
    inputs = Inputs.learn(training.baseline, (low, high), n_inputs, settings.whiten, settings.compression)
    return inputs if not settings.n_filters or np.isclose(high, BAND[1], 0.02) else inputs.reaching(BAND[1])


def learn_extras(training: Training, settings: NetworkSettings) -> Extras:
    """Standardise `extra_features`, which `NetworkModel` puts first among the covariates."""
    places = tuple(range(len(settings.extra_features)))
    values = np.ma.masked_invalid(np.concatenate([training.reference.covariates, training.shots.covariates]))
    values = values[:, list(places)]
    spreads = values.std(axis=0).filled(0)
    # One column must not drown among hundreds of learnt features.
    wanted = settings.extra_weight * np.sqrt((settings.n_filters + settings.widths[-1]) / max(1, len(places)))
    gains = np.divide(wanted, spreads, out=np.zeros_like(spreads), where=spreads > 0)
    return Extras(places=places, centre=values.mean(axis=0).filled(0), gains=gains)


def adapted_encoder(
    training: Training, settings: NetworkSettings, pretrained: Weights | None, inputs: Inputs
) -> "Encoder":
    """A copy of the pretrained encoder or a new one, with the stem and the statistics that this structure needs."""
    need_torch()
    import torch

    from spanwise.nn.encoders import measure_statistics, new_encoder

    encoder = new_encoder(settings.model_copy(update={"n_inputs": inputs.n_inputs}), settings.seed)
    kept = pretrained.module().state_dict() if pretrained else {}
    own = encoder.state_dict()
    fitting = {name: tensor for name, tensor in kept.items() if tensor.shape == own[name].shape}
    encoder.load_state_dict(own | fitting)
    if settings.statistics != "source" or len(fitting) < len(own):
        windows = np.concatenate([each.windows[evenly(len(each), 32)] for each in (training.reference, training.shots)])
        examples = torch.as_tensor(inputs(windows)).flatten(0, 1)
        chosen = np.random.default_rng(0).permutation(len(examples))[:N_STATISTICS_EXAMPLES]
        measure_statistics(encoder, [examples[chosen]])
    return encoder


def labelled(training: Training, inputs: Inputs, extras: Extras) -> "Labelled":
    """The shots as a network takes them. Where none is healthy, some of the reference stands in."""
    from spanwise.features.controls import Nothing
    from spanwise.nn.few_shot import Labelled

    described = Described.of(training, Nothing())
    shots = training.shots.joined(training.reference.take(described.stand_ins))
    return Labelled(inputs(shots.windows), extras(shots.covariates), described.classes)


def learn_head(
    training: Training, features: NetworkFeatures, settings: NetworkSettings, classifier: Classifier | None = None
) -> Judge:
    """Unless given a classifier, ridge in a metric that plays down what varies within one state."""
    features = features.model_copy(update={"gains": None})
    described = Described.of(training, features)
    if classifier is None and settings.head in ("ridge", "softmax"):
        gains = _gains(described, features, settings)
        features, described = features.model_copy(update={"gains": gains}), described.mapped(lambda rows: rows * gains)
    if classifier is None and training.n_classes > 1:
        unlabelled = describe(features, training.unlabelled).reshape(-1, described.reference.shape[1])
        centre = described.shots.mean(axis=0)
        points = described.shots - centre
        duals = Damping.learn(described.nuisance(unlabelled, UNLABELLED_WEIGHT), DAMPING).duals(points)
        classifier = try_ridge(duals @ points.T, described.split(), PENALTY).classifier(duals, centre)
    return Judge(features=features, classifier=classifier, familiarity=described.familiarity(DAMPING))


def _gains(described: Described, features: NetworkFeatures, settings: NetworkSettings) -> np.ndarray:
    """Factors that give the last stage's features and the extras their weights beside the bank's levels."""
    variances = np.concatenate([described.reference, described.shots]).var(axis=0)
    n_learnt = len(variances) - len(features.extras.places)
    kinds = np.full(len(variances), 2)
    kinds[:n_learnt] = np.arange(n_learnt) % (n_learnt // len(features.inputs.groups)) >= settings.n_filters
    totals = np.bincount(kinds, variances, 3)
    weights = np.array([1, settings.stage_weight if totals[0] else 1, settings.extra_weight])
    return (weights * np.sqrt(np.divide(totals[:2].sum(), totals, out=np.zeros(3), where=totals > 0)))[kinds]
