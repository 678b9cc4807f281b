"""A graph's weights cut to 8 bits."""

import logging
import tempfile
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np

# Weights use 7 of their bits: with all 8, sums overflow on x86 processors without VNNI, and answers differ by machine.
_WEIGHTS = {"per_channel": True, "reduce_range": True}


def quantised(content: bytes, examples: dict[str, np.ndarray]) -> bytes:
    """`examples` are inputs by name, on which a convolutional network's ranges are measured."""
    import onnx
    from onnxruntime import quantization

    model = onnx.load_from_string(content)
    # The quantiser infers shapes afresh, and trips over those that the exporter noted.
    model.graph.ClearField("value_info")
    kinds = [node.op_type for node in model.graph.node]
    with tempfile.TemporaryDirectory(prefix="spanwise-") as folder:
        given, made = Path(folder, "float32.onnx"), Path(folder, "int8.onnx")
        onnx.save(model, given)
        logging.disable(logging.WARNING)
        try:
            # A transformer's ranges vary too much to be fixed, and convolutions are quick only with fixed ones.
            if kinds.count("MatMul") > kinds.count("Conv"):
                quantization.quantize_dynamic(given, made, ["MatMul"], **_WEIGHTS)
            else:
                rows = zip(*(each.astype(np.float32)[:, None] for each in examples.values()), strict=True)
                feeds = (dict(zip(examples, row, strict=True)) for row in rows)
                reader = SimpleNamespace(get_next=partial(next, feeds, None))
                quantization.quantize_static(given, made, reader, op_types_to_quantize=["Conv"], **_WEIGHTS)
        finally:
            logging.disable(logging.NOTSET)
        return made.read_bytes()
