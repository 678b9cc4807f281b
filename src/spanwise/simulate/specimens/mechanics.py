"""A specimen under shear at a steady rate: its stress, and how compacted and cracked it is.

The shape follows "Intelligent Monitoring of Shear Damage Evolution at Bonded Sandstone Interfaces Based on ViT
and Piezoelectric Ultrasonic Testing": an elastic start, a dip and a stiffer stretch, a steeper climb
to a first peak of 3 to 4 MPa, softening, and a second peak carried by friction.
"""

from dataclasses import dataclass

import numpy as np

STAGES = ("I", "II", "III", "IV")
ROUGHNESSES = ("as-cut", "unidirectional", "bidirectional")
SHEAR_RATE_MM_S = 0.5 / 60
SIDE_MM = 100.0
_N_POINTS = 2001


@dataclass(frozen=True)
class Mechanics:
    """Progress runs from 0, when loading begins, to 1, when the test ends. `onsets` begin Stages II, III and IV."""

    roughness: str
    duration_s: float
    onsets: tuple[float, float, float]
    peaks_mpa: tuple[float, float]
    #: The tangent stiffness in Stage II, and at its highest in Stage III, over that of Stage I.
    stiffening: tuple[float, float]
    #: The share of that highest stiffness that is lost again before the first peak.
    rounding: float
    crack_exponent: float

    @classmethod
    def draw(cls, rng: np.random.Generator, index: int) -> "Mechanics":
        grooves = index // 2 % len(ROUGHNESSES)
        lengths = np.array([0.19, 0.27, 0.30, 0.24]) * rng.uniform(0.65, 1.35, 4)
        elastic, compacted, broken = (np.cumsum(lengths) / lengths.sum())[:3].tolist()
        first_mpa = rng.uniform(2.9, 3.5) + 0.25 * grooves
        return cls(
            ROUGHNESSES[grooves],
            duration_s=rng.uniform(420, 640),
            onsets=(elastic, compacted, broken),
            peaks_mpa=(first_mpa, first_mpa * rng.uniform(1.2, 1.9 - 0.2 * grooves)),
            stiffening=(rng.uniform(1.15, 1.4), rng.uniform(2.0, 2.8)),
            rounding=rng.uniform(0, 0.2) + 0.25 * grooves,
            crack_exponent=rng.uniform(1.1, 1.8),
        )

    def stage(self, progress: float) -> str:
        return STAGES[np.searchsorted(self.onsets, progress, side="right")]

    def stress_mpa(self, progress: np.ndarray | float) -> np.ndarray:
        elastic, compacted, broken = self.onsets
        second, highest = self.stiffening
        grid = np.linspace(0, broken, _N_POINTS)
        knots = [0, elastic, *np.interp([0.12, 0.35], [0, 1], [elastic, compacted]), compacted]
        knots += np.interp([0.55, 1], [0, 1], [compacted, broken]).tolist()
        stiffness = np.interp(grid, knots, [1, 1, 0.8, second, second, highest, highest * (1 - self.rounding)])
        rise = np.cumsum(stiffness) - 1
        first_mpa, second_mpa = self.peaks_mpa
        after = np.interp(
            (np.asarray(progress) - broken) / (1 - broken),
            [0, 0.05, 0.14, 0.5, 0.74, 0.8, 0.9, 1],
            [*(first_mpa * np.array([1, 0.82, 0.78])), *(second_mpa * np.array([0.85, 0.99, 1, 0.8, 0.55]))],
        )
        return np.where(np.asarray(progress) <= broken, np.interp(progress, grid, rise * first_mpa / rise[-1]), after)

    def compaction(self, progress: float) -> float:
        """Pores close from a little before Stage II, quickly at first. It reaches 1 as the stage ends."""
        elastic, compacted, _ = self.onsets
        share = _soft_ramp((progress - elastic) / (compacted - elastic), 0.04)
        return float((1 - np.exp(-2 * share)) / (1 - np.exp(-2)))

    def cracking(self, progress: float) -> float:
        """Cracks start a little before Stage III, and join up at 1, the first peak."""
        _, compacted, broken = self.onsets
        return float(_soft_ramp((progress - compacted) / (broken - compacted), 0.04) ** self.crack_exponent)


def _soft_ramp(x: float, width: float) -> float:
    return float(width * np.logaddexp(0, x / width))
