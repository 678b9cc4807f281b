"""ResNet-18 in one dimension."""

import torch
from torch import nn

from spanwise.nn.baselines.sizing import count_parameters, matching_width
from spanwise.nn.blocks import convolution, layer
from spanwise.nn.encoders import ConvEncoder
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


class ResNet18(ConvEncoder):
    """The other encoders' stem, then four stages of two basic blocks, narrowed to the self-calibrated one's size."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings.model_copy(update={"encoder": "scconv"}))
        n_stem = settings.n_filters or settings.widths[0]
        width = max(2, round(matching_width(count_parameters(self.stages), WEIGHTS_PER_SQUARE, n_stem)))
        widths = [width * 2 ** (block // 2) for block in range(8)]
        self.n_features += widths[-1] - settings.widths[-1]
        blocks = map(BasicBlock, [width, *widths], widths)
        self.stages = nn.Sequential(nn.MaxPool2d((1, 3), (1, 2), (0, 1)), layer(n_stem, width, 1), *blocks)
        self.to(memory_format=torch.channels_last)
