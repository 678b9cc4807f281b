import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise.methods.detection import AlarmRule, AlarmState, advance, find_episodes

YEAR = 8766


def history(novelties, every="h", status="ok"):
    times = pd.date_range("2026-01-01", periods=len(novelties), freq=every, tz="UTC")
    return pd.DataFrame({"novelty": novelties, "status": status, "time": times})


def healthy(n_records, seed, memory=0.7):
    """Novelty that passes 1 in half a per cent of the records, in spells."""
    noise = np.random.default_rng(seed).normal(size=n_records)
    spells = np.convolve(noise, memory ** np.arange(60))[:n_records] * np.sqrt(1 - memory**2)
    return np.exp(0.25 * (spells - 2.576))


@pytest.fixture(scope="module")
def rule():
    return AlarmRule.learn(healthy(YEAR, 0), 3600.0 * np.arange(YEAR))


def test_a_blip_is_no_alarm_and_a_lasting_change_is_one_episode(rule):
    rows = history([0.5, 100, 100] + [0.5] * 7 + [3] * 10 + [0.5] + [3] * 9 + [0.5] * 20)
    (episode,) = find_episodes(rule, rows.sample(frac=1, random_state=0)).itertuples()
    assert episode.began == rows["time"][10] < episode.raised < rows["time"][20]
    assert rows["time"][30] < episode.ended < rows["time"][45]


@pytest.mark.parametrize("budget", [0.5, 3])
def test_the_budget_holds_in_later_years_when_novelty_comes_in_long_spells(budget):
    rule = AlarmRule.learn(1.3 * healthy(YEAR, 1, 0.9), 3600.0 * np.arange(YEAR))
    later = pd.DataFrame({"novelty": 1.3 * healthy(10 * YEAR, 2, 0.9), "status": "ok"})
    assert len(find_episodes(rule, later, budget)) <= 10 * 1.5 * budget < len(find_episodes(rule, later, 1000))


def test_any_split_of_the_rows_gives_the_same_episodes(rule):
    rows = history(healthy(600, 3) * np.repeat([1, 4, 1, 4, 1, 4], 100))
    state, episodes = AlarmState(), {}
    for first in range(0, len(rows), 37):
        state, found = advance(rule, AlarmState.model_validate_json(state.model_dump_json()), rows[first : first + 37])
        episodes |= {each.raised: each for each in found}
    assert (state, list(episodes.values())) == advance(rule, AlarmState(), rows)
    assert [each.ended is None for each in episodes.values()] == [False, False, True]


def test_unseen_weather_is_no_evidence_but_a_failed_sensor_hides_nothing(rule):
    assert find_episodes(rule, history([5] * 20, status="outside reference conditions")).empty
    assert len(find_episodes(rule, history([5] * 20, status="sensor fault"))) == 1


def test_cutting_an_hour_into_many_rows_is_not_persistence(rule):
    assert find_episodes(rule, history([5] * 60, every="min")).empty
    assert len(find_episodes(rule, history([5] * 600, every="min"))) == 1


def test_a_month_supports_twelve_a_year():
    assert AlarmRule.learn(healthy(730, 0), 3600.0 * np.arange(730)).supported_per_year == pytest.approx(12, rel=0.01)


def test_a_budget_of_nothing_and_a_mix_of_structures_are_refused(rule):
    with pytest.raises(spanwise.InputError, match="false_alarms_per_year"):
        find_episodes(rule, history([1.0]), 0)
    with pytest.raises(spanwise.InputError, match="one structure"):
        find_episodes(rule, history([1.0, 1.0]).assign(structure=["a", "b"]))


def test_a_lasting_loss_of_an_ultrasonic_wave_is_one_alarm():
    lag = np.arange(1024) / 16 - 20
    wave = np.where((lag > 0) & (lag < 4), np.sin(np.pi * lag / 4) ** 2 * np.sin(2 * np.pi * lag), 0)
    x = np.repeat([1, 0.6], [24, 12])[:, None, None] * wave + np.random.default_rng(0).normal(0, 0.004, (36, 1, 1024))
    records = spanwise.Records.from_array(x, 4e6, time=pd.date_range("2026-01-01", periods=36, freq="D", tz="UTC"))
    model = spanwise.method("ultrasonic").adapt(reference=records[:20])
    assert model.alarms(model.predict(records[20:]))["began"].tolist() == [records.column("time")[24]]
    assert model.alarm_rule.supported_per_year == pytest.approx(365.25 / 20)
