"""Unlabelled recordings of a simulated bridge must help where they can, and do no harm where they cannot."""

from dataclasses import replace

import numpy as np
import pytest

import spanwise
from spanwise.evaluate import Study, episodes
from spanwise.methods.propagation import nearness_in_time

STATES = ["healthy", "settlement-20mm", "spalling", "tendons"]


@pytest.fixture(scope="module")
def episode():
    records = spanwise.simulate.bridge("z24", 3, n_samples=12 * 2048, states=STATES)
    return next(episodes(Study(protocol="interleaved", n_shots=3), records))


def answers(episode, unlabelled=None, **settings):
    unlabelled = episode.unlabelled if unlabelled is None else unlabelled
    model = spanwise.method(detect=False, **settings).adapt(episode.reference, episode.shots, unlabelled)
    return model.predict(episode.test).to_frame()


def accuracy(table):
    return (table["prediction"] == table["label"]).mean()


def test_each_wider_tie_to_the_shots_helps(episode):
    none, recording, survey = (
        accuracy(answers(episode, tie=tie, propagate=False)) for tie in ("none", "recording", "survey")
    )
    assert none < recording < survey


def test_guessed_labels_help_where_no_name_ties_a_recording_to_a_shot(episode):
    assert accuracy(answers(episode, tie="none")) > accuracy(answers(episode, tie="none", propagate=False))


def test_names_that_match_by_accident_are_not_trusted(episode):
    table = episode.unlabelled.to_frame()
    pairs = table[["survey", "recording"]].drop_duplicates()
    # Every recording takes the names of one from the next survey.
    moved = dict(zip(pairs["recording"], np.roll(pairs.to_numpy(), 5, axis=0), strict=True))
    surveys, recordings = np.array([moved[name] for name in table["recording"]]).T
    misnamed = episode.unlabelled.with_columns(survey=surveys, recording=recordings)
    assert np.allclose(answers(episode, misnamed)["confidence"], answers(episode, misnamed, tie="none")["confidence"])


def test_a_set_that_lacks_most_classes_does_little_harm(episode):
    healthy_survey = episode.shots.where(label="healthy").column("survey")[0]
    only_healthy = episode.unlabelled.where(survey=healthy_survey).with_columns(survey=None)
    without = answers(episode, only_healthy, tie="none", propagate=False)
    assert accuracy(answers(episode, only_healthy)) > accuracy(without) - 0.05


def test_a_reference_does_not_outvote_a_single_shot_of_damage(episode):
    model = spanwise.method(detect=False).adapt(episode.reference, episode.shots.where(label="spalling")[0])
    table = model.predict(episode.test.where(label=["healthy", "spalling"])).to_frame()
    assert (table["prediction"] == "spalling").groupby(table["label"]).mean()["spalling"] > 0.3
    assert (table["prediction"] == table["label"])[table["status"] == "ok"].mean() > 0.8


def test_one_shot_a_class_gains_from_recordings_that_it_was_not_cut_from(episode):
    one = replace(episode, shots=episode.shots[~episode.shots.to_frame().duplicated("label").to_numpy()])
    others = episode.unlabelled.with_columns(survey=None)
    others = others[~np.isin(others.column("recording"), one.shots.column("recording"))]
    assert accuracy(answers(one, others)) > accuracy(answers(one, others, propagate=False)) + 0.05


def test_times_link_recordings_that_are_near_and_not_those_of_another_day():
    hours = np.array([0, 1, 2, 72, 73, np.nan])
    nearness = nearness_in_time(np.array([0, 0, 1, 2, 3, 4, 5]), 3600 * hours)
    assert nearness[2, :2].sum() == pytest.approx(nearness[2, 3])
    assert nearness[2, 3] > 0.3
    assert nearness[:4, 4:].max() < 1e-6
    assert nearness_in_time(np.arange(3), np.full(3, np.nan)) is None
