"""From what a user names to the description of a bridge."""

import os
from numbers import Integral
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from spanwise.io.toml import read_toml
from spanwise.records import InputError
from spanwise.records.errors import describe_invalid
from spanwise.simulate.bridges.description import HEALTHY, MAX_CHANNELS, Bridge
from spanwise.simulate.bridges.laboratory import PIERS_M, laboratory
from spanwise.simulate.bridges.modes import NOMINAL_C, solve
from spanwise.simulate.bridges.population import random_bridge
from spanwise.simulate.chance import stream

PRESETS = ("z24", *PIERS_M, "population")

Preset = str | os.PathLike[str] | Bridge


def describe(preset: Preset, seed: int = 0, *, index: int = 0, n_channels: int | None = None) -> Bridge:
    """The description of a simulated bridge: its structure, sensors, states and surroundings.

    Parameters
    ----------
    preset : one of `PRESETS`, the path of a TOML file, or a `Bridge`.
    seed, index : which population, and which of its bridges. Other presets ignore them.
    n_channels : a population's bridge is given this many sensors. Any other keeps this many of its own,
        evenly spread through their list.
    """
    check_count("seed", seed, 0, 2**63 - 1)
    check_count("index", index, 0, 2**63 - 1)
    if preset == "population":
        if n_channels is not None:
            check_count("n_channels", n_channels, 1, MAX_CHANNELS)
        name = f"bridge-{seed}-{index:03d}"
        return random_bridge(name, int(stream(seed, name).integers(2**63)), n_channels)
    bridge = preset if isinstance(preset, Bridge) else _named(os.fspath(preset))
    if n_channels is None:
        return bridge
    check_count(f"n_channels of {bridge.name}", n_channels, 1, len(bridge.sensors))
    kept = np.linspace(0, len(bridge.sensors) - 1, n_channels).round().astype(int)
    return bridge.model_copy(update={"sensors": tuple(bridge.sensors[place] for place in kept)})


def check_count(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name}: {value!r} cannot be used. Give a whole number from {low:,} to {high:,}.")


def _named(name: str) -> Bridge:
    if name in PIERS_M:
        return laboratory(name)
    path = Path(__file__).with_name("z24.toml") if name == "z24" else Path(name)
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise InputError(f"{name}: no such preset or file. Use {', '.join(PRESETS)}, or a TOML file.")
    try:
        bridge = Bridge.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{name}: {describe_invalid(error)}. See docs/simulator.md.") from error
    # A structure that cannot stand is refused now, and not when its first recording is read.
    solve(bridge, bridge.state(HEALTHY), NOMINAL_C)
    return bridge
