import numpy as np
import pytest
from scipy import signal

from spanwise import dsp

NOISE = np.random.default_rng(0).normal(size=(2, 8192))


def test_band_pass_is_a_butterworth_run_both_ways():
    expected = signal.sosfiltfilt(signal.butter(4, (2, 30), "band", fs=100, output="sos"), NOISE)
    assert np.allclose(dsp.band_pass(NOISE, 100, (2, 30))[:, 500:-500], expected[:, 500:-500], atol=1e-4)


def test_band_pass_removes_a_steep_drift_up_to_the_ends():
    drift = 1000 * np.linspace(0, 1, 8192)
    assert np.allclose(dsp.band_pass(NOISE + drift, 100, (0.5, 30)), dsp.band_pass(NOISE, 100, (0.5, 30)), atol=1e-6)


@pytest.mark.parametrize("rate_hz", [50, 256, 1000, 1023.54])
def test_a_pulse_keeps_its_arrival_time_through_resampling(rate_hz):
    def pulse(rate):
        return np.exp(-(((np.arange(round(10 * rate)) / rate - 6) / 0.1) ** 2))

    assert np.allclose(dsp.resample(pulse(rate_hz), rate_hz, 100)[:1000], pulse(100), atol=2e-3)


def test_power_spectrum_is_welchs():
    frequencies_hz, expected = signal.welch(NOISE, 100, nperseg=256, noverlap=192, detrend=False)
    ours = dsp.power_spectrum(NOISE, 100, 256)
    assert np.allclose(ours[0], frequencies_hz)
    assert np.allclose(ours[1], expected, rtol=1e-5)
