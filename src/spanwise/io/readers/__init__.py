"""A reader per format. Each is a module with ``read(request) -> Recording``, imported when first needed."""

import re
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path, PurePath

import numpy as np

from spanwise.io.options import ReadOptions
from spanwise.io.problems import FileProblem, listed
from spanwise.io.readers.request import Request
from spanwise.records import Recording


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    suffixes: tuple[str, ...]
    signatures: tuple[bytes, ...] = ()


TEXT = Format("delimited text", "delimited", (".csv", ".tsv", ".txt", ".dat", ".asc", ".prn", ".csv.gz"))
SPREADSHEET = Format("a spreadsheet", "spreadsheet", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"))
FORMATS = (
    Format("NumPy .npy", "npy", (".npy",), (b"\x93NUMPY",)),
    Format("NumPy .npz", "npz", (".npz",)),
    TEXT,
    Format("LabVIEW .lvm", "delimited", (".lvm",), (b"LabVIEW Measurement",)),
    SPREADSHEET,
    Format("Parquet", "parquet", (".parquet", ".pq"), (b"PAR1",)),
    Format("MATLAB", "matlab", (".mat",), (b"MATLAB 5.0", b"MATLAB 7.3")),
    Format("HDF5", "hdf5", (".h5", ".hdf5", ".hdf", ".he5"), (b"\x89HDF\r\n",)),
    Format("TDMS", "tdms", (".tdms",), (b"TDSm",)),
    Format("UFF 58", "uff", (".uff", ".unv", ".uff58", ".uf", ".buff")),
    Format("miniSEED", "miniseed", (".mseed", ".miniseed", ".msd", ".ms", ".mseed2", ".mseed3", ".ms3")),
    Format("SAC", "sac", (".sac",)),
    Format("WAV", "wav", (".wav", ".w64", ".rf64", ".flac"), (b"RIFF", b"RF64")),
    Format("MDF", "mdf", (".mf4", ".mdf"), (b"MDF     ", b"UnFinMF ")),
    Format("Z24 .aaa", "aaa", (".aaa",)),
)
_BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
_UFF_OPENING = re.compile(rb" {4}-1 *\r?\n +(58b|(58|151|164|2411)\s+[^\s\d-])")


def format_by_name(path: PurePath) -> Format | None:
    """The format that a file's name announces."""
    name = path.name.lower()
    return _BY_SUFFIX.get(name[-7:]) or _BY_SUFFIX.get(path.suffix.lower())


def format_of(path: Path) -> Format:
    """A file's format. Its first bytes count for more than its name: ``.dat`` can be anything."""
    with path.open("rb") as file:
        head = file.read(256)
    if not head:
        raise FileProblem("the file is empty. Copy or export it again.")
    for each in FORMATS:
        if head.startswith(each.signatures):
            return each
    if _UFF_OPENING.match(head):
        return _BY_SUFFIX[".uff"]
    by_name = format_by_name(path)
    # Seismic archives name their files by day, with no suffix.
    if not by_name and (head.startswith(b"MS\x03") or (head[:6].isdigit() and head[6:7] in b"DRQM")):
        return _BY_SUFFIX[".mseed"]
    return by_name or TEXT


def open_file(path: Path, format: Format, options: ReadOptions) -> tuple[Recording, int]:
    """Read a file's header. Also gives the bytes that the recording keeps."""
    request = Request(path, options)
    return completed(import_module(f"{__name__}.{format.module}").read(request), request, format.name)


def completed(recording: Recording, request: Request, format_name: str) -> tuple[Recording, int]:
    """Keep the selected channels, refuse a selection that matched nothing, and attach the notes."""
    recording = _selected_channels(recording, request)
    if request.unmatched:
        raise FileProblem(
            f"select names {listed(map(repr, sorted(request.unmatched)))}, which it does not hold. "
            f"Choose from {listed(map(repr, dict.fromkeys(request.offered)))}."
        )
    name = format_name.removeprefix("a ")
    return replace(recording, format=name, notes=tuple(dict.fromkeys(request.notes))), request.held_bytes


def _selected_channels(recording: Recording, request: Request) -> Recording:
    chosen = set(request.selected(channel.name for channel in recording.channels))
    if not chosen:
        return recording
    rows = [row for row, channel in enumerate(recording.channels) if channel.name in chosen]

    def read(start: int, stop: int) -> np.ndarray:
        return recording.read(start, stop)[rows]

    return replace(recording, channels=tuple(recording.channels[row] for row in rows), read=read)
