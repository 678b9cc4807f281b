import time

import pytest
from fleets import N_REFERENCE, hour, query, record, webhook, write_fleet

from spanwise.monitor import Concern, Monitor
from spanwise.simulate import faults


@pytest.fixture
def hook():
    with webhook() as server:
        yield server


def later(seconds):
    now_s = time.time()
    return lambda: now_s + seconds


def told(hook):
    return [(body["event"], body["kind"]) for body in hook.taken]


def test_exit_codes_tell_an_alarm_from_a_failure(tmp_path, command):
    fleet = write_fleet(tmp_path)
    assert "cannot be read" in command("monitor", fleet, "--once", code=1).stderr
    record(tmp_path / "mill", 0, N_REFERENCE + 1)
    assert "1 judged" in command("monitor", fleet, "--once").stdout
    record(tmp_path / "mill", 11).write_bytes(b"\x93NUMPY")
    assert "Set aside deck_20250301_1100.npy" in command("monitor", fleet, "--once", code=4).stdout
    record(tmp_path / "mill", 12, 16, "settled")
    assert "mill: Alarm 3, from 2025-03-01 12:00" in command("monitor", fleet, "--once", code=3).stdout
    command("monitor", fleet, "--acknowledge", 3)
    assert "alarm, acknowledged" in command("monitor", fleet, "--once").stdout


def test_an_alarm_is_told_once_and_stays_until_someone_has_seen_it(tmp_path, hook):
    monitor = Monitor(write_fleet(tmp_path, [{"folder": "mill", "name": "<!channel>"}], webhook=hook.address))
    record(tmp_path / "mill", 0, N_REFERENCE + 2)
    record(tmp_path / "mill", 14, 1, "settled")
    monitor.round()
    assert told(hook) == []
    record(tmp_path / "mill", 15, 14, "settled")
    monitor.round()
    # Files that come late move the alarm's start, and make no new alarm.
    record(tmp_path / "mill", 12, 2, "settled")
    monitor.round()
    assert told(hook) == [("raised", "alarm")]
    assert hook.taken[0]["structure"] == "<!channel>" and "<" not in hook.taken[0]["text"]

    record(tmp_path / "mill", 29, 24)
    monitor.round()
    assert told(hook) == [("raised", "alarm"), ("ended", "alarm")]
    (standing,) = monitor.standings()
    assert (
        standing.concern == Concern.ALARM
        and standing.structure.clock(standing.alerts[0]["start_s"]) == f"{hour(12):%F %R}"
    )
    monitor.acknowledge(standing.alerts[0]["id"])
    assert monitor.standings()[0].concern == Concern.QUIET


def test_a_dead_sensor_and_silence_are_alerts_of_their_own(tmp_path, hook, monkeypatch):
    monitor = Monitor(write_fleet(tmp_path, webhook=hook.address, silent_after_h=3))
    record(tmp_path / "mill", 0, N_REFERENCE)
    record(tmp_path / "mill", 10, 6, spoil=lambda x: faults.dead(x, 1))
    monitor.round()
    assert told(hook) == [("raised", "sensor fault")] and hook.taken[0]["detail"].startswith("ch2: flat in 6 files")
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", later(4 * 3600))
        monitor.round()
        monitor.round()
    assert monitor.standings()[0].concern == Concern.SILENT
    record(tmp_path / "mill", 16, 3)
    monitor.round()
    assert told(hook)[1:] == [("raised", "silent"), ("ended", "sensor fault"), ("ended", "silent")]


def test_a_notice_is_kept_until_the_webhook_takes_it(tmp_path, hook, monkeypatch):
    fleet = write_fleet(tmp_path, webhook=hook.address)
    hook.refusals += [503, 503, 503, 307, 500]
    problem = Monitor(fleet).round().problems[-1]
    assert "answered 503" in problem and "secret" not in problem
    Monitor(fleet).round()
    assert len(hook.asked) == 3
    assert "answered 307" in Monitor(fleet).round(retry=True).problems[-1]
    monkeypatch.setattr(time, "time", later(61))
    for _ in range(2):
        assert len(Monitor(fleet).round().problems) == 1
    assert told(hook) == [("raised", "not watched")]
    assert set(hook.asked) == {("/secret", hook.taken[0]["id"])}
    assert query(fleet, "SELECT count(*) FROM notices WHERE delivered_s IS NULL") == [(0,)]


def test_copied_files_with_no_time_of_their_own_still_raise_an_alarm(tmp_path):
    for number in reversed(range(26)):
        path = record(tmp_path / "mill", number, state="healthy" if number < 12 else "settled")
        path.rename(path.with_name(f"{number}.npy"))
    monitor = Monitor(write_fleet(tmp_path, reference_until=None, reference_files=N_REFERENCE))
    monitor.round()
    assert monitor.history("mill")["file"].tolist() == [f"{number}.npy" for number in range(26)]
    assert "over 14 files" in monitor.standings()[0].alerts[0]["text"]
