"""What every ultrasonic method must do, and what the default does beyond that."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from ultrasonic import bursts

import spanwise
from spanwise import InputError, Records
from spanwise.methods.ultrasonic import ULTRASONIC

SOURCE = bursts.source()
REFERENCE, TEST = bursts.split(bursts.specimen(9))
X = bursts.samples(TEST)
QUICK = {"n_epochs": 1, "n_per_epoch": 8, "n_views": 1}
#: Shares of the energy cannot see a loss, and eight images train no network. test_networks.py has those learn.
LEARNS = {"ultrasonic", "energy", "elapsed-time"}


def fit(name, **settings):
    if spanwise.method(name).method.extra:
        return spanwise.method(name, seed=3, **QUICK).fit(bursts.source(1, n_each=1))
    return spanwise.method(name, seed=3, **settings).fit(SOURCE)


@cache
def adapted(name="ultrasonic"):
    return fit(name).adapt(REFERENCE)


def answers(x, model=None, rate_hz=bursts.RATE_HZ, **columns):
    return (model or adapted()).predict(Records.from_array(x, rate_hz, **columns)).to_frame()


def is_right(model, records):
    table = model.predict(records).to_frame()
    return (table["prediction"] == table["label"]).all()


@pytest.mark.parametrize("method", ULTRASONIC, ids=lambda method: method.name)
def test_it_learns_repeats_saves_and_judges_each_row_alone(method, tmp_path, request):
    if method.extra:
        # test_networks.py runs the whole transformer.
        request.getfixturevalue("shallow_networks")
    model, rows = adapted(method.name), TEST[::2]
    table = model.predict(rows).to_frame()
    assert model.classes == list(bursts.STAGES)
    assert np.allclose(table.filter(regex="^p_").sum(axis=1), 1)
    assert table["prediction"].tolist() == [each[0] for each in table["prediction_set"]]
    assert table["novel"].tolist() == [False, True, True]
    assert method.name not in LEARNS or (table["prediction"] == table["label"]).all()

    fit(method.name).adapt(REFERENCE).save(tmp_path / "model")
    alone = spanwise.load(tmp_path / "model").predict(rows[1]).to_frame()
    pd.testing.assert_frame_equal(alone, table.iloc[[1]].reset_index(drop=True))


def test_severity_is_estimated_without_reading_the_answer():
    table = adapted().predict(TEST).to_frame()
    assert table["estimated_crack_mm"].to_numpy() == pytest.approx(table["crack_mm"], abs=0.8)
    assert (table["estimated_crack_mm_low"] < table["estimated_crack_mm_high"]).all()
    blind = adapted().predict(TEST.with_columns(label="cut", crack_mm=99.0, order=None)).to_frame()
    pd.testing.assert_frame_equal(blind.filter(regex="^(p_|est)"), table.filter(regex="^(p_|est)"))


@pytest.mark.parametrize(
    "options",
    [
        {"noise": 0},
        {"n_references": 1, "crosstalk": 0},
        {"crosstalk": 50},
        {"rate_hz": 8e5, "duration_s": 85e-6},
        {"rate_hz": 5e7, "duration_s": 400e-6},
        {"transform": lambda x: (40 * x + 2000).astype(np.int16)},
        {"transform": lambda x: np.clip(x, -4, 4), "crosstalk": 30},
        {"late_s": 40e-6, "duration_s": 220e-6, "crosstalk": 3},
    ],
)
def test_the_default_takes_bursts_as_instruments_give_them(options):
    reference, test = bursts.split(bursts.specimen(9, **options))
    assert is_right(spanwise.method("ultrasonic").fit(bursts.source(**options)).adapt(reference), test)


def test_a_record_at_another_rate_gets_the_same_answer():
    assert is_right(adapted(), bursts.split(bursts.specimen(9, rate_hz=2e6))[1])


def test_stages_are_ordered_by_the_setting_then_time_then_distance():
    backwards = SOURCE.with_columns(order=[-order for order in SOURCE.column("order")])
    assert spanwise.method("energy").fit(backwards).classes == ["sound", "cut", "nicked"]
    assert spanwise.method("energy", stages=list(bursts.STAGES)).fit(backwards).classes == list(bursts.STAGES)
    assert spanwise.method("energy").fit(SOURCE.with_columns(order=None)).classes == list(bursts.STAGES)
    with pytest.raises(InputError, match="'nicked' is not among them"):
        fit("energy", stages=["sound", "cut"])


def test_an_unlabelled_reference_adds_the_healthy_class():
    damaged = SOURCE[SOURCE.is_reference].with_columns(label=None) + SOURCE.where(label=["nicked", "cut"])
    model = spanwise.method("ultrasonic").fit(damaged).adapt(REFERENCE.with_columns(label=None))
    assert model.predict(TEST).to_frame()["prediction"].tolist()[::2] == ["healthy", "nicked", "cut"]


def test_it_works_from_a_reference_alone_from_shots_alone_and_with_both_added():
    watching = spanwise.method("ultrasonic").adapt(REFERENCE)
    assert watching.predict(TEST).to_frame()["status"].tolist() == ["ok"] * 2 + ["unknown state"] * 4
    assert is_right(watching.adapt(shots=TEST[2::2]), TEST[1::2])
    assert is_right(spanwise.method("ultrasonic").adapt(shots=TEST[[0, 1, 2, 4]]), TEST[[3, 5]])
    assert "cut (7)" in adapted().adapt(shots=TEST[4]).describe()["stages (records)"]


def test_a_source_without_references_uses_its_first_healthy_records():
    model = spanwise.method("ultrasonic").fit(SOURCE.with_columns(role=None))
    assert "stand in" in model.log[0]
    assert is_right(model.adapt(REFERENCE), TEST)


def test_the_papers_baseline_needs_no_reference_and_gains_by_one():
    assert fit("wpe-svm").predict(TEST).to_frame()["prediction"].notna().all()
    assert is_right(fit("wpe-svm", relative=True, level=5).adapt(REFERENCE), TEST)


def test_a_loose_sensor_is_not_a_deep_cut():
    noise = np.random.default_rng(0).standard_normal(X[0].shape) * X.std()
    gap = np.where(np.arange(800) == 400, np.nan, X[0])
    table = answers([0.01 * noise, noise, 0 * noise, gap, np.clip(X[0], -0.5, 0.5)])
    assert table["no_transmission"].tolist() == [True, True, True, False, False]
    assert set(table["status"]) == {"sensor fault"}
    assert "loose sensor" in table["note"][0]
    assert table["prediction"].notna().all()


def test_a_dead_channel_is_left_out():
    reference, test = bursts.split(bursts.specimen(9, n_channels=2))
    table = answers(bursts.samples(test) * [[0], [1]], adapted().fit(SOURCE).adapt(reference))
    assert table["prediction"].tolist() == test.column("label")
    assert "ch1: flat (channel left out)" in table["note"][0]


def test_a_change_of_gain_and_unseen_weather_are_not_called_ok():
    assert answers(4 * X[:1])["status"][0] == "unknown state"
    model = adapted().adapt(REFERENCE.with_columns(temperature_c=20.0))
    assert answers(X[[2, 2]], model, temperature_c=[21, 45])["status"][1] == "outside reference conditions"


def test_a_trigger_channel_aligns_the_receivers():
    def with_trigger(lates):
        step = np.tanh(np.arange(800) - 20.0)[None]
        return [np.pad(np.r_[step, x], [(0, 0), (late, 0)], "edge")[:, :800] for x, late in lates]

    rng = np.random.default_rng(0)
    x = [bursts.wave(90, 0, rng, crosstalk=0)[None] for _ in range(3)]
    reference = Records.from_array(with_trigger([(x[0], 0), (x[1], 0)]), bursts.RATE_HZ, channels=["sync", "rx"])
    model = spanwise.method("ultrasonic", trigger="sync").adapt(reference)
    assert model.describe()["channels"] == "rx"
    assert not answers(with_trigger([(x[2], 57)]), model, channels=["sync", "rx"])["novel"][0]


def test_the_band_and_gate_can_be_set():
    facts = spanwise.method("ultrasonic", band_hz=(2e5, 3e5), gate_s=(30e-6, 70e-6)).adapt(REFERENCE).describe()
    assert facts["band"] == "200 to 300 kHz"
    assert "from 30 to 70 µs" in facts["wave"]


def test_a_row_that_cannot_be_read_is_reported_in_its_place():
    diagnosis = adapted().predict(Records.from_array(X[:1, :, :300], bursts.RATE_HZ) + TEST[4])
    assert diagnosis.to_frame()["status"][0] == "unreadable"
    assert diagnosis.windows()[["row", "prediction"]].to_numpy().tolist() == [[1, "cut"]]


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda model: model.predict(TEST), "Adapt it"),
        (lambda model: model.adapt(), "compares with a reference"),
        (lambda model: model.fit(SOURCE.with_columns(label=None)), "0 labelled records"),
        (lambda model: model.fit(SOURCE.where(label="sound")), "another stage"),
        (lambda model: model.adapt(Records.from_array(0 * X, 1e6)), "no reference record is sound"),
        (lambda model: model.adapt(Records.from_array(X[..., :20], 1e6)), "20 samples"),
        (lambda model: model.adapt(Records.from_array(np.ones((1, 200, 64)), 1e6)), "limits"),
        (lambda model: model.adapt(SOURCE), "one structure"),
    ],
)
def test_misuse_is_explained(act, words):
    with pytest.raises(InputError, match=words):
        act(spanwise.method("ultrasonic"))


def test_the_filter_is_causal_warns_once_and_rides_out_a_loose_sensor():
    x = np.concatenate([X[:4], 0 * X[:1], X[4:]])
    history = Records.from_array(x, bursts.RATE_HZ, order=range(7))
    rows = adapted().follow(adapted().predict(history))
    assert rows["filtered"].tolist() == ["sound"] * 2 + ["nicked"] * 2 + [rows["filtered"][4]] + ["cut"] * 2
    assert rows["filtered_confidence"][4] < 0.9
    assert np.flatnonzero(rows["warning"]).tolist() == [2]
    early = adapted().follow(adapted().predict(history[[2, 0, 1]]))
    assert early["p_cracking"].to_numpy() == pytest.approx(rows["p_cracking"][[2, 0, 1]])
    assert not adapted().follow(adapted().predict(history[:4]), warn_at="cut")["warning"].any()


def test_real_lap_joints_are_staged_from_the_other_joints(shared):
    study = spanwise.evaluate.Study(protocol="leave-one-structure-out", methods=["ultrasonic"])
    scores = spanwise.evaluate.run(study, data=spanwise.read(shared / "data/phm-lap-joints")).summary.iloc[0]
    assert scores["macro_f1"] >= 0.8
    assert scores["crack_mm_rmse"] < 1.0
    assert scores["set_coverage"] >= 0.9
