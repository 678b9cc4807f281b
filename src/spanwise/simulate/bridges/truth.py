"""What is true of a simulated bridge, to check a method against."""

from scipy import optimize

from spanwise.records import InputError
from spanwise.simulate.bridges.description import HEALTHY, State
from spanwise.simulate.bridges.modes import NOMINAL_C, Modes, solve
from spanwise.simulate.bridges.presets import Preset, describe


def true_modes(preset: Preset, state: str | State = HEALTHY, temperature_c: float = NOMINAL_C) -> Modes:
    """The modes at small amplitude, without the wander from day to day.

    Returns
    -------
    Modes
        `frequencies_hz` and `damping` have shape (n_modes,); `along_deck(x_m)` gives the shapes.
    """
    if not -100 <= temperature_c <= 150:
        raise InputError(f"temperature_c: {temperature_c} is out of range. Give −100 to 150 °C.")
    described = describe(preset)
    return solve(described, described.state(state), temperature_c)


def scaled_damage(preset: Preset, state: str | State, frequency_drop: float, mode: int = 0) -> State:
    """That state, made just severe enough to lower a mode's frequency by a fraction, such as 0.02."""
    described = describe(preset)
    damage, healthy_hz = described.state(state), true_modes(described).frequencies_hz
    if not 0 <= mode < len(healthy_hz):
        raise InputError(f"mode: {described.name} has no mode {mode}. Give 0 to {len(healthy_hz) - 1}.")

    def excess(severity: float) -> float:
        modes = true_modes(described, damage.model_copy(update={"severity": severity}))
        return 1 - modes.frequencies_hz[mode] / healthy_hz[mode] - frequency_drop

    enough = next((severity for severity in (1, 2, 4, 8, 16) if excess(severity) > 0), None)
    if enough is None or frequency_drop <= 0:
        raise InputError(f"{damage.label}: it cannot lower mode {mode} by {frequency_drop:.1%}. Choose another state.")
    return damage.model_copy(update={"severity": optimize.brentq(excess, 0, enough, xtol=1e-6)})
