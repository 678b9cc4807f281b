"""A user's copy of KU Leuven's Z24 bridge download, zipped or unpacked."""

import io
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from spanwise.io.datasets.archives import Member, members, read_member
from spanwise.io.dates import moment
from spanwise.io.options import ReadOptions, items
from spanwise.io.problems import FileProblem, explained, listed
from spanwise.io.readers import completed
from spanwise.io.readers.request import Request, channel
from spanwise.io.source import FileSource
from spanwise.records import InputError, Recording, Records, progress

FIXED_CHANNELS = ("R1V", "R2L", "R2T", "R2V", "R3V")
LABELS = {
    1: "healthy",
    2: "healthy",
    3: "settlement-20mm",
    4: "settlement-40mm",
    5: "settlement-80mm",
    6: "settlement-95mm",
    7: "tilt",
    8: "new-reference",
    9: "spalling-12m2",
    10: "spalling-24m2",
    11: "landslide",
    12: "hinge",
    13: "anchor-heads-2",
    14: "anchor-heads-4",
    15: "tendons-2",
    16: "tendons-4",
    17: "tendons-6",
}
#: The reference, then the bridge paper's eight states.
PAPER_SCENARIOS = (1, 2, 3, 4, 5, 10, 11, 12, 15)

Part = Literal["damage", "paper", "monitoring"]

_PARTS = ("damage", "paper", "monitoring")
_RATE_HZ = 100.0
_FAILED_SENSOR = 3276.7
_DOWNLOAD = re.compile(r"(?i)(data-z24|pdt_\d\d.\d\d|z24ems\d)(\.zip)?")
_DAMAGE_ZIPS = re.compile(r"(?i)(data-z24|pdt_.*)\.zip")
_MONITORING_ZIPS = re.compile(r"(?i)(data-z24|z24ems\d)\.zip")
_AMBIENT_TEST = re.compile(r"(?i)/avt/(\d\d)setup(\d\d)\.mat$")
_HOUR = re.compile(r"(?i)/(\d\d[a-g]\d\d)(\.zip|\d\d\.aaa)$")


def read_z24(folder: str | os.PathLike[str], part: Part = "damage") -> Records:
    """List the recordings in a copy of the Z24 download.

    Parameters
    ----------
    folder : holds ``data-z24.zip``, the zips from inside it, or their unpacked folders.
    part : ``damage`` for the 17 ambient damage tests on the five fixed accelerometers, with scenario 1 as the
        reference; ``paper`` for that reference and the bridge paper's 8 states; ``monitoring`` for the hourly
        recordings, with their time and temperature.
    """
    if part not in _PARTS:
        raise InputError(f"read_z24: part is {part!r}. Give one of {listed(_PARTS)}.")
    with explained(os.fspath(folder), "the Z24 download"):
        return records_of(Path(folder), ReadOptions(select=part))


def is_copy(path: Path) -> bool:
    names = [path.resolve().name, *(os.listdir(path) if path.is_dir() else ())]  # noqa: PTH208 - only names
    return any(map(_DOWNLOAD.fullmatch, names))


def records_of(root: Path, options: ReadOptions) -> Records:
    """The part that `select` names, or else the damage tests if they are there. The rest picks channels."""
    asked = items(options.select)
    part = next((each.lower() for each in asked if each.lower() in _PARTS), None)
    options = replace(options, select=",".join(each for each in asked if each.lower() != part) or None)
    rows = [] if part == "monitoring" else _damage_tests(root, options, part == "paper")
    if not rows and part in (None, "monitoring"):
        rows = _monitoring(root, options)
    if not rows:
        raise FileProblem(
            f"it holds no Z24 {part or 'damage'} recordings. Name the folder with data-z24.zip, pdt_* or Z24ems* in it."
        )
    table = pd.DataFrame([{"file": source.name, "structure": "z24", **row} for source, row in rows])
    return Records(table, [source for source, _ in rows])


@dataclass(frozen=True)
class _MemberSource(FileSource):
    inside: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return "/".join((super().key, *self.inside))


@dataclass(frozen=True)
class _DamageTest(_MemberSource):
    def parsed(self) -> tuple[Recording, int]:
        from spanwise.io.readers.matlab import variables_in

        request = Request(self.path, self.options)
        with explained(self.name, "a Z24 damage test"):
            variables = variables_in(io.BytesIO(Member(self.path, self.inside).read_bytes()))
            names = ["".join(np.ravel(label)).strip() for label in variables["labelshulp"].ravel()]
            wanted = request.selected(names) or FIXED_CHANNELS
            if absent := [name for name in wanted if name not in names]:
                raise FileProblem(f"it lacks the channels {listed(absent)}. Leave it out, or select others.")
            samples = variables["data"].T[[names.index(name) for name in wanted]]
        request.held_bytes = samples.nbytes
        channels = [replace(channel(name, "g"), direction=name[-1]) for name in wanted]
        recording = request.recording(channels, samples.shape[1], _RATE_HZ, lambda a, b: samples[:, a:b])
        return completed(recording, request, "Z24 damage test")


@dataclass(frozen=True)
class _Hour(_MemberSource):
    """An hour's zip, or else one of its unpacked .aaa files."""

    code: str = ""

    def files(self, ending: str) -> dict[str, bytes]:
        """The hour's files whose names end so, by what follows the hour's code."""
        member, pattern = Member(self.path, self.inside), re.compile(rf"(?i)(?:.*/)?{self.code}({ending})\.\w+")
        if str(member).lower().endswith(".zip"):
            with member.as_zip() as archive:
                found = filter(None, map(pattern.fullmatch, sorted(archive.namelist())))
                return {each[1]: read_member(archive, each[0]) for each in found}
        found = filter(None, (pattern.fullmatch(path.name) for path in sorted(self.path.parent.iterdir())))
        return {each[1]: self.path.with_name(each[0]).read_bytes() for each in found}

    def parsed(self) -> tuple[Recording, int]:
        from spanwise.io.readers.aaa import recording_of

        request = Request(self.path, self.options)
        with explained(self.name, "an hour of Z24 monitoring"):
            return completed(recording_of(request, self.files(r"\d\d")), request, "Z24 monitoring")


def _damage_tests(root: Path, options: ReadOptions, paper_only: bool) -> list[tuple[FileSource, dict[str, Any]]]:
    found: dict[tuple[int, int], Member] = {}
    for member in members(root, _DAMAGE_ZIPS):
        if test := _AMBIENT_TEST.search(str(member)):
            found.setdefault((int(test[1]), int(test[2])), member)
    return [
        (
            _DamageTest(member.path.resolve(), str(member), options, inside=member.inside),
            {
                "recording": f"{scenario:02}setup{setup:02}",
                "survey": f"{scenario:02}",
                "label": LABELS[scenario],
                "role": "reference" if scenario == 1 else None,
                "order": 9 * (scenario - 1) + setup,
            },
        )
        for (scenario, setup), member in sorted(found.items())
        if scenario in (PAPER_SCENARIOS if paper_only else LABELS)
    ]


def _monitoring(root: Path, options: ReadOptions) -> list[tuple[FileSource, dict[str, Any]]]:
    found: dict[str, Member] = {}
    for member in members(root, _MONITORING_ZIPS):
        if (hour := _HOUR.search(str(member))) and (hour[2].lower() == ".zip" or not member.inside):
            found.setdefault(hour[1].upper(), member)
    rows: list[tuple[FileSource, dict[str, Any]]] = []
    with progress.task("Reading Z24 times and temperatures", len(found)) as advance:
        for order, (code, member) in enumerate(sorted(found.items())):
            source = _Hour(member.path.resolve(), str(member), options, inside=member.inside, code=code)
            rows.append((source, {"recording": code, "order": order, **_conditions(source)}))
            advance(1)
    return rows


def _conditions(hour: _Hour) -> dict[str, Any]:
    """When an hour's recording began, and the median of the sensors that read in degrees."""
    from spanwise.io.readers.aaa import start_in

    began: datetime | None = None
    degrees: list[float] = []
    # A damaged hour keeps its row, and says what is wrong when it is opened.
    with suppress(InputError), explained(hour.name, "an hour of Z24 monitoring"):
        files = hour.files(r"pre|pos|03")
        began = start_in(files.pop("03", b""))
        for _, raw in sorted(files.items(), key=lambda file: file[0].lower() != "pre"):
            text = raw.decode("latin_1")
            if started := re.search(r"EnvScan started\s*:([^\r\n]*)", text):
                began = began or moment(started[1])
            units = re.findall(r"\[([^\]]*)\]", text.lstrip().partition("\n")[0])
            scans = [line.split() for line in text.splitlines() if re.fullmatch(r"[\s\d.eE+-]+", line)]
            degrees += [
                float(cell)
                for scan in scans
                if len(scan) == len(units)
                for cell, unit in zip(scan, units, strict=True)
                if unit.strip().endswith("C") and abs(float(cell)) != _FAILED_SENSOR
            ]
    return {"time": pd.Timestamp(began), "temperature_c": float(np.median(degrees)) if degrees else np.nan}
