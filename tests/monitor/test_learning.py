import frames
import numpy as np
import pytest
from fleets import N_REFERENCE, hour, query, record, write_fleet

import spanwise
from spanwise import InputError
from spanwise.monitor import Concern, Monitor


@pytest.fixture
def alarmed(tmp_path):
    """Healthy until hour 12, and settled from then until hour 28."""
    record(tmp_path / "mill", 0, N_REFERENCE + 2)
    record(tmp_path / "mill", 12, 16, "settled")
    return Monitor(write_fleet(tmp_path))


def versions(monitor):
    return monitor.history("mill")["version"].fillna(0).tolist()[N_REFERENCE:]


def test_a_finding_makes_a_version_that_never_judges_its_own_shots(alarmed):
    finding = alarmed.label("mill", hour(12), "2025-03-01 16:00", "seized bearing")
    with pytest.raises(InputError, match="overlaps seized bearing"):
        alarmed.label("mill", hour(15), hour(17), "crack")
    alarmed.round()
    history = alarmed.history("mill")
    assert versions(alarmed) == [1] * 6 + [2] * 12
    assert history["finding"].dropna().index.tolist() == [12, 13, 14, 15]
    assert set(history["prediction"][16:]) == {"seized bearing"}

    alarmed.acknowledge(1)
    record(alarmed.fleet.structures[0].folder, 28, 12, "something new")
    alarmed.round()
    (standing,) = alarmed.standings()
    assert standing.verdict == "unknown state" and "changed again" in standing.unacknowledged[0]["text"]
    alarmed.withdraw(finding)
    alarmed.round()
    assert versions(alarmed) == [3] * 30 and alarmed.history("mill")["prediction"].isna().all()
    assert query(alarmed.fleet.path, "SELECT count(*) FROM results WHERE version = 2") == [(24,)]


def test_a_finding_with_nothing_to_learn_from_is_refused_with_the_reason(alarmed):
    alarmed.label("mill", hour(1), hour(3), "crack")
    assert alarmed.round().problems == []
    ((state, reason),) = query(alarmed.fleet.path, "SELECT state, reason FROM findings")
    assert state == "refused" and "No sound file" in reason and set(versions(alarmed)) == {1}


def test_a_repair_starts_a_new_reference_which_may_end_in_the_future(alarmed, monkeypatch):
    monkeypatch.setattr("time.time", lambda: hour(29).timestamp())
    alarmed.round()
    repair = alarmed.new_reference("mill", hour(24), hour(34))
    alarmed.round()
    (standing,) = alarmed.standings()
    assert standing.verdict == "gathering its reference" and standing.alerts[0]["ended"]
    alarmed.acknowledge(standing.alerts[0]["id"])
    record(alarmed.fleet.structures[0].folder, 28, 9, "settled")
    alarmed.round()
    assert alarmed.history("mill")["status"][24:].tolist() == ["reference"] * 10 + ["ok"] * 3
    assert alarmed.standings()[0].concern == Concern.QUIET

    alarmed.withdraw(repair)
    alarmed.round()
    assert set(versions(alarmed)) == {1} and alarmed.standings()[0].concern == Concern.ALARM


def test_a_table_of_findings_is_followed_as_it_is_edited(alarmed, tmp_path):
    write_fleet(tmp_path, findings="repairs.csv")
    for label, known in (("crack", "crack"), ("crack", "crack"), ("scour", "scour")):
        rows = f"Bridge;From;To;Finding\nMill;01.03.2025 12:00;01.03.2025 16:00;{label}\n"
        (tmp_path / "repairs.csv").write_text(rows)
        assert alarmed.round().problems == [] and alarmed.standings()[0].verdict == known
    assert query(alarmed.fleet.path, "SELECT state FROM findings") == [("withdrawn",), ("learnt",)]
    (tmp_path / "repairs.csv").write_text(rows.replace("Mill", "Mull"))
    assert "line 2: the fleet has no structure 'Mull'" in alarmed.round().problems[0]
    assert alarmed.standings()[0].verdict == "scour"


def test_a_given_model_gives_its_own_answers_and_a_replaced_one_is_a_new_version(tmp_path):
    last, path = record(tmp_path / "mill", 0, 2, "cracked"), tmp_path / "mill.model"
    model = spanwise.method("log-spectrum").adapt(frames.reference(20, n_channels=3))
    model.save(path)
    monitor = Monitor(write_fleet(tmp_path, [{"folder": "mill", "model": path.name}], reference_until=None))
    monitor.round()
    direct = model.predict(spanwise.read(last, sample_rate_hz=100)).to_frame()
    assert np.isclose(monitor.history("mill")["novelty"].iloc[-1], direct["novelty"][0])
    model.adapt(shots=frames.records(["cracked"], n_channels=3)).save(path)
    monitor.round()
    assert monitor.history("mill")[["version", "prediction"]].to_numpy().tolist() == [[2, "cracked"]] * 2
