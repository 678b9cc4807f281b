"""The layouts of the public data sets, on mocks of their downloads."""

import io
import pickle
import zipfile
from datetime import datetime

import format_samples as samples
import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from spanwise.io import read, read_z24
from spanwise.records import InputError

FIXED = ["R1V", "R2L", "R2T", "R2V", "R3V"]
X = samples.signal(80, 7)


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def setup_file(scenario, setup):
    names = ["139V", *FIXED, "241T"]
    order = np.roll(np.arange(7), setup)
    content = io.BytesIO()
    savemat(content, {"data": scenario * X[order].T, "labelshulp": np.array([f"{names[n]:5}" for n in order])})
    return content.getvalue()


def damage_tests(scenarios):
    return {
        f"{scenario:02}/{kind}/{scenario:02}setup{setup:02}.mat": setup_file(scenario, setup)
        for scenario in scenarios
        for kind in ("AVT" if scenario % 2 else "avt", "FVT")
        for setup in (1, 2)
        if (scenario, setup) != (3, 1)
    }


def hour_files(code, degrees):
    scans = f"1.2 {degrees} {degrees + 2} 3276.7\n" * 10
    conditions = f"WS [V] TP1 [°C] TP1 [°C] TS1 [°C]\n{scans}EnvScan started : Mon Nov 10 14:00:01 1997\n".encode(
        "latin_1"
    )
    files = {f"{code}{number}.aaa": samples.aaa_text(x) for number, x in zip(("03", "05"), X, strict=False)}
    return {
        **files,
        f"{code}car.aaa": samples.aaa_text(X[6]),
        f"{code}PRE.env": conditions,
        f"{code}pos.ENV": conditions,
    }


@pytest.fixture(scope="module", params=["outer zip", "inner zips", "unpacked", "hours unpacked"])
def download(request, tmp_path_factory):
    hours = {"01C14": hour_files("01C14", 4.0), "01C15": hour_files("01C15", -2.0)}
    parts = {
        "pdt_01-08": damage_tests(range(1, 9)),
        "pdt_09_17": damage_tests(range(9, 18)),
        "Z24ems1": {f"{code}.zip": zipped(files) for code, files in hours.items()},
    }
    if request.param == "hours unpacked":
        parts["Z24ems1"] = {
            f"{code}/{name}": content for code, files in hours.items() for name, content in files.items()
        }
    files = {f"{part}/{name}": content for part, inside in parts.items() for name, content in inside.items()}
    if "zip" in request.param:
        files = {f"{part}.zip": zipped(inside) for part, inside in parts.items()}
    if request.param == "outer zip":
        files = {"data-z24.zip": zipped(files)}
    folder = tmp_path_factory.mktemp("download")
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def test_z24_damage_tests(download):
    records = read(download)
    assert len(records) == 33 and records.column("order") == sorted(records.column("order"))
    assert set(records[records.is_reference].column("survey")) == {"01"}
    assert not records[0].overlaps(records[1:]).any()
    for source in pickle.loads(pickle.dumps(records.where(label="hinge").sources)):
        recording = source.open()
        assert [(c.name, c.unit) for c in recording.channels] == [(name, "g") for name in FIXED]
        assert recording.sample_rate_hz == 100
        np.testing.assert_array_equal(recording.read(0, 80), 12 * X[1:6])


def test_z24_paper_states(download):
    records = read_z24(download, "paper")
    states = records[~records.is_reference].to_frame().groupby("survey")["label"].first()
    assert list(states.index) == ["02", "03", "04", "05", "10", "11", "12", "15"]
    assert states.nunique() == 8 and states["02"] == "healthy"
    chosen = read(download, select="paper, 139V, R1V")
    assert len(chosen) == len(records) and {c.name for c in chosen.sources[0].open().channels} == {"139V", "R1V"}


def test_z24_monitoring(download):
    records = read_z24(download, "monitoring")
    assert records.column("temperature_c") == [5, -1]
    assert records.column("time")[0] == datetime(1997, 11, 10, 14, 1, 53)
    recording = records.sources[1].open()
    assert [channel.name for channel in recording.channels] == ["03", "05"]
    np.testing.assert_allclose(recording.read(0, 80), X[:2])


def test_z24_says_what_it_looks_for(tmp_path):
    with pytest.raises(InputError, match=r"data-z24\.zip"):
        read_z24(tmp_path)


def test_phm_2019(tmp_path):
    specimen = tmp_path / "PHMDC2019_Data" / "training" / "T4"
    for cycles in (100000, 55900, 67054, 70000):
        (specimen / str(cycles)).mkdir(parents=True)
        signal = pd.DataFrame({"time": np.arange(80) * 5e-8, "ch1": X[0], "ch2": X[1]})
        signal.to_csv(specimen / str(cycles) / "signal_1.csv", index=False)
    (specimen / "42000").mkdir()
    (specimen / "Constant Loading Profile.csv").write_text("time,load\n0,1\n")
    rows = [["Specimen", "T4"], ["Number of cycle", "Crack length (mm)"], [55900, 0], [7054, 2.74], [100000, 7.2]]
    pd.DataFrame(rows).to_excel(specimen / "Description_T4.xlsx", header=False, index=False)

    records = read(tmp_path)
    assert records.column("order") == [55900, 67054, 70000, 100000]
    assert records.column("label") == ["no_crack", "short_crack", None, "long_crack"]
    assert records.is_reference.tolist() == [True, False, False, False]
    recording = records.sources[0].open()
    assert recording.sample_rate_hz == 20e6
    np.testing.assert_array_equal(recording.read(0, 80), X[1:2])
