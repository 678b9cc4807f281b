"""Whether a record was made in weather that the model has seen."""

import numpy as np

#: Covariates that count as conditions unless the user names others.
WEATHER = ("temperature", "humidity", "wind")
#: How far past the seen range a condition may go: this share of the range, and for °C at least these degrees.
MARGIN_SHARE = 0.25
MARGIN_C = 3.0
#: A deck can begin to freeze below this air temperature, and then stiffens within a few degrees.
FROST_C = 3.0
FROST_MARGIN_C = 0.5


def condition_names(names: tuple[str, ...], named: tuple[str, ...] | None) -> list[str]:
    """The covariates that are conditions: the `named` ones, or else those of the weather."""
    return [name for name in names if (name.lower().startswith(WEATHER) if named is None else name in named)]


def outside_conditions(
    names: tuple[str, ...], seen: np.ndarray, values: np.ndarray, named: tuple[str, ...] | None
) -> list[str]:
    """For each row of covariate `values`, a sentence on a condition beyond those `seen`, or an empty one."""
    reasons = [""] * len(values)
    for name, known, given in zip(names, seen.T, values.T, strict=True):
        if not condition_names((name,), named) or np.isnan(known).all():
            continue
        low, high = np.nanmin(known), np.nanmax(known)
        in_celsius = name.lower().endswith("_c")
        margin = max(MARGIN_SHARE * (high - low), MARGIN_C * in_celsius)
        lowest = max(low - margin, min(FROST_C, low - FROST_MARGIN_C)) if in_celsius else low - margin
        for row in np.flatnonzero((given < lowest) | (given > high + margin)):
            reasons[row] = f"{name} is {given[row]:g}, and the model has seen {low:g} to {high:g}."
    return reasons
