"""The settings of the pretrained networks, and the bridge paper's as a preset."""

from typing import Any, Literal

from pydantic import Field, model_validator

from spanwise.features.choosing import PreparationSettings
from spanwise.methods.windowed import WindowedSettings
from spanwise.nn.settings import PAPER_AUGMENTATIONS, NotNegative, Positive, PretrainingSettings, Share, TuningSettings

PAPER: dict[str, Any] = {
    "sample_rate_hz": 100,
    "band_hz": (0.5, 30),
    "window_s": 20.48,
    "whiten": False,
    "n_filters": 0,
    "stem_kernel": 7,
    "direct_weight": 0,
    "stem_stride": 2,
    "augmentations": PAPER_AUGMENTATIONS,
    "view_share": 1,
    "mask_range": (0, 1),
    "n_epochs": 200,
    "max_steps": None,
    "batch_size": 256,
    "piece_size": 16,
    "optimiser": "lars",
    "learning_rate": 0.05,
    "head": "softmax",
    "statistics": "source",
    "tune_epochs": 100,
    "tune_max_steps": None,
    "head_rate": 5e-4,
    "encoder_rate": 5e-5,
    "validation_share": 0.2,
    "check_sensors": False,
    "match_noise": False,
}
#: A network that is trained in a moment, for tests and for trying a study file.
TINY: dict[str, Any] = {"n_filters": 64, "widths": (16, 32), "max_steps": 4, "batch_size": 16, "tune_max_steps": 20}


class FitSettings(PretrainingSettings, PreparationSettings):
    """All that `fit` reads. Models that agree in these can share a fitted encoder."""

    fit_seed: int = Field(0, ge=0, lt=2**31, description="Seeds pretraining. Default: `seed`.")
    corpus_share: float = Field(1, gt=0, le=1, description="The share of the source's windows that is used.")
    whiten: bool = Field(True, description="Whiten the channels at each frequency by the structure's own baseline.")
    compression: Share = Field(0.7, description="With whiten: how far loud moments are levelled; 1 is wholly.")


class NetworkSettings(TuningSettings, FitSettings, WindowedSettings):
    preset: Literal["default", "paper"] = Field("default", description="paper: its values for all that is not set.")
    head: Literal["ridge", "softmax"] = Field(
        "ridge", description="Ridge on the encoder's features, or the linear layer that was fine-tuned with it."
    )
    check_sensors: bool = Field(True, description=WindowedSettings.model_fields["check_sensors"].description)
    match_noise: bool = Field(True, description=WindowedSettings.model_fields["match_noise"].description)
    stage_weight: NotNegative = Field(
        0.15, description="Under ridge: the spread of the last stage's features, relative to the filter bank's."
    )
    other_channels: Literal["groups", "stem"] = Field(
        "groups", description="With other than n_inputs channels: run the encoder on groups, or learn a new stem."
    )
    extra_features: tuple[str, ...] = Field(
        (), description="Numeric columns that join the classifier's input: covariates, or features of your own."
    )
    extra_weight: Positive = Field(0.5, description="Their spread, relative to that of the encoder's features.")

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        preset = PAPER if given.get("preset", cls.model_fields["preset"].default) == "paper" else {}
        return {"fit_seed": given.get("seed", 0), **preset, **given}

    @model_validator(mode="after")
    def _head_is_trained(self) -> "NetworkSettings":
        if self.head == "softmax" and not self.tune_epochs:
            raise ValueError("a softmax head has to be trained, so tune_epochs must be above 0")
        return self

    def of_fit(self) -> FitSettings:
        return FitSettings(**{name: getattr(self, name) for name in FitSettings.model_fields})
