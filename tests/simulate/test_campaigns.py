"""Surveys and histories: their tables, their determinism, and that only damage depends on the label."""

import pickle

import numpy as np
import pandas as pd
import pytest

from spanwise import InputError, simulate


def samples(source):
    recording = source.open()
    return recording.read(0, recording.n_samples)


def test_z24_is_a_reference_and_eight_surveys_on_their_own_days():
    records = simulate.bridge("z24")
    table, recording = records.to_frame(), records.sources[0].open()
    assert (recording.n_samples, recording.sample_rate_hz) == (65_536, 100)
    assert [channel.name for channel in recording.channels] == ["R1V", "R2L", "R2T", "R2V", "R3V"]
    assert table.groupby("survey").size().tolist() == [9] * 9
    assert table.groupby(table["time"].dt.date)["survey"].nunique().max() == 1
    assert records[records.is_reference].column("label") == ["healthy"] * 9
    assert sorted(set(records[~records.is_reference].column("label"))) == sorted(simulate.describe("z24").labels)
    assert table["time"].is_monotonic_increasing
    assert records.covariates == ["temperature_c"]
    assert not records[:9].overlaps(records[9:]).any()


@pytest.mark.parametrize("preset", ["lab-b1", "lab-b2", "lab-b3", "lab-b4"])
def test_a_laboratory_bridge(preset):
    records = simulate.bridge(preset, n_samples=256)
    assert set(records.column("label")) == {"healthy", "M1", "M2", "M3", "M4", "M5", "M6", "SB1", "SB2", "SB3"}
    assert set(records.column("sample_rate_hz")) == {256}
    assert samples(records.sources[-1]).shape == (22, 256)
    for _, temperatures_c in records.to_frame().groupby("survey")["temperature_c"]:
        assert -15 <= temperatures_c.min() < -12
        assert 27 < temperatures_c.max() <= 30


def test_a_population_varies_and_grows_without_changing_its_first_bridges():
    counts = [len(simulate.describe("population", index=index).sensors) for index in range(100)]
    assert min(counts) == 3
    assert 18 < max(counts) <= 22
    few, more = (simulate.bridge("population", n_bridges=n, n_samples=128, n_channels=1) for n in (1, 3))
    assert len(set(more.column("structure"))) == 3
    assert [source.key for source in few.sources] == [source.key for source in more.sources[: len(few)]]
    assert samples(more.sources[-1]).shape == (1, 128)


def test_a_seed_gives_the_same_samples_in_any_order_and_after_pickling(monkeypatch):
    monkeypatch.setattr("spanwise.simulate.bridges.source._CACHE_BYTES", 0)
    first, again, other = (simulate.bridge("z24", seed, n_samples=512).sources for seed in (1, 1, 2))
    x = samples(first[20])
    assert x.dtype == np.float32
    assert not np.array_equal(x, samples(other[20]))
    packed = pickle.dumps(again[20])
    assert len(packed) < 10_000
    assert samples(pickle.loads(packed)).base is not x.base
    assert np.array_equal(x, samples(pickle.loads(packed)))


@pytest.mark.parametrize("preset", ["z24", "lab-b1", "population"])
def test_without_its_damage_a_label_changes_no_sample(preset):
    described = simulate.describe(preset)
    harmless = [state.model_copy(update={"severity": 0}) for state in described.states]
    labelled, healthy = (
        simulate.bridge(described, 4, n_recordings=1, n_samples=256, states=states)
        for states in (harmless, ["healthy"] * len(harmless))
    )
    assert labelled.to_frame().drop(columns="label").equals(healthy.to_frame().drop(columns="label"))
    for one, other in zip(labelled.sources[1:], healthy.sources[1:], strict=True):
        assert one.key != other.key
        assert np.array_equal(samples(one), samples(other))


def test_every_state_falls_on_every_day():
    days = {
        pair
        for seed in range(60)
        for pair in enumerate(simulate.bridge("z24", seed, n_recordings=1).column("label")[1:])
    }
    assert len(days) == 8 * 8


def test_a_history_is_damaged_from_its_time_on():
    times = pd.date_range("2025-03-01", periods=6, freq="6h")
    options = {"n_samples": 256, "reference_until": "2025-03-01T07:00"}
    records = simulate.history("z24", times, damage="hinge", damage_from="2025-03-01T18:00", **options)
    assert records.column("label") == ["healthy"] * 3 + ["hinge"] * 3
    assert records.is_reference.tolist() == [True] * 2 + [False] * 4
    assert records.to_frame().groupby("survey")["label"].nunique().max() == 1
    sound = simulate.history("z24", times[2:], **options)
    assert np.array_equal(samples(records.sources[2]), samples(sound.sources[0]))
    assert not np.allclose(samples(records.sources[3]), samples(sound.sources[1]), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"preset": "z25"}, "no such preset or file. Use z24"),
        ({"seed": -1}, "seed"),
        ({"n_samples": 10**9}, "1,048,576"),
        ({"n_samples": 2048.5}, "whole number"),
        ({"n_recordings": 0}, "n_recordings"),
        ({"states": ["UD"]}, "no state is called 'UD'. Use: healthy"),
        ({"states": [simulate.State(label="far", masses=[{"x_m": 99, "mass_kg": 1}])]}, "beyond the end"),
        ({"n_bridges": 2}, "only a population"),
        ({"n_channels": 6}, "from 1 to 5"),
        ({"preset": "population", "n_channels": 0}, "from 1 to 64"),
        ({"preset": "population", "n_bridges": 5000, "n_recordings": 5000}, "recordings in all"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate.bridge(**options)


@pytest.mark.parametrize("times", [[], [1, 2], ["soon"], [None], ["2025-01-01", "2025-01-01"], "2025-01-01"])
def test_bad_times_are_refused(times):
    with pytest.raises(InputError, match="times"):
        simulate.history("z24", times)
