"""What each objective can be told besides the usual settings. PyTorch is not imported here."""

from typing import Self

from pydantic import Field

from spanwise.nn.settings import NotNegative, Positive
from spanwise.records.stored import Stored


class Knobs(Stored):
    @classmethod
    def among(cls, settings: Stored) -> Self:
        """Those that the settings hold, and defaults for the rest: any network's settings can name any objective."""
        return cls(**{name: value for name, value in settings if name in cls.model_fields})


class Contrast(Knobs):
    temperature: Positive = Field(0.2, description="Divides the cosine similarities of the contrastive loss.")


class Momentum(Knobs):
    encoder_momentum: float = Field(0.99, ge=0, le=1, description="What the momentum encoder keeps of itself a step.")


class Queue(Knobs):
    queue_length: int = Field(4096, ge=1, le=2**20, description="How many earlier keys serve as negatives.")


class Redundancy(Knobs):
    redundancy_weight: NotNegative = Field(0.005, description="The weight of correlations between other features.")


class Masking(Knobs):
    masked_share: float = Field(0.5, gt=0, lt=1, description="The share of the patches that is hidden.")


class Episodes(Knobs):
    n_ways: int = Field(5, ge=2, description="Classes in an episode. Half of a batch is support, and half query.")


class InnerSteps(Knobs):
    n_inner_steps: int = Field(5, ge=1, le=100, description="Gradient steps that adapt to an episode or to the shots.")
    inner_rate: Positive = Field(0.01, description="The encoder's learning rate in those steps.")
