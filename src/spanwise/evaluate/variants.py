"""The methods of a study, and what sets each one apart."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import Field, ValidationError, model_validator

from spanwise.evaluate.diet import Diet
from spanwise.methods import METHODS, Model, load, method
from spanwise.methods.modelfile import read_model
from spanwise.methods.windowed import WindowedModel
from spanwise.records.errors import InputError, describe_invalid


class MethodSpec(Diet):
    """A method or a fitted model, its fixed settings, and the settings to vary.

    Every combination in `grid` is run; `sweep` changes one setting at a time.
    """

    name: str | None = None
    model: str | None = None
    label: str | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, dict) and isinstance(value.get("model"), os.PathLike):
            return value | {"model": os.fspath(value["model"])}
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_origin(self) -> "MethodSpec":
        if (self.name is None) == (self.model is None):
            raise ValueError("give either name or model")
        return self

    def variants(self, common: dict[str, Any], usual: Diet) -> Iterator["Variant"]:
        """A named method starts from the study's `common` settings. A fitted model keeps its own."""
        name = self.name or read_model(str(self.model))[0]["method"]
        inherited = {} if self.model else _inherited(common, name)
        given = usual.model_dump() | self.model_dump(include=set(Diet.model_fields), exclude_none=True)
        swept = [{key: value} for key, values in self.sweep.items() for value in values] or [{}]
        for values, single in product(product(*self.grid.values()), swept):
            point = dict(zip(self.grid, values, strict=True)) | single
            words = [self.label or self.name or Path(str(self.model)).stem, *(f"{k}={v}" for k, v in point.items())]
            rows = {key: point.pop(key) for key in Diet.model_fields if key in point}
            try:
                diet = Diet(**given | rows)
            except ValidationError as error:
                raise InputError(f"{words[0]}: {describe_invalid(error)}. Correct its grid or sweep.") from error
            yield Variant(" ".join(words), name, inherited | self.settings | point, diet, self.model)


@dataclass(frozen=True)
class Variant:
    """One method with one choice of settings. `fitted` is the file of a model that is adapted in place of a new one."""

    label: str
    name: str
    settings: dict[str, Any]
    diet: Diet
    fitted: str | None = None

    def model(self, seed: int) -> Model:
        if not self.fitted:
            return method(self.name, **{"seed": seed, **self.settings})
        fitted = load(self.fitted)
        if isinstance(fitted, WindowedModel) and "window" in fitted.describe():
            raise InputError(f"{self.fitted}: it is adapted to a structure already. Give what `spanwise fit` wrote.")
        kept = fitted.settings.model_dump(exclude_unset=True)
        return with_settings(fitted, method(self.name, **{**kept, "seed": seed, **self.settings}).settings)


def with_settings(fitted: Model, settings: Any) -> Model:
    """What a model has learnt, under other settings. It keeps its source's healthy label and its fit's seed."""
    kept = {"healthy": fitted.settings.healthy} if settings.healthy is None else {}
    kept |= fitted.settings.model_dump(include={"fit_seed"})
    settings = settings.model_copy(update=kept)
    if hasattr(fitted, "with_settings"):
        return fitted.with_settings(settings)
    return type(fitted)(fitted.method, settings, fitted._state)


def refuse_unknown(common: dict[str, Any]) -> None:
    known = {key for each in METHODS.values() for key in each.settings.model_fields}
    for key, value in common.items():
        if key not in (METHODS if isinstance(value, dict) else known):
            raise InputError(f"settings: no method has {key!r}. `spanwise methods NAME` lists a method's.")


def _inherited(common: dict[str, Any], name: str) -> dict[str, Any]:
    """The common settings in which the method leaves a choice, and then the table under its own name."""
    fields = method(name).method.settings.model_fields
    fixed = {key for key, field in fields.items() if get_args(field.annotation) == (field.default,)}
    return {key: value for key, value in common.items() if key in fields.keys() - fixed} | common.get(name, {})
