"""Simulated structures, their weather and traffic, and sensor faults."""

from spanwise.simulate import faults, specimens
from spanwise.simulate.bridges.campaigns import bridge, history
from spanwise.simulate.bridges.description import Bridge, State
from spanwise.simulate.bridges.presets import PRESETS, describe
from spanwise.simulate.bridges.truth import scaled_damage, true_modes
from spanwise.simulate.folder import write

__all__ = [
    "PRESETS",
    "Bridge",
    "State",
    "bridge",
    "describe",
    "faults",
    "history",
    "scaled_damage",
    "specimens",
    "true_modes",
    "write",
]
