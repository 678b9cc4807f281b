"""Work on a cluster gives what it gives here. The tests share one cluster, and the last ones take it apart."""

import os
import socket
import time
from contextlib import contextmanager
from pathlib import Path

import fleets
import frames
import numpy as np
import pandas as pd
import pytest
from cluster.loopback import Loopback

import spanwise
from spanwise.cluster import ClusterError, connect, diagnosing
from spanwise.cluster.parcels import Parcel
from spanwise.monitor import Concern, Monitor
from spanwise.records import progress

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    loopback = Loopback(tmp_path_factory.mktemp("cluster"))
    try:
        for _ in range(4):
            loopback.add_worker()
        with distributed.Client(loopback.address, set_as_default=False) as client:
            client.wait_for_workers(4, timeout=120)
        yield loopback
    finally:
        loopback.stop()


@pytest.fixture(scope="module")
def model():
    return spanwise.method("vibration").adapt(frames.reference(), frames.records())


def assert_same(ours, local):
    for table in ("to_frame", "windows", "quality"):
        pd.testing.assert_frame_equal(getattr(ours, table)(), getattr(local, table)(), rtol=1e-4, atol=1e-6)


def test_diagnose_writes_the_same_table(cluster, model, command, tmp_path):
    model.save(tmp_path / "m")
    frames.write(tmp_path, "today", seed=1)
    command("diagnose", "m", "today.csv", "-o", "here.csv", cwd=tmp_path)
    command("diagnose", "m", "today.csv", "-o", "there.csv", "--cluster", cluster.address, cwd=tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "there.csv"), pd.read_csv(tmp_path / "here.csv"))


def test_unreadable_rows_dead_sensors_and_stated_times_keep_their_places(cluster, model, tmp_path, monkeypatch):
    monkeypatch.setattr(diagnosing, "MOST_TASK_ROWS", 2)
    x = frames.vibration("cracked", 3, n_samples=4096, seed=2)
    x[1, 2] = 0
    pd.DataFrame(x[0].T, pd.date_range("2026-05-01", periods=4096, freq="10ms", name="time")).add_prefix("ch").rename(
        columns={"ch0": "ch4"}
    ).to_csv(tmp_path / "stamped.csv")
    short = spanwise.Records.from_array(x[:2, :, :300], 100)
    records = short + spanwise.Records.from_array(x, 100) + short + spanwise.read(tmp_path / "stamped.csv") + short
    local = model.predict(records)
    assert {"unreadable", "sensor fault"} < set(local.to_frame()["status"])
    assert_same(spanwise.cluster.predict(model, records, cluster.address), local)
    with pytest.raises(spanwise.InputError, match="None of the 4 rows"):
        spanwise.cluster.predict(model, short + short, cluster.address)


def test_an_error_in_a_task_is_raised_as_it_is(cluster, tmp_path):
    with connect(cluster.address) as workers, pytest.raises(FileNotFoundError):
        list(workers.map(os.stat, [(tmp_path,), (tmp_path / "gone",)]))


def test_a_file_that_the_workers_do_not_see_stops_the_work(cluster, tmp_path, monkeypatch):
    # The workers run in another folder, so a relative path stands for a disk that they have not mounted.
    monkeypatch.chdir(tmp_path)
    Path("hour.csv").write_text("mine")
    with connect(cluster.address) as workers:
        with pytest.raises(ClusterError, match=r"hour\.csv: a worker cannot read it"):
            list(workers.map(Path.read_text, [(Path("hour.csv"),)]))
        (cluster.folder / "hour.csv").write_text("ours")
        with pytest.raises(ClusterError, match="another file by that name"):
            list(workers.map(Path.read_text, [(Path("hour.csv"),)]))
        (cluster.folder / "hour.csv").write_text("mine, and more since")
        assert list(workers.map(Path.read_text, [(Path("hour.csv"),)])) == ["mine, and more since"]


def test_another_release_on_the_cluster_is_refused(cluster, monkeypatch):
    with pytest.raises(ClusterError, match="Install the same"):
        Parcel(b"", (), "0.0.0").opened()
    monkeypatch.setattr("spanwise.cluster.workers.release", lambda: "0.0.0")
    with pytest.raises(ClusterError, match=r"Install Spanwise 0\.0\.0"), connect(cluster.address):
        pass


@pytest.mark.parametrize(("address", "words"), [("", "empty"), ("tcp://127.0.0.1:port", "no scheduler's address")])
def test_a_mistyped_address_is_explained(address, words):
    with pytest.raises(ClusterError, match=words), connect(address):
        pass


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_where_nothing_answers_is_explained(monkeypatch, listens):
    monkeypatch.setattr("spanwise.cluster.reaching.ANSWER_S", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ClusterError, match="no Dask scheduler answers"), connect(address):
            pass


def test_a_workers_address_is_not_taken_for_the_schedulers(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        worker = next(iter(client.nthreads()))
    with pytest.raises(ClusterError, match="no Dask scheduler answers"), connect(worker):
        pass


@contextmanager
def killing_a_worker(cluster, task):
    """Kill a worker as the first result of `task` comes in, while it has more in hand."""
    victim = next(worker for worker in cluster.workers if worker.is_alive())

    @contextmanager
    def listener(description, total):
        yield lambda amount: description.startswith(task) and victim.kill()

    with progress.listening(listener):
        yield
    victim.join(10)
    assert victim.exitcode < 0


def test_a_diagnosis_outlives_a_worker(cluster, model, monkeypatch):
    monkeypatch.setattr(diagnosing, "MOST_TASK_ROWS", 1)
    records = frames.records(seed=5)
    with killing_a_worker(cluster, "Diagnosing"):
        ours = spanwise.cluster.predict(model, records, cluster.address)
    assert_same(ours, model.predict(records))


def test_a_study_outlives_a_worker(cluster, command, tmp_path):
    frames.write(tmp_path, "all", n_records=3, n_samples=4096)
    study = tmp_path / "study.toml"
    study.write_text('data = "all.csv"\nn_shots = 2\nn_episodes = 4\nmethods = ["log-spectrum", "loudness"]')
    local = spanwise.evaluate.run(study).predictions.drop(columns=["learn_s", "predict_s"])
    with killing_a_worker(cluster, "Evaluating"):
        ours = spanwise.evaluate.run(study, cluster=cluster.address).predictions
    pd.testing.assert_frame_equal(ours[local.columns], local)
    assert "no scheduler's" in command("evaluate", study, "-o", tmp_path / "out", "--cluster", "x://y", code=1).stderr


def test_a_backfill_outlives_a_worker(cluster, command, tmp_path, monkeypatch):
    monkeypatch.setattr("spanwise.monitor.ledger.BATCH_FILES", 2)
    fleets.record(tmp_path / "mill", 0, fleets.N_REFERENCE + 4)
    fleets.record(tmp_path / "mill", fleets.N_REFERENCE + 4, 4, "cracked")
    here, there, typed = (fleets.write_fleet(tmp_path / name, [{"folder": "../mill"}]) for name in "abc")
    Monitor(here).round()
    with killing_a_worker(cluster, "Handling files"):
        assert Monitor(there, cluster.address).round().n_judged == 8
    alarm = Monitor(here).standings()[0].concern == Concern.ALARM
    command("monitor", typed, "--once", "--cluster", cluster.address, code=3 if alarm else 0)
    local, *others = (Monitor(fleet).history("mill").filter(regex="^(?!judged)") for fleet in (here, there, typed))
    for ours in others:
        pd.testing.assert_frame_equal(ours, local)


def test_a_cluster_that_loses_every_worker_or_its_scheduler_says_so(cluster):
    with connect(cluster.address, patience_s=0.3) as workers:
        results = workers.map(time.sleep, np.full((100, 1), 0.05).tolist())
        next(results)
        for worker in cluster.workers:
            worker.kill()
        with pytest.raises(ClusterError, match="no worker"):
            list(results)
    with connect(cluster.address) as workers:
        cluster.scheduler.kill()
        with pytest.raises(ClusterError, match="stopped answering"):
            list(workers.map(abs, [(1,)]))
