import frames
import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise import InputError

DAMAGE = frames.records(["cracked", "settled"])
TEST = frames.records(seed=1)


def predictions(model):
    return model.predict(TEST).to_frame()["prediction"].tolist()


def test_the_reference_adds_the_healthy_class():
    model = spanwise.method().adapt(frames.reference(), DAMAGE)
    assert predictions(model) == TEST.column("label")


def test_the_label_on_the_reference_names_the_healthy_class():
    shots = frames.records().with_columns(label=np.repeat(["UD", "D1", "D2"], 5))
    model = spanwise.method().adapt(frames.reference().with_columns(label="UD"), shots)
    assert (model.classes, model.healthy) == (["UD", "D1", "D2"], "UD")


def test_an_unlabelled_reference_inherits_the_sources_label():
    source = frames.reference(4).with_columns(label="intact", role="reference")
    assert spanwise.method().fit(source).adapt(frames.reference(), DAMAGE).classes == ["intact", "cracked", "settled"]


def test_labels_that_differ_in_case_are_one_class():
    shots = DAMAGE.with_columns(label=["Cracked", "cracked ", "CRACKED", "cracked", "cracked"] + ["settled"] * 5)
    assert spanwise.method().adapt(shots=shots).classes == ["Cracked", "settled"]


def test_numbers_as_labels_come_back_as_numbers(tmp_path):
    spanwise.method().adapt(shots=frames.records().with_columns(label=np.repeat([10, 2, 3], 5))).save(tmp_path / "m")
    assert predictions(spanwise.load(tmp_path / "m")) == list(np.repeat([10, 2, 3], 5))


def test_one_table_can_hold_all_three_roles():
    unlabelled = frames.records(n_records=1, seed=5, n_samples=8192).with_columns(label=None)
    apart = spanwise.method().adapt(frames.reference(), DAMAGE, unlabelled)
    together = spanwise.method().adapt(shots=frames.reference().with_columns(role="reference") + DAMAGE + unlabelled)
    pd.testing.assert_frame_equal(together.predict(TEST).to_frame(), apart.predict(TEST).to_frame())


def test_labels_on_unlabelled_rows_are_never_read():
    unlabelled = frames.records(n_records=2, seed=5, n_samples=8192)
    tables = [
        spanwise.method().adapt(frames.reference(), DAMAGE, rows).predict(TEST).to_frame()
        for rows in (unlabelled, unlabelled.with_columns(label=list("abcdef")))
    ]
    pd.testing.assert_frame_equal(*tables)


def test_shots_can_be_added_without_the_old_files(tmp_path):
    first = spanwise.method().adapt(frames.reference(), DAMAGE[:5])
    first.save(tmp_path / "m")
    second = spanwise.load(tmp_path / "m").adapt(shots=DAMAGE[5:])
    assert first.classes == ["healthy", "cracked"]
    at_once = spanwise.method().adapt(frames.reference(), DAMAGE)
    pd.testing.assert_frame_equal(second.predict(TEST).to_frame(), at_once.predict(TEST).to_frame())


def test_a_shot_given_again_takes_its_new_label():
    model = spanwise.method().adapt(frames.reference(), DAMAGE).adapt(shots=DAMAGE[:5].with_columns(label="spalled"))
    assert model.classes == ["healthy", "settled", "spalled"]
    assert predictions(model)[5:10] == ["spalled"] * 5


def test_a_class_labelled_over_a_long_span_does_not_drown_the_others():
    shots = frames.records(["healthy"], 1, n_samples=100 * 2048) + frames.records(["cracked", "settled"], 1)
    assert predictions(spanwise.method().adapt(shots=shots)) == TEST.column("label")


def test_a_long_reference_is_stored_as_a_bounded_sample():
    model = spanwise.method(window_s=1.28).adapt(frames.reference(200))
    assert model.describe()["reference"] == "512 windows"


def test_an_unreadable_unlabelled_record_is_logged_but_a_shot_is_refused():
    short = frames.records(["cracked"], 1, n_samples=100)
    assert "shorter than one window" in spanwise.method().adapt(shots=DAMAGE, unlabelled=short).log[0]
    with pytest.raises(InputError, match="shorter than one window"):
        spanwise.method().adapt(shots=DAMAGE + short)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "nothing to learn from"),
        ({"shots": frames.reference(4)}, "no labels"),
        ({"shots": DAMAGE[:5]}, "nothing to tell it from"),
        ({"reference": TEST}, "must be all healthy"),
        ({"reference": frames.reference(2)}, "takes 4 sound windows"),
        ({"shots": DAMAGE.with_columns(structure=["a", "b"] * 5)}, "one structure"),
        ({"shots": frames.records(["healthy"], 101, n_samples=128).with_columns(label=range(101))}, "limit is 100"),
    ],
)
def test_what_cannot_be_learnt_from_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        spanwise.method().adapt(**arguments)


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("vibraton", {}, "Try vibration"),
        ("vibration", {"bnad": 1}, "no such setting"),
        ("vibration", {"band_hz": (5, 1)}, "low < high"),
    ],
)
def test_unknown_methods_and_bad_settings_are_refused(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        spanwise.method(name, **settings)
