"""Turn whatever goes wrong in a file into one line that names it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from spanwise.records import InputError, SpanwiseError


class FileProblem(Exception):
    """``cause. Remedy.``, raised where the file's name is not at hand."""


def cut_off(evidence: str) -> FileProblem:
    return FileProblem(f"the file is cut off ({evidence}). Copy or export it again.")


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, the first few of many."""
    shown = [str(name)[:200] for name in names]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


@contextmanager
def explained(name: str, kind: str) -> Iterator[None]:
    """Raise `InputError` for any failure in reading the file `name`, which should be of this `kind`."""
    try:
        yield
    except SpanwiseError:
        raise
    except FileProblem as problem:
        raise InputError(f"{name}: {' '.join(str(problem).splitlines())}") from None
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{name}: there is no such file. Check the path.") from error
    except PermissionError as error:
        raise InputError(f"{name}: it may not be read. Check its permissions.") from error
    except Exception as error:
        # Format libraries meet damaged bytes with every kind of exception.
        detail = " ".join(str(error).split())[:160] or type(error).__name__
        raise InputError(
            f"{name}: it is damaged, cut off or not {kind} ({detail}). Copy or export it again."
        ) from error
