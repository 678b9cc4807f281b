"""A trained encoder, made quick to run on a CPU without compiling anything.

Normalisation and ReLU are folded into the convolutions, whose weights are laid out for oneDNN once and not at
every call.
"""

import copy

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from spanwise.nn.acceleration import has_bfloat16
from spanwise.nn.blocks import SelfCalibrated
from spanwise.nn.encoders import ConvEncoder, Encoder
from spanwise.nn.settings import EncoderSettings

#: More values in a feature map than this at once no longer fit the processor's cache.
VALUES_AT_ONCE = 2**20


class Embedder:
    """From windows of shape (n, n_inputs, n_samples) to (n, n_features), as arrays."""

    def __init__(self, encoder: Encoder, settings: EncoderSettings) -> None:
        self._encoder = copy.deepcopy(encoder).cpu().eval().requires_grad_(False)
        self._packed = isinstance(encoder, ConvEncoder) and torch.backends.mkldnn.is_available()
        # Without a bank, the widest map is a later stage's.
        width = settings.n_filters or 2 * settings.widths[0]
        self._samples_at_once = VALUES_AT_ONCE * settings.stem_stride // width
        narrow = self._packed and settings.precision == "auto" and has_bfloat16(torch.device("cpu"))
        self._dtype = torch.bfloat16 if narrow else torch.float32
        if self._packed:
            _pack(self._encoder, self._dtype)
            self._encoder.to(self._dtype)

    @torch.inference_mode()
    def __call__(self, windows: np.ndarray) -> np.ndarray:
        # PyTorch picks other kernels for other sizes of batch, and an answer must not depend on its company.
        n_at_once = max(1, self._samples_at_once // windows.shape[-1]) if self._packed else 1
        parts = torch.as_tensor(windows).split(n_at_once)
        return np.concatenate([self._encoder(part.to(self._dtype)).numpy() for part in parts])


class _Packed(nn.Module):
    def __init__(self, convolution: nn.Conv2d, dtype: torch.dtype, activation: str = "none") -> None:
        super().__init__()
        geometry = (convolution.padding, convolution.stride, convolution.dilation, convolution.groups)
        weight = torch.ops.mkldnn._reorder_convolution_weight(convolution.weight.to(dtype), *geometry)
        bias = None if convolution.bias is None else convolution.bias.to(dtype)
        self.arguments: tuple[object, ...] = (weight, bias, *geometry, activation, [], "")

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._convolution_pointwise.default(x, *self.arguments)


class _PairwiseMaximum(nn.Module):
    """Max-pooling by two, without the record of which one won."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if x.shape[-1] % 2:
            return functional.max_pool2d(x, (1, 2), ceil_mode=True)
        return torch.maximum(x[..., ::2], x[..., 1::2])


def _pack(module: nn.Module, dtype: torch.dtype) -> None:
    for name, child in module.named_children():
        parts = list(child) if isinstance(child, nn.Sequential) else [child]
        match parts:
            case [nn.Conv2d() as convolution]:
                setattr(module, name, _Packed(convolution, dtype))
            case [nn.Conv2d() as convolution, nn.BatchNorm2d() as norm, nn.ReLU()]:
                setattr(module, name, _Packed(fuse_conv_bn_eval(convolution, norm), dtype, "relu"))
            case [SelfCalibrated() as block, nn.BatchNorm2d() as norm, nn.ReLU()]:
                for kernel, half in (("k4", 0), ("k1", 1)):
                    fused = fuse_conv_bn_eval(getattr(block, kernel), _half(norm, half))
                    setattr(block, kernel, _Packed(fused, dtype, "relu"))
                _pack(block, dtype)
                setattr(module, name, block)
            case [nn.MaxPool2d(kernel_size=(1, 2), ceil_mode=True)]:
                setattr(module, name, _PairwiseMaximum())
            case _:
                _pack(child, dtype)


def _half(norm: nn.BatchNorm2d, half: int) -> nn.BatchNorm2d:
    part = nn.BatchNorm2d(norm.num_features // 2, norm.eps)
    part.load_state_dict({name: each.chunk(2)[half] if each.ndim else each for name, each in norm.state_dict().items()})
    return part.eval().requires_grad_(False)
