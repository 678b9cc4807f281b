"""The default for vibration, and the plain cross-spectral recipe that it is built on."""

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from spanwise.features.examples import Training, deviations, evenly, group_means
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.calibration import Trial, try_learner, try_ridge
from spanwise.methods.damping import Damping, damped_gram
from spanwise.methods.detection.settings import DetectionSettings
from spanwise.methods.judge import Described, Judge, describe
from spanwise.methods.propagation import Propagation, one_class_each, trusted_ties
from spanwise.methods.ridge import Classifier
from spanwise.methods.windowed import WindowedSettings
from spanwise.records import InputError

FRAMES_PER_WINDOW = 8
UNLABELLED_WEIGHT = 0.5
#: The spectral shares that are tried, and how likely each is before the shots are seen.
SPECTRAL_PRIOR = {0.0: 0.3, 0.2: 0.55, 0.5: 0.12, 0.9: 0.03}
#: Held-out shots share their survey's weather, which flatters the spectra, so their evidence is discounted.
EVIDENCE_WEIGHT = 0.3
#: With more shots than this, guessing labels costs more than it can add.
MOST_SHOTS_TO_PROPAGATE = 400
N_SHIFTED_WINDOWS = 48


class RecipeSettings(WindowedSettings):
    n_frame: int | None = Field(None, ge=16, description="Samples in a spectral frame. Default: an eighth of a window.")
    damping: float = Field(
        0.3, gt=0, allow_inf_nan=False, description="Lower values play down more of what varies in healthy windows."
    )
    penalty: float = Field(0.01, gt=0, allow_inf_nan=False, description="The ridge penalty, relative to the kernel.")


class VibrationSettings(DetectionSettings, RecipeSettings):
    check_sensors: bool = Field(True, description=WindowedSettings.model_fields["check_sensors"].description)
    match_noise: bool = Field(True, description=WindowedSettings.model_fields["match_noise"].description)
    spectral_weight: float | None = Field(
        None,
        ge=0,
        lt=1,
        description="The share of each channel's own spectrum in the evidence. Default: from the shots.",
    )
    tie: Literal["survey", "recording", "none"] = Field(
        "survey", description="Unlabelled windows take the label of a shot from the same survey, or recording, or none."
    )
    propagate: bool = Field(True, description="Guess the other unlabelled recordings' labels, if held-out shots gain.")
    resonances: bool = Field(True, description="Measure novelty on the spectra's narrow details, which traffic spares.")
    weather_shift: float = Field(
        0.015,
        ge=0,
        le=0.2,
        description="The relative change of all frequencies that is put down to weather, not novel.",
    )


def frame_length(training: Training, wanted: int | None = None) -> int:
    n_samples = training.baseline.shape[-1]
    n_frame = wanted or max(32, 2 ** round(np.log2(n_samples / FRAMES_PER_WINDOW)))
    low_hz, high_hz = training.band_hz
    if n_frame > n_samples / 2 or (high_hz - low_hz) * n_frame < 2 * training.sample_rate_hz:
        raise InputError(
            f"n_frame: frames of {n_frame} samples must fit twice in a window of {n_samples}, and give two bins "
            f"between {low_hz:g} and {high_hz:g} Hz. Change n_frame, window_s or band_hz."
        )
    return n_frame


def learn_recipe(training: Training, settings: RecipeSettings) -> Judge:
    plain = VibrationSettings(**settings.model_dump(), spectral_weight=0, tie="none", propagate=False, resonances=False)
    return learn_vibration(training, plain)


def learn_vibration(training: Training, settings: VibrationSettings) -> Judge:
    several = training.baseline.shape[1] > 1
    fused = several and settings.spectral_weight != 0
    features = VibrationFeatures.learn(
        training, frame_length(training, settings.n_frame), several, fused or not several
    )
    described = Described.of(training, features)
    unlabelled = describe(features, training.unlabelled).reshape(-1, described.shots.shape[1])
    # A stand-in that had shaped the metric would look less noisy than any new healthy window.
    varying = np.delete(described.reference, described.stand_ins, axis=0)
    nuisance = np.concatenate(
        [
            deviations(varying, np.zeros(len(varying))),
            UNLABELLED_WEIGHT * deviations(unlabelled, training.unlabelled.recordings),
        ]
    )
    if fused:
        features = features.model_copy(
            update={"spectral_gain": _spectral_gain(described, nuisance, features.n_cross, settings)}
        )
        gains = np.where(np.arange(nuisance.shape[1]) < features.n_cross, 1, features.spectral_gain)
        described, unlabelled, nuisance = (
            described.mapped(lambda rows: rows * gains),
            unlabelled * gains,
            nuisance * gains,
        )
    classifier = _learn_classifier(described, unlabelled, nuisance, settings) if training.n_classes > 1 else None
    if not settings.resonances:
        return Judge(features=features, classifier=classifier, familiarity=described.familiarity(settings.damping))
    # The two parts count alike here, whatever share the shots gave them.
    parts = features.parts(features.details(described.baseline))
    detail_gains = np.concatenate([np.full(part[0].size, (part.var(axis=0).sum() + 1e-12) ** -0.5) for part in parts])
    weather = features.details(_shift(features, training, settings.weather_shift))[0] * detail_gains
    familiarity = described.mapped(lambda rows: features.details(rows) * detail_gains).familiarity(
        settings.damping, weather
    )
    return Judge(features=features, classifier=classifier, familiarity=familiarity, detail_gains=detail_gains)


def _shift(features: VibrationFeatures, training: Training, share: float) -> np.ndarray:
    """The mean change of the features, shape (1, n_features), when every frequency falls by `share`."""
    windows = training.baseline[evenly(len(training.baseline), N_SHIFTED_WINDOWS)]
    n_samples = windows.shape[-1]
    slower = np.fft.irfft(np.fft.rfft(windows), round(n_samples * (1 + share)))[..., :n_samples]
    return (features(slower) - features(windows)).mean(axis=0, keepdims=True, dtype=float)


def _spectral_gain(described: Described, nuisance: np.ndarray, n_cross: int, settings: VibrationSettings) -> float:
    """The factor that gives the spectral features their share of the baseline's variance."""
    variances = described.baseline.var(axis=0) + 1e-12
    parity = variances[:n_cross].sum() / variances[n_cross:].sum()
    shares, belief = np.array(list(SPECTRAL_PRIOR)), np.log(list(SPECTRAL_PRIOR.values()))
    if (
        settings.spectral_weight is None
        and described.training.n_classes > 1
        and (shots := described.split()).independent
    ):
        rows = np.concatenate([nuisance, described.shots - described.shots.mean(axis=0)])
        cross, spectral = (part @ part.T for part in (rows[:, :n_cross], rows[:, n_cross:]))
        for place, share in enumerate(shares):
            gram = damped_gram((1 - share) * cross + share * parity * spectral, nuisance.shape, settings.damping)
            belief[place] -= EVIDENCE_WEIGHT * try_ridge(gram, shots, settings.penalty).loss
    share = settings.spectral_weight or np.average(shares, weights=np.exp(belief - belief.max()))
    # Never quite zero, which would leave the features out.
    return float(np.sqrt(parity * max(share, 1e-6) / (1 - share)))


def _learn_classifier(
    described: Described, unlabelled: np.ndarray, nuisance: np.ndarray, settings: VibrationSettings
) -> Classifier:
    uses_unlabelled = len(unlabelled) and (settings.tie != "none" or settings.propagate)
    means = group_means(unlabelled, described.training.unlabelled.recordings) if uses_unlabelled else unlabelled[:0]
    centre = described.shots.mean(axis=0)
    points = np.concatenate([described.shots, means]) - centre
    duals = Damping.learn(nuisance, settings.damping).duals(points)
    gram = duals @ points.T
    trial = (
        _try_unlabelled(gram, described, settings)
        if len(means)
        else try_ridge(gram, described.split(), settings.penalty)
    )
    return trial.classifier(duals, centre)


def _try_unlabelled(gram: np.ndarray, described: Described, settings: VibrationSettings) -> Trial:
    training, shots = described.training, described.split()
    recordings = np.unique(training.unlabelled.recordings)
    same = (described.recordings[:, None] == recordings) & (settings.tie != "none")
    propagation = Propagation(gram, shots, trusted_ties(gram, shots.classes, same), settings.penalty)
    trials = [try_learner(propagation.tied, gram, shots)]
    # Only shots held out by recording can show that the guesses went wrong.
    if settings.propagate and shots.independent and len(shots.classes) <= MOST_SHOTS_TO_PROPAGATE:
        trials.append(try_learner(propagation.guessed, gram, shots))
    trial = min(trials, key=lambda trial: trial.loss)
    surveys = training.surveys[described.recordings]
    if settings.tie == "survey" and one_class_each(surveys, shots.classes):
        same = (surveys[:, None] == training.surveys[recordings]) & (surveys[:, None] >= 0)
        if (ties := trusted_ties(gram, shots.classes, same)).any():
            # Held out, every shot would take its whole survey with it, so the sharpness stays that found above.
            return replace(trial, learner=replace(propagation, ties=ties | propagation.ties).tied)
    return trial
