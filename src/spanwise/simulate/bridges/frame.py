"""The mesh of a deck on its piers and springs: all that damage and temperature leave as it is."""

from itertools import pairwise

import numpy as np

from spanwise.simulate.bridges import elements
from spanwise.simulate.bridges.description import Deck, Pier, Sensor, Support

_PIER_ELEMENTS = 2
_DECK_ELEMENTS = 24
_ELEMENTS_PER_SPAN = 8
# A pier's axes in a support's: up, across, and against the deck's direction.
_UPRIGHT = np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]])


class Frame:
    """Deck nodes come first, then each pier's from its footing up.

    Attributes
    ----------
    stretch : shape (n_supports, 2, 6, n_freedoms). How far each bearing (0) and footing (1) spring extends.
    ground : shape (n_supports, 2, 6, 3). How far a unit motion of the ground under a support shortens them.
    springs : shape (n_supports, 2, 6). Their stiffness.
    """

    def __init__(self, deck: Deck, supports: tuple[Support, ...]) -> None:
        self.deck = deck
        self.nodes_m = _mesh(deck.length_m, [support.x_m for support in supports])
        n_piers = sum(support.pier is not None for support in supports)
        self.n_freedoms = 6 * (len(self.nodes_m) + n_piers * (_PIER_ELEMENTS + 1))
        self.mass = np.zeros((self.n_freedoms, self.n_freedoms))
        self.pier_stiffness = np.zeros_like(self.mass)
        self.stretch = np.zeros((len(supports), 2, 6, self.n_freedoms))
        self.ground = np.zeros((len(supports), 2, 6, 3))
        self.springs = np.zeros((len(supports), 2, 6))
        self._caps: dict[float, int] = {}

        rigidities = np.array([deck.vertical_n_m2, deck.lateral_n_m2, deck.torsion_n_m2, deck.axial_n])
        lengths_m = np.diff(self.nodes_m)
        self._deck_parts = np.array([elements.unit_stiffnesses(length) for length in lengths_m])
        self._deck_parts *= rigidities[:, None, None]
        for index, length_m in enumerate(lengths_m):
            element = elements.consistent_mass(length_m, deck.mass_kg_m, deck.roll_inertia_kg_m)
            _add(self.mass, 6 * index, element)
        for index, support in enumerate(supports):
            self._add_support(index, support)

    def deck_stiffness(self, factors: np.ndarray) -> np.ndarray:
        """With each element's vertical, lateral, torsional and axial rigidity scaled; (n_elements, 4)."""
        stiffness = np.zeros_like(self.mass)
        for index, element in enumerate(np.einsum("ea,eaij->eij", factors, self._deck_parts)):
            _add(stiffness, 6 * index, element)
        return stiffness

    def deck_motion(self, x_m: np.ndarray, y_m: float = 0.0, z_m: float = 0.0) -> np.ndarray:
        """The six motions of points of the deck from the freedoms, shape (n_points, 6, n_freedoms)."""
        element = np.clip(np.searchsorted(self.nodes_m, x_m) - 1, 0, len(self.nodes_m) - 2)
        length_m = np.diff(self.nodes_m)[element]
        local = elements.interpolation((x_m - self.nodes_m[element]) / length_m, length_m)
        rows = np.zeros((len(x_m), 6, self.n_freedoms))
        freedoms = 6 * element[:, None, None] + np.arange(12)
        np.put_along_axis(rows, freedoms, elements.rigid_arm(y_m, z_m) @ local, axis=2)
        return rows

    def sensor_motion(self, sensor: Sensor) -> np.ndarray:
        """The three translations where a sensor is, shape (3, n_freedoms)."""
        if sensor.on == "deck":
            return self.deck_motion(np.array([sensor.x_m]), sensor.y_m, self.deck.depth_m / 2)[0, :3]
        cap = self._caps[min(self._caps, key=lambda x_m: abs(x_m - sensor.x_m))]
        return elements.rigid_arm(sensor.y_m, 0.0)[:3] @ np.eye(6, self.n_freedoms, cap)

    def _add_support(self, index: int, support: Support) -> None:
        cos, sin = np.cos(np.radians(support.skew_deg)), np.sin(np.radians(support.skew_deg))
        plan = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        turn = np.kron(np.eye(2), plan)
        soffit = self.deck_motion(np.array([support.x_m]), z_m=-self.deck.depth_m / 2)[0]
        self.stretch[index, 0] = turn @ soffit
        self.springs[index, 0] = support.bearing
        self.ground[index, int(support.pier is not None)] = turn[:, :3]
        if support.pier:
            foot = 6 * (len(self.nodes_m) + len(self._caps) * (_PIER_ELEMENTS + 1))
            cap = self._caps[support.x_m] = foot + 6 * _PIER_ELEMENTS
            self._add_pier(support.pier, foot, np.kron(np.eye(4), _UPRIGHT @ plan))
            self.stretch[index, 0, :, cap : cap + 6] = -turn
            self.stretch[index, 1, :, foot : foot + 6] = turn
            self.springs[index, 1] = support.pier.footing

    def _add_pier(self, pier: Pier, foot: int, turn: np.ndarray) -> None:
        area = pier.thickness_m * pier.width_m
        weak, strong = area * pier.thickness_m**2 / 12, area * pier.width_m**2 / 12
        # Saint-Venant's estimate of a solid section's torsion constant, with G = E / 2.4.
        torsion = area**4 / (40 * (weak + strong)) / 2.4
        length_m = pier.height_m / _PIER_ELEMENTS
        rigidities = pier.modulus_pa * np.array([weak, strong, torsion, area])
        stiffness = np.tensordot(rigidities, elements.unit_stiffnesses(length_m), 1)
        mass = pier.density_kg_m3 * elements.consistent_mass(length_m, area, weak + strong)
        for element in range(_PIER_ELEMENTS):
            _add(self.pier_stiffness, foot + 6 * element, turn.T @ stiffness @ turn)
            _add(self.mass, foot + 6 * element, turn.T @ mass @ turn)
        _add(self.mass, foot, pier.footing_kg * np.eye(3))


def _mesh(length_m: float, supports_m: list[float]) -> np.ndarray:
    # An overhang too short for an element of its own joins the span next to it.
    inner = [x_m for x_m in supports_m if length_m / 200 < x_m < length_m * 199 / 200]
    size_m = length_m / max(_DECK_ELEMENTS, _ELEMENTS_PER_SPAN * (len(supports_m) - 1))
    pieces = [
        np.linspace(start, stop, int(np.ceil((stop - start) / size_m)) + 1)[1:]
        for start, stop in pairwise([0.0, *inner, length_m])
    ]
    return np.concatenate([[0.0], *pieces])


def _add(matrix: np.ndarray, first: int, block: np.ndarray) -> None:
    matrix[first : first + len(block), first : first + len(block)] += block
