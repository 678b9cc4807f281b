import numpy as np
import pytest
from scipy.signal import lfilter

from spanwise.methods.metric import Metric

SHAPE = (20, 2, 3)
NO_ROWS = np.empty((0, np.prod(SHAPE)))


def traffic(n_rows, seed):
    """Noise that is smooth along frequency, shared between features, and louder in the upper bins."""
    noise = lfilter([1], [1, -0.9], np.random.default_rng(seed).normal(size=(n_rows, *SHAPE)), axis=1)
    return ((noise + noise[..., :1]) * np.linspace(1, 2, SHAPE[0])[:, None, None]).reshape(n_rows, -1)


def largest_correlation(rows):
    return np.abs(np.corrcoef(rows.T) - np.eye(rows.shape[1])).max()


def test_new_traffic_comes_out_far_less_correlated():
    metric = Metric.learn(np.zeros(SHAPE), traffic(2000, 0), NO_ROWS, decorrelate=True, unit_length=False)
    assert largest_correlation(traffic(2000, 1)) > 0.85
    assert largest_correlation(metric(traffic(2000, 1))) < 0.6


def test_shots_alone_teach_that_neighbouring_bins_move_together():
    metric = Metric.learn(np.zeros(SHAPE), NO_ROWS, traffic(10, 0), decorrelate=True, unit_length=False)
    values = metric(traffic(500, 1)).reshape(-1, *SHAPE)
    assert abs(np.mean(values[:, 5:] * values[:, 4:-1]) / np.mean(values[:, 5:] ** 2)) < 0.3


def test_a_louder_window_is_the_same_point():
    metric = Metric.learn(np.zeros(SHAPE), traffic(50, 0), NO_ROWS, decorrelate=True, unit_length=True)
    assert np.allclose(metric(5 * traffic(3, 1)), metric(traffic(3, 1)))


@pytest.mark.parametrize("decorrelate", [False, True])
def test_a_direction_pulled_back_scores_the_features_alike(decorrelate):
    metric = Metric.learn(np.zeros(SHAPE), traffic(50, 0), NO_ROWS, decorrelate, unit_length=False)
    metric = metric.model_copy(update={"broad_gain": 3, "weights": np.random.default_rng(0).random((*SHAPE[:2], 1))})
    rows, direction = traffic(4, 1), traffic(1, 2)[0]
    assert np.allclose(rows @ metric.pulled_back(direction), metric(rows) @ direction)


def test_the_bin_in_which_classes_differ_weighs_most():
    random, classes = np.random.default_rng(0), np.repeat([0, 1, 2], 5)
    shots = random.normal(size=(15, *SHAPE))
    shots[:, 7, 1] += 2 * classes[:, None]
    metric = Metric.learn(np.zeros(SHAPE), NO_ROWS, NO_ROWS, decorrelate=False, unit_length=False)
    weights = metric.bin_weights(shots.reshape(15, -1), classes, NO_ROWS)[..., 0]
    assert weights[7, 1] == weights.max() > 1.5 * np.median(weights)
