"""What a study can measure of a model besides its answers."""

from collections.abc import Callable

from spanwise.evaluate.protocols import Episode
from spanwise.methods import Model

COST = ("n_parameters", "flops")
DISCREPANCY = ()

#: Each takes the model as fitted, the same one as adapted, and their episode.
MEASURES: dict[str, Callable[[Model, Model, Episode], dict[str, float]]] = {}
