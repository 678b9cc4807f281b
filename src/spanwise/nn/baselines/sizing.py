"""The bridge paper matches each baseline's size to its own encoder's."""

import math

from torch import nn

from spanwise.nn.encoders import ConvEncoder
from spanwise.nn.settings import EncoderSettings


def count_parameters(module: nn.Module) -> int:
    return sum(each.numel() for each in module.parameters())


def matching_width(settings: EncoderSettings, per_square: int, per_width: int) -> float:
    """The w at which ``per_square w² + per_width w`` is the size of the self-calibrated encoder with these settings."""
    size = count_parameters(ConvEncoder(settings.model_copy(update={"encoder": "scconv"})))
    return (math.sqrt(per_width**2 + 4 * per_square * size) - per_width) / (2 * per_square)
