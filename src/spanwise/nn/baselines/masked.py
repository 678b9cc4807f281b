"""FaultFormer: a transformer on patches of the signal, pretrained to fill in those that are hidden."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.augmentations import changed
from spanwise.nn.baselines.settings import Masking
from spanwise.nn.baselines.sizing import count_parameters, matching_width
from spanwise.nn.encoders import ConvEncoder, Encoder
from spanwise.nn.objectives import Batch, Objective
from spanwise.nn.settings import EncoderSettings

N_HEADS = 4
#: A layer's weights over the square of its width: four in attention, eight in the perceptron.
WEIGHTS_PER_SQUARE = 12


def patch_length(settings: EncoderSettings) -> int:
    """So that there are as many patches as the convolutional encoders have steps at their end."""
    return 4 * settings.stem_stride


def patches(windows: torch.Tensor, length: int) -> torch.Tensor:
    """From (n, n_inputs, n_samples) to (n, n_patches, n_inputs × length). The last is filled up with zeros."""
    padded = functional.pad(windows, (0, -windows.shape[-1] % length))
    return padded.unflatten(-1, (-1, length)).transpose(1, 2).flatten(2)


class Transformer(Encoder):
    """One layer for each module of the self-calibrated encoder with the same settings, and about as many weights."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        n_layers, self.length = len(settings.widths) * settings.depth, patch_length(settings)
        size = count_parameters(ConvEncoder(settings.model_copy(update={"encoder": "scconv"})))
        matching = matching_width(size, n_layers * WEIGHTS_PER_SQUARE, settings.n_inputs * self.length)
        self.n_features = width = N_HEADS * max(1, round(matching / N_HEADS))
        self.stem = nn.Linear(settings.n_inputs * self.length, width)
        options: dict[str, Any] = {"dropout": 0.0, "activation": "gelu", "batch_first": True, "norm_first": True}
        layers = [nn.TransformerEncoderLayer(width, N_HEADS, 4 * width, **options) for _ in range(n_layers)]
        self.layers = nn.Sequential(*layers, nn.LayerNorm(width))

    def feature_map(self, windows: torch.Tensor) -> torch.Tensor:
        tokens = self.stem(patches(windows, self.length))
        rates = torch.logspace(0, -3, self.n_features // 2, device=windows.device)
        angles = torch.arange(tokens.shape[1], device=windows.device)[:, None] * rates
        return self.layers(tokens + torch.cat([angles.sin(), angles.cos()], dim=1)).mT


class MaskedReconstruction(Objective):
    """The squared error on the hidden patches, as a share of the window's power: 1 is no better than silence."""

    def __init__(self, encoder: Encoder, settings: Any, n_classes: int) -> None:
        super().__init__(encoder, settings, n_classes)
        self.length = patch_length(settings)
        self.decoder = nn.Linear(encoder.n_features, settings.n_inputs * self.length)
        nn.init.zeros_(self.decoder.weight)

    def loss(self, batch: Batch) -> dict[str, torch.Tensor]:
        windows = changed(batch.windows, self.settings)
        wanted = patches(functional.rms_norm(windows, windows.shape[1:]), self.length)
        n_patches = wanted.shape[1]
        n_hidden = max(1, round(Masking.among(self.settings).masked_share * n_patches))
        hidden = torch.rand(wanted.shape[:2], device=windows.device).argsort() < n_hidden
        shown = windows * ~hidden.repeat_interleave(self.length, dim=1)[:, None, : windows.shape[-1]]
        # Another encoder than the transformer may have other steps.
        steps = functional.interpolate(self.encoder.feature_map(shown), n_patches)
        errors = (self.decoder(steps.mT).float() - wanted).square().mean(dim=-1)
        return {"loss": errors[hidden].mean()}
