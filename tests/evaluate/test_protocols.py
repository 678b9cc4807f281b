from dataclasses import replace

import frames
import numpy as np
import pandas as pd
import pytest

import spanwise
from spanwise import InputError, Records
from spanwise.evaluate import Study, episodes, predict_episode, run


def structure(name="a", seed=0, n_records=5):
    days = np.repeat(pd.date_range("2026-05-01", periods=3), n_records)
    # Listed against time, to show that protocols go by the clock.
    times = days + pd.to_timedelta(np.tile(np.arange(n_records)[::-1], 3), unit="h")
    surveys = frames.records(
        n_records=n_records, seed=seed, n_samples=8192, columns={"time": times, "survey": days.day}
    )
    reference = frames.records(["healthy"], 8, seed=seed + 50).with_columns(role="reference")
    return (reference + surveys).with_columns(structure=name)


RECORDS = structure()


def hours(records):
    return {time.hour for time in records.column("time")}


@pytest.mark.parametrize("protocol", ["by-recording", "interleaved", "chronological"])
def test_no_recording_is_on_both_sides(protocol):
    for episode in episodes(Study(protocol=protocol, n_shots=[1, 3], n_episodes=3), RECORDS):
        learnt = episode.shots + episode.unlabelled + episode.reference
        assert not set(learnt.column("recording")) & set(episode.test.column("recording"))
        assert episode.shots.to_frame()["label"].value_counts().tolist() == [episode.n_shots] * 3
        assert not episode.test.is_reference.any()
        assert set(episode.unlabelled.column("label")) == {None}


@pytest.mark.parametrize(("protocol", "scored"), [("interleaved", {1, 3}), ("chronological", {3, 4})])
def test_splits_follow_the_clock(protocol, scored):
    assert hours(next(episodes(Study(protocol=protocol), RECORDS)).test) == scored


def test_episodes_repeat_under_a_seed_and_differ_otherwise():
    def drawn(seed):
        return [
            each.shots.to_frame()[["recording", "start_s"]].to_numpy().tolist()
            for each in episodes(Study(seed=seed, n_episodes=2), RECORDS)
        ]

    assert drawn(0) == drawn(0) != drawn(1)
    assert drawn(0)[0] != drawn(0)[1]


def test_each_structure_is_left_out_in_turn():
    found = list(episodes(Study(protocol="leave-one-structure-out"), RECORDS + structure("b", 1) + structure("c", 2)))
    assert [set(each.test.column("structure")) for each in found] == [{"a"}, {"b"}, {"c"}]
    assert [set(each.source.column("structure")) for each in found] == [{"b", "c"}, {"a", "c"}, {"a", "b"}]
    assert [(len(each.shots), len(each.reference), len(each.test)) for each in found] == [(0, 8, 15)] * 3


def test_the_sandstone_preset_scores_its_own_reference_on_two_specimens():
    found = list(episodes(Study(protocol="sandstone-paper"), RECORDS + structure("b", 1) + structure("c", 2)))
    assert [each.structure for each in found] == ["a", "c"]
    assert set(found[0].source.column("structure")) == {"b"}
    assert found[0].test.overlaps(found[0].reference).sum() == 5


def test_the_bridge_preset_shares_recordings_and_says_so():
    study = Study(protocol="bridge-paper", n_episodes=1, methods="loudness")
    episode = next(episodes(study, RECORDS))
    assert set(episode.shots.column("recording")) & set(episode.test.column("recording"))
    assert run(study, data=RECORDS).warnings[0].startswith("Known leak of bridge-paper")


def test_shuffling_the_test_labels_changes_no_prediction():
    episode = next(episodes(Study(), RECORDS))
    shuffled = episode.test.with_columns(label=np.random.default_rng(0).permutation(episode.test.column("label")))
    honest, misled = (
        predict_episode(spanwise.method(), each, unlabelled=True) for each in (episode, replace(episode, test=shuffled))
    )
    assert (honest["label"] != misled["label"]).any()
    answers = "^(p_|prediction|confidence|novel|status)"
    pd.testing.assert_frame_equal(honest.filter(regex=answers), misled.filter(regex=answers), check_exact=True)


def test_the_audit_finds_a_copy_under_another_name():
    x = frames.vibration("cracked", 1, n_samples=8192, seed=7)
    copies = Records.from_array(np.concatenate([x, x]), 100, recording=["r1", "r2"], label="cracked")
    with pytest.raises(InputError, match="share samples"):
        run(Study(n_shots=1), data=frames.records(["healthy"], 2, n_samples=8192) + copies)


def test_the_audit_finds_a_scored_row_in_the_reference():
    with pytest.raises(InputError, match="share samples with the reference"):
        run(Study(), data=RECORDS + RECORDS.where(label="healthy").with_columns(role="reference"))


def test_the_audit_names_classes_seen_on_one_occasion():
    study = Study(n_episodes=1, methods="majority")
    survey, date = run(study, data=RECORDS).warnings
    assert "one survey" in survey
    assert "one date" in date
    assert date.endswith("cracked, healthy, settled.")
    assert run(study, data=RECORDS.with_columns(time=None, survey=np.arange(len(RECORDS)) % 2)).warnings == []


@pytest.mark.parametrize(
    ("study", "records", "cause"),
    [
        (Study(n_shots=50), RECORDS, "Lower n_shots"),
        (Study(n_shots=1), structure(n_records=1), "two recordings"),
        (Study(protocol="leave-one-structure-out"), RECORDS, "no structure is left"),
        (Study(protocol="random"), RECORDS, "Choose from by-recording"),
        (Study(), RECORDS.with_columns(label=None), "no labelled rows"),
    ],
)
def test_an_impossible_split_is_refused(study, records, cause):
    with pytest.raises(InputError, match=cause):
        run(study, data=records)
