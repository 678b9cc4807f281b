"""The state of a training run after an epoch, as one safetensors file."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from spanwise.io.atomic import replacing
from spanwise.records import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """Of several workers, all read it and one `writes`."""

    path: Path
    writes: bool = True

    def save(self, module: torch.nn.Module, optimiser: torch.optim.Optimizer, history: list[dict[str, float]]) -> None:
        if not self.writes:
            return
        tensors = {f"module/{name}": tensor for name, tensor in module.state_dict().items()}
        for number, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": tensor for name, tensor in state.items()}
        plain = {name: tensor.cpu().clone(memory_format=torch.contiguous_format) for name, tensor in tensors.items()}
        document = json.dumps({"format_version": FORMAT_VERSION, "history": history})
        with replacing(self.path) as temporary:
            temporary.write_bytes(save(plain, {"spanwise": document}))

    def history(self) -> list[dict[str, float]]:
        """The finished epochs' metrics: none if there is no checkpoint."""
        if not self.path.is_file():
            return []
        with self._opened() as file:
            document = json.loads(file.metadata()["spanwise"])
            if document["format_version"] != FORMAT_VERSION:
                raise InputError(f"{self.path}: another version of Spanwise wrote it. Delete it to start again.")
            return document["history"]

    def restore(self, module: torch.nn.Module, optimiser: torch.optim.Optimizer) -> list[dict[str, float]]:
        """Put both back as they were, and give the `history`."""
        if not (history := self.history()):
            return history
        parts: dict[str, dict[str, torch.Tensor]] = defaultdict(dict)
        with self._opened() as file:
            for name in file.keys():  # noqa: SIM118 - it is not a dict
                owner, _, key = name.partition("/")
                parts[owner][key] = file.get_tensor(name)
            module.load_state_dict(parts.pop("module"))
        parameters = [each for group in optimiser.param_groups for each in group["params"]]
        state = {
            # Fused optimisers walk raw memory, so each moment must be laid out as its parameter is.
            int(number): {key: _laid_out(tensor, parameters[int(number)]) for key, tensor in tensors.items()}
            for number, tensors in parts.items()
        }
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
        return history

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            with safe_open(self.path, framework="pt") as file:
                yield file
        except (SafetensorError, OSError, KeyError, TypeError, RuntimeError, json.JSONDecodeError) as error:
            raise InputError(f"{self.path}: this checkpoint is damaged. Delete it to start again.") from error


def _laid_out(tensor: torch.Tensor, parameter: torch.Tensor) -> torch.Tensor:
    return torch.empty_like(parameter).copy_(tensor) if tensor.shape == parameter.shape else tensor
