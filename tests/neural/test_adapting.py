"""Adapting an encoder to one structure, and asking whether a source suits it."""

import json
import pickle

import frames
import numpy as np
import pytest
import torch
from scipy.stats import wasserstein_distance
from typer.testing import CliRunner

import spanwise
from spanwise.cli import app
from spanwise.methods.neural import TINY, NetworkSettings, distances
from spanwise.methods.neural.suitability import suits
from spanwise.nn.encoders import new_encoder
from spanwise.nn.few_shot import Labelled, fine_tune, held_out
from spanwise.report.suitability import write_suitability

SHOTS, TEST = frames.records(), frames.records(seed=1)


def model(**settings):
    return spanwise.method("simsiam-scconv", **TINY | settings)


def accuracy(adapted, records=TEST):
    table = adapted.predict(records).to_frame()
    return (table["prediction"] == table["label"]).mean()


@pytest.fixture(scope="module")
def fitted():
    return model().fit(frames.records(seed=5, n_records=3, n_channels=7))


def test_without_fit_it_works_and_says_so(fitted):
    adapted = model().adapt(frames.reference(12), SHOTS)
    assert accuracy(adapted) == 1
    assert "not pretrained" in adapted.log[0] and "not pretrained" in adapted.describe()["encoder"]
    assert not fitted.adapt(shots=SHOTS).log


def test_a_fitted_model_is_saved_and_adapted_later(fitted, tmp_path):
    fitted.save(tmp_path / "fitted")
    later, now = (each.adapt(shots=SHOTS) for each in (spanwise.load(tmp_path / "fitted"), fitted))
    expected = now.predict(TEST).to_frame()
    assert later.predict(TEST).to_frame().equals(expected)
    assert pickle.loads(pickle.dumps(now)).predict(TEST).to_frame().equals(expected)
    assert not model().adapt(shots=SHOTS).predict(TEST).to_frame().equals(expected)


def test_a_fitted_encoder_is_reused_only_under_the_same_fit_settings(fitted):
    assert fitted.with_settings(NetworkSettings(**TINY, seed=4, fit_seed=0, tune_epochs=2)).pretrained
    with pytest.raises(spanwise.InputError, match="other settings"):
        fitted.with_settings(NetworkSettings(**TINY, reduction=8))


@pytest.mark.parametrize(
    "settings",
    [{"other_channels": "stem"}, {"head": "softmax", "tune_epochs": 8, "tune_augmented": True}, {"tune_epochs": 2}],
    ids=str,
)
def test_each_way_to_adapt_learns_and_survives_a_dead_sensor(fitted, settings):
    adapted = fitted.with_settings(NetworkSettings(**TINY, **settings)).adapt(frames.reference(12), SHOTS)
    assert accuracy(adapted) > 0.9
    x = frames.vibration("cracked", 3, seed=2)
    x[:, 1] = 0
    table = adapted.predict(spanwise.Records.from_array(x, 100)).to_frame()
    assert set(table["status"]) == {"sensor fault"} and set(table["prediction"]) == {"cracked"}


def test_the_papers_preset_fills_in_only_what_is_not_given():
    settings = spanwise.method("simsiam-scconv", preset="paper", batch_size=32).settings
    assert (settings.optimiser, settings.learning_rate, settings.n_epochs, settings.batch_size) == (
        "lars",
        0.05,
        200,
        32,
    )
    for bad in ({"kernel": 4}, {"encoder": "vgg"}, {"scale_range": (2, 1)}, {"head": "softmax"}):
        with pytest.raises(spanwise.InputError, match=next(iter(bad))):
            model(**bad)


def test_fine_tuning_has_two_rates_and_keeps_the_sources_statistics():
    settings = NetworkSettings(preset="paper", widths=(8,), tune_epochs=1, precision="float32")
    encoder = new_encoder(settings)
    before = {name: tensor.clone() for name, tensor in encoder.state_dict().items()}
    windows = np.random.default_rng(0).normal(size=(4, 2, 6, 128))
    network = fine_tune(encoder, Labelled(windows, np.zeros((4, 0)), np.array([0, 0, 1, 1])), 2, settings)[0]
    # Adam's first step moves each weight by its learning rate.
    assert float(network.head.weight.detach().abs().max()) == pytest.approx(5e-4, rel=0.01)
    assert float((encoder.state_dict()["stem.0.weight"] - before["stem.0.weight"]).abs().max()) == pytest.approx(
        5e-5, rel=0.01
    )
    assert torch.equal(encoder.state_dict()["stem.1.running_var"], before["stem.1.running_var"])


def test_it_stops_early_on_a_fifth_of_five_shots_or_more():
    random, classes = np.random.default_rng(0), np.repeat([0, 1], 5)
    assert classes[held_out(classes, 0.2, random)].tolist() == [0, 1]
    assert not held_out(classes[1:], 0.2, random).any()
    settings = NetworkSettings(preset="paper", widths=(8,), patience=2, head_rate=0.5)
    shots = Labelled(random.normal(size=(10, 1, 6, 128)), random.normal(size=(10, 30)), classes)
    losses = [each["validation_loss"] for each in fine_tune(new_encoder(settings), shots, 2, settings)[1]]
    assert len(losses) == np.argmin(losses) + 3 < 100


@pytest.mark.parametrize(
    "head", [{}, {"head": "softmax", "tune_epochs": 10, "encoder_rate": 5e-5, "extra_weight": 2}], ids=str
)
def test_a_users_own_feature_tells_apart_what_the_signal_cannot(head):
    def records(seed):
        stiffness = np.repeat([2e9, 1e9], 6) + np.random.default_rng(seed).normal(0, 5e7, 12)
        columns = {"label": np.repeat(["healthy", "soft"], 6), "age": np.arange(12), "stiffness": stiffness}
        return frames.records(["healthy"], 12, seed=seed, columns=columns, n_samples=512)

    adapted = model(extra_features=["stiffness"], **head).adapt(frames.reference(12, n_samples=512), records(0))
    assert accuracy(adapted, records(1)) > 0.9 > accuracy(model(**head).adapt(shots=records(0)), records(1))
    with pytest.raises(spanwise.InputError, match="'stiffness'"):
        adapted.predict(records(1).with_columns(stiffness=None))


def test_the_distances_are_small_within_a_set_and_large_between_two():
    a, b = np.random.default_rng(0).normal(size=(2, 200, 8)) + 3
    assert distances.proxy_a_distance(a, b) < 0.3 and distances.proxy_a_distance(a, b + 6 * np.eye(8)[0]) > 1.9
    direction = distances.unit(np.random.default_rng(0).normal(size=(256, 8)))
    expected = np.mean([wasserstein_distance(distances.unit(a) @ d, distances.unit(b[:99] - 2) @ d) for d in direction])
    assert distances.sliced_wasserstein(a, b[:99] - 2) == pytest.approx(expected, rel=0.02)
    assert distances.effective_rank(a) > 7 and distances.effective_rank(a[:, :1] * np.ones(8)) == pytest.approx(1)


def test_a_summer_source_does_not_suit_a_bridge_in_frost(fitted, tmp_path, open_page):
    source = frames.records(seed=5, columns={"temperature_c": np.linspace(15, 30, 15)})
    assert suits(source, TEST.with_columns(temperature_c=20.0), fitted).suits
    found = suits(source, TEST.with_columns(temperature_c=np.repeat([-5.0, 20.0, 20.0], 5)), fitted)
    assert not found.suits and "covers 67%" in found.reasons[0]
    assert len(found.distances) == 3
    write_suitability(tmp_path / "page.html", found)
    page = open_page(tmp_path / "page.html")
    assert "may not suit" in page.inner_text("h1") and page.locator(".scatterlayer .point").count() == 45


def test_another_kind_of_signal_is_far():
    raw = model(whiten=False)
    noise = spanwise.Records.from_array(np.random.default_rng(0).normal(size=(12, 4, 2048)), 100)
    assert "hardly overlap." in suits(SHOTS, noise, raw).reasons[0] and not suits(SHOTS, noise, raw).suits
    with pytest.raises(spanwise.InputError, match="no encoder"):
        suits(SHOTS, noise, spanwise.method())


def test_the_command_needs_no_model(tmp_path):
    source, target = (frames.write(tmp_path, name, seed=seed, n_records=1) for seed, name in enumerate("ab"))
    found = json.loads(CliRunner().invoke(app, ["suits", str(source), str(target), "--json"]).stdout)
    assert found["suits"] and found["distances"][0]["representation"] == "untrained encoder"
