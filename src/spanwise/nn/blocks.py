"""The modules that an encoder stacks. Each keeps its input's shape, (n, width, 1, n_steps).

Time is the last axis of a two-dimensional convolution because only those have a channels-last layout, which is the
fast one.
"""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from spanwise.features.choosing import BAND
from spanwise.nn.settings import EncoderSettings

#: How far the attention modules narrow their channels.
SQUEEZE = 16


def convolution(n_in: int, n_out: int, kernel: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(n_in, n_out, (1, kernel), (1, stride), (0, kernel // 2), bias=False)


def layer(n_in: int, n_out: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(convolution(n_in, n_out, kernel, stride), nn.BatchNorm2d(n_out), nn.ReLU(inplace=True))


class FilterBank(nn.Module):
    """A stem of long filters across all the channels. It gives how strongly each responds, whatever the sign.

    Each stride of samples is folded into the channels, where a long, thin convolution becomes a short, wide one.
    """

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.stride, self.n_taps = settings.stem_stride, -(-settings.stem_kernel // settings.stem_stride)
        self.filters = nn.Conv2d(settings.n_inputs * self.stride, settings.n_filters, (1, self.n_taps), bias=False)
        self.norm = nn.BatchNorm2d(settings.n_filters)
        shape = (settings.n_filters, settings.n_inputs, self.n_taps * self.stride)
        waves = _narrow_filters(*shape) if settings.filters == "narrow" else torch.randn(shape)
        self.filters.weight.data.copy_(self._folded(waves / waves.norm(dim=(1, 2), keepdim=True)))

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        # A quarter of a filter on each side, or as much as a short window needs to give two steps.
        n_steps = max(-(-windows.shape[-1] // self.stride) + self.n_taps // 2, self.n_taps + 1)
        added = n_steps * self.stride - windows.shape[-1]
        return self.norm(self.filters(self._folded(functional.pad(windows, (added // 2, added - added // 2)))).abs())

    def _folded(self, x: torch.Tensor) -> torch.Tensor:
        return x.unflatten(2, (-1, self.stride)).transpose(1, 2).flatten(2)[:, None].permute(0, 3, 1, 2)


def _narrow_filters(n_filters: int, n_channels: int, length: int) -> torch.Tensor:
    """Tapered waves, evenly spread over the usual band, each with a random pattern over the channels."""
    phases = 2 * torch.pi * torch.linspace(*BAND, n_filters)[:, None, None] * torch.arange(length)
    in_phase, in_quadrature = torch.randn(2, n_filters, n_channels, 1)
    # Sensors move mostly in phase or in opposition.
    waves = in_phase * phases.cos() + in_quadrature / 2 * phases.sin()
    return waves * torch.hann_window(length + 2, periodic=False)[1:-1]


class SelfCalibrated(nn.Module):
    """The bridge paper's equations 1 to 6. The kernels keep its names."""

    def __init__(self, width: int, kernel: int, reduction: int) -> None:
        super().__init__()
        self.reduction = reduction
        self.k1, self.k2, self.k3, self.k4 = (convolution(width // 2, width // 2, kernel) for _ in range(4))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x1, x2 = x.chunk(2, dim=1)
        coarse = functional.avg_pool2d(x1, (1, min(self.reduction, x.shape[-1])))
        context = functional.interpolate(self.k2(coarse), x.shape[2:], mode="bilinear")
        return torch.cat([self.k4(self.k3(x1) * torch.sigmoid(x1 + context)), self.k1(x2)], dim=1)


class Residual(nn.Module):
    """ResNet's basic block. Its two kernels together span one of the others', so that sizes compare."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        half = kernel // 2 | 1
        self.branch = nn.Sequential(layer(width, width, half), convolution(width, width, half), nn.BatchNorm2d(width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(x + self.branch(x))


class ChannelAttention(nn.Module):
    """Squeeze and excitation. CBAM's form also looks at each channel's peak."""

    def __init__(self, width: int, peaks: bool) -> None:
        super().__init__()
        narrow = max(2, width // SQUEEZE)
        self.peaks = peaks
        self.excite = nn.Sequential(nn.Linear(width, narrow), nn.ReLU(), nn.Linear(narrow, width))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        scores = self.excite(x.mean(dim=(2, 3)))
        if self.peaks:
            scores = scores + self.excite(x.amax(dim=(2, 3)))
        return x * torch.sigmoid(scores)[:, :, None, None]


class TimeAttention(nn.Module):
    """CBAM's spatial attention, along time."""

    def __init__(self, kernel: int) -> None:
        super().__init__()
        self.score = convolution(2, 1, kernel)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * torch.sigmoid(self.score(torch.stack([x.mean(dim=1), x.amax(dim=1)], dim=1)))


BLOCKS: dict[str, Callable[[int, EncoderSettings], nn.Module]] = {
    "scconv": lambda width, settings: nn.Sequential(
        SelfCalibrated(width, settings.kernel, settings.reduction), nn.BatchNorm2d(width), nn.ReLU(inplace=True)
    ),
    "plain": lambda width, settings: layer(width, width, settings.kernel),
    "resnet": lambda width, settings: Residual(width, settings.kernel),
    "se": lambda width, settings: nn.Sequential(layer(width, width, settings.kernel), ChannelAttention(width, False)),
    "cbam": lambda width, settings: nn.Sequential(
        layer(width, width, settings.kernel), ChannelAttention(width, True), TimeAttention(settings.kernel)
    ),
}
