"""HDF5, and MATLAB 7.3 within it, through h5py. Datasets are read a span at a time."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from spanwise.io.readers.request import Request
from spanwise.io.readers.variables import Contents, recording_of
from spanwise.records import Recording

_MOST_CELLS = 4096
_DEEPEST = 32


def read(request: Request) -> Recording:
    contents = Contents()
    with _opened(request.path) as file:
        _gather(file, "", contents, request.path, set())
    return recording_of(request, contents)


def _opened(path: Path) -> h5py.File:
    # A lock would keep a logger from writing, and some network drives refuse one.
    return h5py.File(path, "r", locking=False)


def _gather(item: Any, name: str, contents: Contents, path: Path, seen: set[Any]) -> None:
    if item.id in seen or name.count("/") > _DEEPEST:
        return
    seen.add(item.id)
    for key in item.attrs:
        with suppress(OSError, TypeError):
            contents.facts.add(f"{name}/{key}".lstrip("/"), np.asarray(item.attrs[key]))
    if isinstance(item, h5py.Group):
        for key in item:
            # Links may lead to other files. MATLAB keeps the insides of cells and objects under #.
            if not key.startswith("#") and isinstance(item.get(key, getlink=True), h5py.HardLink):
                _gather(item[key], f"{name}/{key}".lstrip("/"), contents, path, seen)
    elif isinstance(item, h5py.Dataset) and _holds_values(item):
        _add_dataset(item, name, contents, path, seen)


def _holds_values(dataset: h5py.Dataset) -> bool:
    is_elsewhere = dataset.external or dataset.is_virtual
    return (
        bool(dataset.size) and not is_elsewhere and {"MATLAB_empty", "MATLAB_object_decode"}.isdisjoint(dataset.attrs)
    )


def _add_dataset(dataset: h5py.Dataset, name: str, contents: Contents, path: Path, seen: set[Any]) -> None:
    dtype = dataset.dtype
    if (texts := _matlab_text(dataset)) is not None:
        contents.facts.add(name, np.array(texts))
    elif h5py.check_ref_dtype(dtype):
        cells = [dataset.file[ref] for ref in np.ravel(dataset[()]) if ref] if dataset.size <= _MOST_CELLS else []
        lines = [_matlab_text(cell) for cell in cells]
        contents.facts.add(name, np.array([line[0] for line in lines if line]))
        for count, cell in enumerate(cells, 1):
            _gather(cell, f"{name}{count}", contents, path, seen)
    elif dataset.size == 1 or dtype.kind in "SO":
        if dataset.size <= _MOST_CELLS:
            contents.add(name, np.asarray(dataset[()]))
    elif dtype.names == ("real", "imag"):
        contents.add_stored(name, dataset.shape, np.dtype(complex), partial(_span, path, dataset.name, None))
    else:
        for field in dtype.names or [None]:
            kind = dtype[field] if field else dtype
            span = partial(_span, path, dataset.name, field)
            contents.add_stored(f"{name}/{field}" if field else name, dataset.shape + kind.shape, kind.base, span)


def _matlab_text(item: Any) -> list[str] | None:
    """The rows of a character matrix, which MATLAB stores transposed, as UTF-16."""
    if item.attrs.get("MATLAB_class") != b"char" or "MATLAB_empty" in item.attrs:
        return None
    return [row.astype("<u2").tobytes().decode("utf_16_le", "replace") for row in np.atleast_2d(item[()]).T]


def _span(path: Path, name: str, field: str | None, axis: int, start: int, stop: int) -> np.ndarray:
    with _opened(path) as file:
        dataset = file[name].fields(field) if field else file[name]
        values = dataset[(slice(None),) * axis + (slice(start, stop),)]
    return np.moveaxis(values, axis, -1).reshape(-1, stop - start)
