"""Encoders: from windows of shape (n, n_inputs, n_samples), of any length, to vectors."""

from collections.abc import Iterable
from pkgutil import resolve_name

import numpy as np
import torch
from torch import nn

from spanwise.nn.blocks import BLOCKS, layer
from spanwise.nn.settings import ENCODERS, EncoderSettings
from spanwise.nn.training import seeded


class Encoder(nn.Module):
    """A subclass sets `n_features` and gives `feature_map`."""

    n_features: int

    def feature_map(self, windows: torch.Tensor) -> torch.Tensor:
        """Shape (n, n_features, n_steps)."""
        raise NotImplementedError

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.feature_map(windows).mean(dim=-1, dtype=torch.float32)


class ConvEncoder(Encoder):
    """A stem and stages of one kind of module, with max-pooling after the stem and after every second stage."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        widths = settings.widths
        self.n_features = widths[-1]
        self.stem = layer(settings.n_inputs, widths[0], settings.stem_kernel, settings.stem_stride)
        self.stages = nn.Sequential()
        for stage, (before, width) in enumerate(zip((widths[0], *widths), widths, strict=False)):
            pool = [] if stage % 2 else [nn.MaxPool2d((1, 2), ceil_mode=True)]
            widen = [] if before == width else [layer(before, width, 1)]
            blocks = [BLOCKS[settings.encoder](width, settings) for _ in range(settings.depth)]
            self.stages.append(nn.Sequential(*pool, *widen, *blocks))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def feature_map(self, windows: torch.Tensor) -> torch.Tensor:
        return self.stages(self.stem(windows[:, :, None].contiguous(memory_format=torch.channels_last)))[:, :, 0]


def new_encoder(settings: EncoderSettings, seed: int = 0, weights: dict[str, np.ndarray] | None = None) -> Encoder:
    """The named encoder on the CPU, in evaluation mode, with `weights` or with random ones."""
    with seeded(seed):
        encoder = resolve_name(ENCODERS[settings.encoder])(settings)
    if weights:
        encoder.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return encoder.eval()


def weights_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: np.atleast_1d(tensor.cpu().numpy()).copy() for name, tensor in module.state_dict().items()}


def measure_statistics(encoder: Encoder, batches: Iterable[torch.Tensor]) -> None:
    """Set batch normalisation's statistics to those of some batches, and leave the encoder in evaluation mode."""
    torch.optim.swa_utils.update_bn(batches, encoder.eval(), next(encoder.parameters()).device)
