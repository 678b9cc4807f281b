import frames
import numpy as np
import pytest
from sklearn.metrics import f1_score

import spanwise
from spanwise import InputError, Records
from spanwise.evaluate import Study, episodes


@pytest.fixture(scope="module")
def model():
    mild = {"temperature_c": 12.0}
    return spanwise.method().adapt(frames.reference(columns=mild), frames.records(columns=mild))


def diagnose(model, x, **columns):
    return model.predict(Records.from_array(x, 100, **columns))


@pytest.mark.parametrize("n_channels", [1, 2, 9, 64])
@pytest.mark.parametrize("with_reference", [False, True])
def test_one_shot_a_class_serves_any_number_of_channels(n_channels, with_reference):
    reference = frames.reference(12, n_channels=n_channels) if with_reference else None
    model = spanwise.method().adapt(reference, frames.records(n_records=1, n_channels=n_channels))
    table = model.predict(frames.records(n_records=3, seed=1, n_channels=n_channels)).to_frame()
    assert (table["prediction"] == table["label"]).all()


def test_easy_records_are_ok_with_one_candidate(model):
    table = model.predict(frames.records(seed=1)).to_frame()
    assert set(table["status"]) == {"ok"}
    assert table["prediction_set"].tolist() == [[label] for label in table["label"]]
    assert table["novel"].tolist() == (table["label"] != "healthy").tolist()


def test_the_logarithm_is_kept_only_where_one_direction_dominates():
    def answers(records, **settings):
        model = spanwise.method(detect=False, **settings).adapt(records[records.is_reference], records[::2])
        return model.predict(records[1::2]).to_frame()["confidence"]

    for preset, saturated in (("z24", False), ("lab-b2", True)):
        states = ["healthy", "M6" if saturated else "hinge"]
        records = spanwise.simulate.bridge(preset, 5, n_recordings=4, n_samples=8192, n_channels=5, states=states)
        assert answers(records).equals(answers(records, logarithm=saturated))
        assert not answers(records).equals(answers(records, logarithm=not saturated))


@pytest.mark.parametrize(
    "switch", [{"logarithm": True}, *({name: False} for name in ("levels", "decorrelate", "unit_length", "weigh_bins"))]
)
def test_each_addition_can_be_switched_off(switch):
    models = (spanwise.method(**{"logarithm": False} | settings) for settings in (switch, {}))
    adapted = (model.adapt(frames.reference(), frames.records()) for model in models)
    table, usual = (model.predict(frames.records(seed=1)).to_frame() for model in adapted)
    assert (table["prediction"] == table["label"]).all()
    assert not np.allclose(table["confidence"], usual["confidence"], rtol=1e-6)


def test_a_state_never_shown_is_unknown(model):
    table = diagnose(model, frames.vibration("new", 5)).to_frame()
    assert set(table["status"]) == {"unknown state"}
    assert table["prediction"].notna().all()


def test_classes_that_do_not_differ_are_uncertain():
    shots = frames.records(["cracked"], 20).with_columns(label=["a", "b"] * 10)
    table = spanwise.method().adapt(shots=shots).predict(frames.records(["cracked"], 20, seed=1)).to_frame()
    assert (table["status"] == "uncertain").mean() >= 0.9
    assert table["confidence"].mean() < 0.75


def test_unknown_states_are_worth_labelling_first_and_settled_rows_never(model):
    mixed = np.concatenate(
        [frames.vibration(state, 1, n_samples=32 * 2048) for state in ("healthy", "cracked")], axis=-1
    )
    records = frames.records(seed=1) + Records.from_array(mixed, 100) + frames.records(["new"], 1)
    assert model.predict(records).worth_labelling().index.tolist()[0] == 16
    assert set(model.predict(records).worth_labelling().index) == {15, 16}


@pytest.mark.parametrize("role", ["reference", "shots"])
def test_with_healthy_records_alone_novel_is_the_answer(role):
    model = spanwise.method().adapt(**{role: frames.reference().with_columns(label="healthy")})
    table = model.predict(frames.records(seed=1)).to_frame()
    assert table["novel"].tolist() == (table["label"] != "healthy").tolist()
    assert table["prediction"].isna().all()
    assert table["status"].tolist() == ["ok"] * 5 + ["unknown state"] * 10


def test_with_nothing_healthy_novelty_is_unknown():
    model = spanwise.method().adapt(shots=frames.records(["cracked", "settled"]))
    assert model.predict(frames.records(seed=1)).to_frame()[["novel", "novelty"]].isna().all(axis=None)


def test_a_long_row_pools_windows_that_are_judged_as_if_alone(model):
    x = frames.vibration("settled", 1, n_samples=70 * 2048 + 500)
    diagnosis = diagnose(model, x)
    alone = diagnose(model, x[0, :, : 70 * 2048].reshape(4, 70, 2048).swapaxes(0, 1)).to_frame()
    assert diagnosis.to_frame()[["prediction", "n_windows"]].to_numpy().tolist() == [["settled", 70]]
    assert np.allclose(diagnosis.windows()["start_s"], 20.48 * np.arange(70))
    assert np.allclose(diagnosis.windows()["p_cracked"], alone["p_cracked"])


def test_a_row_whose_state_changes_is_not_called_ok(model):
    x = np.concatenate([frames.vibration(state, 1, n_samples=32 * 2048) for state in ("healthy", "cracked")], axis=-1)
    row = diagnose(model, x).to_frame().iloc[0]
    assert row["status"] != "ok"
    assert set(row["prediction_set"]) == {"healthy", "cracked"}


@pytest.mark.parametrize("value", [0, np.nan, 9.9e37])
def test_a_dead_sensor_is_named_and_left_out(model, value):
    x = np.concatenate([frames.vibration(state, 2, seed=1) for state in frames.STATES])
    x[:, 2] = value
    diagnosis = diagnose(model, x)
    table = diagnosis.to_frame()
    assert set(table["status"]) == {"sensor fault"}
    assert table["prediction"].tolist() == list(np.repeat(list(frames.STATES), 2))
    assert not table["novel"][:2].any()
    assert set(diagnosis.quality()["channel"]) == {"ch3"}


def test_a_short_dropout_is_set_aside_and_logged(model):
    x = frames.vibration("healthy", 1, n_samples=20 * 2048, seed=1)
    x[0, 1, 5000:5010] = np.nan
    diagnosis = diagnose(model, x)
    assert diagnosis.to_frame()["status"].tolist() == ["ok"]
    assert "ch2: missing samples" in diagnosis.to_frame()["note"][0]
    assert diagnosis.quality()[["start_s", "action"]].to_numpy().tolist() == [[40.96, "windows set aside"]]


def test_a_record_with_no_signal_gets_no_class(model):
    row = diagnose(model, np.zeros((1, 4, 2048))).to_frame()
    assert row["status"].tolist() == ["sensor fault"]
    assert row["prediction"].isna().all()


def test_a_record_of_nothing_but_noise_is_a_sensor_fault(model):
    table = diagnose(model, np.random.default_rng(0).normal(size=(10, 4, 2048))).to_frame()
    assert set(table["status"]) == {"sensor fault"}


def test_a_sensor_dead_in_the_reference_is_never_used():
    x = frames.vibration("healthy", 20, seed=9)
    x[:, 0] = 0
    model = spanwise.method().adapt(Records.from_array(x, 100), frames.records())
    assert model.preparation.names == ["ch2", "ch3", "ch4"]
    assert "ch1 is not used: flat" in model.log[0]
    assert set(model.predict(frames.records(seed=1)).to_frame()["status"]) == {"ok"}


def test_a_spike_in_an_only_shot_does_not_cost_a_sensor():
    x = np.concatenate([frames.vibration(state, 1) for state in frames.STATES])
    x[1, 0, 1000] = 40 * x[1, 0].std()
    model = spanwise.method().adapt(frames.reference(), Records.from_array(x, 100, label=list(frames.STATES)))
    assert len(model.preparation.names) == 4
    assert "spikes in ch1" in model.log[0]


def test_a_change_in_unseen_weather_is_not_called_damage(model):
    table = diagnose(model, frames.vibration("new", 2), temperature_c=[-5.0, 13.0]).to_frame()
    assert table["status"].tolist() == ["outside reference conditions", "unknown state"]
    assert "temperature_c is -5" in table["note"][0]


def test_a_bad_row_is_reported_in_its_place(model):
    short = Records.from_array(frames.vibration("healthy", 1, n_samples=500), 100, label="healthy", note="mine")
    table = model.predict(
        frames.records(n_records=1, seed=1)[[0, 1]] + short + frames.records(["settled"], 1)
    ).to_frame()
    assert table["status"].tolist() == ["ok", "ok", "unreadable", "ok"]
    assert "shorter than one window" in table["note"][2]
    assert table["input_note"][2] == "mine"


def test_no_rows_give_an_empty_table(model):
    diagnosis = model.predict(frames.records()[[]])
    assert len(diagnosis.to_frame()) == len(diagnosis.windows()) == 0


def test_a_bare_array_is_refused_with_the_remedy(model):
    with pytest.raises(InputError, match="from_array"):
        model.predict(frames.vibration("healthy", 1))


def test_a_model_must_be_adapted_first():
    with pytest.raises(InputError, match="Adapt it"):
        spanwise.method().predict(frames.records())


def test_measured_bearings_at_other_loads(shared):
    folder = shared / "data" / "cwru-bearings"
    table = spanwise.method().adapt(shots=folder / "shots.csv").predict(folder / "test.csv").to_frame()
    assert f1_score(table["label"], table["prediction"], average="macro") >= 0.95


def test_a_measured_sound_frame_raises_no_alarm(shared):
    records = spanwise.read(shared / "data" / "weimar-frame")
    assert set(spanwise.method().adapt(records[:8]).predict(records[8:]).to_frame()["status"]) == {"ok"}


def test_times_that_are_not_dates_are_passed_over():
    model = spanwise.method().adapt(frames.reference(8, columns={"time": 60.0 * np.arange(8)}))
    assert set(model.predict(frames.reference(3)).to_frame()["status"]) == {"ok"}


def test_broad_changes_are_stressed_where_the_temperature_moves_every_resonance():
    records = spanwise.simulate.bridge("lab-b3", 100, n_recordings=5, n_samples=8192, n_channels=8)
    episode = next(episodes(Study(protocol="chronological"), records))
    tables = (
        episode.adapt(spanwise.method(broaden=on, logarithm=False, detect=False), False)
        .predict(episode.test)
        .to_frame()
        for on in (True, False)
    )
    stressed, plain = ((table["prediction"] == table["label"]).mean() for table in tables)
    assert stressed > plain + 0.05
