"""A study's predictions, and the tables that derive from them."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spanwise.evaluate import metrics
from spanwise.evaluate.significance import compare
from spanwise.evaluate.study import Study
from spanwise.io import write_table
from spanwise.io.atomic import replacing

#: Methods are compared within each combination of these.
SETTING = ["protocol", "n_shots", "condition"]


@dataclass(frozen=True)
class Results:
    """One row per prediction, and `warnings` on leaks, confounded classes and methods that could not run."""

    study: Study
    predictions: pd.DataFrame
    warnings: list[str]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each method's scores in each setting."""
        return self._each([*SETTING, "method"], lambda rows: [metrics.score(rows)])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The first method against each other one."""
        return self._each(SETTING, compare)

    @cached_property
    def per_structure(self) -> pd.DataFrame:
        """Macro-F1 and accuracy on each structure, over all its episodes together."""

        def scores(rows: pd.DataFrame) -> list[dict[str, Any]]:
            counts = metrics.confusion(rows)[0]
            return [{"macro_f1": float(metrics.macro_f1(counts)), "accuracy": np.trace(counts) / counts.sum()}]

        return self._each([*SETTING, "method", "structure"], scores)

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Each class's precision, recall and F1, over all trials together."""

        def scores(rows: pd.DataFrame) -> Iterable[dict[str, Any]]:
            counts, labels = metrics.confusion(rows)
            for label, count, precision, recall, f1 in zip(
                labels, counts.sum(axis=1), *metrics.class_scores(counts), strict=True
            ):
                if count:
                    yield {"label": label, "precision": precision, "recall": recall, "f1": f1, "n": int(count)}

        return self._each([*SETTING, "method"], scores)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """How often each label was given each prediction."""
        keys = [*SETTING, "method", "label", "prediction"]
        return self.predictions.groupby(keys, sort=False, dropna=False).size().reset_index(name="n")

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Accuracy against confidence."""
        return self._each([*SETTING, "method"], lambda rows: metrics.reliability(rows).to_dict("records"))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the study, the predictions as Parquet and each table as CSV."""
        write_table(self.predictions, Path(folder, "predictions.parquet"))
        for name in ("summary", "comparisons", "per_structure", "per_class", "confusion", "calibration"):
            write_table(getattr(self, name), Path(folder, f"{name}.csv"))
        with replacing(Path(folder, "study.json")) as temporary:
            temporary.write_text(self.study.model_dump_json(indent=2), encoding="utf-8")

    def _each(self, keys: list[str], derive: Callable[[pd.DataFrame], Iterable[dict[str, Any]]]) -> pd.DataFrame:
        groups = self.predictions.groupby(keys, sort=False)
        rows = [dict(zip(keys, values, strict=True)) | row for values, group in groups for row in derive(group)]
        table = pd.DataFrame(rows, columns=None if rows else keys)
        # Each key keeps the order in which the study gave its values.
        return table.sort_values(
            keys, key=lambda column: pd.Series(column.factorize()[0]), kind="stable", ignore_index=True
        )
