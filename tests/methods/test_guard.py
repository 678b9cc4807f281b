"""Noise, and the sensor faults that show only against the other sensors."""

import frames
import numpy as np
import pytest

import spanwise
from spanwise import Records
from spanwise.simulate import faults

LABELS = list(np.repeat(list(frames.STATES), 4))
X = np.concatenate([frames.vibration(state, 4, seed=1) for state in frames.STATES])


@pytest.fixture(scope="module")
def bridge():
    records = spanwise.simulate.bridge(
        "z24", 7, n_recordings=6, n_samples=16 * 2048, states=["healthy", "settlement-80mm"]
    )
    surveys = records[~records.is_reference]
    model = spanwise.method().adapt(records[records.is_reference], surveys[::2].with_columns(start_s=0, stop_s=62))
    later = surveys[1::2]
    return model, np.stack([source.open().read(0, 8 * 2048) for source in later.sources]), later.column("label")


@pytest.mark.parametrize(
    ("spoil", "channels", "problem"),
    [
        (lambda x: faults.rescaled(x, 0, gain=10), {"R1V"}, "changed gain"),
        (lambda x: faults.rescaled(x, 2, gain=-1), {"R2T"}, "out of step or inverted"),
        (lambda x: faults.out_of_step(x, 3, delay_samples=4), {"R2V"}, "out of step or inverted"),
        (lambda x: faults.swapped(x, 1, 3), {"R2L", "R2V"}, "swapped"),
        (lambda x: faults.dead(x, 4, floor=0.5), {"R3V"}, "no longer moves with the others"),
    ],
)
def test_the_sensor_is_named_and_the_diagnosis_goes_on(bridge, spoil, channels, problem):
    model, x, labels = bridge
    diagnosis = model.predict(Records.from_array(spoil(x), 100))
    named = diagnosis.quality().query("action == 'channel left out'")
    assert set(diagnosis.to_frame()["status"]) == {"sensor fault"}
    assert set(named["channel"]) == channels
    assert set(named["problem"]) == {problem}
    assert diagnosis.to_frame()["prediction"].tolist() == labels


def test_damage_is_not_taken_for_a_sensor_fault():
    model = spanwise.method().adapt(frames.reference())
    assert set(model.predict(frames.records(["cracked", "settled", "new"], 20)).to_frame()["status"]) == {
        "unknown state"
    }


def test_a_gauge_that_never_followed_the_others_is_not_called_detached(shared):
    records = spanwise.read(shared / "data" / "unibw-bridge")
    model = spanwise.method().adapt(shots=records.with_columns(start_s=0, stop_s=110))
    assert "sensor fault" not in set(model.predict(records.with_columns(start_s=300)).to_frame()["status"])


def test_noisy_records_are_judged_by_a_model_matched_to_the_noise():
    noisy = Records.from_array(faults.white_noise(X, 0), 100)
    matched, naive = (
        spanwise.method(match_noise=on).adapt(frames.reference(), frames.records()).predict(noisy).to_frame()
        for on in (True, False)
    )
    assert matched["prediction"].tolist() == LABELS
    assert set(matched["status"]) == {"ok"}
    assert matched["note"].str.contains("model matched to the noise").all()
    assert (naive["status"] == "ok").mean() < 0.5


def test_the_sensor_check_can_be_switched_off():
    model = spanwise.method(check_sensors=False).adapt(frames.reference(), frames.records())
    assert model.predict(Records.from_array(faults.rescaled(X, 0, gain=10), 100)).quality().empty
