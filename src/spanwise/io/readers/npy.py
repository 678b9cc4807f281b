"""NumPy's .npy: channels × samples."""

from functools import partial

from numpy.lib import format as npy_format

from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.raw import Opener, RawArray, opener_of
from spanwise.io.readers.request import Request
from spanwise.records import Recording, numbered_channels

# No array of sensors has this many channels and fewer samples; such a file was saved on its side.
_MOST_CHANNELS = 256
_FEWEST_SAMPLES = 65


def read(request: Request) -> Recording:
    array = stored_array(opener_of(request.path))
    if array.dtype.kind not in "fiub":
        kind = "pickled objects, which are never loaded" if array.dtype.hasobject else f"{array.dtype} values"
        raise FileProblem(f"it holds {kind}. Save an array of real numbers, channels × samples.")
    if (missing := array.offset + array.nbytes - request.path.stat().st_size) > 0:
        raise cut_off(f"{missing:,} bytes are missing")
    if len(array.shape) not in (1, 2):
        raise FileProblem(f"its array has shape {array.shape}. Save each recording as channels × samples.")
    n_channels, n_samples = (1, *array.shape)[-2:]
    if n_channels > _MOST_CHANNELS and 0 < n_samples < _FEWEST_SAMPLES:
        raise FileProblem(
            f"its array has shape {array.shape}, which looks like samples × channels. "
            "Save its transpose: a .npy file is channels × samples."
        )
    span = partial(array.span, len(array.shape) - 1)
    return request.recording(numbered_channels(n_channels if n_samples else 0), n_samples, None, span)


def stored_array(opener: Opener, offset: int = 0) -> RawArray:
    """The array whose .npy header starts at `offset`."""
    with opener() as file:
        file.seek(offset)
        is_first_version = npy_format.read_magic(file) == (1, 0)
        read_header = npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
        return RawArray(opener, file.tell(), shape, dtype, fortran_order)
