"""The finite-element model against closed forms, and the presets against their stated modes."""

import numpy as np
import pytest

from spanwise import InputError, simulate

LENGTH, MASS, INERTIA, AXIAL, VERTICAL, LATERAL, TORSION = 30.0, 1e4, 5e4, 1e11, 2e10, 9e10, 1e10
RIGID = 1e16
PINNED = (RIGID, RIGID, RIGID, RIGID, 0, 0)
X = np.linspace(0, LENGTH, 61)


def beam(*supports, states=()):
    deck = dict(length_m=LENGTH, width_m=8, depth_m=0, mass_kg_m=MASS, roll_inertia_kg_m=INERTIA)  # noqa: C408
    deck |= {"axial_n": AXIAL, "vertical_n_m2": VERTICAL, "lateral_n_m2": LATERAL, "torsion_n_m2": TORSION}
    sensors = [{"name": "a", "x_m": 10}]
    return simulate.Bridge(
        name="beam", sample_rate_hz=500, deck=deck, supports=supports, sensors=sensors, states=states
    )


def on(x_m, bearing=PINNED, **more):
    return {"x_m": x_m, "bearing": bearing, **more}


def family(bridge, motion, state="healthy"):
    """Frequencies and shapes of the modes in which one of x, y, z and roll dominates."""
    modes = simulate.true_modes(bridge, state)
    shapes = modes.along_deck(X)
    own = (shapes[:, :4] ** 2).sum(axis=0).argmax(axis=0) == motion
    return modes.frequencies_hz[own], shapes[:, motion, own].T


def bending_hz(roots, rigidity=VERTICAL, length=LENGTH):
    return (np.array(roots) / length) ** 2 * np.sqrt(rigidity / MASS) / (2 * np.pi)


@pytest.mark.parametrize(
    ("motion", "inertia", "expected_hz"),
    [
        (0, MASS, np.arange(1, 4) * np.sqrt(AXIAL / MASS) / (2 * LENGTH)),
        (1, MASS, bending_hz(np.pi * np.arange(1, 4), LATERAL)),
        (2, MASS, bending_hz(np.pi * np.arange(1, 4))),
        (3, INERTIA, np.arange(1, 4) * np.sqrt(TORSION / INERTIA) / (2 * LENGTH)),
    ],
)
def test_a_simple_span_has_sines_of_unit_modal_mass(motion, inertia, expected_hz):
    frequencies_hz, shapes = family(beam(on(0), on(LENGTH)), motion)
    assert frequencies_hz[:3] == pytest.approx(expected_hz, rel=0.01)
    for number, shape in enumerate(shapes[:2], 1):
        scaled = shape * np.sign(shape[1]) * np.sqrt(inertia * LENGTH / 2)
        assert scaled == pytest.approx(np.sin(number * np.pi * X / LENGTH), abs=0.01)


def test_a_cantilever_and_two_continuous_spans():
    assert family(beam(on(0, [RIGID] * 6)), 2)[0][:3] == pytest.approx(bending_hz([1.8751, 4.6941, 7.8548]), rel=0.01)
    two_spans = family(beam(on(0), on(LENGTH / 2), on(LENGTH)), 2)[0]
    assert two_spans[:2] == pytest.approx(bending_hz([np.pi, 3.9266], length=LENGTH / 2), rel=0.01)


def test_a_deck_bounces_on_soft_bearings():
    soft = (RIGID, RIGID, 1e5, RIGID, 0, 0)
    expected_hz = np.sqrt(2e5 / (MASS * LENGTH)) / (2 * np.pi)
    assert family(beam(on(0, soft), on(LENGTH, soft)), 2)[0][0] == pytest.approx(expected_hz, rel=0.01)


def test_a_deck_sways_on_cantilever_piers():
    pier = {"height_m": 8, "thickness_m": 0.6, "width_m": 4, "density_kg_m3": 1, "footing": [RIGID] * 6}
    stiffness = 2 * 3 * 35e9 * (4 * 0.6**3 / 12) / 8**3
    swaying = family(beam(on(0, pier=pier), on(LENGTH, pier=pier)), 0)[0]
    assert swaying[0] == pytest.approx(np.sqrt(stiffness / (MASS * LENGTH)) / (2 * np.pi), rel=0.01)


def test_damage_moves_frequencies_as_theory_says():
    states = [
        {"label": "soft", "cracks": [{"x_m": 15, "length_m": 30, "vertical": 0.19}]},
        {"label": "laden", "masses": [{"x_m": 15, "mass_kg": 0.01 * MASS * LENGTH}]},
    ]
    bridge = beam(on(0), on(LENGTH), states=states)
    healthy_hz = family(bridge, 2)[0][:2]
    assert family(bridge, 2, "soft")[0][:2] / healthy_hz == pytest.approx([0.9, 0.9], rel=1e-4)
    assert family(bridge, 2, "laden")[0][:2] / healthy_hz == pytest.approx([1.02**-0.5, 1], rel=1e-4)


def test_z24_has_the_real_bridges_modes_and_damage():
    healthy_hz = simulate.true_modes("z24").frequencies_hz
    assert healthy_hz[:5] == pytest.approx([3.9, 5.0, 9.8, 10.3, 12.7], rel=0.01)
    drops = {
        label: 1 - simulate.true_modes("z24", label).frequencies_hz[0] / healthy_hz[0]
        for label in simulate.describe("z24").labels[1:]
    }
    assert drops.pop("settlement-80mm") == pytest.approx(0.04, abs=0.005)
    assert 0.01 < drops.pop("settlement-40mm") < 0.02
    assert len(drops) == 5
    assert all(0 < drop < 0.01 for drop in drops.values())


def test_frost_stiffens_far_more_than_cooling_does():
    frozen, cool, warm = (simulate.true_modes("z24", temperature_c=t).frequencies_hz[0] for t in (-8, 4, 16))
    assert frozen / cool > 1.1
    assert 1 < cool / warm < 1.03


def test_damage_can_be_scaled_to_a_frequency_drop():
    state = simulate.scaled_damage("z24", "tendons", 0.02)
    first_hz = [simulate.true_modes("z24", each).frequencies_hz[0] for each in (state, "healthy")]
    assert first_hz[0] / first_hz[1] == pytest.approx(0.98, abs=1e-5)
    with pytest.raises(InputError, match="cannot lower"):
        simulate.scaled_damage("lab-b1", "SB1", 0.02)


def test_every_random_bridge_stands_and_every_state_changes_it():
    for index in range(12):
        bridge = simulate.describe("population", 3, index=index)
        healthy, *damaged = (simulate.true_modes(bridge, label).frequencies_hz for label in bridge.labels)
        assert 1 < healthy[0] < 12
        assert all(1e-3 < np.abs(each / healthy - 1).max() < 0.5 for each in damaged)
