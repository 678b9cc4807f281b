"""The settings of the recipe, and the switch for each thing that the default adds to it."""

from typing import Literal

from pydantic import Field

from spanwise.methods.detection.settings import DetectionSettings
from spanwise.methods.windowed import WindowedSettings


class RecipeSettings(WindowedSettings):
    n_frame: int | None = Field(None, ge=16, description="Samples in a spectral frame. Default: an eighth of a window.")
    damping: float = Field(
        0.3, gt=0, allow_inf_nan=False, description="Lower values play down more of what varies in healthy windows."
    )
    penalty: float = Field(0.01, gt=0, allow_inf_nan=False, description="The ridge penalty, relative to the kernel.")


class VibrationSettings(DetectionSettings, RecipeSettings):
    check_sensors: bool = Field(True, description=WindowedSettings.model_fields["check_sensors"].description)
    match_noise: bool = Field(True, description=WindowedSettings.model_fields["match_noise"].description)
    damping: float = Field(
        1.0, gt=0, allow_inf_nan=False, description=RecipeSettings.model_fields["damping"].description
    )
    logarithm: bool | None = Field(
        None, description="Take the recipe's matrix logarithms. Default: only where plain matrices would saturate."
    )
    levels: bool = Field(True, description="Join each bin's level to its plain matrix. A lone channel keeps it.")
    decorrelate: bool = Field(True, description="Take out of each bin what traffic's mark on its neighbours predicts.")
    unit_length: bool = Field(True, description="Bring every window's features to one length.")
    broaden: bool = Field(True, description="Stress changes that are broad in frequency, if held-out shots gain by it.")
    weigh_bins: bool = Field(True, description="Stress the bins in which the classes differ.")
    tie: Literal["survey", "recording", "none"] = Field(
        "survey", description="Unlabelled windows take the label of a shot from the same survey, or recording, or none."
    )
    propagate: bool = Field(True, description="Guess the other unlabelled recordings' labels.")
    by_time: bool = Field(True, description="In guessing, lean towards the state of recordings that are near in time.")
    resonances: bool = Field(True, description="Measure novelty on the spectra's narrow details, which traffic spares.")
