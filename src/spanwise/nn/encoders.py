"""Encoders: from windows of shape (n, n_inputs, n_samples), of any length, to vectors."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import pairwise
from pkgutil import resolve_name

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from spanwise.nn.blocks import BLOCKS, FilterBank, layer
from spanwise.nn.settings import ENCODERS, EncoderSettings
from spanwise.nn.training import seeded


class Encoder(nn.Module, ABC):
    """A subclass sets `n_features` and gives `feature_map`."""

    n_features: int
    #: How many of the features, the first, are the levels of a bank of filters.
    n_filters = 0

    @abstractmethod
    def feature_map(self, windows: torch.Tensor) -> torch.Tensor:
        """Shape (n, n_features, n_steps)."""

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.feature_map(windows).mean(dim=-1, dtype=torch.float32)


class ConvEncoder(Encoder):
    """A stem and stages of one kind of module, with max-pooling after the stem and after every second stage."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        widths = settings.widths
        self.n_features, self.n_filters = widths[-1] + settings.n_filters, settings.n_filters
        self.stem = (
            FilterBank(settings)
            if settings.n_filters
            else layer(settings.n_inputs, widths[0], settings.stem_kernel, settings.stem_stride)
        )
        self.stages = nn.Sequential()
        for stage, (before, width) in enumerate(pairwise((settings.n_filters or widths[0], *widths))):
            pool = [] if stage % 2 else [nn.MaxPool2d((1, 2), ceil_mode=True)]
            widen = [] if before == width else [layer(before, width, 1)]
            blocks = [BLOCKS[settings.encoder](width, settings) for _ in range(settings.depth)]
            self.stages.append(nn.Sequential(*pool, *widen, *blocks))
        self.to(memory_format=torch.channels_last)

    def feature_map(self, windows: torch.Tensor) -> torch.Tensor:
        maps = self._maps(windows)
        size = (1, maps[-1].shape[-1])
        return torch.cat([functional.adaptive_avg_pool2d(each, size) for each in maps], dim=1)[:, :, 0]

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        # With the channels last here too, the gradient comes back in the layout that the kernels want.
        return torch.cat(
            [each.permute(0, 2, 3, 1).mean(dim=(1, 2), dtype=torch.float32) for each in self._maps(windows)], dim=1
        )

    def _maps(self, windows: torch.Tensor) -> list[torch.Tensor]:
        if self.n_filters:
            return [levels := self.stem(windows), self.stages(levels)]
        return [self.stages(self.stem(windows[:, :, None].contiguous(memory_format=torch.channels_last)))]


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
