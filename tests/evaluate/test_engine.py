import subprocess
import sys
import time
from pathlib import Path

import frames
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from spanwise import InputError
from spanwise.evaluate import Study, read_study, run
from spanwise.evaluate.significance import holm

STUDY = """
title = "<b>Frames</b>"
data = "all.csv"
n_shots = [1, 3]
n_episodes = 6
snr_db = [-15]
faults = ["dead"]
methods = ["vibration", "loudness", "covariates", { name = "log-spectrum", grid = { band_hz = [[1, 20], [22, 30]] } }]
"""
ANSWERS = ["method", "episode", "n_shots", "condition", "recording", "start_s", "prediction", "confidence"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    frames.write(folder, "all", n_records=4, n_samples=6144)
    (folder / "study.toml").write_text(STUDY)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def results(study):
    return run(study)


def test_all_methods_are_scored_on_the_same_rows(results):
    scored = results.predictions.groupby("method")[["episode", "recording", "start_s"]].apply(
        lambda rows: rows.to_csv(index=False)
    )
    assert len(scored) == 4
    assert scored.nunique() == 1


def test_a_method_that_cannot_run_is_skipped_with_its_reason(results):
    assert results.warnings == [
        "Skipped covariates on unnamed. covariates: the records have none. Add a numeric column such as temperature_c."
    ]


def test_grids_noise_and_faults_take_effect(results):
    summary = results.summary.query("n_shots == 3").set_index(["method", "condition"])
    assert summary["macro_f1"]["vibration", "clean"] == 1
    assert summary["macro_f1"]["log-spectrum band_hz=[1, 20]", "-15 dB"] < 0.9
    assert summary["share_sensor_fault"]["vibration"][["clean", "dead"]].tolist() == [0, 1]
    assert (
        summary["set_size"]["log-spectrum band_hz=[1, 20]", "clean"]
        < summary["set_size"]["log-spectrum band_hz=[22, 30]", "clean"]
    )


def test_scores_agree_with_scikit_learn(results):
    chosen = "method == 'loudness' and n_shots == 1 and condition == 'clean'"
    trials = [(rows["label"], rows["prediction"]) for _, rows in results.predictions.query(chosen).groupby("episode")]
    expected = np.mean(
        [metrics.precision_recall_fscore_support(*each, average="macro", zero_division=0)[:3] for each in trials],
        axis=0,
    )
    row = results.summary.query(chosen).iloc[0]
    assert np.allclose(row[["macro_precision", "macro_recall", "macro_f1"]].tolist(), expected)
    assert row["accuracy"] == pytest.approx(np.mean([metrics.accuracy_score(*each) for each in trials]))
    assert row["macro_f1_low"] < row["macro_f1"] < row["macro_f1_high"] < 1


def test_six_wins_in_six_are_significant_only_before_the_correction(results):
    row = results.comparisons.query("against == 'loudness' and n_shots == 1 and condition == 'clean'").iloc[0]
    assert row["p"] == pytest.approx(2 / 2**6)
    assert row["p_holm"] > 0.05


def test_holm_steps_down():
    assert np.allclose(holm([0.04, 0.01, 0.03, 0.5]), [0.09, 0.04, 0.09, 0.5])


def test_a_killed_study_resumes_to_the_same_result(study, results, command, tmp_path, open_page):
    process = subprocess.Popen([sys.executable, "-m", "spanwise", "evaluate", study, "-o", tmp_path, "--jobs", "1"])
    while process.poll() is None and len(list(tmp_path.glob("trials/[!.]*.parquet"))) < 3:
        time.sleep(0.01)
    process.kill()
    process.wait()
    finished = {path: path.stat().st_mtime_ns for path in tmp_path.glob("trials/[!.]*.parquet")}
    assert 3 <= len(finished) < 48

    command("evaluate", study, "-o", tmp_path, "--jobs", 2)
    assert {path: path.stat().st_mtime_ns for path in finished} == finished
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "predictions.parquet")[ANSWERS], results.predictions[ANSWERS]
    )
    assert len(pd.read_csv(tmp_path / "summary.csv")) == 24
    assert (tmp_path / "figures" / "by-recording-scores.pdf").read_bytes().startswith(b"%PDF")

    page = open_page(tmp_path / "report.html")
    assert page.inner_text("h1") == "<b>Frames</b>"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 4


def test_kept_trials_are_not_reused_for_other_data(tmp_path):
    study = Study(methods="loudness", n_shots=1, n_episodes=1)
    names = {"recording": range(6)}
    first, second = (
        run(study, tmp_path, data=frames.records(n_records=2, seed=seed, columns=names)) for seed in (0, 1)
    )
    assert not np.allclose(first.predictions["confidence"], second.predictions["confidence"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shots = 5", "shots: no such setting"),
        ("n_shots = [", "not valid TOML"),
        ("data = {}", "either path or simulate"),
        ("faults = 'rust'", "no fault"),
    ],
)
def test_a_bad_study_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.toml: .*{cause}"):
        read_study(tmp_path / "bad.toml")


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parents[2] / "studies").glob("*.toml")), ids=lambda path: path.stem
)
def test_the_projects_study_files_are_valid(path):
    assert read_study(path).variants()
