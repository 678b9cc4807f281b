"""WAV and FLAC, through libsndfile. Whole-number samples come as fractions of full scale."""

import re

import numpy as np
import soundfile

from spanwise.io.problems import cut_off
from spanwise.io.readers.request import Request
from spanwise.records import Recording, numbered_channels

# A recorder that streams cannot know the length, and writes about the largest that fits.
_UNKNOWN_LENGTH = 2**31 - 2**16


def read(request: Request) -> Recording:
    path = request.path
    about = soundfile.info(path)
    # libsndfile reads what is left of a cut file, and mentions it only in its log.
    lengths = re.search(r"^data : (\d+) \(should be (\d+)\)", about.extra_info, re.MULTILINE)
    if lengths and int(lengths[2]) < int(lengths[1]) < _UNKNOWN_LENGTH:
        raise cut_off(f"{int(lengths[1]) - int(lengths[2]):,} bytes are missing")
    dtype = "float64" if about.subtype in ("DOUBLE", "PCM_32") else "float32"
    if about.subtype not in ("DOUBLE", "FLOAT"):
        request.notes.append("Values are fractions of full scale, from -1 to 1.")

    def span(start: int, stop: int) -> np.ndarray:
        return soundfile.read(path, stop - start, start, dtype=dtype, always_2d=True)[0].T

    return request.recording(numbered_channels(about.channels), about.frames, about.samplerate, span)
