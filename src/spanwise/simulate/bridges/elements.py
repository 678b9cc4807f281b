"""Euler-Bernoulli frame elements. A node's six freedoms are x, y, z, then the rotations about them."""

import numpy as np

# Each bending plane's freedoms, and the sign that turns a node's rotation into a slope.
_VERTICAL = ([2, 4, 8, 10], -1.0)
_LATERAL = ([1, 5, 7, 11], 1.0)
_AXIAL, _TORSION = [0, 6], [3, 9]

_BAR_STIFFNESS = np.array([[1, -1], [-1, 1]])
_BAR_MASS = np.array([[2, 1], [1, 2]]) / 6
_BEAM_STIFFNESS = np.array([[12, 6, -12, 6], [6, 4, -6, 2], [-12, -6, 12, -6], [6, 2, -6, 4]])
_BEAM_MASS = np.array([[156, 22, 54, -13], [22, 4, 13, -3], [54, 13, 156, -22], [-13, -3, -22, 4]]) / 420


def unit_stiffnesses(length_m: float) -> np.ndarray:
    """Stiffness for a unit vertical, lateral, torsional and axial rigidity, shape (4, 12, 12)."""
    return _by_action(length_m, _BEAM_STIFFNESS / length_m**3, _BAR_STIFFNESS / length_m)


def consistent_mass(length_m: float, mass_kg_m: float, roll_inertia_kg_m: float) -> np.ndarray:
    """The mass matrix, shape (12, 12)."""
    unit = _by_action(length_m, _BEAM_MASS * length_m, _BAR_MASS * length_m)
    return np.tensordot([mass_kg_m, mass_kg_m, roll_inertia_kg_m, mass_kg_m], unit, 1)


def interpolation(along: np.ndarray, length_m: np.ndarray) -> np.ndarray:
    """A section's six motions from its element's twelve, at fractions `along` it. Shape (n, 6, 12)."""
    s = along
    cubic = np.stack([1 - 3 * s**2 + 2 * s**3, s * (1 - s) ** 2, 3 * s**2 - 2 * s**3, s**2 * (s - 1)], -1)
    slope = np.stack([6 * s * (s - 1), (1 - s) * (1 - 3 * s), 6 * s * (1 - s), s * (3 * s - 2)], -1)
    rows = np.zeros((len(s), 6, 12))
    for freedoms in (_AXIAL, _TORSION):
        rows[:, freedoms[0], freedoms] = np.stack([1 - s, s], -1)
    for freedoms, sign in (_VERTICAL, _LATERAL):
        scale = np.where([False, True, False, True], sign * length_m[:, None], 1.0)
        rows[:, freedoms[0], freedoms] = cubic * scale
        rows[:, freedoms[1], freedoms] = sign * slope * scale / length_m[:, None]
    return rows


def rigid_arm(y_m: float, z_m: float) -> np.ndarray:
    """The six motions of a point that is rigidly offset from a node, from the node's own."""
    arm = np.eye(6)
    arm[:3, 3:] = [[0, z_m, -y_m], [-z_m, 0, 0], [y_m, 0, 0]]
    return arm


def _by_action(length_m: float, beam: np.ndarray, bar: np.ndarray) -> np.ndarray:
    matrices = np.zeros((4, 12, 12))
    for matrix, (freedoms, sign) in zip(matrices, (_VERTICAL, _LATERAL), strict=False):
        scale = np.array([1, sign * length_m, 1, sign * length_m])
        matrix[np.ix_(freedoms, freedoms)] = beam * np.outer(scale, scale)
    for matrix, freedoms in zip(matrices[2:], (_TORSION, _AXIAL), strict=True):
        matrix[np.ix_(freedoms, freedoms)] = bar
    return matrices
