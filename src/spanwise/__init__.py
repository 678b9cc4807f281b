"""Tell what state a structure is in, from its sensor files and very few labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spanwise import cluster, dsp, evaluate, io, monitor, report, simulate
    from spanwise.io import read
    from spanwise.methods import Model, load, method
    from spanwise.methods.estimator import Classifier
    from spanwise.methods.exported import export
    from spanwise.methods.neural.suitability import suits
    from spanwise.records import Channel, Diagnosis, InputError, Records, SpanwiseError

__all__ = [
    "Channel",
    "Classifier",
    "Diagnosis",
    "InputError",
    "Model",
    "Records",
    "SpanwiseError",
    "cluster",
    "dsp",
    "evaluate",
    "export",
    "io",
    "load",
    "method",
    "monitor",
    "read",
    "report",
    "simulate",
    "suits",
]

# Names load on first use, so that the command starts without NumPy and pandas.
_HOMES = {
    "Channel": "records",
    "Diagnosis": "records",
    "InputError": "records",
    "Records": "records",
    "SpanwiseError": "records",
    "read": "io",
    "Classifier": "methods.estimator",
    "Model": "methods",
    "export": "methods.exported",
    "load": "methods",
    "method": "methods",
    "suits": "methods.neural.suitability",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"spanwise.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"spanwise.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("spanwise")
    raise AttributeError(f"module 'spanwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
