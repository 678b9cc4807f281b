"""Any method as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from spanwise.methods import registry
from spanwise.methods.model import Data, Model
from spanwise.records import Diagnosis, InputError, Records


class Classifier(ClassifierMixin, BaseEstimator):
    """`fit` adapts to one structure, with the rows of `X` as its shots.

    `X` is `Records`, or an array of shape (n_rows, n_channels, n_samples), or (n_rows, n_samples) for one channel.

    Parameters
    ----------
    method : a method's name, or a model that is already fitted, so that each fold need not fit it again.
    sample_rate_hz : the rate of arrays.
    reference : the structure's healthy records. None of them may be among the rows that are scored.
    source : other structures' records, for a method that learns from them.
    **settings : the method's settings. A search may set any of them by name.
    """

    def __init__(
        self,
        method: str | Model = "vibration",
        *,
        sample_rate_hz: float | None = None,
        reference: Data | np.ndarray | None = None,
        source: Data | None = None,
        **settings: Any,
    ) -> None:
        self.method = method
        self.sample_rate_hz = sample_rate_hz
        self.reference = reference
        self.source = source
        self._settings = settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | self._settings

    def set_params(self, **params: Any) -> Self:
        own = {name: params.pop(name) for name in super().get_params(deep=False) if name in params}
        self._settings = self._settings | params
        return super().set_params(**own)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """`groups` names each row's recording, so that confidence is calibrated on recordings held out whole."""
        if isinstance(self.method, Model) and self._settings:
            raise InputError(f"{', '.join(self._settings)}: a model's settings are fixed. Give the method's name.")
        model = self.method if isinstance(self.method, Model) else registry.method(self.method, **self._settings)
        if self.source is not None:
            model = model.fit(self.source)
        shots = self._records(X).with_columns(label=y, role=None, **({} if groups is None else {"recording": groups}))
        reference = self._records(self.reference) if isinstance(self.reference, np.ndarray) else self.reference
        self.model_ = model.adapt(reference=reference, shots=shots)
        if len({isinstance(label, str) for label in self.model_.classes}) != 1:
            raise InputError(
                f"y: the model's classes are {self.model_.classes}, and scikit-learn needs two or more of one type. "
                "Give two labels, and name the reference's label with healthy=."
            )
        self.classes_ = np.array(sorted(self.model_.classes))
        return self

    def diagnose(self, X: Any) -> Diagnosis:
        """The whole answer. `predict` gives the best class even where the status says not to trust it."""
        check_is_fitted(self)
        return self.model_.predict(self._records(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self.diagnose(X).to_frame()
        labels = sorted(self.model_.classes)
        probabilities = table[[f"p_{label}" for label in labels]].to_numpy(float)
        if (unanswered := np.isnan(probabilities).any(axis=1)).any():
            row = unanswered.argmax()
            raise InputError(f"X: row {row} has no answer, so leave it out or use `diagnose`. {table['note'][row]}")
        return probabilities

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _records(self, X: Any) -> Records:
        if isinstance(X, Records):
            return X
        # scikit-learn's splitters turn Records into a list of rows.
        if isinstance(X, list) and X and isinstance(X[0], Records):
            return Records.concat(X)
        if self.sample_rate_hz is None:
            raise InputError("X: an array states no rate. Give Classifier(sample_rate_hz=...), or give Records.")
        return Records.from_array(np.asarray(X)[:, None] if np.ndim(X[0:1]) == 2 else X, self.sample_rate_hz)
