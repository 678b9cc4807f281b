"""Large matrices in a MATLAB file of version 4 or 5, read a span at a time. SciPy can only load them whole."""

import struct
import zlib
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from spanwise.io.problems import cut_off
from spanwise.io.readers.raw import RawArray, Scratch, opener_of
from spanwise.io.readers.variables import Contents

_HEADER_BYTES = 128
_COMPRESSED = 15
_NUMERIC_CLASSES = range(6, 16)
_IS_COMPLEX = 0x800
_TYPES = {1: "i1", 2: "u1", 3: "<i2", 4: "<u2", 5: "<i4", 6: "<u4", 7: "<f4", 9: "<f8", 12: "<i8", 13: "<u8"}
_VERSION_4_TYPES = ("<f8", "<f4", "<i4", "<i2", "<u2", "u1")
_LARGE_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 20


def add_large_matrices(path: Path, header: bytes, contents: Contents) -> list[str] | None:
    """Add each large, real, top-level matrix. Gives the names of the variables left to load; None for all."""
    if header.startswith(b"MATLAB"):
        return _add_from_version_5(path, contents) if header.endswith(b"IM") else None
    is_little_endian = int.from_bytes(header[:4], "little") < 100
    return _add_from_version_4(path, contents) if is_little_endian else None


def _add_from_version_4(path: Path, contents: Contents) -> list[str]:
    others, size = [], path.stat().st_size
    with path.open("rb") as file:
        while file.tell() < size:
            kind, n_rows, n_columns, is_complex, name_length = struct.unpack("<5I", file.read(20))
            name = file.read(min(name_length, 4096)).rstrip(b"\0").decode("latin_1")
            dtype = np.dtype(_VERSION_4_TYPES[kind // 10])
            array = RawArray(opener_of(path), file.tell(), (n_rows, n_columns), dtype, fortran_order=True)
            if file.seek(array.nbytes * (2 if is_complex else 1), 1) > size:
                raise cut_off(f"{file.tell() - size:,} bytes are missing")
            if kind % 10 or is_complex or array.nbytes < _LARGE_BYTES:
                others.append(name)
            else:
                contents.add_stored(name, array.shape, dtype, array.span)
    return others


def _add_from_version_5(path: Path, contents: Contents) -> list[str]:
    others, size = [], path.stat().st_size
    with path.open("rb") as file:
        offset = _HEADER_BYTES
        while offset < size:
            file.seek(offset)
            kind, length = struct.unpack("<II", file.read(8))
            if offset + 8 + length > size:
                raise cut_off(f"{offset + 8 + length - size:,} bytes are missing")
            head = file.read(min(length, 4096))
            is_packed = kind == _COMPRESSED
            name, array = _matrix(zlib.decompressobj().decompress(head, 4096)[8:] if is_packed else head, path)
            if array is None or array.nbytes < _LARGE_BYTES:
                others.append(name)
            else:
                file.seek(offset + 8)
                if is_packed:
                    array = replace(array, opener=_inflated(file, length).opened, offset=array.offset + 8)
                else:
                    array = replace(array, offset=array.offset + offset + 8)
                contents.add_stored(name, array.shape, array.dtype, array.span)
            offset += 8 + length
    return others


def _matrix(head: bytes, path: Path) -> tuple[str, RawArray | None]:
    """A variable's name and, if it is plain numbers, where they lie from the start of `head`."""
    elements: list[tuple[int, int, bytes]] = []
    offset = 0
    while len(elements) < 4 and offset + 8 <= len(head):
        kind, length = struct.unpack_from("<II", head, offset)
        # An element of four bytes or fewer shares one word with its tag.
        kind, length, start = (kind & 0xFFFF, kind >> 16, offset + 4) if kind >> 16 else (kind, length, offset + 8)
        elements.append((kind, start, head[start : start + length]))
        offset = start + length + -(start + length) % 8
    (flags,) = struct.unpack_from("<I", elements[0][2])
    name = elements[2][2].decode("latin_1")
    if flags & 0xFF not in _NUMERIC_CLASSES or flags & _IS_COMPLEX or len(elements) < 4:
        return name, None
    shape, (kind, start, _) = tuple(np.frombuffer(elements[1][2], "<i4").tolist()), elements[3]
    return name, RawArray(opener_of(path), start, shape, np.dtype(_TYPES[kind]), fortran_order=True)


def _inflated(file: IO[bytes], length: int) -> Scratch:
    scratch, inflater = Scratch(), zlib.decompressobj()
    for start in range(0, length, _BLOCK_BYTES):
        packed = file.read(min(_BLOCK_BYTES, length - start))
        while packed:
            scratch.append(inflater.decompress(packed, 8 * _BLOCK_BYTES))
            packed = inflater.unconsumed_tail
    scratch.append(inflater.flush())
    return scratch
