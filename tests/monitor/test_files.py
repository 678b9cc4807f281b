"""Each file is judged once, whatever loggers and people do to the folder."""

import os
import shutil
import time

import numpy as np
import pandas as pd
import pytest
from fleets import N_REFERENCE, hour, query, record, write_fleet

from spanwise import InputError
from spanwise.monitor import Concern, Monitor, StateError, judging, read_fleet


@pytest.fixture
def mill(tmp_path):
    record(tmp_path / "mill", 0, N_REFERENCE + 2)
    return tmp_path / "mill"


def statuses(monitor, name="mill"):
    return monitor.history(name)["status"].tolist()[N_REFERENCE:]


def test_only_new_files_are_judged_and_the_folder_is_left_alone(mill):
    monitor, before = Monitor(write_fleet(mill.parent)), sorted(mill.iterdir())
    assert monitor.round().n_judged == 2
    assert sorted(mill.iterdir()) == before
    assert monitor.round().n_judged == 0
    last = record(mill, 12)
    assert Monitor(monitor.fleet.path).round().n_judged == 1

    os.utime(last, (0, 0))
    (mill / "march").mkdir()
    before[-1].rename(mill / "march" / before[-1].name)
    before[-2].unlink()
    assert monitor.round().n_judged == 0
    history = monitor.history("mill")
    assert history["status"].tolist() == ["reference"] * N_REFERENCE + ["ok"] * 3
    assert history["file"].iloc[-2] == f"march/{before[-1].name}"
    assert history["time"].iloc[-1] == pd.Timestamp(hour(12), tz="UTC")


def test_bad_files_are_listed_with_reasons_and_stop_nothing(mill):
    cut = record(mill, 12)
    whole = cut.read_bytes()
    cut.write_bytes(whole[:9000])
    record(mill, 13, spoil=lambda x: x[:2])
    shutil.copy(record(mill, 14), mill / "deck_20250301_1500.npy")
    (mill / os.fsdecode(b"caf\xe9.tdms")).write_bytes(b"")
    record(mill, 3, spoil=lambda x: x[:2])
    monitor = Monitor(write_fleet(mill.parent))
    done = monitor.round()
    assert (done.n_judged, done.n_set_aside, done.problems) == (3, 5, [])
    reasons = monitor.history("mill").query("status == 'unreadable'")["note"].tolist()
    for reason, cause in zip(reasons, ["channels", "cut off", "channels", "copy of", "empty"], strict=True):
        assert cause in reason
    assert monitor.round().n_set_aside == 0
    cut.write_bytes(whole)
    assert monitor.round().n_judged == 1


def test_a_file_waits_until_it_has_been_left_alone(mill, monkeypatch):
    fleet = write_fleet(mill.parent, settle_s=100)
    monitor, now_s = Monitor(fleet), time.time()
    # A copy may carry its original's time of writing.
    os.utime(record(mill, 12), (0, 0))
    assert 90 < monitor.round().settled_in_s <= 100
    assert monitor.history("mill").empty and monitor.standings()[0].n_waiting == 13
    monkeypatch.setattr(time, "time", lambda: now_s + 200)
    assert monitor.round().n_judged == 3


def test_a_file_that_changes_while_it_is_read_is_not_recorded(mill, monkeypatch):
    monitor, digest_of = Monitor(write_fleet(mill.parent)), judging.digest_of
    monitor.round()
    record(mill, 12)
    with monkeypatch.context() as patch:
        patch.setattr(judging, "digest_of", lambda path: (digest_of(path), path.write_bytes(b"\x93NUMPY"))[0])
        done = monitor.round()
    assert (done.n_judged, done.n_set_aside) == (0, 0)
    record(mill, 12)
    assert monitor.round().n_judged == 1


def test_a_file_that_grew_has_one_result_and_a_name_used_again_has_two(mill):
    monitor = Monitor(write_fleet(mill.parent))
    record(mill, 12, spoil=lambda x: x[:, :2048])
    record(mill, 13).rename(mill / "latest.npy")
    monitor.round()
    record(mill, 12)
    record(mill, 14).rename(mill / "latest.npy")
    monitor.round()
    rows = monitor.history("mill").iloc[N_REFERENCE + 2 :]
    assert rows["file"].tolist() == ["deck_20250301_1200.npy", "latest.npy", "latest.npy"]
    assert rows["duration_s"].tolist() == [40.96] * 3 and rows["novelty"].nunique() == 3


def test_a_failing_disk_does_not_condemn_a_file(mill, monkeypatch):
    monitor = Monitor(write_fleet(mill.parent))
    monitor.round()
    record(mill, 12)

    def fail(path):
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setattr(judging, "digest_of", fail)
        assert monitor.round().n_set_aside == 1
    monitor.round()
    assert statuses(monitor) == ["ok"] * 3


def test_correcting_the_fleet_file_is_enough(mill):
    structures = [{"folder": "mill"}, {"folder": "canal"}]
    monitor = Monitor(write_fleet(mill.parent, structures, sample_rate_hz=None))
    problems = monitor.round().problems
    assert "sample_rate_hz" in problems[0] and "canal: the folder cannot be read" in problems[1]
    assert {each.concern for each in monitor.standings()} == {Concern.NOT_WATCHED}
    write_fleet(mill.parent, structures)
    assert len(monitor.round().problems) == 1 and statuses(monitor) == ["ok"] * 2
    monitor.fleet.path.write_text("[[structures")
    record(mill, 12)
    done = monitor.round()
    assert "not valid TOML" in done.problems[0] and done.n_judged == 1


def test_a_manifest_gives_rates_times_and_the_reference(tmp_path):
    names = [record(tmp_path / "all", n).rename(tmp_path / "all" / f"{n}.npy").name for n in range(13)]
    table = pd.DataFrame({"file": names, "time": [hour(n) for n in range(13)], "sample_rate_hz": 100, "wind_m_s": 3})
    table = table.assign(structure=["mill"] * 12 + ["canal"], role=["reference"] * 10 + [""] * 3)
    table.to_csv(tmp_path / "all" / "records.csv", index=False)
    fleet = write_fleet(tmp_path, [{"name": "mill", "folder": "all"}], sample_rate_hz=None, reference_until=None)
    monitor = Monitor(fleet)
    assert monitor.round().problems == []
    assert statuses(monitor) == ["ok"] * 2 and monitor.history("mill")["wind_m_s"].tolist() == [3] * 12


def test_frost_is_read_from_a_lagging_log_in_local_time_and_is_no_alarm(mill):
    def log(n_hours):
        lines = [f"{hour(n / 2):%d.%m.%Y %H:%M};{-8 if n >= 24 else 10 + n % 3},0" for n in range(2 * n_hours)]
        (mill / "weather.csv").write_text("\n".join(["Zeit;Luft (°C)", *lines]), encoding="utf-8")

    log(12)
    record(mill, 12, 8, "settled")
    monitor = Monitor(write_fleet(mill.parent, [{"folder": "mill", "log": "mill/weather.csv"}], time_zone="Asia/Tokyo"))
    assert monitor.round().n_judged == 2
    log(21)
    assert monitor.round().n_judged == 8
    history = monitor.history("mill")
    assert history["time"][0].isoformat() == "2025-03-01T00:00:00+09:00"
    assert np.allclose(history["temperature_c"][[0, 1, 12]], [10, 12, -8])
    assert [(each.concern, each.alerts) for each in monitor.standings()] == [(Concern.OUTSIDE_CONDITIONS, [])]
    # A file that waits for the log holds up no finding about others.
    record(mill, 30)
    monitor.label("mill", hour(12), hour(14), "ice")
    monitor.round()
    assert len(monitor.history("mill")) == 20 and monitor.history("mill")["version"].max() == 2


def test_a_mistake_about_the_log_is_put_right_by_correcting_it(mill):
    pd.DataFrame({"time": [hour(n) for n in range(-5, 20)], "air_c": np.arange(25) % 9 + 0.5}).to_csv(
        mill.parent / "air.csv", index=False
    )
    monitor = Monitor(write_fleet(mill.parent, log="ari.csv", log_wait_h=0))
    assert "no such log" in monitor.round().problems[0] and monitor.history("mill").empty
    for offset_s, first_c, version in ((3600, 4.5, 1), (0, 5.5, 2)):
        write_fleet(mill.parent, log="air.csv", log_offset_s=offset_s)
        assert monitor.round().problems == []
        history = monitor.history("mill")
        assert (history["temperature_c"][0], history["version"].iloc[-1]) == (first_c, version)


@pytest.mark.parametrize(
    ("structures", "top", "message"),
    [
        ([], {}, "lists no structure"),
        ([{"folder": "a"}, {"folder": "b/a"}], {}, "two structures are named 'a'"),
        ([{"folder": "a", "modle": "m"}], {}, "a: modle: no such setting"),
        ([{"folder": ".", "name": "a"}], {}, "state would lie among the files"),
        ([{"folder": "a", "reference_until": "01/02/2025"}], {}, "is not a time"),
        ([{"folder": "a", "time_zone": "Mars"}], {}, "no zone 'Mars'"),
        ([{"folder": "a", "method": "vibratoin"}], {}, "Try vibration"),
        ([{"folder": "a"}], {"webhook": "example"}, "begins with https://"),
    ],
)
def test_a_mistake_in_the_fleet_file_is_named(tmp_path, structures, top, message):
    with pytest.raises(InputError, match=message):
        read_fleet(write_fleet(tmp_path, structures, **top))


def test_a_state_that_cannot_be_used_is_refused_and_kept(tmp_path):
    monitor = Monitor(fleet := write_fleet(tmp_path))
    monitor.standings()
    query(fleet, "PRAGMA user_version = 2")
    with pytest.raises(StateError, match="newer Spanwise"):
        monitor.round()
    (state := tmp_path / "fleet.state" / "state.sqlite").write_text("not a database" * 20)
    with pytest.raises(StateError, match="damaged"):
        monitor.round()
    assert state.read_text() == "not a database" * 20
