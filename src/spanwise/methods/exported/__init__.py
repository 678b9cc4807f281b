"""Models whose network is an ONNX graph, and that therefore run without PyTorch."""

from spanwise.methods.exported.exporting import Export, export
from spanwise.methods.exported.families import exported_method

__all__ = ["Export", "export", "exported_method"]
