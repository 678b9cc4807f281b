import numpy as np
import pytest

from spanwise import InputError, Records

X = np.random.default_rng(0).normal(size=(4, 2, 100))


def test_keywords_are_columns_with_one_value_or_one_per_row():
    table = Records.from_array(
        X, sample_rate_hz=10, structure="b7", label=list("abab"), load_kn=[1, 2, 3, 4]
    ).to_frame()
    assert table["structure"].tolist() == ["b7"] * 4
    assert table["label"].tolist() == list("abab")
    assert table["recording"].nunique() == 4


def test_records_do_not_change_with_the_array_or_the_table():
    x = X.copy()
    records = Records.from_array(x, 10, label="a")
    x[:] = 0
    table = records.to_frame()
    table["label"] = "b"
    assert records.column("label") == ["a"] * 4
    assert np.array_equal(records.sources[1].open().read(0, 100), X[1])


def test_selecting_and_joining():
    records = Records.from_array(X, 10, label=list("abab"), order=range(4))
    assert records.where(label="b").column("order") == [1, 3]
    assert (records[-1] + records[[True, False, True, False]]).column("order") == [3, 0, 2]
    assert len(records[[]]) == 0


def test_the_same_samples_overlap_under_any_name():
    first, second = Records.from_array(X[:3], 10, recording="a"), Records.from_array(X[2:], 10, recording="b")
    assert first.overlaps(second).tolist() == [False, False, True]


def test_pieces_of_one_recording_overlap_by_their_spans():
    pieces = Records.from_array(X, 10, recording="r", start_s=[0, 10, 15, 25])
    assert pieces[[0, 2, 3]].overlaps(pieces[1]).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x": X[0], "sample_rate_hz": 10}, "shape"),
        ({"x": X}, "sample_rate_hz"),
        ({"x": X, "sample_rate_hz": -1}, "sample_rate_hz"),
        ({"x": X, "sample_rate_hz": 10, "label": ["a"]}, "1 values for 4 rows"),
        ({"x": X, "sample_rate_hz": 10, "channels": ["a", "a"]}, "name of its own"),
        ({"x": X * 1j, "sample_rate_hz": 10}, "real numbers"),
        ({"x": [X[0], X[1, :, :50]], "sample_rate_hz": 10}, "differ in shape"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Records.from_array(**arguments)
