"""Controls and peers: simple features, standardised, under ridge with its penalty chosen on held-out shots."""

import numpy as np

from spanwise import dsp
from spanwise.features import controls
from spanwise.features.examples import Training
from spanwise.features.featurizer import Featurizer
from spanwise.methods.calibration import try_ridge
from spanwise.methods.judge import Described, Judge
from spanwise.methods.vibration import frame_length
from spanwise.methods.windowed import WindowedSettings
from spanwise.records import InputError

#: The first wins a tie, as with one shot a class.
PENALTIES = (0.1, 0.01, 1.0, 0.001, 10.0)
DAMPING = 0.3


def learn_majority(training: Training, settings: WindowedSettings) -> Judge:
    return _learn_ridge(training, controls.Nothing(), balanced=False)


def learn_loudness(training: Training, settings: WindowedSettings) -> Judge:
    return _learn_ridge(training, controls.Loudness())


def learn_covariates(training: Training, settings: WindowedSettings) -> Judge:
    values = np.ma.masked_invalid(np.concatenate([training.shots.covariates, training.reference.covariates]))
    if not values.count():
        raise InputError("covariates: the records have none. Add a numeric column such as temperature_c.")
    return _learn_ridge(training, controls.Covariates(usual=values.mean(axis=0).filled(0)))


def learn_log_spectrum(training: Training, settings: WindowedSettings) -> Judge:
    n_frame = frame_length(training)
    bins = dsp.band_bins(n_frame, training.sample_rate_hz, training.band_hz)
    return _learn_ridge(training, controls.LogSpectrum(n_frame=n_frame, bins=(bins.start, bins.stop)))


def learn_minirocket(training: Training, settings: WindowedSettings) -> Judge:
    windows = training.shots.windows if len(training.shots) else training.baseline
    return _learn_ridge(training, controls.MiniRocket.learn(windows, settings.seed))


def _learn_ridge(training: Training, features: Featurizer, balanced: bool = True) -> Judge:
    described = Described.of(training, features)
    classifier = None
    if training.n_classes > 1:
        centre, variances = described.shots.mean(axis=0), described.shots.var(axis=0)
        centred = described.shots - centre
        duals = np.divide(centred, variances, out=np.zeros_like(centred), where=variances > 1e-12)
        gram, shots = duals @ centred.T, described.split()
        trials = [try_ridge(gram, shots, penalty, balanced) for penalty in PENALTIES]
        classifier = min(trials, key=lambda trial: trial.loss).classifier(duals, centre)
    return Judge(features=features, classifier=classifier, familiarity=described.familiarity(DAMPING))
