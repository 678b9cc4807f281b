"""What makes a network fast on the machine at hand."""

import os
import shutil
import sysconfig
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import torch

from spanwise.nn.settings import EncoderSettings


def has_bfloat16(device: torch.device) -> bool:
    """Whether the processor computes in it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(settings: EncoderSettings, device: torch.device) -> AbstractContextManager[Any]:
    wanted = settings.precision == "auto" and has_bfloat16(device)
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted)


def has_compiler() -> bool:
    """Whether torch.compile has what it needs. Python's headers are often a package of their own."""
    return bool(shutil.which(os.environ.get("CXX", "g++"))) and Path(sysconfig.get_path("include"), "Python.h").exists()
