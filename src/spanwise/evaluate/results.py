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
from spanwise.evaluate.corruption import CLEAN
from spanwise.evaluate.measures import COST, DISCREPANCY
from spanwise.evaluate.significance import compare
from spanwise.evaluate.study import Study
from spanwise.io import write_table
from spanwise.io.atomic import replacing
from spanwise.records.display import notebook_html

TABLES = ("summary", "comparisons", "per_structure", "per_class", "confusion", "calibration", "cost", "discrepancy")


@dataclass(frozen=True, repr=False)
class Results:
    """One row per prediction, and `warnings` on leaks, confounded classes and methods that could not run."""

    study: Study
    predictions: pd.DataFrame
    warnings: list[str]

    @property
    def setting(self) -> list[str]:
        """The columns within each combination of which methods are compared."""
        return [name for name in ("protocol", "transfer", "n_shots", "condition") if name in self.predictions]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Each method's scores in each setting."""
        return self._each([*self.setting, "method"], lambda rows: [metrics.score(rows)])

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The first method against each other one."""
        return self._each(self.setting, compare)

    @cached_property
    def per_structure(self) -> pd.DataFrame:
        """Macro-F1 and accuracy on each structure, over all its episodes together."""

        def scores(rows: pd.DataFrame) -> list[dict[str, Any]]:
            counts = metrics.confusion(rows)[0]
            return [{"macro_f1": float(metrics.macro_f1(counts)), "accuracy": np.trace(counts) / counts.sum()}]

        return self._each([*self.setting, "method", "structure"], scores)

    @cached_property
    def per_class(self) -> pd.DataFrame:
        """Each class's precision, recall and F1, and the share of it called damaged, over all trials together."""

        def scores(rows: pd.DataFrame) -> Iterable[dict[str, Any]]:
            counts, labels = metrics.confusion(rows)
            named = rows[rows["healthy"].notna()]
            flagged = metrics.called_damaged(named).groupby(named["label"]).mean()
            for label, count, precision, recall, f1 in zip(
                labels, counts.sum(axis=1), *metrics.class_scores(counts), strict=True
            ):
                if count:
                    row = {"label": label, "precision": precision, "recall": recall, "f1": f1}
                    yield row | {"called_damaged": flagged.get(label, np.nan), "n": int(count)}

        return self._each([*self.setting, "method"], scores)

    @cached_property
    def confusion(self) -> pd.DataFrame:
        """How often each label was given each prediction."""
        keys = [*self.setting, "method", "label", "prediction"]
        return self.predictions.groupby(keys, sort=False, dropna=False).size().reset_index(name="n")

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """Accuracy against confidence."""
        return self._each([*self.setting, "method"], lambda rows: metrics.reliability(rows).to_dict("records"))

    @cached_property
    def cost(self) -> pd.DataFrame:
        """Each method's size, its arithmetic for a window and its times, if the study measures cost."""
        return self._measured("cost", [*COST, "fit_s", "learn_s", "predict_s"])

    @cached_property
    def discrepancy(self) -> pd.DataFrame:
        """How far the target lies from the source for each encoder, if the study measures that."""
        return self._measured("discrepancy", list(DISCREPANCY))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the study, the predictions as Parquet and each table as CSV."""
        write_table(self.predictions, Path(folder, "predictions.parquet"))
        for name in TABLES:
            if len(getattr(self, name).columns):
                write_table(getattr(self, name), Path(folder, f"{name}.csv"))
        with replacing(Path(folder, "study.json")) as temporary:
            temporary.write_text(self.study.model_dump_json(indent=2), encoding="utf-8")

    def __repr__(self) -> str:
        n_methods = self.predictions["method"].nunique()
        return f"<Results of {self._title}: {len(self.predictions)} predictions by {n_methods} methods>"

    def _repr_html_(self) -> str:
        shown = [*self.setting, "method", "macro_f1", "macro_f1_low", "macro_f1_high", "accuracy"]
        return notebook_html(self._title, self.summary[shown], self.warnings)

    @property
    def _title(self) -> str:
        is_simulated = "simulated" in set(self.predictions.get("origin", ()))
        return self.study.title + " (simulated data)" * is_simulated

    def _measured(self, measure: str, columns: list[str]) -> pd.DataFrame:
        """Means over each structure's trials, beside its macro-F1."""
        if measure not in self.study.measure:
            return pd.DataFrame()
        keys = [*self.setting, "method", "structure"]
        table = self._each(keys, lambda rows: [rows.reindex(columns=columns).astype(float).mean().to_dict()])
        table = table.merge(self.per_structure[[*keys, "macro_f1"]])
        return table[table["condition"] == CLEAN].drop(columns="condition").reset_index(drop=True)

    def _each(self, keys: list[str], derive: Callable[[pd.DataFrame], Iterable[dict[str, Any]]]) -> pd.DataFrame:
        groups = self.predictions.groupby(keys, sort=False)
        rows = [dict(zip(keys, values, strict=True)) | row for values, group in groups for row in derive(group)]
        table = pd.DataFrame(rows, columns=None if rows else keys)
        # Each key keeps the order in which the study gave its values.
        return table.sort_values(
            keys, key=lambda column: pd.Series(column.factorize()[0]), kind="stable", ignore_index=True
        )
