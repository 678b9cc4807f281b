"""The default for vibration, and the plain cross-spectral recipe that it is built on."""

import numpy as np
from pydantic import Field

from spanwise.features.examples import Training, deviations
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.damping import Damping
from spanwise.methods.judge import Described, Judge, describe
from spanwise.methods.ridge import learn_classifier
from spanwise.methods.windowed import WindowedSettings
from spanwise.records import InputError

FRAMES_PER_WINDOW = 8
UNLABELLED_WEIGHT = 0.5


class RecipeSettings(WindowedSettings):
    n_frame: int | None = Field(None, ge=16, description="Samples in a spectral frame. Default: an eighth of a window.")
    damping: float = Field(
        0.3,
        gt=0,
        allow_inf_nan=False,
        description="Lower values play down more of what varies in healthy windows.",
    )
    penalty: float = Field(0.01, gt=0, allow_inf_nan=False, description="The ridge penalty, relative to the kernel.")


class VibrationSettings(RecipeSettings):
    spectral_weight: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The share of each channel's own spectrum in the evidence. Default: from the shots.",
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
    return learn_vibration(training, VibrationSettings(**settings.model_dump(), spectral_weight=0))


def learn_vibration(training: Training, settings: VibrationSettings) -> Judge:
    several = training.baseline.shape[1] > 1
    features = VibrationFeatures.learn(
        training,
        frame_length(training, settings.n_frame),
        several,
        not several or settings.spectral_weight != 0,
    )
    described = Described.of(training, features)
    classifier = None
    if training.n_classes:
        nuisance = [described.reference - described.reference.mean(axis=0)] if len(training.reference) else []
        if len(training.unlabelled):
            nuisance.append(
                UNLABELLED_WEIGHT * deviations(describe(features, training.unlabelled), training.unlabelled.recordings)
            )
        damping = Damping.learn(np.concatenate([described.shots[:0], *nuisance]), settings.damping)
        centred = described.shots - described.shots.mean(axis=0)
        classifier = learn_classifier(described.shots, damping.duals(centred), described.split(), [settings.penalty])
    return Judge(features=features, classifier=classifier, familiarity=described.familiarity(settings.damping))
