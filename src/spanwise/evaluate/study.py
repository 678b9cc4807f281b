"""A study: which data, which methods, and how they are compared."""

import os
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from spanwise.evaluate.corruption import FAULTS
from spanwise.io import read
from spanwise.io.toml import read_toml
from spanwise.methods import Model, method
from spanwise.records import Records
from spanwise.records.errors import InputError, describe_invalid
from spanwise.records.stored import Stored

MAX_VARIANTS = 1000

_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


class DataSpec(Stored):
    """Files to read, or a preset to simulate. Other keys go to `spanwise.read` or to the simulator."""

    model_config = Stored.model_config | {"extra": "allow"}

    path: str | None = None
    simulate: str | None = None
    seeds: Annotated[tuple[int, ...], _OneOrMore] = Field((0,), min_length=1)
    #: Keeps the rows whose columns hold these values, and the reference.
    where: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": os.fspath(value)} if isinstance(value, str | os.PathLike) else value

    @model_validator(mode="after")
    def _one_origin(self) -> "DataSpec":
        if (self.path is None) == (self.simulate is None):
            raise ValueError("give either path or simulate")
        return self

    def records(self) -> Records:
        options = self.model_extra or {}
        try:
            records = read(self.path, **options) if self.path else self._simulated(options)
        except TypeError as error:
            if not options:
                raise
            raise InputError(f"data: {error}. Correct its keys: {', '.join(options)}.") from error
        if self.where:
            records = records[records.is_reference] + records[~records.is_reference].where(**self.where)
        return records

    def _simulated(self, options: dict[str, Any]) -> Records:
        from spanwise.simulate import bridge, specimens

        make: Any = specimens.shear_tests if self.simulate == "specimens" else partial(bridge, self.simulate or "")
        parts = [make(seed, **options) for seed in self.seeds]
        # Each seed gives other structures, even under one preset's name.
        return Records.concat(
            part.with_columns(structure=[f"{name}/{seed}" for name in part.column("structure")])
            for seed, part in zip(self.seeds, parts, strict=True)
        )

    def relative_to(self, folder: Path) -> "DataSpec":
        if self.path:
            return self.model_copy(update={"path": str(folder / Path(self.path).expanduser())})
        is_file = str(self.simulate).endswith(".toml")
        return self.model_copy(update={"simulate": str(folder / str(self.simulate))}) if is_file else self


class MethodSpec(Stored):
    """A method, its fixed settings, and a grid of settings whose every combination is run."""

    name: str
    label: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    #: Overrides the study's.
    unlabelled: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


@dataclass(frozen=True)
class Variant:
    """One method with one choice of settings."""

    label: str
    name: str
    settings: dict[str, Any]
    unlabelled: bool

    def model(self, seed: int) -> Model:
        return method(self.name, **{"seed": seed, **self.settings})


class Study(Stored):
    """What a study file holds. The manual's page on evaluation describes each key."""

    title: str = "Study"
    data: DataSpec | None = None
    source: DataSpec | None = None
    protocol: Annotated[tuple[str, ...], _OneOrMore] = Field(("by-recording",), min_length=1)
    methods: Annotated[tuple[MethodSpec, ...], _OneOrMore] = Field((MethodSpec(name="vibration"),), min_length=1)
    n_shots: Annotated[tuple[Annotated[int, Field(ge=0)], ...] | None, _OneOrMore] = None
    n_episodes: int | None = Field(None, ge=1, le=1000)
    seed: int = Field(0, ge=0, lt=2**30)
    #: Numbers for the episodes in place of 0, 1, 2, ... A method's seed is `seed` plus its episode's number.
    episode_seeds: tuple[Annotated[int, Field(ge=0, lt=2**30)], ...] = ()
    unlabelled: bool = False
    window_s: float | None = Field(None, gt=0, allow_inf_nan=False)
    snr_db: Annotated[tuple[Annotated[float, Field(allow_inf_nan=False)], ...], _OneOrMore] = ()
    faults: Annotated[tuple[str, ...], _OneOrMore] = ()
    test_structures: Annotated[tuple[str, ...], _OneOrMore] = ()

    def __init__(self, **fields: Any) -> None:
        try:
            super().__init__(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"study: {describe_invalid(error)}. See docs/evaluation.md for its keys.") from error
        if unknown := set(self.faults) - set(FAULTS):
            raise InputError(f"study: there is no fault {unknown.pop()!r}. Choose from {', '.join(FAULTS)}.")

    def with_data(self, path: str) -> "Study":
        """The same study on other files. It keeps the study's choice of rows, unless that was of a simulation."""
        kept = self.data if self.data and self.data.path else DataSpec(path=path)
        return self.model_copy(update={"data": kept.model_copy(update={"path": path})})

    def variants(self) -> list[Variant]:
        """Every method and combination of settings, each checked before any work is done."""
        variants = []
        for spec in self.methods:
            unlabelled = self.unlabelled if spec.unlabelled is None else spec.unlabelled
            for values in product(*spec.grid.values()):
                point = dict(zip(spec.grid, values, strict=True))
                label = " ".join([spec.label or spec.name, *(f"{name}={value}" for name, value in point.items())])
                variants.append(Variant(label, spec.name, spec.settings | point, unlabelled))
                variants[-1].model(self.seed)
                if len(variants) > MAX_VARIANTS:
                    raise InputError(f"study: its grids make over {MAX_VARIANTS} variants. Make them smaller.")
        labels = [variant.label for variant in variants]
        if repeated := [label for label in labels if labels.count(label) > 1]:
            raise InputError(f"study: two methods are called {repeated[0]!r}. Give one of them a label.")
        return variants


def read_study(path: str | os.PathLike[str]) -> Study:
    """Read a study file. Paths in it count from its folder."""
    fields = {"title": Path(path).stem, **read_toml(path)}
    try:
        study = Study(**fields)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix('study: ')}") from error
    specs = {name: spec for name in ("data", "source") if (spec := getattr(study, name))}
    return study.model_copy(update={name: spec.relative_to(Path(path).parent) for name, spec in specs.items()})
