"""A network as an ONNX graph, which ONNX Runtime runs without PyTorch."""

import os
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, PlainValidator, SerializationInfo

from spanwise.methods.modelfile import GRAPH
from spanwise.records import SpanwiseError
from spanwise.records.errors import import_extra
from spanwise.records.stored import Stored, fetch_array


def _stash(content: np.ndarray, info: SerializationInfo) -> str:
    arrays: Any = info.context
    arrays[GRAPH] = content
    return GRAPH


class Graph(Stored):
    """`content` is the bytes of an ONNX model that takes one example at a time."""

    content: Annotated[np.ndarray, PlainValidator(fetch_array), PlainSerializer(_stash, when_used="json")]
    precision: Literal["float32", "int8"] = "float32"

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """The outputs for some examples, which lie along each array's first axis."""
        names = [each.name for each in self.session.get_inputs()]
        examples = zip(*(np.asarray(each, np.float32)[:, None] for each in inputs), strict=True)
        outputs = [self.session.run(None, dict(zip(names, example, strict=True))) for example in examples]
        return [np.concatenate(output) for output in zip(*outputs, strict=True)]

    @cached_property
    def session(self) -> Any:
        runtime = onnx_runtime()
        options = runtime.SessionOptions()
        n_threads = os.environ.get("OMP_NUM_THREADS", "")
        options.intra_op_num_threads = int(n_threads) if n_threads.isdecimal() else 0
        # Spinning threads would take the cores from the preparation of the next example.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 3
        try:
            return runtime.InferenceSession(self.content.tobytes(), options, providers=["CPUExecutionProvider"])
        except Exception as error:
            # Its errors have no common base.
            raise SpanwiseError(
                f"ONNX Runtime {runtime.__version__} cannot load the network ({error}). Upgrade onnxruntime."
            ) from error


def onnx_runtime() -> Any:
    """ONNX Runtime, told to report nothing to its makers."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = import_extra("onnxruntime", "onnx", "An exported model")
    runtime.disable_telemetry_events()
    return runtime
