"""The default for vibration, and the plain cross-spectral recipe that it is built on."""

import numpy as np

from spanwise.features.examples import Training, evenly
from spanwise.features.vibration import VibrationFeatures
from spanwise.methods.few_shot import learn_classes
from spanwise.methods.judge import Described, Judge
from spanwise.methods.vibration_settings import RecipeSettings, VibrationSettings
from spanwise.records import InputError

FRAMES_PER_WINDOW = 8
N_SAMPLED_WINDOWS = 48
#: Past this purity, one direction crowds the others out of a plain matrix, and only the logarithm still shows them.
MOST_PURITY = 0.3
#: Traffic that the reference never saw changes the spectra's outline too, so its limits are wider.
OUTLINE_MARGIN = 2.0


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
    additions = dict.fromkeys(("decorrelate", "unit_length", "weigh_bins", "propagate", "resonances"), False)
    return learn_vibration(training, VibrationSettings(**settings.model_dump() | additions, logarithm=True, tie="none"))


def learn_vibration(training: Training, settings: VibrationSettings) -> Judge:
    features = _learn_features(training, settings)
    described = Described.of(training, features)
    metric, classifier = learn_classes(described, features, settings) if training.n_classes > 1 else (None, None)
    if settings.resonances:
        weather = features.details(_shift(features, training, settings.weather_shift))[0]
        familiarity = described.mapped(features.details).familiarity(settings.damping, weather)
        of_outline = described.mapped(features.outline).familiarity(settings.damping, margin=OUTLINE_MARGIN)
    else:
        familiarity, of_outline = described.familiarity(settings.damping), None
    return Judge(
        features=features, metric=metric, classifier=classifier, familiarity=familiarity, of_outline=of_outline
    )


def _learn_features(training: Training, settings: VibrationSettings) -> VibrationFeatures:
    n_frame, alone = frame_length(training, settings.n_frame), training.baseline.shape[1] == 1
    if alone or not settings.logarithm:
        plain = VibrationFeatures.learn(training, n_frame, False, settings.levels or alone)
        if alone or settings.logarithm is False:
            return plain
        windows = training.shots.windows if len(training.shots) else training.baseline
        if np.median(plain.cross.purity(plain(windows[evenly(len(windows), N_SAMPLED_WINDOWS)]))) <= MOST_PURITY:
            return plain
    return VibrationFeatures.learn(training, n_frame, True, 0)


def _shift(features: VibrationFeatures, training: Training, share: float) -> np.ndarray:
    """The mean change of the features, shape (1, n_features), when every frequency falls by `share`."""
    windows = training.baseline[evenly(len(training.baseline), N_SAMPLED_WINDOWS)]
    n_samples = windows.shape[-1]
    slower = np.fft.irfft(np.fft.rfft(windows), round(n_samples * (1 + share)))[..., :n_samples]
    return (features(slower) - features(windows)).mean(axis=0, keepdims=True, dtype=float)
