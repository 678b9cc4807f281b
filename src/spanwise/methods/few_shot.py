"""The default's classifier: a metric learnt from the structure, then ridge on shots and unlabelled recordings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from spanwise.features.examples import deviations, group_means
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.calibration import PRIOR_SHARPNESS, Trial, ridge_learner, try_learner, try_ridge
from spanwise.methods.damping import Damping
from spanwise.methods.judge import UNLABELLED_WEIGHT, Described, describe
from spanwise.methods.metric import Metric
from spanwise.methods.propagation import Propagation, nearness_in_time, one_class_each, trusted_ties
from spanwise.methods.ridge import Classifier, Learner
from spanwise.methods.vibration_settings import VibrationSettings

#: With more shots than this, guessing labels costs more than it can add.
MOST_SHOTS_TO_PROPAGATE = 400
#: Guesses are dropped when they raise the loss of held-out shots by this factor.
HARMFUL_LOSS = 1.25
#: Where no recording can be held out to show it: a lead in score is surer once the noise has been decorrelated.
UNTRIED_SHARPNESS = 13.0
#: Broad changes are stressed in full, and not at all, at these shares of the held-out loss without them.
BROAD_LOSSES = (0.83, 0.95)
MOST_BROAD_GAIN = 20.0
#: So much of a loss can be saved by chance.
CHANCE_LOSS = 5.0


def learn_classes(
    described: Described, features: VibrationFeatures, settings: VibrationSettings
) -> tuple[Metric | None, Classifier]:
    unlabelled = describe(features, described.training.unlabelled).reshape(-1, described.shots.shape[1])
    metric, corrections = None, np.ones(1)
    if settings.decorrelate or settings.unit_length or settings.weigh_bins:
        nuisance, within = described.nuisance(unlabelled), deviations(described.shots, described.classes)
        if not len(nuisance) + len(within):
            within = described.shots - described.shots.mean(axis=0)
        origin = described.baseline.mean(axis=0).reshape(features.cross.shape)
        metric = Metric.learn(origin, nuisance, within, settings.decorrelate, settings.unit_length)
        described, unlabelled = described.mapped(metric), metric(unlabelled)
    if metric and settings.broaden and (gain := _broad_gain(metric, described, settings.penalty)):
        metric = metric.model_copy(update={"broad_gain": gain})
        described, unlabelled = described.mapped(metric.broadened), metric.broadened(unlabelled)
    if metric and settings.weigh_bins:
        weights, corrections = _bin_weights(metric, described, described.nuisance(unlabelled))
        metric, gains = metric.model_copy(update={"weights": weights}), metric.by_feature(weights)
        described, unlabelled = described.mapped(lambda rows: rows * gains), unlabelled * gains

    uses_unlabelled = len(unlabelled) and (settings.tie != "none" or settings.propagate)
    means = group_means(unlabelled, described.training.unlabelled.recordings) if uses_unlabelled else unlabelled[:0]
    centre = described.shots.mean(axis=0)
    points = np.concatenate([described.shots, means]) - centre
    duals = Damping.learn(described.nuisance(unlabelled, UNLABELLED_WEIGHT), settings.damping).duals(points)
    gram, held_out = duals @ points.T, ((described.shots - centre) * corrections) @ duals.T
    shots = described.split()
    prior = UNTRIED_SHARPNESS if settings.decorrelate and not shots.independent else PRIOR_SHARPNESS
    attempt = partial(try_learner, gram=held_out, shots=shots, prior=prior)
    if len(means):
        return metric, _try_unlabelled(gram, attempt, described, settings).classifier(duals, centre)
    return metric, attempt(ridge_learner(gram, shots, settings.penalty)).classifier(duals, centre)


def _broad_gain(metric: Metric, described: Described, penalty: float) -> float:
    """Traffic drifts in what is broad in frequency, and temperature in what is narrow. Other recordings tell which."""
    if not (shots := described.split()).independent:
        return 0.0
    narrow = described.shots - described.shots.mean(axis=0)
    broad = metric.model_copy(update={"broad_gain": MOST_BROAD_GAIN}).broadened(narrow)
    before, after = (try_ridge(rows @ rows.T, shots, penalty).loss for rows in (narrow, broad))
    return float((1 + MOST_BROAD_GAIN) ** np.interp((after + CHANCE_LOSS) / (before + 1e-9), BROAD_LOSSES, (1, 0)) - 1)


def _bin_weights(metric: Metric, described: Described, nuisance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and for each shot the factors that turn them into those learnt without its fold."""
    shots, classes, folds = described.shots, described.classes, described.split().folds
    weights, corrections = metric.bin_weights(shots, classes, nuisance), np.ones_like(shots)
    for fold in range(folds.max() + 1):
        without = metric.bin_weights(shots[folds != fold], classes[folds != fold], nuisance)
        ratios = np.square(without / weights * weights.mean() / without.mean())
        corrections[folds == fold] = metric.by_feature(ratios)
    return weights, corrections


def _try_unlabelled(
    gram: np.ndarray, attempt: Callable[[Learner], Trial], described: Described, settings: VibrationSettings
) -> Trial:
    training, shots = described.training, described.split()
    recordings, sizes = np.unique(training.unlabelled.recordings, return_counts=True)
    same = (described.recordings[:, None] == recordings) & (settings.tie != "none")
    numbers = np.append(described.recordings, recordings)
    nearness = nearness_in_time(numbers, training.times_s) if settings.by_time else None
    propagation = Propagation(gram, shots, trusted_ties(gram, shots.classes, same), sizes, settings.penalty, nearness)
    trial = attempt(propagation.tied)
    if settings.propagate and len(shots.classes) <= MOST_SHOTS_TO_PROPAGATE:
        guessed = attempt(propagation.guessed)
        # Only shots held out by recording can show that the guesses went wrong.
        trial = trial if shots.independent and guessed.loss > HARMFUL_LOSS * trial.loss else guessed
    surveys = training.surveys[described.recordings]
    if settings.tie == "survey" and one_class_each(surveys, shots.classes):
        same = (surveys[:, None] == training.surveys[recordings]) & (surveys[:, None] >= 0)
        if (ties := trusted_ties(gram, shots.classes, same)).any():
            # Held out, every shot would take its whole survey with it, so the sharpness stays that found above.
            return replace(trial, learner=replace(propagation, ties=ties | propagation.ties).tied)
    return trial
