"""MATLAB files: versions 4 and 5 through SciPy, and 7.3 as the HDF5 that it is."""

import warnings
from typing import IO

import numpy as np

from spanwise.io.readers.matlab_large import add_large_matrices
from spanwise.io.readers.request import Request
from spanwise.io.readers.variables import Contents, recording_of
from spanwise.io.tables.spool import MEMORY_BYTES
from spanwise.records import Recording

_HEADER_BYTES = 128
_MOST_CELLS = 4096


def read(request: Request) -> Recording:
    with request.path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if header.startswith((b"MATLAB 7.3", b"\x89HDF")):
        from spanwise.io.readers import hdf5

        return hdf5.read(request)
    contents, wanted = Contents(), None
    if request.path.stat().st_size > MEMORY_BYTES:
        wanted = add_large_matrices(request.path, header, contents)
        # Unpacked copies on disk count against the cache, or a batch would fill the temporary folder.
        request.held_bytes += MEMORY_BYTES
    with request.path.open("rb") as file:
        for name, values in variables_in(file, wanted).items():
            request.held_bytes += _add(contents, name, values)
    return recording_of(request, contents)


def variables_in(file: IO[bytes], wanted: list[str] | None = None) -> dict[str, np.ndarray]:
    """The variables of a file of version 4 or 5."""
    from scipy.io import loadmat

    with warnings.catch_warnings(action="ignore"):
        found = loadmat(file, variable_names=wanted)
    return {name: values for name, values in found.items() if type(values) is np.ndarray and name[:2] != "__"}


def _add(contents: Contents, path: str, values: np.ndarray) -> int:
    """Add a variable, with whatever is nested in it, and give its bytes."""
    if type(values) is not np.ndarray or (values.dtype.hasobject and values.size > _MOST_CELLS):
        return 0
    if not values.dtype.hasobject:
        contents.add(path, values)
        return values.nbytes
    cells = values.ravel()
    paths = [path] if len(cells) == 1 else [f"{path}{count + 1}" for count in range(len(cells))]
    if fields := values.dtype.names:
        return sum(
            _add(contents, f"{at}/{name}", cell[name]) for at, cell in zip(paths, cells, strict=True) for name in fields
        )
    if all(isinstance(cell, np.ndarray) and cell.dtype.kind == "U" for cell in cells):
        contents.facts.add(path, np.array(["".join(cell.ravel()) for cell in cells]))
        return 0
    return sum(_add(contents, at, cell) for at, cell in zip(paths, cells, strict=True))
