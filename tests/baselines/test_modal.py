"""JDA and MS-DA, and what all the methods that need a source's labels make of an awkward one."""

import frames
import numpy as np
import pytest

import spanwise
from spanwise import InputError, simulate
from spanwise.methods.baselines import alignment
from spanwise.methods.baselines.frequencies import NaturalFrequencies
from spanwise.methods.baselines.joint import Domain, adapt_jointly
from spanwise.methods.baselines.labels import classed_windows, labelled_structures

CLASSES = np.repeat([0, 1, 2], 20)


def cloud(seed, shift=0.0, twist=0.0):
    """Three classes along the first axis. The second axis is moved as a whole, and the third by class."""
    centres = np.column_stack([3.0 * CLASSES, np.full(60, shift), twist * (CLASSES == 1) - twist * (CLASSES == 2)])
    return centres + np.random.default_rng(seed).normal(0, 0.3, (60, 3))


def gap(points, others):
    """The largest distance between the two sets' means of a class, over the spread of the first."""
    apart = [np.linalg.norm((points - others)[each == CLASSES].mean(axis=0)) for each in range(3)]
    return max(apart) / np.sqrt(points.var(axis=0).sum())


def adapt(sources, target, known, n_iterations=10):
    def guess(projection):
        return CLASSES[np.linalg.norm(projection(target)[:, None] - projection(sources[0]), axis=-1).argmin(axis=1)]

    domains = [Domain(points, CLASSES, np.arange(3)) for points in sources]
    return adapt_jointly(domains, target, known, guess, 2, 0.01, n_iterations)


def test_identified_frequencies_are_the_simulators():
    records = simulate.bridge("z24", 1, n_recordings=2, n_samples=16_384, states=["settlement-80mm"])
    (memory,), _ = labelled_structures(records, spanwise.method("jda").settings, "jda")
    training, windows, names = classed_windows(memory)
    found_hz = NaturalFrequencies.learn(training, 3)(windows.windows, windows.covariates)
    temperature_c = np.mean(records.column("temperature_c"))
    for number, state in enumerate(names):
        true_hz = simulate.true_modes("z24", state, temperature_c=temperature_c).frequencies_hz
        assert np.allclose(np.median(found_hz[windows.classes == number], axis=0), true_hz[:3], rtol=0.015)


def test_jda_brings_the_classes_together_by_iterating_on_pseudo_labels():
    source, target, unknown = cloud(0), cloud(1, shift=2, twist=1.5), np.full(60, -1)
    once, _ = adapt([source], target, unknown, n_iterations=1)
    projection, rounds = adapt([source], target, unknown)
    assert len(rounds) > 1
    assert np.mean(rounds[-1] == CLASSES) > 0.95
    assert gap(projection(target), projection(source)) < gap(once(target), once(source)) / 3


def test_every_source_is_brought_to_the_target():
    first, second, target = cloud(0, shift=2), cloud(1, shift=-2, twist=2), cloud(2)
    of_one, of_both = (adapt(sources, target, CLASSES)[0] for sources in ([first], [first, second]))
    assert max(gap(of_both(target), of_both(each)) for each in (first, second)) < 0.1
    assert gap(of_one(target), of_one(second)) > 0.3


@pytest.fixture(scope="module")
def fleet():
    """Two structures at other rates and with other channels, one with an odd record; and one of a single state."""
    return (
        frames.records(n_records=3, seed=5, n_channels=3, columns={"structure": "a"})
        + frames.records(["cracked"], 1, seed=6, n_channels=5, columns={"structure": "a"})
        + frames.records(["healthy", "cracked"], 3, 7, {"structure": "b"}, rate_hz=120, n_samples=2500)
        + frames.records(["cracked"], 2, seed=8, columns={"structure": "c"})
    )


def test_ms_da_aligns_each_source_by_its_healthy_state_and_jda_takes_the_nearest(fleet, monkeypatch):
    calls = []
    monkeypatch.setattr(alignment, "adapt_jointly", lambda *given: calls.append(given) or adapt_jointly(*given))
    shots = frames.records(n_records=3)
    jda, ms_da = (spanwise.method(name).fit(fleet).adapt(shots=shots) for name in ("jda", "ms-da"))
    assert (jda.describe()["source"], ms_da.describe()["source"]) == ("a", "a, b")
    (whole,), by_healthy = (call[0] for call in calls)
    assert np.allclose(whole.points.mean(axis=0), 0)
    assert all(np.allclose(each.points[each.groups == 0].mean(axis=0), 0) for each in by_healthy)
    assert [line.split(":")[0] for line in jda.log[:2]] == ["Set aside 1 of the 10 rows of a", "Set aside c"]

    x = frames.vibration("settled", 1, seed=3)
    x[:, 0] = 0
    row = ms_da.predict(spanwise.Records.from_array(x, frames.RATE_HZ)).to_frame().iloc[0]
    assert (row["prediction"], row["status"]) == ("settled", "sensor fault")


@pytest.mark.parametrize("name", ["supervised-transfer", "jda", "mt-dann", "protonet", "maml", "ms-da"])
def test_a_source_without_labels_is_refused_with_the_reason(name):
    pytest.importorskip("torch")
    with pytest.raises(InputError, match="label"):
        spanwise.method(name).fit(frames.reference(4))


@pytest.mark.parametrize("name", ["jda", "mt-dann", "maml", "simclr"])
def test_a_method_does_not_pass_for_itself_without_its_source(name):
    with pytest.raises(InputError, match="Fit it on a source"):
        spanwise.method(name).adapt(shots=frames.records(n_records=2))


def test_records_without_modes_are_refused_with_the_reason():
    noise = np.random.default_rng(0).normal(size=(8, 3, 2048))
    with pytest.raises(InputError, match="no lightly damped mode"):
        spanwise.method("jda").fit(spanwise.Records.from_array(noise, 100, label=["healthy", "cracked"] * 4))
