"""From PyTorch modules to ONNX."""

import copy
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from spanwise.records import SpanwiseError

OPSET = 18


class Reading(nn.Module):
    """An image network in one piece: from a scalogram in dB and aligned, to probabilities and attention."""

    def __init__(self, backbone: Any, tail: nn.Module) -> None:
        super().__init__()
        self.network, self.tail, self.digest = backbone.network, tail, backbone.digest

    def forward(self, levels_db: torch.Tensor, aligned: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        from spanwise.nn.scalogram_networks import Backbone, band_statistics, response_prior

        front = Backbone(self.network, self.digest).front(aligned)
        logits, attention = self.tail(front, response_prior(levels_db), band_statistics(aligned))
        side = round(attention.shape[1] ** 0.5)
        return logits.softmax(dim=1), (attention / attention.sum(dim=1, keepdim=True)).unflatten(1, (side, side))


def to_onnx(module: nn.Module, examples: dict[str, np.ndarray], outputs: Sequence[str]) -> tuple[bytes, np.ndarray]:
    """The graph for one example at a time, and what PyTorch gives as the first output for all of `examples`."""
    module = copy.deepcopy(module).cpu().eval().to(memory_format=torch.contiguous_format)
    rows = list(zip(*(torch.tensor(each, dtype=torch.float32)[:, None] for each in examples.values()), strict=True))
    with torch.no_grad():
        expected = torch.cat([found[0] if isinstance(found := module(*row), tuple) else found for row in rows])
    # The exporter remarks on its own workings, and none of that is for the user to act on.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            program: Any = torch.onnx.export(
                module,
                rows[0],
                input_names=list(examples),
                output_names=list(outputs),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise SpanwiseError(
            f"PyTorch {torch.__version__} cannot export this network ({type(error).__name__}). "
            "Upgrade torch and onnxscript."
        ) from error
    finally:
        logging.disable(logging.NOTSET)
    model = program.model_proto
    # It notes each node's stack trace, with the paths of this machine.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.input, *model.graph.output):
        part.ClearField("metadata_props")
    return model.SerializeToString(), expected.numpy()
