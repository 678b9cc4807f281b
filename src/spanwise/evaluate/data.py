"""Where a study's records come from: files, or the simulator."""

import os
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, Field, model_validator

from spanwise.io import read
from spanwise.records import InputError, Records
from spanwise.records.stored import Stored

OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])

#: Winter to summer, as in the bridge paper. It ends before the simulator's first survey.
MONITORED = ("2024-12-01", "2025-07-19")


class DataSpec(Stored):
    """Files to read, or presets to simulate. Other keys go to `spanwise.read` or to the simulator."""

    model_config = Stored.model_config | {"extra": "allow"}

    path: str | None = None
    simulate: Annotated[tuple[str, ...], OneOrMore] = ()
    seeds: Annotated[tuple[int, ...], OneOrMore] = Field((0,), min_length=1)
    #: Unlabelled healthy recordings to add to each simulated bridge, spread over the months before its surveys.
    n_monitored: int = Field(0, ge=0, le=100_000)
    #: Keeps the rows whose columns hold these values, and the reference.
    where: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": os.fspath(value)} if isinstance(value, str | os.PathLike) else value

    @model_validator(mode="after")
    def _one_origin(self) -> "DataSpec":
        if bool(self.path) == bool(self.simulate):
            raise ValueError("give either path or simulate")
        if self.n_monitored and (self.path or {"population", "specimens"} & set(self.simulate)):
            raise ValueError("n_monitored is for the simulation of single bridges")
        return self

    def records(self) -> Records:
        options = self.model_extra or {}
        try:
            if self.path:
                records = read(self.path, **options)
            else:
                records = Records.concat(
                    self._simulated(preset, seed, options) for preset in self.simulate for seed in self.seeds
                )
        except TypeError as error:
            if not options:
                raise
            raise InputError(f"data: {error}. Correct its keys: {', '.join(options)}.") from error
        if self.where:
            records = records[records.is_reference] + records[~records.is_reference].where(**self.where)
        return records

    def _simulated(self, preset: str, seed: int, options: dict[str, Any]) -> Records:
        from spanwise.simulate import bridge, describe, history, specimens

        records = specimens.shear_tests(seed, **options) if preset == "specimens" else bridge(preset, seed, **options)
        if self.n_monitored:
            described = describe(preset, seed, n_channels=options.get("n_channels"))
            times = pd.date_range(*MONITORED, periods=self.n_monitored).floor("min")
            monitored = history(described, times, seed, n_samples=records.sources[0].open().n_samples)
            records += monitored.with_columns(label=None, order=range(-len(times), 0))
        # Each seed gives other structures, even under one preset's name.
        return records.with_columns(structure=[f"{name}/{seed}" for name in records.column("structure")])

    @classmethod
    def replacing(cls, old: "DataSpec | None", path: str) -> "DataSpec":
        """Other files. The old choice of rows is kept, unless that was of a simulation."""
        return old.model_copy(update={"path": path}) if old and old.path else cls(path=path)
