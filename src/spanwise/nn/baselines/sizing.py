"""The bridge paper matches each baseline's size to its own encoder's."""

import math

import torch
from torch import nn


def count_parameters(module: nn.Module) -> int:
    return sum(each.numel() for each in module.parameters())


def count_flops(module: nn.Module, shape: tuple[int, ...]) -> int:
    """The multiplications and additions of its convolutions and matrix products, on an input of this shape."""
    from torch.nn.attention import SDPBackend, sdpa_kernel
    from torch.utils.flop_counter import FlopCounterMode

    # The fused kernels of attention are not counted, and gradients must be on for PyTorch to avoid them.
    with sdpa_kernel(SDPBackend.MATH), torch.enable_grad(), FlopCounterMode(display=False) as counter:
        module(torch.zeros(shape))
    return counter.get_total_flops()


def matching_width(size: int, per_square: int, per_width: int) -> float:
    """The w at which ``per_square w² + per_width w`` is `size`."""
    return (math.sqrt(per_width**2 + 4 * per_square * size) - per_width) / (2 * per_square)
