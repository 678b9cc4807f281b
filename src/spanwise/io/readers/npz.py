"""NumPy's .npz: named arrays. Pickled ones are passed over."""

import struct
import zipfile
from functools import partial

from numpy.lib import format as npy_format

from spanwise.io.readers.npy import stored_array
from spanwise.io.readers.raw import Opener, Scratch, opener_of
from spanwise.io.readers.request import Request
from spanwise.io.readers.variables import Contents, recording_of
from spanwise.io.tables.spool import MEMORY_BYTES
from spanwise.records import Recording

_BLOCK_BYTES = 1 << 22
_LOCAL_HEADER_BYTES = 30


def read(request: Request) -> Recording:
    contents = Contents()
    with zipfile.ZipFile(request.path) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            name, opener = member.filename.removesuffix(".npy"), partial(archive.open, member)
            dtype = stored_array(opener).dtype
            if dtype.hasobject:
                request.notes.append(f"{name} is pickled, and was not loaded.")
            elif dtype.kind not in "fiu" or member.file_size < max(MEMORY_BYTES - request.held_bytes, 4096):
                with opener() as file:
                    values = npy_format.read_array(file, allow_pickle=False)
                contents.add(name, values.astype("M8[ns]").astype("i8") if dtype.kind == "M" else values)
                request.held_bytes += member.file_size
            else:
                array = stored_array(*_unpacked(request, archive, member))
                contents.add_stored(name, array.shape, array.dtype, array.span)
    return recording_of(request, contents)


def _unpacked(request: Request, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> tuple[Opener, int]:
    """How to open a file that holds the member's plain bytes, and their offset in it."""
    if member.compress_type == zipfile.ZIP_STORED:
        with request.path.open("rb") as file:
            file.seek(member.header_offset + _LOCAL_HEADER_BYTES - 4)
            name_and_extra = sum(struct.unpack("<HH", file.read(4)))
        return opener_of(request.path), member.header_offset + _LOCAL_HEADER_BYTES + name_and_extra
    # The copy on disk counts against the cache, or a batch would fill the temporary folder.
    request.held_bytes += MEMORY_BYTES
    scratch = Scratch()
    with archive.open(member) as packed:
        while block := packed.read(_BLOCK_BYTES):
            scratch.append(block)
    return scratch.opened, 0
