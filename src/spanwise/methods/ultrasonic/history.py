"""A causal filter over a specimen's history: damage stays or grows, so earlier records are evidence too."""

import numpy as np
import pandas as pd

from spanwise.methods.roles import Classes, Label
from spanwise.records import InputError, Status

#: The chance of moving to any stage that is not the next, such as back: no single record is believed for ever.
STRAY_CHANCE = 0.005
CRACKING = "III"


def follow(rows: pd.DataFrame, stages: tuple[Label, ...], stay: np.ndarray, warn_at: Label | None) -> pd.DataFrame:
    """The forward pass of a hidden Markov chain, for each structure among a diagnosis's rows."""
    cracking = _place(stages, warn_at)
    moves = np.diag(stay) + np.diag(1 - stay[:-1], 1)
    moves[-1, -1] = 1
    moves = (moves + STRAY_CHANCE) / (1 + STRAY_CHANCE * len(stages))
    # The stagers weigh all stages alike, so their probabilities are likelihoods up to a factor.
    likelihoods = rows[[f"p_{stage}" for stage in stages]].to_numpy(float, copy=True) + 1e-6
    likelihoods[rows["status"].isin([Status.SENSOR_FAULT, Status.UNREADABLE])] = 1

    keys = [name for name in ("order", "time", "time_s") if name in rows and rows[name].notna().all()][:1]
    in_order = rows.sort_values([*keys, *rows.columns.intersection(["start_s"] if keys else [])], kind="stable")
    specimens = in_order["structure"].astype(str) if "structure" in rows else np.zeros(len(rows))
    beliefs, warnings = np.empty_like(likelihoods), np.zeros(len(rows), bool)
    for _, history in in_order.groupby(specimens, dropna=False):
        # A history usually starts at the reference, but may be joined later.
        belief, warned = 0.8 * moves[0] + 0.2 / len(stages), False
        for row in history.index:
            belief = belief * likelihoods[row]
            beliefs[row] = belief / belief.sum()
            is_cracking = beliefs[row, cracking:].sum() > 0.5
            warnings[row], warned = is_cracking and not warned, is_cracking
            belief = beliefs[row] @ moves
    return rows.assign(
        filtered=[stages[place] for place in beliefs.argmax(axis=1)],
        filtered_confidence=beliefs.max(axis=1),
        p_cracking=beliefs[:, cracking:].sum(axis=1),
        warning=warnings,
    )


def _place(stages: tuple[Label, ...], warn_at: Label | None) -> int:
    try:
        return int(Classes(stages, None).indices([CRACKING if warn_at is None else warn_at])[0])
    except KeyError:
        if warn_at is None:
            return 1
        raise InputError(
            f"warn_at: there is no stage {warn_at!r}. Choose from {', '.join(map(str, stages))}."
        ) from None
