"""ResNet-18 in one dimension."""

import torch
from torch import nn

from spanwise.nn.baselines.sizing import matching_width
from spanwise.nn.blocks import convolution, layer
from spanwise.nn.encoders import Encoder
from spanwise.nn.settings import EncoderSettings

#: The weights of the four stages, over the square of the first one's width.
WEIGHTS_PER_SQUARE = 940


class BasicBlock(nn.Module):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        stride = n_out // n_in
        self.branch = nn.Sequential(layer(n_in, n_out, 3, stride), convolution(n_out, n_out, 3), nn.BatchNorm2d(n_out))
        self.shortcut = nn.Sequential(*([convolution(n_in, n_out, 1, stride), nn.BatchNorm2d(n_out)] * (stride > 1)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.shortcut(x) + self.branch(x))


class ResNet18(Encoder):
    """Four stages of two basic blocks, narrowed to the size of the self-calibrated encoder with the same settings."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        width = max(2, round(matching_width(settings, WEIGHTS_PER_SQUARE, settings.n_inputs * settings.stem_kernel)))
        widths = [width * 2 ** (block // 2) for block in range(8)]
        self.n_features = widths[-1]
        self.stem = layer(settings.n_inputs, width, settings.stem_kernel, settings.stem_stride)
        blocks = map(BasicBlock, [width, *widths], widths)
        self.stages = nn.Sequential(nn.MaxPool2d((1, 3), (1, 2), (0, 1)), *blocks)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def feature_map(self, windows: torch.Tensor) -> torch.Tensor:
        return self.stages(self.stem(windows[:, :, None].contiguous(memory_format=torch.channels_last)))[:, :, 0]
