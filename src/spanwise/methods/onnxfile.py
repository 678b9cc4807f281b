"""An exported model's file: a standard ONNX model, whose last metadata entry holds the rest of the model.

Protocol buffers that are joined are merged, so the entry is appended and cut off again with no ONNX library.
"""

import base64
import mmap
from pathlib import Path

_KEY = b"spanwise"
_MARK = b"spanwise.model:"
_METADATA_FIELD, _KEY_FIELD, _VALUE_FIELD = 14, 1, 2


def is_onnx(path: Path) -> bool:
    """An ONNX file begins with its IR version, where a safetensors file has a length and then its JSON."""
    with path.open("rb") as file:
        head = file.read(9)
    return head[:1] == b"\x08" and head[4:] != b"\0\0\0\0{"


def joined(graph: bytes, rest: bytes) -> bytes:
    value = b"%b%d:%b" % (_MARK, len(graph), base64.b64encode(rest))
    return graph + _field(_METADATA_FIELD, _field(_KEY_FIELD, _KEY) + _field(_VALUE_FIELD, value))


def parted(path: Path) -> tuple[bytes, bytes]:
    """The graph and the rest. Any other file raises `ValueError`."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (place := content.rfind(_MARK)) < 0:
            raise ValueError("it has no entry of Spanwise's")
        length, _, rest = content[place + len(_MARK) :].partition(b":")
        return file.read(min(int(length), place)), base64.b64decode(rest, validate=True)


def _field(number: int, content: bytes) -> bytes:
    length, head = len(content), [number << 3 | 2]
    while length > 127:
        head.append(length & 127 | 128)
        length >>= 7
    return bytes([*head, length]) + content
