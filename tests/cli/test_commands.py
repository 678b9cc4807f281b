import json
import subprocess
import sys

import frames
import numpy as np
import pandas as pd
import pytest

import spanwise


@pytest.fixture(scope="module")
def site(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("site")
    frames.write(folder, "reference", ["healthy"], 6, seed=9)
    frames.write(folder, "shots", ["cracked", "settled"])
    frames.write(folder, "today", seed=1)
    arguments = [
        "--reference",
        "reference-*.npy",
        "--sample-rate-hz",
        100,
        "--shots",
        "shots.csv",
        "--set",
        "band_hz=1,25",
    ]
    assert "1 to 25 Hz" in command("adapt", *arguments, "-o", "m", cwd=folder).stdout
    (folder / "cut.npy").write_bytes((folder / "today-healthy-0.npy").read_bytes()[:50_000])
    np.save(folder / "short.npy", frames.vibration("healthy", 1, n_samples=300)[0])
    np.save(folder / "wide.npy", frames.vibration("healthy", 1, n_channels=6)[0])
    return folder


def test_diagnose_writes_what_python_gives(site, command, tmp_path):
    done = command("diagnose", "m", "today.csv", "-o", tmp_path / "out.csv", cwd=site)
    table, expected = (
        pd.read_csv(tmp_path / "out.csv"),
        spanwise.load(site / "m").predict(site / "today.csv").to_frame(),
    )
    assert table["prediction"].tolist() == table["label"].tolist()
    assert np.allclose(table["confidence"], expected["confidence"])
    assert table["prediction_set"].map(json.loads).tolist() == expected["prediction_set"].tolist()
    assert done.stdout.startswith("Damage found in 4 of 6 records")


def test_without_an_output_the_table_is_printed(site, command):
    lines = command(
        "diagnose", "m", "today-settled-0.npy", "--sample-rate-hz", 100, "--windows", cwd=site
    ).stdout.splitlines()
    assert len(lines) == 5
    assert all(" settled " in line for line in lines[1:])


def test_a_folder_of_stamped_files_needs_no_manifest(site, command, tmp_path):
    (tmp_path / "in").mkdir()
    for hour, state in ((2, "healthy"), (10, "cracked")):
        times = pd.date_range(f"2026-05-01 {hour}:00", periods=4096, freq="10ms", name="time")
        samples = frames.vibration(state, 1, n_samples=4096, seed=4)[0]
        pd.DataFrame(samples.T, times, list("abcd")).to_csv(tmp_path / "in" / f"hour{hour}.csv", sep=";", decimal=",")
    (tmp_path / "in" / "hour11.csv").write_text("")
    command("diagnose", site / "m", "in", "-o", "out.csv", "--report", "out.html", cwd=tmp_path, code=3)
    table = pd.read_csv(tmp_path / "out.csv").dropna(subset="prediction")
    assert table[["time", "prediction"]].to_numpy().tolist() == [
        ["2026-05-01 02:00:00", "healthy"],
        ["2026-05-01 10:00:00", "cracked"],
    ]
    assert "The latest record, of 2026-05-01 10:00:00" in (tmp_path / "out.html").read_text()


def test_one_bad_file_does_not_stop_a_batch(site, command, tmp_path):
    files = ["today-cracked-0.npy", "cut.npy", "gone.npy", "today-settled-0.npy"]
    done = command("diagnose", "m", *files, "--sample-rate-hz", 100, "-o", tmp_path / "out.csv", cwd=site, code=3)
    table = pd.read_csv(tmp_path / "out.csv")
    assert table["prediction"].fillna("").tolist() == ["cracked", "", "", "settled"]
    assert "cut.npy" in table["note"][1]
    assert len(done.stderr.splitlines()) == 2


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("diagnose m gone.csv", "gone.csv"),
        ("diagnose m cut.npy --sample-rate-hz 100", "cut.npy"),
        ("diagnose m today-healthy-0.npy", "--sample-rate-hz"),
        ("diagnose m wide.npy --sample-rate-hz 100", "6 channels"),
        ("diagnose m short.npy --sample-rate-hz 100", "shorter than one window"),
        ("diagnose cut.npy today.csv", "not a Spanwise model"),
        ("diagnose m today.csv -o today.csv", "already reads"),
        ("adapt --shots shots.csv -o shots-cracked-0.npy", "already reads"),
        ("adapt --shots shots.csv --set window_s=soon -o n", "window_s"),
        ("adapt m --method loudness -o n", "fixed"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(site, command, arguments, named):
    before = {path: path.read_bytes() for path in site.iterdir()}
    (line,) = command(*arguments.split(), cwd=site, code=1).stderr.splitlines()
    assert named in line
    assert {path: path.read_bytes() for path in site.iterdir()} == before


def test_records_at_megahertz_get_the_ultrasonic_method(shared, command, tmp_path):
    assert "(ultrasonic)" in command("fit", shared / "data" / "phm-lap-joints", "-o", tmp_path / "m").stdout


def test_methods_lists_names_and_settings(command):
    listed = {each["name"]: each for each in json.loads(command("methods", "--json").stdout)}
    assert {"vibration", "cross-spectral", "minirocket"} <= listed.keys()
    assert "band_hz" in command("methods", "vibration").stdout


def test_help_imports_no_numerical_library():
    code = "import sys, spanwise.cli; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "scipy"} & set(modules)


def test_the_bridge_demo_ends_in_a_report_marked_as_simulated(command, tmp_path):
    assert "Damage found" in command("demo", "bridge", "-o", tmp_path).stdout
    assert '<span class="badge">Simulated data</span>' in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["unibw-bridge", "weimar-frame", "csmip-bridges"])
def test_measured_structures_go_through_to_a_report(shared, command, tmp_path, name):
    folder = shared / "data" / name
    table = pd.read_csv(folder / "records.csv").assign(file=lambda rows: [folder / each for each in rows["file"]])
    if name == "csmip-bridges":
        table = table[[len(np.load(path, mmap_mode="r")) == 32 for path in table["file"]]]
    table.to_csv(tmp_path / "rows.csv", index=False)
    role = "--shots" if name == "unibw-bridge" else "--reference"
    command("adapt", role, "rows.csv", "-o", "m", cwd=tmp_path)
    command("diagnose", "m", "rows.csv", "-o", "out.csv", "--report", "out.html", cwd=tmp_path)
    assert set(pd.read_csv(tmp_path / "out.csv")["status"]) <= {"ok", "uncertain"}
    assert "Median spectra of these records" in (tmp_path / "out.html").read_text()
