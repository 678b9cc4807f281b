import frames
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spanwise
from spanwise.features.quality import Fault, find_faults

SOUND = frames.vibration("healthy", 1)[0]
AT = np.arange(2048)

SPOILERS = {
    Fault.MISSING: lambda x: np.where(AT == 700, np.nan, x),
    Fault.FLAT: lambda x: x * 0 + x[0],
    Fault.GAP: lambda x: np.where((AT > 300) & (AT < 500), 0, x),
    Fault.CLIPPED: lambda x: np.clip(x, -1.8 * x.std(), 1.8 * x.std()),
    Fault.SPIKES: lambda x: x + 30 * x.std() * (AT % 500 == 3),
}


@given(st.sampled_from(list(SPOILERS)), st.integers(-9, 9), st.integers(0, 3))
def test_a_fault_is_named_in_its_channel_at_any_scale(fault, exponent, channel):
    x = SOUND * np.float32(10.0**exponent)
    x[channel] = SPOILERS[fault](x[channel])
    assert find_faults(x[None])[0].tolist() == [fault * (each == channel) for each in range(4)]


def test_a_lorry_is_not_a_spike():
    ringing = np.exp(-(AT - 900).clip(0) / 6) * np.sin(1.7 * (AT - 900).clip(0))
    assert not find_faults((SOUND + 200 * SOUND.std() * ringing)[None]).any()


@pytest.mark.parametrize("steps_per_deviation", [0.5, 1, 3, 10])
def test_coarse_digitising_is_neither_clipping_nor_a_gap(steps_per_deviation):
    x = frames.vibration("healthy", 20)
    assert not find_faults(np.round(x / x.std(axis=-1, keepdims=True) * steps_per_deviation)).any()


@pytest.mark.parametrize("name", ["cwru-bearings", "weimar-frame", "unibw-bridge"])
def test_sound_measured_records_pass(shared, name):
    for source in spanwise.read(shared / "data" / name).sources:
        x = source.open().read(0, 20 * 2048)
        assert not find_faults(x.reshape(len(x), 20, 2048).swapaxes(0, 1)).any()
