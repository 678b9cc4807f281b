import frames
import numpy as np
import pytest
from scipy import signal

import spanwise
from spanwise import Channel, InputError, Records

NAMES = ["V1", "V2", "T1", "T2"]
X = frames.vibration("cracked", 3, seed=5)


@pytest.fixture(scope="module")
def model():
    named = {"channels": [Channel(name, "m/s^2") for name in NAMES]}
    return spanwise.method().adapt(frames.reference(columns=named), frames.records(columns=named))


def answer(model, x, rate_hz=100, channels=NAMES):
    table = model.predict(Records.from_array(x, rate_hz, channels=channels)).to_frame()
    return table.filter(regex="^p_|novelty").to_numpy()


def test_rows_of_2048_samples_at_100_hz_are_one_window_in_the_recipes_band(model):
    assert (model.preparation.n_samples, model.preparation.band_hz) == (2048, (0.5, 30))


def test_channels_are_matched_by_name_whatever_their_order_case_and_company(model):
    shuffled = answer(model, X[:, [2, 0, 0, 3, 1]], channels=["t1", "V1", "spare", "T2", "v2 "])
    assert np.allclose(shuffled, answer(model, X))


def test_each_channels_unit_is_converted(model):
    channels = [Channel("V1", "g"), *(Channel(name, "m/s^2") for name in NAMES[1:])]
    assert np.allclose(
        answer(model, X / np.array([[9.80665], [1], [1], [1]]), channels=channels), answer(model, X), atol=1e-3
    )


def test_a_large_offset_changes_nothing(model):
    assert np.allclose(answer(model, X.astype(float) + 1e7), answer(model, X), atol=1e-3)


def test_another_rate_is_resampled(model):
    assert np.allclose(answer(model, signal.resample_poly(X, 64, 25, axis=-1), 256), answer(model, X), atol=0.02)


@pytest.mark.parametrize(
    ("x", "rate_hz", "channels", "cause"),
    [
        (X, 100, ["V1", "V2", "T1", "L9"], "no channel named 'T2'"),
        (X[:, :3], 100, None, "has 3 channels"),
        (X[..., :2000], 100, NAMES, "shorter than one window"),
        (X, 50, NAMES, "cannot hold the model's band"),
        (X, 100, [Channel(name, "kN") for name in NAMES], "does not convert"),
    ],
)
def test_records_that_do_not_fit_are_refused(model, x, rate_hz, channels, cause):
    with pytest.raises(InputError, match=cause):
        answer(model, x, rate_hz, channels)


def test_an_oversampled_bridge_is_brought_down_to_its_modes():
    model = spanwise.method().adapt(shots=frames.records(n_records=2, n_samples=100_000, rate_hz=2000))
    assert model.preparation.sample_rate_hz <= 400
    assert model.preparation.band_hz[0] < 3 < 17 < model.preparation.band_hz[1]


def test_short_rows_get_a_short_window():
    assert spanwise.method().adapt(shots=frames.records(n_samples=1000)).preparation.n_samples == 1000


def test_settings_override_the_choice():
    model = spanwise.method(band_hz=(1, 20), window_s=10, sample_rate_hz=50, channels=["ch4", "ch2"])
    chosen = model.adapt(shots=frames.records()).preparation
    assert (chosen.band_hz, chosen.n_samples, chosen.names, chosen.places) == ((1, 20), 500, ["ch4", "ch2"], (3, 1))


def test_a_transposed_array_is_refused_at_once():
    with pytest.raises(InputError, match="transpose"):
        spanwise.method().adapt(reference=Records.from_array(X.swapaxes(1, 2), 100))
