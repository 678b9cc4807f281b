"""Binary SAC: a fixed header of 632 bytes, then one channel of float32."""

from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np

from spanwise.io.problems import FileProblem, cut_off
from spanwise.io.readers.raw import RawArray, opener_of
from spanwise.io.readers.request import Request
from spanwise.io.readers.traces import Trace, table_of
from spanwise.io.stamps import tidy
from spanwise.io.tables.assemble import recording_from
from spanwise.records import Recording

_HEADER_BYTES = 632
_UNSET = -12345
# Places among the header's 70 floats and 40 integers, and the offsets of its names.
_DELTA, _BEGIN = 0, 5
_VERSION, _N_POINTS, _FILE_TYPE, _IS_EVEN = 6, 9, 15, 35
_NETWORK, _STATION, _LOCATION, _COMPONENT = 608, 440, 464, 600
_SPECTRA = (2, 3)


def read(request: Request) -> Recording:
    with request.path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES:
        raise cut_off("it ends inside its header")
    order = next((each for each in "<>" if np.frombuffer(header, f"{each}i4", 40, 280)[_VERSION] in (6, 7)), None)
    if order is None:
        raise FileProblem("it is not binary SAC. If it is SAC text, convert it to binary.")
    floats, integers = np.frombuffer(header, f"{order}f4", 70), np.frombuffer(header, f"{order}i4", 40, 280).tolist()
    n_samples, is_spectrum = integers[_N_POINTS], integers[_FILE_TYPE] in _SPECTRA
    is_even = integers[_IS_EVEN] != 0
    stored = RawArray(opener_of(request.path), _HEADER_BYTES, (2 - is_even, n_samples), np.dtype(f"{order}f4"))
    spare = request.path.stat().st_size - _HEADER_BYTES - stored.nbytes
    if spare < 0:
        raise cut_off(f"{-spare:,} bytes are missing")

    def row(place: int, start: int, stop: int) -> np.ndarray:
        return stored.span(1, start, stop, [place])[0]

    began = None
    year, day, hour, minute, second, millisecond = integers[:6]
    if _UNSET not in integers[:6] and year > 1:
        offset_s = second + millisecond / 1000 + (float(floats[_BEGIN]) if floats[_BEGIN] != _UNSET else 0)
        began = datetime(year, 1, 1, tzinfo=UTC) + timedelta(day - 1, offset_s, hours=hour, minutes=minute)
    codes = [
        header[at : at + 8].split(b"\0")[0].decode("latin_1").strip()
        for at in (_NETWORK, _STATION, _LOCATION, _COMPONENT)
    ]
    name = ".".join("" if code == str(_UNSET) else code for code in codes)
    # The step is a float32, so 0.02 s would otherwise read as 50.000001 Hz.
    step_s = 1 / tidy(1 / float(floats[_DELTA]), 1.2e-7) if is_even else None
    traces = [Trace(name if name.strip(".") else "", None, n_samples, step_s, partial(row, 0), 0, began)]
    if not is_even:
        traces.insert(0, Trace("time", "s", n_samples, None, partial(row, 1), 0, began))
    return recording_from(request, table_of(request, traces), is_spectrum)
