"""What every method offers: fit, adapt, predict and save."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import Field

from spanwise.io import read
from spanwise.methods.modelfile import write_model
from spanwise.methods.roles import Label, reference_label
from spanwise.records import Diagnosis, InputError, Records
from spanwise.records.display import notebook_html
from spanwise.records.stored import Stored

#: Records, or what `spanwise.read` takes: a manifest, a data file, a folder or a glob.
Data = Records | str | os.PathLike[str] | list[str]


class Settings(Stored):
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds whatever the method draws at random.")
    healthy: Label | None = Field(
        None, description="The label of the healthy class. Default: `healthy`, or the label on the reference."
    )


@dataclass(frozen=True)
class Method:
    """A row of the registry. `family` is the kind of model, and `learn` what sets this method apart in it."""

    name: str
    summary: str
    family: type["Model"]
    settings: type[Settings]
    learn: Callable[..., Any]
    extra: str | None = None
    min_channels: int = 1


class Model(ABC):
    """A method with its settings and whatever it has learnt. It never changes: learning gives a new model."""

    state_type: ClassVar[type[Stored]]

    def __init__(self, method: Method, settings: Any, state: Any = None) -> None:
        self.method = method
        self.settings = settings
        self._state = state

    def fit(self, source: Data) -> Self:
        """Learn from other structures' records.

        A method that needs no source takes only the label of its reference rows, as the healthy class.
        """
        source = as_records(source)
        label = reference_label(source[source.is_reference]) if self.settings.healthy is None else None
        settings = self.settings if label is None else self.settings.model_copy(update={"healthy": label})
        return type(self)(self.method, settings, self._state)

    @abstractmethod
    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        """Learn one structure.

        Parameters
        ----------
        reference : its records while known to be healthy. On an adapted model they replace the old ones.
        shots : its labelled records. On an adapted model they are added to the old ones.
        unlabelled : its other records, whose labels are never read. They replace the old ones.
        """

    @abstractmethod
    def predict(self, records: Data) -> Diagnosis:
        """Diagnose each row. One that cannot be read is reported in its place; if none can, this raises."""

    @property
    @abstractmethod
    def classes(self) -> list[Label]:
        """The labels that it can predict; none with a reference alone."""

    @property
    @abstractmethod
    def healthy(self) -> Label | None:
        """The label of the healthy state, if it knows one."""

    @property
    def log(self) -> list[str]:
        """What was set aside while learning, and why."""
        return []

    @abstractmethod
    def describe(self) -> dict[str, str]:
        """What it learnt from and what it picked, in words."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, atomically. `spanwise.load` reads it."""
        write_model(path, self.method.name, self.settings, self._state)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def _repr_html_(self) -> str:
        return notebook_html(f"Model: {self.method.name}", self.describe(), self.log)

    def __repr__(self) -> str:
        return f"<Model {self.method.name}: {'; '.join(f'{k}: {v}' for k, v in self.describe().items())}>"


def as_records(data: Data) -> Records:
    if not isinstance(data, Records | str | os.PathLike | list | tuple):
        raise InputError(
            f"{type(data).__name__}: a model takes Records or a path. Wrap an array with Records.from_array."
        )
    return data if isinstance(data, Records) else read(data)
