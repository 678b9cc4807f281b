"""Manifests, folders and globs, as people keep them."""

import os
from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from spanwise.io import read
from spanwise.records import InputError

CLEAN = (
    "file,structure,label,role,time,start_s,stop_s,sample_rate_hz,temperature_c\n"
    "signals/a.npy,Brücke,007,reference,2024-03-14 10:00:00,0,2.5,100,-4.5\n"
    "signals/a.npy,Brücke,NA,,2024-03-14 10:00:00,2.5,5,100,-4.5\n"
    "signals/b.npy,Brücke,,,2024-06-02 14:30:00,,,100,21\n"
)
GERMAN = (
    CLEAN.replace(",", ";").replace(".5", ",5").replace("2024-03-14", "14.03.2024").replace("2024-06-02", "02.06.2024")
)
HEADER, BODY = CLEAN.split("\n", 1)
TYPED_HEADER = "File Name, Structure,LABEL,Role,Time,Start (s),Stop (s),Sample rate [Hz],Temperature (°C)\n"
SAVINGS = {
    "german excel": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "marked utf-8": CLEAN.encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "hint": f"sep=;\n{GERMAN}".encode(),
    "title and empty rows": f"Files of bridge 7,,,,,,,,\n\n{HEADER}\n,,,,,,,,\n{BODY},,,,,,,,\n".encode(),
    "typed names": (TYPED_HEADER + BODY).encode(),
    "american dates": CLEAN.replace("2024-03-14 10:00:00", "3/14/2024 10:00 AM")
    .replace("2024-06-02 14:30:00", "6/2/2024 2:30 PM")
    .encode(),
    "spaces and case": CLEAN.replace(",", " , ").replace("reference", "Reference").encode(),
    "trailing commas": CLEAN.replace("\n", ",,\n").encode(),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "signals").mkdir()
    for name in "ab":
        np.save(tmp_path / "signals" / f"{name}.npy", np.ones((2, 500)))
    return tmp_path


def manifest(folder, content, **options):
    (folder / "m.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read(folder / "m.csv", **options)


def test_columns_keep_their_meaning(folder):
    records = manifest(folder, CLEAN)
    assert records.column("label") == ["007", "NA", None]
    assert records.column("file")[0] == "signals/a.npy"
    assert records.is_reference.tolist() == [True, False, False]
    assert records.covariates == ["temperature_c"]
    assert records.column("time")[2] == datetime(2024, 6, 2, 14, 30)
    first, second, third = records.column("recording")
    assert first == second != third
    assert records.sources[0].open().sample_rate_hz == 100


@pytest.mark.parametrize("saving", SAVINGS)
def test_each_saving_gives_the_same_table(folder, saving):
    expected = manifest(folder, CLEAN).to_frame()
    pd.testing.assert_frame_equal(manifest(folder, SAVINGS[saving]).to_frame(), expected)


def test_a_workbook_is_a_manifest_too(folder):
    expected = manifest(folder, CLEAN).to_frame()
    expected.drop(columns="recording").to_excel(folder / "m.xlsx", index=False)
    pd.testing.assert_frame_equal(read(folder / "m.xlsx").to_frame(), expected)


def test_paths_from_windows_and_other_spellings_are_one_recording(folder):
    records = manifest(folder, "file\nsignals\\a.npy\n./signals/../signals/a.npy\n")
    assert records.sources[0].open().n_samples == 500
    assert len(set(records.column("recording"))) == 1 and records[0].overlaps(records[1]).all()


def test_times_keep_their_zone(folder):
    records = manifest(folder, "file,time\na.npy,2024-03-14T10:00+01:00\n")
    assert records.column("time")[0].isoformat() == "2024-03-14T10:00:00+01:00"
    records = manifest(folder, "file,time\na.npy,2024-03-14T10:00+01:00\nb.npy,14 Jul 2024 10:00 UTC+2\n")
    assert [time.isoformat()[11:] for time in records.column("time")] == ["09:00:00+00:00", "08:00:00+00:00"]


def test_date_order_settles_a_doubtful_date(folder):
    assert manifest(folder, "file,time\na.npy,01/02/2024\n", date_order="dmy").column("time")[0].month == 2
    assert manifest(folder, "file,time,date_order\na.npy,01/02/2024,MDY\n").column("time")[0].month == 1


def test_names_and_units_for_files_that_have_none(folder):
    recording = manifest(folder, "file,channels,units\nsignals/a.npy,north|south,mg\n").sources[0].open()
    assert [(c.name, c.unit, c.named) for c in recording.channels] == [("north", "mg", True), ("south", "mg", True)]
    with pytest.raises(InputError, match="2 channels"):
        read(folder / "signals" / "a.npy", channels=["north"]).sources[0].open()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,time\na.npy,01/02/2024\n", "either way round"),
        ("file,time\na.npy,14/02/2024\nb.npy,02/14/2024\n", "line 3: time"),
        ("file,time\na.npy,2024-03-14 10:00\nb.npy,2024-03-14 10:00Z\n", "zone"),
        ("file,start_s,stop_s\na.npy,5,2\n", "line 2: stop_s is 2"),
        ("file,start_s\na.npy,-1\n", "line 2: start_s"),
        ("file,start_s\na.npy,#REF!\n", "#REF!"),
        ("file,sample_rate_hz\na.npy,0\n", "line 2: sample_rate_hz is 0"),
        ('file,sample_rate_hz\na.npy,"12,000"\n', "thousands or decimals"),
        ("file,role\na.npy,refrence\n", "line 2: role is 'refrence'"),
        ("file,label\n,healthy\n", "line 2: file is empty"),
        ("file,label\na.npy,cracked, badly\n", "line 2 has 3 cells"),
        ("file,label,Label\na.npy,x,y\n", "two columns are named label"),
        ("file,load_kn\na.npy,1\nb.npy,2\nc.npy,2o\n", "line 4: load_kn is '2o'"),
        ("file,label\n", "no rows"),
    ],
)
def test_a_mistake_is_named_with_its_line(folder, content, message):
    with pytest.raises(InputError, match=rf"m\.csv: .*{message}"):
        manifest(folder, content)


def test_a_bad_file_fails_only_when_opened(folder):
    (folder / "empty.npy").touch()
    missing, empty, good = manifest(folder, "file\ngone.npy\nempty.npy\nsignals/a.npy\n").sources
    assert good.open().n_samples == 500
    for source, message in ((missing, "gone.npy: there is no such file"), (empty, "empty.npy: the file is empty")):
        with pytest.raises(InputError, match=message):
            source.open()


def test_a_given_rate_may_refine_the_files_but_not_contradict_it(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.ones(50), dt=0.000977)
    assert read(tmp_path, sample_rate_hz=1024).sources[0].open().sample_rate_hz == 1024
    with pytest.raises(InputError, match=r"says 1023\.54 Hz, but sample_rate_hz is 1000"):
        read(tmp_path, sample_rate_hz=1000).sources[0].open()


def test_folders_and_globs_come_in_natural_order(tmp_path):
    for name in ("s10.npy", "s2.npy", "S1.npy", "._s2.npy", "notes.docx", "README.txt"):
        (tmp_path / name).touch()
    (tmp_path / "shots.csv").write_text("file,label\ns2.npy,x\n")
    for data in (tmp_path, tmp_path / "[sS]*.npy"):
        assert [source.path.name for source in read(data).sources] == ["S1.npy", "s2.npy", "s10.npy"]
    assert len(read([tmp_path / "shots.csv", tmp_path / "s10.npy"])) == 2
    (tmp_path / "shots.csv").rename(tmp_path / "records.csv")
    assert read(tmp_path).column("label") == ["x"]


@pytest.mark.parametrize(
    ("name", "message"), [("gone.csv", "no such file"), ("*.npy", "no file matches"), ("", "no data")]
)
def test_nothing_to_read(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)


def test_a_preamble_that_names_a_file_is_no_manifest(tmp_path):
    (tmp_path / "a.csv").write_text("File,run1.dat\nOperator,Kim\ntime (s),a\n0,1.5\n0.1,2.5\n0.2,1.5\n")
    assert read(tmp_path / "a.csv").sources[0].open().sample_rate_hz == 10


def test_an_opened_file_is_remembered_until_it_changes(folder):
    path = folder / "signals" / "a.npy"
    source = read(path).sources[0]
    assert source.open() is source.open()
    np.save(path, np.zeros((2, 500)))
    os.utime(path, ns=(1, 1))
    assert not source.open().read(0, 5).any()


def test_labels_that_differ_in_case_take_their_first_spelling(tmp_path):
    (tmp_path / "m.csv").write_text("file,label\na.npy,Seized bearing\nb.npy,seized  BEARING\nc.npy,\n")
    assert read(tmp_path / "m.csv").column("label") == ["Seized bearing", "Seized bearing", None]
