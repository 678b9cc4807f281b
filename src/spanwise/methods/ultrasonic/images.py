"""The paper's method and its neural baselines: a pretrained image network on each record's scalogram."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from spanwise import dsp
from spanwise.features.examples import evenly
from spanwise.features.wave_baseline import Observation
from spanwise.features.wave_records import Wave
from spanwise.methods.model import Data, as_records
from spanwise.methods.ultrasonic.examples import Examples, Lesson
from spanwise.methods.ultrasonic.model import StagedModel, StagedSettings
from spanwise.methods.ultrasonic.networks import Architecture, Backbone, Network, WeightsFile, aligned, fine_tuning
from spanwise.records import InputError, Records

SIDE = 224
RANGE_DB = 80.0
#: A frequency that is steady in the reference is not blown up by more than this spread allows.
LEAST_SPREAD_DB = 3.0
MOST_REFERENCE_IMAGES = 16


class ImageSettings(StagedSettings):
    """The defaults are the paper's schedule."""

    image_band_hz: tuple[float, float] = Field((1e3, 400e3), description="The scalogram's lowest and highest row.")
    alignment: Literal["scalar", "frequency", "none"] = Field(
        "scalar", description="Standardise by the reference's scalograms: as a whole, row by row, or not at all."
    )
    n_epochs: int = Field(50, ge=1, le=10_000, description="Epochs of training.")
    n_per_epoch: int = Field(960, ge=1, le=10**6, description="Images drawn in an epoch, each stage as often.")
    batch_size: int = Field(32, ge=1, le=4096, description="Images in a step.")
    learning_rate: float = Field(3e-5, gt=0, le=1, description="AdamW's, halved when the loss stalls.")
    weight_decay: float = Field(0.05, ge=0, le=1, description="AdamW's.")
    focal_gamma: float = Field(1.5, ge=0, le=10, description="The focal loss's exponent.")
    label_smoothing: float = Field(0.05, ge=0, lt=1, description="The share of each target spread over all stages.")
    n_views: int = Field(8, ge=1, le=64, description="Versions of each image, itself included, that are cached.")
    weights: WeightsFile | None = Field(
        None, description="A file of pretrained weights. Default: fetch them by timm's name."
    )


class VitSettings(ImageSettings):
    token_share: float = Field(0.5, gt=0, le=1, description="The share of patches that a training step sees.")


class CwtVitSettings(VitSettings):
    frequency_module: bool = Field(True, description="The token gate, the band statistics and their fusion.")


class ImageModel(StagedModel):
    """A record's features are its scalogram in dB, under two rows that say how to align it."""

    @property
    def needs_reference(self) -> bool:
        return self.settings.alignment != "none"

    def fit(self, source: Data, validation: Data | None = None) -> Self:
        """Fine-tune on other specimens.

        Parameters
        ----------
        validation : labelled specimens, with their references, that are never trained on. Their loss sets the
            learning rate and picks the epoch to keep, so a score on them afterwards is flattered.
        """
        fine_tuning()
        state = self._gather(as_records(source))
        return self._taught(
            state, validation=None if validation is None else self._gather(as_records(validation)).source
        )

    def anchor(self, waves: list[Wave], reference: Records) -> np.ndarray:
        chosen = [Observation.alone(waves[place]) for place in evenly(len(waves), MOST_REFERENCE_IMAGES)]
        images = np.array([self.image(seen).magnitude for seen in chosen])
        axes = (0, 2) if self.settings.alignment == "frequency" else None
        return np.array([images.mean(axes), np.maximum(images.std(axes), LEAST_SPREAD_DB)]).reshape(2, -1) * np.ones(
            SIDE
        )

    def features(self, observation: Observation, anchor: np.ndarray | None, row: Records) -> np.ndarray:
        if anchor is None or not self.needs_reference:
            anchor = np.full((2, SIDE), np.nan)
        return np.concatenate([anchor, self.image(observation).magnitude]).astype(np.float16)

    def image(self, observation: Observation) -> dsp.Scalogram:
        """The scalogram that the network is shown, in dB, over the sound channels together."""
        wave, (low_hz, high_hz) = observation.wave, self.settings.image_band_hz
        if not 0 < low_hz < high_hz <= wave.sample_rate_hz / 2:
            raise InputError(f"image_band_hz: it must rise to at most {wave.sample_rate_hz / 2:g} Hz here. Lower it.")
        n_times = min(SIDE, wave.samples.shape[1])
        found = dsp.scalogram(
            wave.samples[observation.sound], wave.sample_rate_hz, np.linspace(low_hz, high_hz, SIDE), n_times
        )
        columns = np.arange(SIDE) * n_times // SIDE
        level_db = 10 * np.log10(np.mean(found.magnitude**2, axis=0)[:, columns] + 1e-30)
        return dsp.Scalogram(
            np.maximum(level_db, level_db.max() - RANGE_DB), found.frequencies_hz, found.times_s[columns]
        )

    def attention(self, record: Data) -> tuple[dsp.Scalogram, np.ndarray]:
        """The first row's scalogram in dB, and where the network looks: shares on a grid over it, which sum to 1."""
        record = as_records(record)[0]
        seen = self.specimen.observe(record)
        features = self.features(seen, self.specimen.anchor, record)
        return self.image(seen), self._network.look(features[None])[1][0]

    @property
    def history(self) -> list[dict[str, float]]:
        """The training curves, an entry for each epoch."""
        return list(self._network.history)

    @property
    def _network(self) -> Network:
        if not self.classes:
            raise InputError(f"{self.method.name}: it has not been trained. Fit it on labelled specimens first.")
        return self._state.knowledge.stager


def learn_network(
    backbone: Backbone, lesson: Lesson, settings: ImageSettings, validation: Examples | None = None
) -> Network:
    tuning = fine_tuning()
    levels_db = lesson.features[:, 2:].astype(np.float32)
    usual_db = float(levels_db.mean()), float(levels_db.std())
    architecture: dict[str, Any] = {
        "backbone": backbone,
        "weights": settings.weights,
        "n_classes": lesson.n_stages,
        "frequency_module": getattr(settings, "frequency_module", False),
    }
    watched = None
    if validation:
        validation = validation.take(~validation.is_reference)
        try:
            stages = lesson.classes.indices(list(validation.labels))
        except KeyError as error:
            raise InputError(f"validation: the source has no stage {error}. Leave those records out.") from None
        watched = tuning.Images(*aligned(validation.features, usual_db), stages)
    schedule = tuning.Schedule(**settings.model_dump(include=set(tuning.Schedule.__annotations__)))
    trained = tuning.fine_tune(
        architecture, tuning.Images(*aligned(lesson.features, usual_db), lesson.stages), watched, schedule
    )
    return Network(architecture=Architecture(**architecture), usual_db=usual_db, **trained)
