"""The laboratory follows a specimen's folder as it is sheared."""

import os

import numpy as np
from fleets import write_fleet

import spanwise
from spanwise.dashboard import write_fleet as save_page
from spanwise.monitor import Concern, Monitor
from spanwise.simulate import specimens


def test_sweeps_are_staged_as_they_come_and_cracking_is_an_alarm(tmp_path):
    records = specimens.shear_tests(0, n_specimens=3, n_sweeps=10, n_samples=16_384)
    own, source = records.where(structure="S3"), records.where(structure=["S1", "S2"])
    model = spanwise.method("ultrasonic").fit(source)
    model.save(tmp_path / "rock.model")
    model = model.adapt(reference=own[:3])
    expected = model.follow(model.predict(own[3:]))
    (folder := tmp_path / "S3").mkdir()
    load = specimens.load_curves(0, n_specimens=3)["S3"][["time_s", "stress_mpa"]]
    load.to_csv(tmp_path / "load.csv", sep=";", decimal=",", index=False)
    keys = {"folder": "S3", "model": "rock.model", "reference_files": 3, "sample_rate_hz": 1e6}
    monitor = Monitor(write_fleet(tmp_path, [keys | {"log": "load.csv", "log_offset_s": -specimens.LOG_OFFSET_S}]))

    def sweep(*numbers):
        for number in numbers:
            np.save(path := folder / f"{number + 1}.npy", own.sources[number].open().read(0, 16_384))
            os.utime(path, (own.column("time")[number].timestamp(),) * 2)
        assert monitor.round().problems == []
        return monitor.standings()[0]

    assert sweep(0, 1).verdict == "gathering its reference"
    cracking = 3 + expected["warning"].idxmax()
    assert not [alert for alert in sweep(*range(2, cracking)).alerts if alert["kind"] == "alarm"]
    standing = sweep(cracking)
    assert standing.concern == Concern.ALARM and f"begun by {cracking + 1}.npy" in standing.alerts[0]["text"]
    sweep(*range(cracking + 1, 13))

    history = monitor.history("S3")
    assert history["file"].tolist() == [f"{number}.npy" for number in range(1, 14)]
    assert history["filtered"][3:].tolist() == expected["filtered"].tolist()
    log_s = (history["time"] - history["time"][0]).dt.total_seconds() + specimens.LOG_OFFSET_S
    assert np.allclose(history["stress_mpa"], np.interp(log_s, load["time_s"], load["stress_mpa"]), atol=0.02)
    save_page(monitor.fleet, tmp_path / "S3.html")
    assert "energy against the reference (dB)" in (tmp_path / "S3.html").read_text(encoding="utf-8")
