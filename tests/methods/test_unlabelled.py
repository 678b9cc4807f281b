"""Unlabelled recordings of a simulated bridge must help where they can, and do no harm where they cannot."""

import numpy as np
import pytest

import spanwise
from spanwise.evaluate import Study, episodes

STATES = ["healthy", "settlement-20mm", "spalling", "tendons"]


@pytest.fixture(scope="module")
def episode():
    records = spanwise.simulate.bridge("z24", 3, n_samples=12 * 2048, states=STATES)
    return next(episodes(Study(protocol="interleaved", n_shots=3), records))


def answers(episode, unlabelled=None, **settings):
    unlabelled = episode.unlabelled if unlabelled is None else unlabelled
    model = spanwise.method(**settings).adapt(episode.reference, episode.shots, unlabelled)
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
    model = spanwise.method().adapt(episode.reference, episode.shots.where(label="spalling")[0])
    table = model.predict(episode.test.where(label=["healthy", "spalling"])).to_frame()
    assert (table["prediction"] == "spalling").groupby(table["label"]).mean()["spalling"] > 0.3
    assert (table["prediction"] == table["label"])[table["status"] == "ok"].mean() > 0.8
