"""`spanwise inspect`, the drafted manifest, and what is joined to it by time."""

import json

import format_samples as samples
import numpy as np
import pytest

from spanwise.io import join_log, label_spans, read
from spanwise.records import InputError

X = samples.signal()


@pytest.fixture
def hours(tmp_path):
    """Three recordings of an hour, at 1 Hz, with their start in their names."""
    (tmp_path / "deck").mkdir()
    for hour in (9, 10, 11):
        np.save(tmp_path / "deck" / f"deck_20240314_{hour:02}00.npy", np.ones((1, 3600)))
    return read(tmp_path / "deck", sample_rate_hz=1)


def written(path, text):
    path.write_text(text, "utf-8")
    return path


def test_one_file_as_json_and_as_text(tmp_path, command):
    samples.tdms(tmp_path / "a.tdms", X + 5)
    about = json.loads(command("inspect", "a.tdms", "--json", cwd=tmp_path).stdout)
    assert (about["sample_rate_hz"], about["n_samples"], about["start_time"]) == (100, 600, samples.BEGAN.isoformat())
    assert about["channels"][1] | {"name": "s2", "unit": "g"} == about["channels"][1]
    assert about["channels"][1]["rms"] == pytest.approx(np.sqrt(np.mean((X[1] + 5) ** 2)))
    assert "100 Hz" in command("inspect", tmp_path / "a.tdms").stdout


def test_a_bad_file_is_reported_and_the_rest_are_shown(tmp_path, command):
    samples.wav(tmp_path / "10.wav", X)
    written(tmp_path / "2.tdms", "not tdms")
    done = command("inspect", tmp_path, "--json", code=1)
    bad, good = json.loads(done.stdout)
    assert "2.tdms" in bad["error"] and good["n_samples"] == 600
    assert len(done.stderr.splitlines()) == 1


def test_a_draft_with_labels_and_a_log_reads_back(tmp_path, hours, command):
    written(
        tmp_path / "spans.csv", "From;To;Label;Role\n;14.03.2024 10:00;healthy;reference\n14.03.2024 11:30;;seized;\n"
    )
    written(
        tmp_path / "deck" / "air.csv", "time,Air (°C)\n" + "".join(f"2024-03-14 {h}:30,{h}.5\n" for h in range(8, 13))
    )
    arguments = "inspect deck --sample-rate-hz 1 -o lists/records.csv --labels spans.csv --log deck/air.csv".split()  # noqa: SIM905
    command(*arguments, cwd=tmp_path)
    records = read(tmp_path / "lists")
    assert records.column("label") == ["healthy", None, None, "seized"]
    assert records.is_reference.tolist() == [True, False, False, False]
    assert records.spans_s().tolist() == [[0, np.inf], [0, np.inf], [0, 1800], [1800, 3600]]
    assert records.column("air_c") == [9.5, 10.5, 11.25, 11.5]
    assert records.sources[0].open().sample_rate_hz == 1
    assert "may hold your labels" in command(*arguments, cwd=tmp_path, code=1).stderr


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("2024-03-14 09:00,2024-03-14 11:00,a\n2024-03-14 10:30,,b\n", "lines 2 and 3 overlap"),
        ("2024-03-14 10:00,2024-03-14 09:00,a\n", "line 2: stop is not after start"),
        ("2023-01-01,2023-02-01,a\n", "none of its spans"),
        ("2024-03-14 09:00Z,,a\n", "zone"),
    ],
)
def test_spans_that_cannot_be_laid(tmp_path, hours, rows, message):
    with pytest.raises(InputError, match=message):
        label_spans(hours, written(tmp_path / "spans.csv", "start,stop,label\n" + rows))


def test_a_log_is_not_stretched_over_an_outage(tmp_path, hours):
    minutes = [*range(480, 595, 5), *range(665, 700, 5)]
    log = written(
        tmp_path / "log.csv", "time,air\n" + "".join(f"2024-03-14 {m // 60}:{m % 60:02},4.5\n" for m in minutes)
    )
    assert join_log(hours, log).column("air") == [4.5, None, 4.5]


def test_a_log_with_its_own_clock_needs_an_offset(tmp_path, hours):
    log = written(
        tmp_path / "frame.csv", "Time (s),Load (kN)\n" + "".join(f"{s},{s / 100}\n" for s in range(0, 20000, 10))
    )
    with pytest.raises(InputError, match="--log-offset-s"):
        join_log(hours, log)
    assert join_log(hours, log, offset_s=-1000).column("load_kn") == pytest.approx([28, 64, 100], abs=0.06)
