"""Exports a model, and checks that the export answers as the model does."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spanwise.methods.exported.families import Exported, exported_method
from spanwise.methods.exported.quantising import quantised
from spanwise.methods.graph import Graph, onnx_runtime
from spanwise.methods.model import Data, Model, as_records
from spanwise.records import InputError, SpanwiseError, progress
from spanwise.records.errors import import_extra

#: How far the graph's outputs may lie from PyTorch's, as a share of the largest.
TOLERANCE = 1e-3
#: With 8 bits, no probability may move by more than this, nor novelty by more than this share.
INT8_TOLERANCE = 0.05
#: Among many records some lie right on a limit, where any rounding tips them.
MOST_CHANGED = 0.01
LEAST_CHECKED = 20
_VERDICTS = ["prediction", "status", "novel"]


@dataclass(frozen=True)
class Export:
    """The exported model, and what was checked, in words."""

    model: Model
    checks: list[str]


def export(model: Model, path: str | os.PathLike[str], int8: Data | None = None) -> Export:
    """Write one ONNX file, which `spanwise.load` reads and runs without PyTorch.

    Parameters
    ----------
    int8 : records of the model's structure. Weights are cut to 8 bits if that keeps the answers on them.
    """
    if Path(path).suffix.lower() != ".onnx":
        raise InputError(f"{path}: an exported model is an ONNX file. End the name in .onnx.")
    if isinstance(model, Exported):
        raise InputError(f"{model.method.name}: this model is already exported. Export the one that it came from.")
    method = exported_method(model.method)
    family: Any = method.family
    onnx_runtime()
    for module in ("torch", "onnxscript"):
        import_extra(module, "deep", "Exporting")
    from spanwise.nn.exporting import to_onnx

    def running(content: bytes, precision: Any) -> Exported:
        graph = Graph(content=np.frombuffer(content, np.uint8), precision=precision)
        return family(method, model.settings, family.state_with(model, graph))

    source = family.source(model)
    records = None if int8 is None else as_records(int8)
    wanted = None if records is None else _answers(model, records)
    with progress.task("Exporting", 1):
        content, expected = to_onnx(*source)
    exported = running(content, "float32")
    error = np.abs(exported.graph(*source.examples.values())[0] - expected).max() / np.abs(expected).max()
    if not error <= TOLERANCE:
        raise SpanwiseError(
            f"{method.name}: the graph is {error:.1e} off PyTorch, so it is not written. Upgrade torch and onnxscript."
        )
    checks = [f"In float32 it is within {error:.0e} of PyTorch on {len(expected)} of the model's own examples."]

    if records is not None:
        small = running(quantised(content, source.examples), "int8")
        keeps, words = _compared(_answers(small, records), wanted)
        checks.append(f"In int8 {words}, so {'int8' if keeps else 'float32'} was written.")
        exported = small if keeps else exported
    exported.save(path)
    return Export(exported, checks)


def _answers(model: Model, records: Data) -> pd.DataFrame:
    """Each window's answer, then each row's."""
    diagnosis = model.predict(records)
    windows = diagnosis.windows()
    if len(windows) < LEAST_CHECKED:
        raise InputError(
            f"int8: {len(windows)} windows are too few to show that the answers stay. "
            f"Give at least {LEAST_CHECKED}, of every state that you have."
        )
    return pd.concat([windows, diagnosis.to_frame()], keys=["windows", "rows"])


def _compared(found: pd.DataFrame, wanted: Any) -> tuple[bool, str]:
    changed = (found[_VERDICTS].astype(str).fillna("") != wanted[_VERDICTS].astype(str).fillna("")).any(axis=1)
    probabilities = wanted.filter(regex="^p_").select_dtypes("number").columns
    gaps = (found[probabilities] - wanted[probabilities]).abs()
    gaps["novelty"] = (found["novelty"] - wanted["novelty"]).abs() / wanted["novelty"].clip(lower=1)
    gap = float(gaps.fillna(0).to_numpy().max())
    counts = " and ".join(f"{changed[kind].sum()} of {len(changed[kind])} {kind}" for kind in ("windows", "rows"))
    words = f"{counts} change their verdict, and probabilities and novelty move by up to {gap:.3f}"
    return changed.groupby(level=0).mean().max() <= MOST_CHANGED and gap <= INT8_TOLERANCE, words
