"""Whether one method beats another by more than chance: Wilcoxon's signed-rank test, with Holm's correction."""

from typing import Any

import numpy as np
import pandas as pd

from spanwise.evaluate.metrics import confusion, macro_f1

#: With fewer pairs the test can never reach 5%, so episodes are paired instead of structures.
MIN_PAIRS = 6


def compare(predictions: pd.DataFrame) -> list[dict[str, Any]]:
    """The first method against each other one, under one protocol, number of shots and condition."""
    from scipy.stats import wilcoxon

    f1 = predictions.groupby(["method", "structure", "episode"], sort=False)[["label", "prediction"]].apply(
        lambda trial: float(macro_f1(confusion(trial)[0]))
    )
    scores, paired_by = f1.unstack("method"), "episode"
    if predictions["structure"].nunique() >= MIN_PAIRS:
        scores, paired_by = scores.groupby("structure").mean(), "structure"
    first, *others = predictions["method"].unique()
    rows = []
    for other in others:
        gains = (scores[first] - scores[other]).dropna()
        p_value = float(wilcoxon(gains).pvalue) if gains.any() else 1.0
        rows.append(
            {
                "method": first,
                "against": other,
                "f1_gain": gains.mean(),
                "n_pairs": len(gains),
                "paired_by": paired_by,
                "p": p_value,
            }
        )
    return [row | {"p_holm": adjusted} for row, adjusted in zip(rows, holm([row["p"] for row in rows]), strict=True)]


def holm(p_values: list[float]) -> np.ndarray:
    """P-values adjusted so that the chance of any false finding among them is the level chosen."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(1, np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1)))
    return adjusted
