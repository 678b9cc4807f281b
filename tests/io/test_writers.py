"""Tables and recordings, written and read back."""

import csv
import json

import format_samples as samples
import numpy as np
import pandas as pd
import pytest

from spanwise.io import read, write_records, write_table
from spanwise.records import Channel, InputError, Records


def test_csv_holds_lists_as_json_and_formulas_as_text(tmp_path):
    labels = ["=SUM(A1)", "@x", "-1+2", "+cmd|x", "-20 mm", "-3.5", "healthy", "007"]
    frame = pd.DataFrame({"label": labels, "set": [["a", "Süd"]] * 8, "value": -1.5})
    write_table(frame, tmp_path / "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8").splitlines()))
    assert [row["label"] for row in rows] == [f"'{label}" for label in labels[:4]] + labels[4:]
    assert (json.loads(rows[0]["set"]), rows[0]["value"]) == (["a", "Süd"], "-1.5")
    assert frame["label"].tolist() == labels


def test_parquet_keeps_lists_and_takes_mixed_labels(tmp_path):
    write_table(pd.DataFrame({"label": [1, "two", None], "set": [["a"], [], ["a", "b"]]}), tmp_path / "out.parquet")
    frame = pd.read_parquet(tmp_path / "out.parquet")
    assert frame["label"].tolist()[:2] == ["1", "two"] and list(frame["set"][2]) == ["a", "b"]


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.csv or \.parquet"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_records_come_back_as_they_were_written(tmp_path):
    x = np.random.default_rng(0).normal(size=(3, 2, 50)).astype("f4")
    channels = [Channel("north", "g"), Channel("south", "m/s²")]
    records = Records.from_array(
        x,
        10,
        channels=channels,
        recording=["a/1", "b/1", "b/1"],
        label=["=x", None, "NA"],
        start_s=[0, 20, 25],
        load_kn=2.5,
    )
    back = read(write_records(records, tmp_path))
    for name in ("label", "recording", "load_kn"):
        assert back.column(name) == records.column(name)
    assert back.spans_s().tolist() == [[0, 5]] * 3
    for source, expected in zip(back.sources, x, strict=True):
        recording = source.open()
        assert [(c.name, c.unit) for c in recording.channels] == [("north", "g"), ("south", "m/s²")]
        np.testing.assert_array_equal(recording.read(0, 50), expected, strict=True)


def test_another_format_is_converted_with_its_time_and_never_overwritten(tmp_path):
    samples.tdms(tmp_path / "deck.tdms", samples.signal())
    back = read(write_records(read(tmp_path / "deck.tdms"), tmp_path / "out"))
    assert (back.column("time"), back.column("sample_rate_hz")) == ([samples.BEGAN], [100])
    with pytest.raises(InputError, match="one of the recordings"):
        write_records(back, tmp_path / "out")
