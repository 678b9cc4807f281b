"""A user's TOML file in, a folder out."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise import InputError, simulate

MANUAL = Path(__file__).parents[2] / "docs" / "simulator.md"


@pytest.fixture
def example():
    return re.search(r"```toml\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1]


def small(seed=0):
    return simulate.bridge("z24", seed, n_recordings=2, n_samples=256, states=["hinge"])


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_written_records_read_back(tmp_path):
    records = small()
    manifest = simulate.write(records, tmp_path / "new")
    table, back = pd.read_csv(manifest), spanwise.read(manifest)
    assert {"file", "structure", "survey", "label", "role", "time", "order", "temperature_c"} <= set(table)
    assert set(table["origin"]) == {"simulated"}
    assert np.load(manifest.parent / table["file"][0]).dtype == np.float32
    for name in ("label", "role", "time", "temperature_c", "sample_rate_hz"):
        assert back.column(name) == records.column(name)
    assert np.array_equal(back.sources[3].open().read(0, 256), records.sources[3].open().read(0, 256))


def test_an_earlier_simulation_is_replaced_and_other_files_stay(tmp_path):
    (tmp_path / "mine.npy").write_bytes(b"mine")
    simulate.write(small(0), tmp_path)
    listed = pd.read_csv(simulate.write(small(1), tmp_path))["file"]
    assert set(contents(tmp_path)) == {"mine.npy", "records.csv", *listed}
    assert contents(tmp_path)["mine.npy"] == b"mine"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("records.csv", "file,label\nmine.npy,healthy\n"),
        ("records.csv", "file,origin\n../mine.npy,simulated\n"),
        (f"{small().column('recording')[1]}.npy", "mine"),
    ],
)
def test_a_users_file_is_never_overwritten(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="Choose another folder"):
        simulate.write(small(), tmp_path)
    assert list(contents(tmp_path)) == [name]
    assert (tmp_path / name).read_text() == text


def test_a_failed_write_leaves_the_earlier_simulation(tmp_path):
    simulate.write(small(), tmp_path)
    before, z24 = contents(tmp_path), simulate.describe("z24")
    falls = simulate.State(
        label="falls",
        severity=16,
        supports=[{"support": number, "factors": [1e-4] * 6} for number in (1, 2, 3, 4)],
    )
    with pytest.raises(InputError, match="not held"):
        simulate.write(simulate.bridge(z24, n_recordings=1, n_samples=64, states=[falls]), tmp_path)
    assert contents(tmp_path) == before


def test_the_command_simulates_the_manuals_bridge(command, tmp_path, example):
    (tmp_path / "mine.toml").write_text(example)
    done = command("simulate", "mine.toml", "-o", "out", "--recordings", 2, "--samples", 512, cwd=tmp_path)
    table = pd.read_csv(tmp_path / "out" / "records.csv")
    assert "8 simulated recordings" in done.stdout
    assert set(table["label"]) == {"healthy", "cracked", "scoured"}
    assert np.load(tmp_path / "out" / table["file"][0]).shape == (3, 512)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[deck]", "[deck", "not valid TOML"),
        ("width_m = 9", "wide_m = 9", "deck.wide_m: no such setting"),
        ("width_m = 9", "width_m = nan", "deck.width_m"),
        ("length_m = 44", "length_m = 40", "within the deck"),
        ("x_m = 10,", "x_m = 50,", "off the deck"),
        ('"cracked"', '"healthy"', "share a label"),
        ("support = 2", "support = 1", "no pier"),
        ("vertical_n_m2 = 2e10", "vertical_n_m2 = 20", "not held"),
    ],
)
def test_a_bad_description_is_refused(tmp_path, example, old, new, message):
    assert old in example
    (tmp_path / "bad.toml").write_text(example.replace(old, new))
    with pytest.raises(InputError, match=message):
        simulate.bridge(tmp_path / "bad.toml")
