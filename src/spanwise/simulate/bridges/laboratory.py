"""Four aluminium model bridges on a shaking table in a climate chamber.

The geometry, sensors, excitation and kinds of damage are the published ones. Sections, springs and the sizes
of the added masses are not published, and are chosen to put the lowest modes below 50 Hz.
"""

from typing import Any

import numpy as np

from spanwise.simulate.bridges.description import Bridge

PIERS_M = {
    "lab-b1": (0.14, 0.86, 2.14, 2.86),
    "lab-b2": (0.14, 0.82, 2.18, 2.86),
    "lab-b3": (0.14, 2.18, 2.86),
    "lab-b4": (0.14, 0.73, 2.27, 2.86),
}
_WITH_COTTON = ("lab-b2", "lab-b3")
_LENGTH_M, _WIDTH_M, _EDGE_M = 2.99, 0.27, 0.125


def laboratory(name: str) -> Bridge:
    """One of the configurations in `PIERS_M`."""
    piers_m, cotton = PIERS_M[name], name in _WITH_COTTON
    pier = {
        "height_m": 0.25,
        "thickness_m": 0.02,
        "width_m": 0.1,
        "modulus_pa": 70e9,
        "density_kg_m3": 2700,
        "footing": (1e8, 1e8, 5e6, 1e5, 2e4, 1e5),
    }
    return Bridge.model_validate(
        {
            "name": name,
            "sample_rate_hz": 256,
            "deck": {
                "length_m": _LENGTH_M,
                "width_m": _WIDTH_M,
                "depth_m": 0.03,
                "mass_kg_m": 8.3 if cotton else 8.1,
                "roll_inertia_kg_m": 0.06,
                "axial_n": 1.9e8,
                "vertical_n_m2": 1100,
                "lateral_n_m2": 1.1e6,
                "torsion_n_m2": 350,
            },
            "supports": [
                # The first bearing is fixed, and the others slide.
                {"x_m": x_m, "pier": pier, "bearing": (2e4 if index else 2e6, 1e6, 2e6, 2e4, 150, 100)}
                for index, x_m in enumerate(piers_m)
            ],
            "sensors": _sensors(piers_m),
            "states": _states(piers_m),
            "behaviour": {
                "damping": 0.012 if cotton else 0.008,
                "loud_m_s2": 2.0,
                "deck_per_c": -0.0005,
                "frost_deck": 1.2 if cotton else 1.02,
                "frost_supports": 1.2,
                "deck_wander": 0.001,
                "supports_wander": 0.01,
            },
            "weather": {
                "mean_c": 7.5,
                "seasonal_c": 0,
                "cycle_c": 22.5,
                "cycle_h": 7,
                "spells_c": 0,
                "lag_h": 0,
            },
            "shaker": {},
            "instruments": {"noise_m_s2": 2e-3, "hum_m_s2": 5e-4, "gain_drift": 0.002, "clock_skew_s": 2e-6},
        }
    )


def _sensors(piers_m: tuple[float, ...]) -> list[dict[str, Any]]:
    deck = [
        {"name": f"D{station}{side}", "x_m": x_m, "y_m": y_m}
        for station, x_m in enumerate(np.linspace(0, _LENGTH_M, 11)[1:-1].round(3), 1)
        for side, y_m in (("U", _EDGE_M), ("D", -_EDGE_M))
    ]
    # With three piers, the middle one carries two of the four sensors.
    caps_m = (piers_m[0], piers_m[1], piers_m[-2], piers_m[-1])
    return deck + [
        {"name": f"P{number}", "x_m": x_m, "y_m": 0.04 * (-1) ** number, "on": "pier"}
        for number, x_m in enumerate(caps_m, 1)
    ]


def _states(piers_m: tuple[float, ...]) -> list[dict[str, Any]]:
    side_m, main_m = (piers_m[-2] + piers_m[-1]) / 2, (piers_m[-3] + piers_m[-2]) / 2
    masses = {
        "M1": (side_m, _EDGE_M, 0.25),
        "M2": (side_m, 0.0, 0.25),
        "M3": (main_m, _EDGE_M, 0.25),
        "M4": (main_m, 0.0, 0.25),
        "M5": (main_m, _EDGE_M, 0.08),
        "M6": (main_m, 0.0, 0.08),
    }
    sliding, turning = (100, 1, 1, 1, 1, 1), (1, 1, 1, 1, 10, 1)
    seizures = {"SB1": (2, sliding), "SB2": (2, turning), "SB3": (len(piers_m), turning)}
    return [
        {"label": label, "masses": [{"x_m": x_m, "y_m": y_m, "mass_kg": mass_kg}]}
        for label, (x_m, y_m, mass_kg) in masses.items()
    ] + [
        {"label": label, "supports": [{"support": support, "factors": factors}]}
        for label, (support, factors) in seizures.items()
    ]
