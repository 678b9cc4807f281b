"""Kills, a full disk and rival monitors must leave just what one undisturbed run leaves."""

import errno
import itertools
import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from fleets import N_REFERENCE, hour, query, record, webhook, write_fleet

from spanwise.monitor import BusyError, Monitor, StateError, ledger
from spanwise.monitor.store import Store, open_store
from spanwise.simulate import faults

resource = pytest.importorskip("resource")
N_KILLS = 50
REFUSED = 7


def outcome(fleet):
    assert query(fleet, "PRAGMA integrity_check") == [("ok",)]
    return [
        query(fleet, sql)
        for sql in (
            "SELECT path, pending, reason, reference_of, version FROM files ORDER BY path",
            "SELECT path, results.version, answer FROM results JOIN files ON id = file ORDER BY 1, 2",
            "SELECT number, cause, findings FROM versions",
            "SELECT kind, start_s, last_s, ended, text FROM alerts ORDER BY 1, 2",
            "SELECT json_extract(body, '$.text'), delivered_s > 0 FROM notices",
        )
    ] + [sorted(path.name for path in fleet.with_suffix(".state").glob("models/*"))]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A fleet with all kinds of work to do, its webhook, and the outcome and CPU time of one run."""
    folder = tmp_path_factory.mktemp("site")
    record(folder / "mill", 0, N_REFERENCE)
    record(folder / "mill", 10, 1, spoil=lambda x: faults.dead(x, 0))
    record(folder / "mill", 11).write_bytes(b"\x93NUMPY")
    record(folder / "mill", 12, 8, "settled")
    (folder / "found.csv").write_text(f"start,stop,label\n{hour(14)},{hour(18)},crack\n")
    with webhook() as hook, pytest.MonkeyPatch.context() as patch:
        patch.setattr(ledger, "BATCH_FILES", 4)
        fleet = write_fleet(folder, webhook=hook.address, findings="found.csv", false_alarms_per_year=1000)
        for _ in range(2):
            shutil.rmtree(folder / "fleet.state", ignore_errors=True)
            started_s = time.process_time()
            assert Monitor(fleet).round().problems == []
        expected = outcome(fleet)
        assert [len(table) for table in expected] == [20, 11, 2, 3, 3, 2]
        yield fleet, hook, expected, time.process_time() - started_s


def afresh(fleet, hook):
    shutil.rmtree(fleet.with_suffix(".state"))
    hook.taken.clear()


def start(fleet, prepare=lambda: None):
    """A round in a forked process. Gives a function that waits for its exit code."""
    if (pid := os.fork()) == 0:
        code = 1
        try:
            prepare()
            code = len(Monitor(fleet).round().problems)
        except StateError:
            code = REFUSED
        finally:
            os._exit(code)
    return lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def die_after(cpu_s):
    """Left to its default, this signal ends a process as abruptly as SIGKILL, and load does not move its moment."""
    return lambda: (signal.signal(signal.SIGPROF, signal.SIG_DFL), signal.setitimer(signal.ITIMER_PROF, cpu_s))


def die_at_write(number):
    """A timer seldom falls inside a transaction, where a kill could do most harm."""
    count, rows = itertools.count(), Store.rows

    def run(store, *statement):
        rows(store, *statement)
        if next(count) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    return lambda: setattr(Store, "run", run)


def test_fifty_kills_lose_and_repeat_nothing(site):
    fleet, hook, expected, cpu_s = site
    chance, n_kills = random.Random(0), 0
    while n_kills < N_KILLS:
        afresh(fleet, hook)
        for attempt in itertools.count(1):
            timed = die_after(chance.uniform(0.001, cpu_s * attempt / 8))
            if (code := start(fleet, chance.choice([timed, die_at_write(chance.randrange(45))]))()) == 0:
                break
            assert code in (-signal.SIGKILL, -signal.SIGPROF)
            n_kills += 1
        assert outcome(fleet) == expected
        # A kill just after a notice was sent sends it again, under the same id.
        assert len({(body["id"], body["text"]) for body in hook.taken}) == 3


def test_a_disk_that_keeps_filling_loses_and_repeats_nothing(site):
    fleet, hook, expected, _ = site
    afresh(fleet, hook)
    codes = []
    for limit in (0, 4, 40, 80, 120, 180, 300, 500, 700, 1 << 20):
        codes.append(start(fleet, lambda n=limit << 10: resource.setrlimit(resource.RLIMIT_FSIZE, (n, n)))())
    assert codes[:5] == [REFUSED] * 5 and set(codes) == {REFUSED, 0}
    assert outcome(fleet) == expected


def test_no_room_for_a_model_does_not_cost_the_finding(site, monkeypatch):
    fleet, hook, expected, _ = site
    afresh(fleet, hook)
    count, write_bytes = itertools.count(), Path.write_bytes

    def write_once(path, data):
        if next(count):
            write_bytes(path, data[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, data)

    with monkeypatch.context() as patch, pytest.raises(StateError, match="No space left"):
        patch.setattr(Path, "write_bytes", write_once)
        Monitor(fleet).round()
    Monitor(fleet).round()
    assert outcome(fleet) == expected


def test_monitors_on_one_fleet_take_turns(site):
    fleet, hook, expected, _ = site
    afresh(fleet, hook)
    assert [wait() for wait in [start(fleet) for _ in range(3)]] == [0, 0, 0]
    assert outcome(fleet) == expected and len(hook.taken) == 3
    with open_store(fleet.with_suffix(".state")) as store, store.turn(0), pytest.raises(BusyError):
        Monitor(fleet).round(patience_s=0)
