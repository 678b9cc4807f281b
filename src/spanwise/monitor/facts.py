"""What alerts and pages need of a model version. It is kept as JSON, so that they need not load the model."""

from typing import Any

import numpy as np
import pandas as pd

from spanwise.methods import Model
from spanwise.methods.detection import AlarmRule
from spanwise.methods.ultrasonic import StagedModel


def facts_of(model: Model) -> dict[str, Any]:
    arrays: dict[str, np.ndarray] = {}
    rule = getattr(model, "alarm_rule", AlarmRule()).model_dump(mode="json", context=arrays)
    return {
        "method": model.method.name,
        "classes": [str(label) for label in model.classes],
        "healthy": model.healthy,
        "has_stages": isinstance(model, StagedModel) and bool(model.classes),
        "rule": rule,
        "arrays": {name: array.tolist() for name, array in arrays.items()},
        "modes_hz": {str(row.mode): row.frequency_hz for row in getattr(model, "modes", pd.DataFrame()).itertuples()},
        "described": model.describe(),
        "log": model.log,
    }


def rule_in(facts: dict[str, Any]) -> AlarmRule:
    return AlarmRule.model_validate(facts["rule"], context={k: np.array(v) for k, v in facts["arrays"].items()})
