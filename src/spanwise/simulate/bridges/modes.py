"""A bridge's modes in a given state, at a given temperature."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import linalg, special

from spanwise.records import InputError
from spanwise.simulate.bridges.description import HEALTHY, Bridge, State
from spanwise.simulate.bridges.frame import Frame
from spanwise.simulate.chance import drift

#: The temperature at which a description's stiffnesses hold.
NOMINAL_C = 20.0
_MAX_MODES = 60
_LOWEST_HZ = 0.05
# A spring stiffened by more than this is no more rigid, and only spoils the arithmetic.
_SEIZED = 1e6

_frame = lru_cache(maxsize=8)(Frame)


@dataclass(frozen=True, eq=False)
class Modes:
    """Undamped modes in rising order.

    Attributes
    ----------
    shapes : shape (n_freedoms, n_modes), of unit modal mass.
    settled : shape (n_freedoms, n_supports × 3). The static response to a unit motion under each support.
    participation : shape (n_modes, n_supports × 3). The modal force of a unit acceleration of that ground.
    """

    frame: Frame
    frequencies_hz: np.ndarray
    damping: np.ndarray
    shapes: np.ndarray
    settled: np.ndarray
    participation: np.ndarray

    def along_deck(self, x_m: np.ndarray) -> np.ndarray:
        """The shapes on the deck's axis, shape (n_points, 6, n_modes): x, y, z, then rotations."""
        return self.frame.deck_motion(np.asarray(x_m, float)) @ self.shapes


def solve(bridge: Bridge, state: State, temperature_c: float, when: tuple[int, float] | None = None) -> Modes:
    """The modes that the sample rate can show. `when`, a seed and an hour, adds that day's wander."""
    return _solve(bridge, state, temperature_c, when, _n_modes(bridge))


@lru_cache(maxsize=256)
def _n_modes(bridge: Bridge) -> int:
    # One count for all states, or a mode that crossed the limit would give the damage away.
    frequencies_hz = _solve(bridge, bridge.state(HEALTHY), NOMINAL_C, None, _MAX_MODES).frequencies_hz
    return max(6, int(np.sum(frequencies_hz < 0.47 * bridge.sample_rate_hz)))


def _solve(bridge: Bridge, state: State, temperature_c: float, when: tuple[int, float] | None, n_modes: int) -> Modes:
    frame, behaviour = _frame(bridge.deck, bridge.supports), bridge.behaviour
    deck, springs, mass = _damaged(frame, state)
    warmer_c = temperature_c - NOMINAL_C
    # Surfacing and soil freeze over the first few degrees below zero.
    frozen = special.expit(-(temperature_c + 3) / 1.2)
    concrete = np.exp(behaviour.deck_per_c * warmer_c)
    deck *= concrete * behaviour.frost_deck ** (frozen * np.array([1, 0.5, 1, 0.5]))
    springs *= np.exp(behaviour.supports_per_c * warmer_c) * behaviour.frost_supports**frozen
    if when:
        seed, time_h = when
        knots = drift(seed, "deck wander", time_h, (24, 480), 4)
        along = np.interp(np.linspace(0, 3, len(deck)), np.arange(4), knots)
        deck *= np.exp(behaviour.deck_wander * along)[:, None]
        wander = drift(seed, "support wander", time_h, (12, 480), springs.size).reshape(springs.shape)
        springs *= np.exp(behaviour.supports_wander * wander)

    stretch = frame.stretch.reshape(-1, frame.n_freedoms)
    stiffness = frame.deck_stiffness(deck) + concrete * frame.pier_stiffness
    stiffness += stretch.T @ (springs.reshape(-1, 1) * stretch)
    pull = np.einsum("spkf,spkd->fsd", frame.stretch, springs[..., None] * frame.ground)
    try:
        settled = linalg.cho_solve(linalg.cho_factor(stiffness), pull.reshape(frame.n_freedoms, -1))
        # Solving for flexibility keeps the low modes exact beside nearly rigid springs.
        last = frame.n_freedoms - 1
        flexibility, shapes = linalg.eigh(mass, stiffness, subset_by_index=(last - n_modes + 1, last))
        if not 0 < flexibility[0] <= flexibility[-1] < (2 * np.pi * _LOWEST_HZ) ** -2:
            raise linalg.LinAlgError
    except linalg.LinAlgError:
        raise InputError(
            f"{bridge.name}: in state {state.label} it is not held (a mode lies below {_LOWEST_HZ} Hz). "
            "Check the units, and give the supports stiffness in every direction."
        ) from None
    flexibility, shapes = flexibility[::-1], shapes[:, ::-1]
    share_in_springs = springs.ravel() @ (stretch @ shapes) ** 2
    shapes = shapes / np.sqrt(flexibility)
    return Modes(
        frame,
        1 / (2 * np.pi * np.sqrt(flexibility)),
        behaviour.damping + behaviour.support_damping * share_in_springs,
        shapes,
        settled,
        -shapes.T @ mass @ settled,
    )


def _damaged(frame: Frame, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The factors on the deck's rigidities, the springs, and the mass matrix."""
    starts, stops = frame.nodes_m[:-1], frame.nodes_m[1:]
    compliance = np.ones((len(starts), 4))
    for crack in state.cracks:
        covered = np.minimum(stops, crack.x_m + crack.length_m / 2)
        covered -= np.maximum(starts, crack.x_m - crack.length_m / 2)
        kept = (1 - np.array([crack.vertical, crack.lateral, crack.torsion, 0])) ** state.severity
        # The cracked and the sound part of an element act in series.
        compliance += np.outer(np.maximum(covered, 0) / (stops - starts), 1 / kept - 1)
    springs = frame.springs.copy()
    for change in state.supports:
        factors = np.minimum(np.power(change.factors, state.severity), _SEIZED)
        springs[change.support - 1, int(change.part == "footing")] *= factors
    mass = frame.mass.copy()
    for added in state.masses:
        motion = frame.deck_motion(np.array([added.x_m]), added.y_m, frame.deck.depth_m / 2)[0, :3]
        mass += state.severity * added.mass_kg * motion.T @ motion
    return 1 / compliance, springs, mass
