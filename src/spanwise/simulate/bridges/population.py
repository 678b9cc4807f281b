"""Random road bridges, each with its own sensors, surroundings, and place and size of damage."""

from typing import Any

import numpy as np

from spanwise.simulate.bridges.description import Bridge
from spanwise.simulate.chance import stream

Draft = dict[str, Any]


def random_bridge(name: str, seed: int, n_channels: int | None) -> Bridge:
    """One to four spans, with 3 to 22 channels unless told. The structure does not depend on `n_channels`."""
    rng = stream(seed, "structure")
    spans_m = rng.uniform(18, 45) * rng.uniform(0.45, 1, rng.choice([1, 2, 3, 4], p=[0.15, 0.25, 0.4, 0.2]))
    spans_m *= max(1, 18 / spans_m.max())
    places_m = np.r_[0, np.cumsum(spans_m)].round(2)
    deck = _deck(rng, places_m)
    supports = _supports(rng, places_m, deck)
    layout = stream(seed, "sensors")
    drawn = round(_spread(layout, 3, 22))
    return Bridge.model_validate(
        {
            "name": name,
            "deck": deck,
            "supports": supports,
            "sensors": _sensors(layout, places_m, deck["width_m"], n_channels or drawn),
            "states": _states(stream(seed, "damage"), places_m, deck),
            **_surroundings(stream(seed, "surroundings"), places_m),
        }
    )


def _spread(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _within_span(rng: np.random.Generator, places_m: np.ndarray) -> float:
    spans_m = np.diff(places_m)
    span = rng.choice(len(spans_m), p=spans_m / spans_m.sum())
    return round(places_m[span] + rng.uniform(0.15, 0.85) * spans_m[span], 2)


def _deck(rng: np.random.Generator, places_m: np.ndarray) -> Draft:
    longest_m, width_m = np.diff(places_m).max(), rng.uniform(7, 14)
    mass_kg_m = width_m * rng.uniform(900, 1700)
    # Road bridges' first frequencies scatter around 100 Hz·m over the span.
    first_hz = _spread(rng, 70, 130) / longest_m
    vertical = mass_kg_m * (2 * first_hz * longest_m**2 / np.pi) ** 2
    axial = mass_kg_m / 2500 * 33e9
    return {
        "length_m": places_m[-1],
        "width_m": width_m,
        "depth_m": longest_m / rng.uniform(18, 28),
        "mass_kg_m": mass_kg_m,
        "roll_inertia_kg_m": mass_kg_m * width_m**2 / rng.uniform(12, 16),
        "axial_n": axial,
        "vertical_n_m2": vertical,
        "lateral_n_m2": axial * width_m**2 / rng.uniform(14, 24),
        "torsion_n_m2": vertical * _spread(rng, 0.4, 1.6),
    }


def _supports(rng: np.random.Generator, places_m: np.ndarray, deck: Draft) -> list[Draft]:
    skew_deg, soil = rng.uniform(-30, 30), _spread(rng, 0.5, 2)
    monolithic, size = rng.random() < 0.5, deck["mass_kg_m"] / 12_500
    arm_m2 = (deck["width_m"] / 3.5) ** 2
    supports = []
    for index, x_m in enumerate(places_m):
        support: Draft = {"x_m": x_m, "skew_deg": skew_deg}
        bearing = np.array([3e8, 4e8, 4e9, 4e9 * arm_m2, 2e8, 2e8])
        if 0 < index < len(places_m) - 1:
            bearing = np.array([5e10, 5e10, 1e11, 2e11, 2e10, 5e10]) if monolithic else 2 * bearing
            footing = np.array([1.5e9, 1.5e9, 5e9, 5e9 * arm_m2, 3e9, 1e10])
            support["pier"] = {
                "height_m": rng.uniform(5, 10),
                "thickness_m": rng.uniform(0.5, 1.1),
                "width_m": deck["width_m"] * rng.uniform(0.35, 0.6),
                "footing_kg": 4e4 * size,
                "footing": tuple(soil * size * footing * rng.lognormal(0, 0.2, 6)),
            }
        supports.append({**support, "bearing": tuple(size * bearing * rng.lognormal(0, 0.3, 6))})
    return supports


def _sensors(rng: np.random.Generator, places_m: np.ndarray, width_m: float, n_channels: int) -> list[Draft]:
    sensors = []
    for index in range(n_channels):
        direction = str(rng.choice(["vertical", "transverse", "longitudinal"], p=[0.7, 0.2, 0.1]))
        direction = direction if index > 1 else "vertical"
        sensors.append(
            {
                "name": f"A{index + 1}{direction[0].upper()}",
                "x_m": _within_span(rng, places_m),
                "y_m": round(rng.choice([-0.45, 0.45]) * width_m, 2),
                "direction": direction,
            }
        )
    return sensors


def _states(rng: np.random.Generator, places_m: np.ndarray, deck: Draft) -> list[Draft]:
    longest_m, n_supports = np.diff(places_m).max(), len(places_m)

    def crack(x_m: float, loss: float, torsion: float) -> Draft:
        losses = {"vertical": loss, "lateral": loss / 2, "torsion": torsion}
        return {"cracks": [{"x_m": x_m, "length_m": longest_m * rng.uniform(0.1, 0.25), **losses}]}

    def change(support: int, part: str, factor: float, powers: list[float]) -> Draft:
        return {"supports": [{"support": support, "part": part, "factors": tuple(factor ** np.array(powers))}]}

    cracked = crack(_within_span(rng, places_m), loss := _spread(rng, 0.12, 0.28), 0.7 * loss)
    # A single span has no pier, so its abutment is what the river undermines.
    scoured = (int(rng.integers(2, n_supports)), "footing") if n_supports > 2 else (1, "bearing")
    seized, worn = (int(end) for end in rng.permutation([1, n_supports]))
    mass = {
        "x_m": _within_span(rng, places_m),
        "y_m": deck["width_m"] * rng.uniform(-0.45, 0.45),
        "mass_kg": deck["mass_kg_m"] * longest_m * _spread(rng, 0.01, 0.035),
    }
    states = {
        "crack": cracked,
        "wide-crack": {**cracked, "severity": rng.uniform(2, 2.8)},
        "spalling": crack(_within_span(rng, places_m), loss := _spread(rng, 0.07, 0.16), 2 * loss),
        "scour": change(*scoured, rng.uniform(0.55, 0.8), [1, 1, 0.7, 1, 1, 1]),
        "seized-bearing": change(seized, "bearing", _spread(rng, 1.5, 3), [1, 0, 0, 0, 2, 1]),
        "worn-bearing": change(worn, "bearing", rng.uniform(0.45, 0.75), [0, 0.5, 0.7, 1, 0, 0]),
        "added-mass": {"masses": [mass]},
    }
    return [{"label": label, **state} for label, state in states.items()]


def _surroundings(rng: np.random.Generator, places_m: np.ndarray) -> Draft:
    over_road = rng.random() < 0.6
    n_lanes = rng.integers(2, 5) if over_road else 0
    return {
        "traffic": {
            "on_deck_per_hour": _spread(rng, 10, 150) if over_road else _spread(rng, 60, 400),
            "under_per_hour": _spread(rng, 200, 1200),
            "lanes_under_m": sorted(_within_span(rng, places_m) for _ in range(n_lanes)),
            "speed_m_s": rng.uniform(12, 25),
            "heavy_share": rng.uniform(0.05, 0.25),
            "swing_db": rng.uniform(3, 6),
            "wind_n": _spread(rng, 30, 120),
            "tremor_m_s2": _spread(rng, 6e-5, 2.5e-4),
            "variety": rng.uniform(0.7, 1.4),
        },
        "weather": {
            "mean_c": rng.uniform(7, 12),
            "seasonal_c": rng.uniform(9, 13),
            "lag_h": rng.uniform(2, 6),
        },
        "behaviour": {
            "damping": _spread(rng, 0.004, 0.012),
            "deck_per_c": -_spread(rng, 0.001, 0.004),
            "frost_deck": rng.uniform(1.22, 1.35),
            "supports_wander": _spread(rng, 0.01, 0.03),
        },
        "instruments": {
            "noise_m_s2": _spread(rng, 5e-6, 4e-5),
            "gain_drift": _spread(rng, 0.002, 0.01),
            "clock_skew_s": _spread(rng, 1e-5, 2e-4),
            "hum_hz": rng.choice([16.7, 50.0, 60.0]),
        },
    }
