"""The methods by name."""

import os
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from spanwise.methods import controls, vibration
from spanwise.methods.baselines import BASELINES
from spanwise.methods.exported import exported_method
from spanwise.methods.graph import onnx_runtime
from spanwise.methods.model import Method, Model
from spanwise.methods.modelfile import GRAPH, damaged, read_model
from spanwise.methods.neural import NEURAL
from spanwise.methods.ultrasonic import ULTRASONIC
from spanwise.methods.windowed import WindowedModel, WindowedSettings
from spanwise.records.errors import InputError, describe_invalid

ULTRASONIC_ABOVE_HZ = 200_000


def _control(name: str, summary: str, learn: Any, extra: str | None = None) -> Method:
    return Method(name, summary, WindowedModel, WindowedSettings, learn, extra)


METHODS = {
    each.name: each
    for each in (
        Method(
            "vibration",
            "The default for accelerometers: cross-spectra, in a metric learnt from the structure.",
            WindowedModel,
            vibration.VibrationSettings,
            vibration.learn_vibration,
        ),
        Method(
            "cross-spectral",
            "The plain cross-spectral recipe that the default is built on.",
            WindowedModel,
            vibration.RecipeSettings,
            vibration.learn_recipe,
            min_channels=2,
        ),
        _control("log-spectrum", "Peer: each channel's log spectrum, with ridge.", controls.learn_log_spectrum),
        _control(
            "minirocket",
            "Peer: aeon's MiniRocket transform, with ridge.",
            controls.learn_minirocket,
            "baselines",
        ),
        _control("loudness", "Control: each channel's RMS alone.", controls.learn_loudness),
        _control(
            "covariates",
            "Control: temperature and other covariates, and no signal.",
            controls.learn_covariates,
        ),
        _control("majority", "Control: always the class with most shots.", controls.learn_majority),
        *NEURAL,
        *BASELINES,
        *ULTRASONIC,
    )
}


def method(name: str = "vibration", /, **settings: Any) -> Model:
    """A new model of the named method. `spanwise methods` lists the names and their settings."""
    chosen = _find(name)
    try:
        return chosen.family(chosen, chosen.settings(**settings))
    except ValidationError as error:
        raise InputError(f"{name}: {describe_invalid(error)}. `spanwise methods {name}` lists its settings.") from error


def default_name(sample_rate_hz: float | None) -> str:
    """The default method for records of this rate."""
    return "ultrasonic" if (sample_rate_hz or 0) > ULTRASONIC_ABOVE_HZ else "vibration"


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `Model.save` or `export` wrote."""
    document, arrays = read_model(path)
    chosen = _find(document["method"])
    if GRAPH in arrays:
        onnx_runtime()
        chosen = exported_method(chosen)
    try:
        state = document["state"] and chosen.family.state_type.model_validate(document["state"], context=arrays)
        return chosen.family(chosen, chosen.settings(**document["settings"]), state)
    except ValidationError as error:
        raise damaged(path) from error


def _find(name: str) -> Method:
    if name not in METHODS:
        choices = get_close_matches(name.lower(), METHODS, 1) or METHODS
        raise InputError(f"{name}: there is no such method. Try {', '.join(choices)}.")
    return METHODS[name]
