"""Errors that a user can act on. The command prints them as one line, without a traceback."""

from importlib import import_module
from types import ModuleType

from pydantic import ValidationError


class SpanwiseError(Exception):
    """The base of every error that Spanwise raises on purpose."""


class InputError(SpanwiseError, ValueError):
    """A file, array or setting cannot be used. The message reads ``what: cause. Remedy.``"""


class MissingExtraError(SpanwiseError, ImportError):
    """An optional dependency is not installed."""


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{purpose} needs {module.partition('.')[0]}. In the Spanwise folder, run: pip install '.[{extra}]'"
        ) from error


def describe_invalid(error: ValidationError) -> str:
    """Put what pydantic refused on one line."""
    problems = []
    for problem in error.errors():
        where = ".".join(map(str, problem["loc"]))
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{where}: {cause}" if where else cause)
    return "; ".join(problems).replace("Value error, ", "")
