"""The simulator, the load curve, and the commands that a laboratory runs."""

import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise import InputError, dsp
from spanwise.evaluate import Study, episodes
from spanwise.features.load_curves import read_load_curve, suggest_stages
from spanwise.features.specimen_analysis import analyse_specimen
from spanwise.report.specimen import write_analysis
from spanwise.simulate import specimens

SMALL = {"n_sweeps": 12, "n_samples": 16_384}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, command):
    lab = tmp_path_factory.mktemp("lab")
    command("simulate", "specimens", "--seed", 7, "--specimens", 3, "--recordings", 12, "--samples", 16_384, "-o", lab)
    return lab


def test_compaction_lifts_the_middle_band_and_cracks_take_the_top_first():
    records = specimens.shear_tests(1, n_specimens=1, n_samples=16_384)
    x = np.array([source.open().read(0, 16_384)[0] for source in records.sources])
    labels = np.array(records.column("label"))
    low, middle, high = dsp.transfer_function(x, x[0], 1e6, [20e3, 100e3, 250e3, 300e3]).energy_db.T
    late_second, early_third = np.flatnonzero(labels == "II")[-2], np.flatnonzero(labels == "III")[3]
    assert 0.5 < middle[late_second] - low[late_second] < 4
    assert high[early_third] < middle[early_third] < low[early_third]
    assert np.abs(dsp.correlation(x[labels == "IV"], x[0])).max() < 0.05
    assert np.array_equal(x[5], specimens.shear_tests(1, n_samples=16_384).sources[5].open().read(0, 16_384)[0])


def test_the_default_stages_an_unseen_specimen_far_better_than_the_papers_svm():
    data = {"simulate": "specimens", "seeds": 11, "n_specimens": 5, **SMALL}
    study = Study(
        data=data,
        protocol="leave-one-structure-out",
        methods=["ultrasonic", "wpe-svm"],
        test_structures=["S1/11", "S5/11"],
    )
    results = spanwise.evaluate.run(study)
    default, svm = results.summary["stage_error"]
    assert default < min(0.15, svm / 2)
    rows = results.predictions
    assert rows["no_transmission"][rows["label"] == "IV"].all()
    assert "ok" not in set(rows["status"][rows["label"] == "IV"])


def test_the_papers_preset_leaks_as_the_paper_does_and_shots_are_whole_sweeps():
    records = specimens.shear_tests(0, **SMALL)
    leaky = next(episodes(Study(protocol="sandstone-paper", episode_seeds=[42]), records))
    assert (leaky.number, set(leaky.validation.column("structure"))) == (42, {"S1", "S6"})
    assert leaky.reference.is_reference.all()
    assert leaky.test.overlaps(leaky.reference).any()
    study = Study(protocol="leave-one-structure-out", methods=["ultrasonic"], n_shots=1)
    sound = next(episodes(study, specimens.shear_tests(0, n_specimens=2)))
    assert (len(sound.shots), len(sound.validation), set(sound.shots.column("stop_s"))) == (4, 0, {None})


def test_the_curve_alone_suggests_the_true_stages(folder):
    records = spanwise.read(folder).where(structure="S2")
    analysis = analyse_specimen(records.with_columns(role=None)[::-1], read_load_curve(folder / "loads/S2.csv"), 20)
    assert np.mean(analysis.sweeps["stage"] == records.column("label")) > 0.9
    assert (analysis.sweeps["role"] == "reference").tolist() == records.is_reference.tolist()
    assert len(analysis.suggestion.peaks_s) == 2
    assert 150e3 < analysis.edges_hz[analysis.sensitive[0]] < 260e3
    assert (analysis.sweeps["energy_db"][:3] != 0).all()


def test_a_log_with_decimal_commas_and_negative_compression_gives_the_same_stages(folder, tmp_path):
    log = pd.read_csv(folder / "loads/S1.csv")
    theirs = {
        "Time (s)": log["time_s"],
        "Normal load (kN)": 0.1,
        "Stroke (mm)": -log["displacement_mm"],
        "Force (kN)": -10 * log["stress_mpa"],
    }
    pd.DataFrame(theirs).to_csv(tmp_path / "frame.csv", sep=";", decimal=",", index=False)
    onsets_s = [
        suggest_stages(read_load_curve(path)).onsets_s for path in (tmp_path / "frame.csv", folder / "loads/S1.csv")
    ]
    assert onsets_s[0] == pytest.approx(onsets_s[1], abs=2)


def test_a_real_friction_test_is_staged_with_its_doubts(shared):
    suggestion = suggest_stages(read_load_curve(shared / "data/shear-curve/curve.csv"))
    assert suggestion.start_s < suggestion.onsets_s[0] < suggestion.onsets_s[1] < suggestion.onsets_s[2]
    assert "levels off" in suggestion.doubts[0]


def test_clocks_that_cannot_be_joined_are_refused(folder):
    records, curve = spanwise.read(folder).where(structure="S1"), read_load_curve(folder / "loads/S1.csv")
    for rows, offset_s, words in (
        (records, None, "not matched"),
        (records, 9e3, "no record falls"),
        (records.with_columns(time=None), 0, "no time"),
    ):
        with pytest.raises(InputError, match=words):
            analyse_specimen(rows, curve, offset_s)


def test_an_edited_manifest_is_kept_and_names_stay_text(folder, tmp_path):
    name = "<img src=x onerror=alert(1)>"
    records = spanwise.read(folder).where(structure="S1").with_columns(structure=name, recording=name)
    (tmp_path / "stages.csv").write_text("mine")
    page, _, manifest = write_analysis(
        tmp_path, analyse_specimen(records, read_load_curve(folder / "loads/S1.csv"), 20)
    )
    assert (manifest.name, (tmp_path / "stages.csv").read_text()) == ("stages-suggested.csv", "mine")
    assert name not in page.read_text(encoding="utf-8")


def test_a_users_log_is_not_replaced_by_a_simulation(tmp_path):
    (tmp_path / "loads").mkdir()
    (tmp_path / "loads/S1.csv").write_text("t,kN\n0,1\n")
    with pytest.raises(InputError, match="not from a simulation"):
        specimens.write_shear_tests(tmp_path, **SMALL)


def test_from_sweeps_and_logs_to_a_warning(folder, tmp_path, command):
    command("analyse", folder, "--load", folder / "loads", "--offset-s", 20, "-o", tmp_path)
    source = spanwise.read([tmp_path / "S1/stages.csv", tmp_path / "S2/stages.csv"])
    assert set(source.column("label_origin")) == {"load curve"}
    spanwise.method("ultrasonic").fit(source).save(tmp_path / "rock.model")
    own, model = tmp_path / "S3/stages.csv", tmp_path / "S3.model"
    command("adapt", tmp_path / "rock.model", "--reference", own, "-o", model)
    command("diagnose", model, own, "-o", tmp_path / "rows.csv", "--report", tmp_path / "report.html")
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert np.mean(rows["prediction"] == rows["given_label"]) > 0.75
    assert "compressed to a pulse" in (tmp_path / "report.html").read_text(encoding="utf-8")
    cracking = rows["recording"][rows["given_label"] == "III"][:2]
    warning = command("follow", model, own).stdout.splitlines()[-1]
    assert warning in [f"Warning: cracking has begun by {name}." for name in cracking]


def test_the_demo_ends_in_two_pages(tmp_path, monkeypatch, capsys):
    from spanwise.cli import demo_specimen

    monkeypatch.setattr(demo_specimen, "N_SAMPLES", 8192)
    demo_specimen.specimen(tmp_path, 0)
    assert "of 28 sweeps got their true stage" in capsys.readouterr().out
    for page in ("report.html", "analysis.html"):
        assert "Simulated data" in (tmp_path / page).read_text(encoding="utf-8")
