"""What turns prepared windows into vectors, and how a saved model names it."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from spanwise.records.stored import Stored


class Featurizer(Stored):
    """A subclass gives `kind` a default of its own, by which a saved one is found again."""

    kinds: ClassVar[dict[str, type["Featurizer"]]] = {}
    kind: str

    @classmethod
    def __pydantic_init_subclass__(cls, **keywords: Any) -> None:
        super().__pydantic_init_subclass__(**keywords)
        cls.kinds.setdefault(cls.model_fields["kind"].default, cls)

    @abstractmethod
    def __call__(self, windows: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """From (n_windows, n_channels, n_samples) and (n_windows, n_covariates) to (n_windows, n_features)."""


def _of_its_kind(value: Any, info: ValidationInfo) -> Any:
    if not isinstance(value, dict):
        return value
    if (kind := str(value.get("kind"))) not in Featurizer.kinds:
        raise ValueError(f"there are no features of the kind {kind!r}")
    return Featurizer.kinds[kind].model_validate(value, context=info.context)


#: The type of a stored field that holds any subclass.
AnyFeaturizer = Annotated[SerializeAsAny[Featurizer], BeforeValidator(_of_its_kind)]
