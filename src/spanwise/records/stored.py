"""Immutable objects that turn into JSON and named arrays, and back."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo


def _stash(array: np.ndarray, info: SerializationInfo) -> str:
    arrays: Any = info.context
    name = f"array-{len(arrays)}"
    arrays[name] = np.ascontiguousarray(array)
    return name


def fetch_array(value: Any, info: ValidationInfo) -> np.ndarray:
    array = (info.context or {}).get(value) if isinstance(value, str) else value
    if not isinstance(array, np.ndarray):
        raise ValueError("an array is missing")
    return array


#: In JSON it is a name. The array itself goes to the dict that is passed as pydantic's context.
Array = Annotated[np.ndarray, PlainValidator(fetch_array), PlainSerializer(_stash, when_used="json")]


class Stored(BaseModel):
    """The base of everything that a saved model holds."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, ser_json_inf_nan="constants")

    def __getstate__(self) -> dict[Any, Any]:
        # An object sent to another process builds what it has cached, such as a network, there.
        return super().__getstate__() | {"__dict__": {name: getattr(self, name) for name in type(self).model_fields}}
