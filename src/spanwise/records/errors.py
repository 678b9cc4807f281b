"""Errors that a user can act on. The command prints them as one line, without a traceback."""

import sys
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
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
        missing = (error.name or module).partition(".")[0]
        raise MissingExtraError(
            f"{purpose} needs {missing}, of the extra [{extra}]. Run: {install_line(extra)}"
        ) from error


def install_line(extra: str) -> str:
    """A command that adds an extra to this very environment, from any folder.

    It names the extra's own packages: Spanwise is not on PyPI, and the wheel or clone that it came from may be gone.
    """
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return " ".join([installer, *(f'"{each}"' for each in _requirements(extra) or [f".[{extra}]"])])


def _requirements(extra: str) -> list[str]:
    from importlib.metadata import PackageNotFoundError, requires

    found: list[str] = []
    with suppress(PackageNotFoundError):
        for line in requires("spanwise") or ():
            requirement, _, marker = (part.strip() for part in line.partition(";"))
            # The build backend has already spelt out the extras that this one includes.
            if marker.replace('"', "'") == f"extra == '{extra}'":
                found.append(requirement)
    return found


def describe_invalid(error: ValidationError) -> str:
    """Put what pydantic refused on one line."""
    problems = []
    for problem in error.errors():
        where = ".".join(map(str, problem["loc"]))
        cause = "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        problems.append(f"{where}: {cause}" if where else cause)
    return "; ".join(problems).replace("Value error, ", "")
