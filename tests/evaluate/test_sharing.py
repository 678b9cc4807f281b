"""Sources that trials share, scales, sweeps, transfers, and what a study measures."""

from pathlib import Path

import frames
import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise import InputError
from spanwise.evaluate import Study, episodes, read_study, run
from spanwise.evaluate.diet import Diet
from spanwise.evaluate.transfers import transfers
from spanwise.methods.neural import TINY, NetworkModel
from spanwise.report.study import measured_tables

STUDIES = sorted((Path(__file__).parents[2] / "studies" / "bridge-paper").glob("*.toml"))
QUICK = TINY | {"max_steps": 1}
MEASURES, LEARNT = ("cost", "discrepancy"), ("weight", "bias")
ANSWERS = ["episode", "recording", "prediction", "confidence"]


def structure(name, seed, **shape):
    return frames.records(n_records=4, seed=seed, columns={"structure": name}, **shape)


SOURCE, DATA = structure("far", 1, n_channels=3), structure("near", 2)


@pytest.fixture
def fits(monkeypatch):
    """The settings and the labels of each source that a network is fitted on."""
    pytest.importorskip("torch")
    calls, fit = [], NetworkModel.fit

    def noted(self, source):
        calls.append((self.settings, set(source.column("label"))))
        return fit(self, source)

    monkeypatch.setattr(NetworkModel, "fit", noted)
    return calls


def test_a_source_is_fitted_once_for_all_the_trials_and_studies_that_can_share_it(fits, tmp_path):
    def evaluate(folder, methods, source=SOURCE, n_episodes=1, **fields):
        study = Study(methods=methods, settings=QUICK, n_shots=1, n_episodes=n_episodes, n_fits=1, **fields)
        return run(study, tmp_path / folder, data=DATA, source=source, cache=tmp_path).predictions

    first = evaluate(
        "a", ["byol", {"name": "byol", "label": "other", "settings": {"statistics": "source"}}], n_episodes=2
    )
    assert (len(fits), len(list(tmp_path.glob("trials/*")))) == (1, 4)
    again = evaluate("b", {"name": "byol", "label": "renamed"}, n_episodes=2)
    assert (len(fits), len(list(tmp_path.glob("trials/*")))) == (1, 4)
    pd.testing.assert_frame_equal(again[ANSWERS], first.query("method == 'byol'")[ANSWERS].reset_index(drop=True))

    next(tmp_path.glob("fitted/*.model")).write_bytes(b"cut short")
    evaluate("a", "byol", snr_db=0)
    evaluate("c", {"name": "byol", "settings": {"encoder_momentum": 0.5}})
    evaluate("d", "byol", source=structure("far", 3, n_channels=3))
    evaluate("e", "byol", healthy_source=True)
    assert [labels for _, labels in fits] == [set(frames.STATES)] * 4 + [{"healthy"}]


def test_a_shared_fit_and_a_fitted_file_answer_as_the_model_itself_does(fits, tmp_path):
    fitted = spanwise.method("simclr", **QUICK).fit(SOURCE)
    fitted.save(tmp_path / "mine.model")
    study = Study(methods=["simclr", {"model": tmp_path / "mine.model"}], settings=QUICK, n_shots=1, n_episodes=1)
    results = run(study, data=DATA, source=SOURCE)
    episode = next(episodes(study, DATA))
    adapted = fitted.adapt(shots=episode.shots)
    expected = adapted.predict(episode.test).to_frame()["confidence"]
    assert len(fits) == 2
    for label in ("simclr", "mine"):
        assert np.allclose(results.predictions.query(f"method == '{label}'")["confidence"], expected)
    assert "cannot see what" in results.warnings[0]

    adapted.save(tmp_path / "mine.model")
    with pytest.raises(InputError, match="adapted to a structure already"):
        study.variants()


def test_a_source_that_cannot_be_fitted_skips_its_method_with_the_reason():
    study = Study(methods=["loudness", "jda"], n_shots=1, n_episodes=2)
    results = run(study, data=DATA, source=SOURCE.with_columns(label=None))
    assert set(results.summary["method"]) == {"loudness"}
    assert results.warnings[0].startswith("Skipped jda on near. jda: it learns from the source's labels")


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("reverse", ["b + c → a"]),
        ("both-ways", ["a → b", "b + c → a"]),
        ("each-pair", ["a → b", "b → a"]),
    ],
)
def test_transfers_exchange_source_and_data(kind, names):
    study = Study(transfers=kind, test_structures="b")
    found = list(transfers(study, structure("a", 0), structure("b", 1) + structure("c", 2), False))
    assert [each.name for each in found] == names
    for each in found:
        sides = (" + ".join(dict.fromkeys(records.column("structure"))) for records in (each.source, each.data))
        assert " → ".join(sides) == each.name


def test_overlapping_shots_stay_in_their_row_and_off_the_scored_windows():
    whole = frames.records(["cracked"], 1, n_samples=1000)

    def spans(*edges_s):
        return whole[[0] * len(edges_s)].with_columns(start_s=[a for a, _ in edges_s], stop_s=[b for _, b in edges_s])

    shots = Diet(shot_overlap=0.5).shots(spans((0, 2), (2, 4), (6, 8), (8, 10)), spans((0, 8), (8, 10)), spans((4, 6)))
    assert shots.spans_s()[4:].tolist() == [[1, 3]]


def test_a_study_extends_another_at_a_scale(tmp_path):
    (tmp_path / "base").mkdir()
    (tmp_path / "base" / "task.toml").write_text(
        'data = "mine.csv"\nscale = "small"\nsettings = { band_hz = [1, 20], n_epochs = 9, byol = { n_epochs = 7 } }\n'
        "[scales.small]\nn_episodes = 2\n[scales.large]\nn_episodes = 9\nsettings = { band_hz = [1, 30] }\n"
    )
    (tmp_path / "study.toml").write_text(
        'extends = "base/task.toml"\n'
        'methods = ["loudness", "byol", { name = "moco", sweep = { kernel = [3, 5], shot_overlap = [0.5] } }]\n'
    )
    small, large = read_study(tmp_path / "study.toml"), read_study(tmp_path / "study.toml", "large")
    assert (small.n_episodes, large.n_episodes, Path(large.data.path)) == (2, 9, tmp_path / "base" / "mine.csv")
    common = {"band_hz": [1, 30]}
    assert {each.label: (each.settings, each.diet.shot_overlap) for each in large.variants()} == {
        "loudness": (common, 0),
        "byol": (common | {"n_epochs": 7}, 0),
        "moco kernel=3": (common | {"n_epochs": 9, "kernel": 3}, 0),
        "moco kernel=5": (common | {"n_epochs": 9, "kernel": 5}, 0),
        "moco shot_overlap=0.5": (common | {"n_epochs": 9}, 0.5),
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends = 'bad.toml'", "extends itself"),
        ("scale = 'huge'\n[scales.small]", "no scale 'huge'. Choose from small"),
        ("scales = 3", "a table for each scale"),
        ("settings = { widht = 3 }", "no method has 'widht'"),
        ("methods = { name = 'cnn', model = 'a.model' }", "either name or model"),
        ("methods = { name = 'cnn', sweep = { shot_overlap = [2] } }", "shot_overlap"),
    ],
)
def test_a_mistake_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_study(tmp_path / "bad.toml").variants()


@pytest.mark.parametrize("scale", ["paper", "reduced"])
def test_the_bridge_papers_studies_are_valid_also_on_other_bridges(scale):
    assert len(STUDIES) == 11
    for path in STUDIES:
        study = read_study(path, scale).with_data("mine.csv", "fleet.csv")
        assert study.variants()
        assert not (study.test_structures or study.data.model_extra or study.source.simulate)


def test_cost_and_discrepancy_are_measured_where_they_apply(fits):
    study = Study(methods=["simclr", "loudness"], settings=QUICK, n_shots=1, n_episodes=1, measure=MEASURES)
    results = run(study, data=structure("near", 2, n_samples=4096), source=SOURCE)
    network, control = results.cost.to_dict("records")
    weights = spanwise.method("simclr", **QUICK).fit(SOURCE).pretrained.weights.arrays
    assert network["n_parameters"] == sum(each.size for name, each in weights.items() if name.endswith(LEARNT))
    assert network["flops"] > 2 * network["n_parameters"]
    assert control["n_parameters"] == 3 * (4 + 1)
    network, control = results.discrepancy.to_dict("records")
    assert network["proxy_a_distance"] > 1.5 > network["raw_proxy_a_distance"]
    assert np.isnan(control["proxy_a_distance"])
    assert [len(table) for _, _, table in measured_tables(results, protocol="by-recording")] == [2, 2]


def test_the_command_runs_several_studies_on_other_files(command, tmp_path):
    for name, seed in (("near", 0), ("far", 1)):
        frames.write(tmp_path, name, seed=seed, n_samples=2048, structure=name)
    common = "data = { simulate = 'z24' }\nn_shots = 1\nn_episodes = 1\nmethods = 'loudness'\n"
    (tmp_path / "one.toml").write_text(common + "transfers = 'reverse'")
    (tmp_path / "two.toml").write_text(common + "measure = 'cost'")
    files = ["--data", "near.csv", "--source", "far.csv"]
    command("evaluate", "one.toml", "two.toml", *files, "-o", "out", "--jobs", 1, cwd=tmp_path)
    assert pd.read_csv(tmp_path / "out/one/summary.csv")["transfer"].tolist() == ["near → far"]
    assert "parameters (M)" in (tmp_path / "out/two/report.html").read_text(encoding="utf-8")
