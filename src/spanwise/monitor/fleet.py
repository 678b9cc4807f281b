"""The fleet file: which folders to follow, and how to judge each."""

import os
from datetime import UTC, date, datetime, time, tzinfo
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, ValidationInfo, model_validator

from spanwise.io import ReadOptions
from spanwise.io.dates import day_comes_first, moment
from spanwise.io.problems import FileProblem
from spanwise.io.toml import read_toml
from spanwise.methods import method
from spanwise.records import InputError
from spanwise.records.errors import describe_invalid
from spanwise.records.stored import Stored

MAX_STRUCTURES = 5000


def as_moment(value: Any) -> Any:
    """A time as people write it. A date alone is the midnight that begins it."""
    if isinstance(value, date) and not isinstance(value, datetime):
        return datetime.combine(value, time())
    if isinstance(value, datetime) or value is None:
        return value
    try:
        found = moment(str(value), day_comes_first([str(value)]))
    except FileProblem:
        found = None
    if found is None:
        raise ValueError(f"{value!r} is not a time. Write it as 2025-03-31 14:00")
    return found


def _from_fleet_file(path: Path, info: ValidationInfo) -> Path:
    folder: Any = info.context
    return Path(os.path.realpath(folder / os.path.expanduser(str(path).replace("\\", "/"))))  # noqa: PTH111


def _known_zone(name: str) -> str:
    try:
        return name if name == "UTC" else ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"there is no zone {name!r}. Give one such as Europe/Zurich") from None


def _web_address(address: str) -> str:
    parts = urlsplit(address)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("give an address that begins with https:// or http://")
    return address


Place = Annotated[Path, AfterValidator(_from_fleet_file)]
Moment = Annotated[datetime, BeforeValidator(as_moment)]
Text = Annotated[str, BeforeValidator(lambda value: ",".join(map(str, value)) if type(value) is list else str(value))]


class Structure(Stored):
    """One bridge or specimen. docs/monitoring.md explains each key."""

    name: Text = Field(min_length=1, max_length=200)
    folder: Place
    files: str | None = None
    time_zone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    settle_s: float = Field(30, ge=0, le=3600)
    silent_after_h: float | None = Field(None, gt=0)
    simulated: bool = False

    model: Place | None = None
    method: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    reference_from: Moment | None = None
    reference_until: Moment | None = None
    reference_files: int | None = Field(None, ge=1)
    false_alarms_per_year: float = Field(1.0, gt=0, le=10_000)
    warn_at: Text | None = None

    sample_rate_hz: float | None = None
    select: Text | None = None
    time_unit: str | None = None
    date_order: str | None = None
    channels: Text | None = None
    units: Text | None = None

    log: Place | None = None
    log_select: Text | None = None
    log_offset_s: float | None = Field(None, allow_inf_nan=False)
    log_wait_h: float = Field(2, ge=0)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.model and (self.method or self.settings):
            raise ValueError("a model has its own method and settings. Give model, or those")
        if self.reference_until and self.reference_files:
            raise ValueError("give reference_until or reference_files, not both")
        if self.reference_from and not (self.reference_until or self.reference_files):
            raise ValueError("reference_from needs reference_until or reference_files")
        ends = self.reference_from, self.reference_until
        if ends[0] and ends[1] and self.seconds(ends[1]) <= self.seconds(ends[0]):
            raise ValueError("reference_until is not after reference_from")
        if self.method:
            method(self.method, **self.settings)
        try:
            _ = self.read_options
        except FileProblem as problem:
            raise ValueError(str(problem).rstrip(".")) from None
        return self

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**{name: getattr(self, name) for name in ReadOptions.__dataclass_fields__})

    @property
    def reading(self) -> str:
        """The settings that decide what is read from a file. Results and models do not outlast a change in them."""
        keys = {*ReadOptions.__dataclass_fields__, "time_zone", "log_select", "log_offset_s"}
        # The log's name and not its path, so that a fleet can be moved.
        return f"{self.model_dump_json(include=keys)} {self.log and self.log.name}"

    @property
    def zone(self) -> tzinfo:
        return UTC if self.time_zone == "UTC" else ZoneInfo(self.time_zone)

    def seconds(self, when: datetime) -> float:
        """Seconds since 1970. A time with no zone is in the structure's."""
        return when.replace(tzinfo=when.tzinfo or self.zone).timestamp()

    def local(self, time_s: float) -> datetime:
        return datetime.fromtimestamp(time_s, self.zone)

    def clock(self, time_s: float | None) -> str:
        """A time for people to read, in the structure's zone."""
        return "" if time_s is None else f"{self.local(time_s):%Y-%m-%d %H:%M}"


class Fleet(Stored):
    """What a fleet file says. A key of a structure that stands at its top is the default for all."""

    path: Path
    name: Text
    state: Place
    findings: Place | None = None
    webhook: Annotated[str, AfterValidator(_web_address)] | None = Field(None, repr=False)
    poll_s: float = Field(10, ge=0.05, le=86_400)
    structures: tuple[Structure, ...]

    def structure(self, name: str) -> Structure:
        for each in self.structures:
            if each.name == name:
                return each
        raise InputError(f"{self.path}: it has no structure {name!r}. Check the name.")


def read_fleet(path: str | os.PathLike[str]) -> Fleet:
    """Read a fleet file. Its paths count from its own folder."""
    top, file = read_toml(path), Path(path).resolve()
    listed = top.pop("structures", None) or top.pop("structure", None)
    if not isinstance(listed, list) or not all(isinstance(each, dict) for each in listed):
        raise InputError(f"{path}: it lists no structure. Add a table [[structures]], with a folder, for each.")
    if len(listed) > MAX_STRUCTURES:
        raise InputError(f"{path}: it lists over {MAX_STRUCTURES:,} structures. Split it into several fleets.")
    defaults = {key: top.pop(key) for key in list(top) if key in Structure.model_fields and key != "name"}
    structures, where = [], ""
    try:
        for number, own in enumerate(listed, 1):
            name = own.get("name", Path(str(own.get("folder", "")).replace("\\", "/")).name)
            where = f"{name or f'structure {number}'}: "
            merged = {**_inherited(defaults, own), "name": name, **own}
            structures.append(Structure.model_validate(merged, context=file.parent))
        where, given = "", {"name": file.stem, "state": f"{file.stem}.state", **top}
        fleet = Fleet.model_validate({**given, "path": file, "structures": structures}, context=file.parent)
    except ValidationError as error:
        raise InputError(f"{path}: {where}{describe_invalid(error).rstrip('.')}. See docs/monitoring.md.") from error
    names = [each.name for each in structures]
    for each in structures:
        if names.count(each.name) > 1:
            raise InputError(f"{path}: two structures are named {each.name!r}. Give each a name of its own.")
        if fleet.state.is_relative_to(each.folder):
            raise InputError(
                f"{path}: the monitor's state would lie among the files of {each.name}. "
                'Set state = "..." to a folder elsewhere.'
            )
    return fleet


def _inherited(defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """A structure that names its own model or reference takes none of the fleet's."""
    rivals = ({"model", "method", "settings"}, {"reference_until", "reference_files"})
    dropped = {key for keys in rivals if keys & own.keys() - {"settings"} for key in keys}
    return {key: value for key, value in defaults.items() if key not in dropped}
