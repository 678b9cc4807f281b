import decks
import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise import Records
from spanwise.methods.detection.sensitivity import smallest_drops

MILD = np.linspace(12, 18, 10)
SEASONS = 10 - 17 * np.cos(np.linspace(0, 2 * np.pi, 300))
WINTER = [-6, -4, -2, 0, 3, 10, 25]


def two_days(**options):
    return decks.records(MILD, 0, every="5h", n_windows=8, **options)


def novel(model, records):
    return model.predict(records).to_frame()["novel"].tolist()


@pytest.fixture(scope="module")
def brief():
    return spanwise.method().adapt(reference=two_days())


@pytest.fixture(scope="module")
def yearly():
    return spanwise.method().adapt(reference=decks.records(SEASONS, 1, every="29h", n_windows=3))


def test_ten_recordings_find_a_crack_whatever_the_traffic(brief):
    assert not any(novel(brief, decks.records(MILD, 2, n_windows=8, colour=0.8)))
    assert all(novel(brief, decks.records(MILD, 3, n_windows=8, change=decks.CRACK)))


def test_the_named_sensor_is_where_the_deck_softened(brief):
    for channel in (0, 2):
        softened = decks.records([15], 18, n_windows=8, change=-0.04 * decks.shapes(4)[channel] ** 2)
        assert brief.predict(softened).to_frame()["changed_near"][0].startswith(f"ch{channel + 1}")


def test_one_odd_recording_in_the_reference_does_not_blind_it():
    x = decks.samples(MILD, 0, n_windows=8)
    x[3] = decks.samples([15], 9, n_windows=8, change=np.array([0, 0.05, 0, -0.05]), colour=1.5)[0]
    model = spanwise.method().adapt(reference=Records.from_array(x, 100))
    assert all(novel(model, decks.records(MILD, 3, n_windows=8, change=decks.CRACK, told=False)))


def test_a_change_of_shape_is_novel_but_one_sensors_gain_is_not(brief):
    assert all(novel(brief, decks.records(MILD[:4], 4, n_windows=8, bent=0.08)))
    x = decks.samples(MILD[:4], 4, n_windows=8) * np.array([[1], [1.3], [1], [1]], np.float32)
    assert not any(novel(brief, Records.from_array(x, 100)))


@pytest.mark.parametrize("spoil", ["dead", "noise"])
def test_it_still_tells_them_apart_without_a_sensor_or_through_noise(brief, spoil):
    x = np.concatenate([decks.samples(MILD[:3], 5, change, n_windows=8) for change in (0, 2 * decks.CRACK)])
    if spoil == "dead":
        x[:, 1] = 0
    else:
        x += x.std(axis=-1, keepdims=True) * np.random.default_rng(0).normal(size=x.shape)
    rows = brief.predict(Records.from_array(x, 100)).to_frame()
    assert rows["novel"].tolist() == [False] * 3 + [True] * 3
    assert rows["note"].str.contains("ch2: flat" if spoil == "dead" else "noise").all()


@pytest.mark.parametrize("told", [True, False])
def test_a_frost_that_was_never_seen_is_not_called_damage(brief, told):
    diagnosis = brief.predict(decks.records([-6] * 12, 6, told=told))
    assert set(diagnosis.to_frame()["status"]) == {"outside reference conditions"}
    assert brief.alarms(diagnosis).empty


@pytest.mark.parametrize("told", [True, False])
def test_a_year_tells_a_crack_from_frost(yearly, told):
    assert not any(novel(yearly, decks.records(WINTER, 7, told=told)))
    assert all(novel(yearly, decks.records(WINTER, 8, told=told, change=2 * decks.CRACK)))


def test_a_drop_of_every_frequency_is_told_from_a_warm_day_by_the_temperature(yearly):
    assert all(novel(yearly, decks.records([5, 8, 11], 9, change=-0.02)))
    assert not any(novel(yearly, decks.records([5, 8, 11], 9, change=-0.02, told=False)))


def test_frequencies_follow_the_frost_and_compensated_ones_do_not(yearly):
    rows = yearly.predict(decks.records(WINTER, 10, n_windows=8)).to_frame()
    raw, errors, compensated = (rows.filter(regex=rf"^f\d_{name}$") for name in ("hz", "sd_hz", "compensated_hz"))
    assert (np.abs(raw.to_numpy() - decks.frequencies_hz(WINTER)) < 4 * errors.to_numpy() + 0.002 * raw).all(axis=None)
    assert np.abs(compensated.to_numpy() / decks.frequencies_hz(10) - 1).max() < 0.012


def test_the_smallest_drop_that_it_states_is_one_that_it_finds(yearly):
    drop, temperatures_c = smallest_drops(yearly.detectability())[3], SEASONS[::10]

    def found(share):
        change = np.array([0, 0, -share * drop, 0])
        return np.mean(novel(yearly, decks.records(temperatures_c, 11, change=change, n_windows=3)))

    assert found(1) > 0.75 > 0.4 > found(0.4)


def test_a_row_does_not_depend_on_the_others_nor_on_saving(yearly, tmp_path):
    records = decks.records(WINTER, 12)
    yearly.save(tmp_path / "m")
    alone = spanwise.load(tmp_path / "m").predict(records[2]).to_frame()
    pd.testing.assert_frame_equal(alone, yearly.predict(records).to_frame()[2:3].reset_index(drop=True), rtol=1e-5)


def test_windows_are_still_judged_when_asked_for(brief):
    windows = brief.predict(decks.records([15], 13)).windows()
    assert len(windows) == windows["novelty"].count() == 4


def test_healthy_shots_are_accepted_and_the_crack_still_is_not(brief):
    repaired = np.array([0.03, -0.03, 0, 0])
    later = decks.records(MILD[:3], 14, change=repaired, n_windows=8)
    taught = brief.adapt(shots=decks.records([15], 15, change=repaired, n_windows=8).with_columns(label="healthy"))
    assert all(novel(brief, later))
    assert not any(novel(taught, later))
    assert all(novel(taught, decks.records(MILD[:3], 16, change=decks.CRACK, n_windows=8)))


def test_a_logger_that_gives_only_noise_is_a_fault_and_no_alarm(brief):
    diagnosis = brief.predict(Records.from_array(np.random.default_rng(0).normal(size=(15, 4, 4096)), 100))
    assert set(diagnosis.to_frame()["status"]) == {"sensor fault"}
    assert brief.alarms(diagnosis).empty


def test_shots_with_a_dead_sensor_do_not_end_the_tracking(brief):
    x = decks.samples([15] * 3, 19, np.array([[0.1], [0], [-0.04]]) * [1, 0, 0.5, 0], n_windows=8)
    x[:, 1] = 0
    taught = brief.adapt(shots=Records.from_array(x[:1], 100, label="seized"))
    rows = taught.predict(Records.from_array(x[1:], 100)).to_frame()
    assert rows["novel"].tolist() == [False, True]
    assert rows["f1_hz"].tolist() == pytest.approx([4, 3.84], abs=0.03)
    assert taught.modes.filter(like="shape").shape == (4, 3)


@pytest.mark.parametrize("n_channels", [1, 12])
def test_few_and_many_channels(n_channels):
    model = spanwise.method().adapt(reference=decks.records(MILD, 0, every="5h", n_channels=n_channels))
    seen = np.abs(decks.shapes(n_channels)).max(axis=0) > 0.1
    assert model.modes["frequency_hz"].tolist() == pytest.approx(decks.MODES_HZ[seen], rel=0.01)
    for change, expected in ((0, False), (2 * decks.CRACK, True)):
        assert novel(model, decks.records(MILD[:3], 17, n_channels=n_channels, change=change)) == [expected] * 3
