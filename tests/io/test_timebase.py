"""Uneven stamps and clock offsets, put on one even grid."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spanwise.features.timebase import evenly_sampled
from spanwise.records import Channel, InputError, Recording
from spanwise.records.units import conversion_factor


def tone(times_s):
    return np.sin(2 * np.pi * 9 * times_s)


def stamped(times_s):
    x = tone(times_s)[None]
    return Recording((Channel("a"),), len(times_s), None, lambda a, b: x[:, a:b], times_s=times_s)


def jittered(seed=0, n_samples=2000):
    return (
        np.concatenate([[0], np.arange(1, n_samples) + np.random.default_rng(seed).uniform(-0.2, 0.2, n_samples - 1)])
        / 100
    )


def whole(recording):
    return recording.read(0, recording.n_samples)


def test_an_even_recording_is_returned_itself():
    recording = Recording((Channel("a"),), 5, 10.0, lambda a, b: np.zeros((1, b - a)))
    assert evenly_sampled(recording, "x") is recording


def test_jitter_is_resampled_closely():
    even = evenly_sampled(stamped(jittered()), "x")
    assert (even.sample_rate_hz, even.times_s) == (100, None)
    np.testing.assert_allclose(whole(even)[0, 2:-2], tone(np.arange(even.n_samples) / 100)[2:-2], atol=0.01)


@pytest.mark.parametrize("lost", [range(700, 701), range(700, 850)])
def test_a_gap_stays_empty(lost):
    samples = whole(evenly_sampled(stamped(np.delete(np.arange(2000) / 100, lost)), "x"))[0]
    assert np.flatnonzero(np.isnan(samples)).tolist() == list(lost)
    np.testing.assert_allclose(samples[900:], tone(np.arange(900, 2000) / 100), atol=1e-9)


@given(st.integers(0, 9), st.lists(st.integers(0, 1900), max_size=5))
def test_spans_equal_the_whole(seed, cuts):
    even = evenly_sampled(stamped(np.delete(jittered(seed), range(500, 540))), "x")
    edges = [0, *sorted(cuts), even.n_samples]
    np.testing.assert_array_equal(np.hstack(list(map(even.read, edges, edges[1:]))), whole(even))


@pytest.mark.parametrize(("rate_hz", "decimals"), [(256, 3), (100, 0), (800, 3), (25600, 6)])
def test_rounded_stamps_give_the_true_rate(rate_hz, decimals):
    times_s = np.round(0.3 + np.arange(60_000) / rate_hz, decimals)
    recording = stamped(times_s - times_s[0])
    even = evenly_sampled(recording, "x")
    assert even.sample_rate_hz == rate_hz and even.read is recording.read


def test_stamps_of_three_significant_digits_give_the_rate():
    times_s = np.array([float(f"{time_s:.2e}") for time_s in np.arange(-8192, 8192) / 7700])
    assert evenly_sampled(stamped(times_s - times_s[0]), "x").sample_rate_hz == pytest.approx(7700, rel=1e-3)


@pytest.mark.parametrize("offset_s", [0.25, 0.0137])
def test_a_pulse_arrives_at_one_time_on_both_clocks(offset_s):
    times_s = np.arange(500) / 100
    x = np.exp(-(((np.array([times_s, times_s + offset_s]) - 2) / 0.05) ** 2))
    channels = (Channel("a"), Channel("b", clock_offset_s=offset_s))
    aligned = evenly_sampled(Recording(channels, 500, 100.0, lambda a, b: x[:, a:b]), "x")
    np.testing.assert_allclose(*whole(aligned), atol=1e-3)
    np.testing.assert_allclose(aligned.read(190, 210), whole(aligned)[:, 190:210])


@pytest.mark.parametrize(
    ("recording", "message"),
    [
        (Recording((Channel("a"),), 5, None, np.zeros), "sample_rate_hz.*--sample-rate-hz"),
        (stamped(np.concatenate([jittered(), jittered()])), "backwards at sample 2001"),
        (stamped(np.concatenate([jittered(), 1e6 + jittered()])), "gaps take up"),
        (Recording((Channel("a"), Channel("b", clock_offset_s=9)), 5, 1.0, np.zeros), "share no time"),
    ],
)
def test_what_has_no_time_base_says_why(recording, message):
    with pytest.raises(InputError, match=f"deck.csv: .*{message}"):
        evenly_sampled(recording, "deck.csv")


@pytest.mark.parametrize(
    ("unit", "to", "factor"),
    [
        ("g", "m/s²", 9.80665),
        ("mg", "G", 1e-3),
        ("gal", "m/s^2", 0.01),
        ("cm/sec/sec", "m s-2", 0.01),
        ("µm/m", "microstrain", 1),
        ("μɛ", "mm/m", 1e-3),
        ("mV", "Volts", 1e-3),
        ("MN", "mN", 1e9),
        ("N/mm²", "MPa", 1),
        ("in/s", "mm/s", 25.4),
        ("Newtons", "[kN]", 1e-3),
        ("degC", "°C", 1),
        ("counts", "Counts", 1),
        (None, "g", 1),
        ("-", "g", 1),
        ("g", "V", None),
        ("ms", "m/s", None),
        ("counts", "g", None),
    ],
)
def test_conversion_factor(unit, to, factor):
    assert conversion_factor(unit, to) == pytest.approx(factor)
