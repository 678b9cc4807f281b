import numpy as np
import pytest

from spanwise import InputError
from spanwise.simulate import faults

X = np.random.default_rng(7).normal(0, [[1], [10], [0.1]], (2, 3, 4000)).astype(np.float32)
X.flags.writeable = False


@pytest.mark.parametrize(
    "fault", [faults.dead, faults.clipped, faults.rescaled, faults.out_of_step, faults.spikes, faults.gaps]
)
def test_a_fault_changes_a_copy_of_one_channel(fault):
    faulty = fault(X, 1)
    assert faulty.dtype == X.dtype
    assert (faulty != X).any(axis=-1).tolist() == [[False, True, False]] * 2
    assert np.array_equal(faulty[0], fault(X[0], 1), equal_nan=True)
    with pytest.raises(InputError, match="Give 0 to 2"):
        fault(X, 3)


def test_each_fault_has_its_stated_size():
    assert not faults.dead(X, 1)[:, 1].any()
    assert faults.dead(X, 1, floor=0.01)[:, 1].std() == pytest.approx(0.1, rel=0.05)
    assert np.ptp(faults.clipped(X, 1, limit=0.5)[0, 1]) == pytest.approx(X[0, 1].std(), rel=1e-4)
    assert np.array_equal(faults.swapped(X, 0, 2), X[:, ::-1])
    assert np.array_equal(faults.rescaled(X, 0, gain=-1)[:, 0], -X[:, 0])
    assert faults.out_of_step(X, 0, delay_samples=3)[:, 0, 3:] == pytest.approx(X[:, 0, :-3], abs=1e-4)
    assert (np.abs(faults.spikes(X, 0, n_spikes=7)[:, 0]) > 20).sum(axis=-1).tolist() == [7, 7]
    assert np.isnan(faults.gaps(X, 0, n_gaps=30, n_missing=100)).sum() == 2 * 3000


def test_noise_follows_each_channels_level():
    noise = faults.white_noise(X, 20) - X
    assert noise.std(axis=-1) / X.std(axis=-1) == pytest.approx(0.1, rel=0.05)
