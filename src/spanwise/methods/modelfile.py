"""The saved model: one safetensors file, whose header holds the JSON. An exported one lies inside its ONNX file."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save

from spanwise.io.atomic import replacing
from spanwise.methods import onnxfile
from spanwise.records import InputError
from spanwise.records.stored import Stored

FORMAT_VERSION = 1
#: The name of the array that is an ONNX graph.
GRAPH = "onnx"


def write_model(path: str | os.PathLike[str], method: str, settings: Stored, state: Stored | None) -> None:
    arrays: dict[str, np.ndarray] = {}
    document = json.dumps(
        {
            "format_version": FORMAT_VERSION,
            "method": method,
            "settings": settings.model_dump(mode="json"),
            "state": state and state.model_dump(mode="json", context=arrays),
        }
    )
    # One entry, because safetensors writes several in any order and equal models should give equal files.
    metadata = {"spanwise": f"{_checksum(document, arrays)} {document}"}
    graph = arrays.pop(GRAPH, None)
    content = save(arrays, metadata)
    with replacing(path) as temporary:
        temporary.write_bytes(content if graph is None else onnxfile.joined(graph.tobytes(), content))


def read_model(path: str | os.PathLike[str]) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The JSON document and the arrays that it names."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file. Make one with `spanwise adapt`.")
    try:
        entry, arrays = _read_exported(Path(path)) if onnxfile.is_onnx(Path(path)) else _read_plain(path)
        checksum, _, text = entry.partition(" ")
    except (SafetensorError, TypeError, AttributeError, KeyError, ValueError) as error:
        raise damaged(path) from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error}). Check its permissions.") from error
    if checksum != _checksum(text, arrays) or not text:
        raise damaged(path)
    document = json.loads(text)
    if document["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: a newer Spanwise wrote it (format {document['format_version']}). Upgrade Spanwise.")
    return document, arrays


def _read_plain(path: str | os.PathLike[str]) -> tuple[str, dict[str, np.ndarray]]:
    with safe_open(path, framework="numpy") as file:
        entry, names = file.metadata()["spanwise"], file.keys()
        return entry, {name: file.get_tensor(name) for name in names}


def _read_exported(path: Path) -> tuple[str, dict[str, np.ndarray]]:
    graph, rest = onnxfile.parted(path)
    arrays = load(rest) | {GRAPH: np.frombuffer(graph, np.uint8)}
    # safetensors gives the metadata of files only. It is in the JSON that follows the JSON's length.
    return json.loads(rest[8 : 8 + int.from_bytes(rest[:8], "little")])["__metadata__"]["spanwise"], arrays


def damaged(path: str | os.PathLike[str]) -> InputError:
    return InputError(
        f"{path}: it is damaged, or not a Spanwise model. Copy it again, or make one with `spanwise adapt`."
    )


def _checksum(document: str, arrays: dict[str, np.ndarray]) -> str:
    checksum = zlib.crc32(document.encode())
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.reshape(-1).view(np.uint8).data, checksum)
    return f"{checksum:08x}"
