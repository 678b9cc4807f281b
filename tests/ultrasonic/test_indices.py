import numpy as np
import pytest
from scipy.signal import chirp, fftconvolve
from ultrasonic import bursts

from spanwise import InputError, dsp
from spanwise.features.wave_indices import NAMES, compare
from spanwise.features.wave_paths import WavePath

RATE_HZ = bursts.RATE_HZ
TIMES_S = np.arange(1000) / RATE_HZ


def echoes(times_s):
    return sum(size * bursts.burst(times_s, at_s) for at_s, size in ((40e-6, 1), (75e-6, -0.6), (150e-6, 0.8)))


def test_delay_is_found_to_a_fraction_of_a_sample():
    lates_s = np.array([-3.3e-7, 0.7e-7, 9.1e-6])
    found_s = dsp.delay(echoes(TIMES_S - lates_s[:, None]), echoes(TIMES_S), RATE_HZ)
    assert found_s == pytest.approx(lates_s, abs=0.01 / RATE_HZ)


def test_time_of_flight_skips_crosstalk():
    x = 3 * bursts.burst(TIMES_S, 0) + echoes(TIMES_S) + 0.003 * np.random.default_rng(0).standard_normal(1000)
    assert dsp.time_of_flight(x, RATE_HZ, after_s=20e-6) == pytest.approx(40e-6, abs=1.5e-6)
    assert not dsp.gate(x, RATE_HZ, (20e-6, 1), fade_s=4e-6)[:90].any()


def test_stretching_finds_and_undoes_a_change_of_velocity():
    warm = echoes(TIMES_S / 1.012)
    found = dsp.stretching(warm, echoes(TIMES_S))
    assert dsp.correlation(warm, echoes(TIMES_S)) < 0.5
    assert found.stretch == pytest.approx(0.012, abs=1e-4)
    assert np.allclose(found.compensated, echoes(TIMES_S), atol=0.01)


def test_the_transfer_function_has_the_gain_and_phase_of_the_change():
    edges_hz = np.arange(200e3, 301e3, 20e3)
    found = dsp.transfer_function(0.5 * echoes(TIMES_S - 0.4e-6), echoes(TIMES_S), RATE_HZ, edges_hz)
    assert found.gain == pytest.approx(0.5 * np.exp(-2j * np.pi * (edges_hz[:-1] + 10e3) * 0.4e-6), abs=0.01)
    assert found.energy_db == pytest.approx(-6.02, abs=0.01)
    assert (found.coherence > 0.99).all()
    with pytest.raises(InputError, match="one length"):
        dsp.correlation(TIMES_S[1:], TIMES_S)


def test_records_are_aligned_on_their_trigger():
    lates_s = np.array([[0], [2.13e-6], [7.77e-6]])
    triggers = np.tanh((TIMES_S - 10e-6 - lates_s) * 2e6)
    aligned = dsp.align_on_trigger(echoes(TIMES_S - lates_s), RATE_HZ, triggers, at_s=10e-6)
    assert np.allclose(aligned, echoes(TIMES_S), atol=0.01)


def indices(x, path):
    return dict(zip(NAMES, compare(path.trace(x), path).indices, strict=True))


def test_a_bursts_indices_leave_out_crosstalk_and_a_slipped_trigger():
    rng = np.random.default_rng(0)
    path = WavePath.learn([bursts.wave(1, 0, rng, crosstalk=10) for _ in range(2)])
    found = indices(bursts.wave(1, 4, rng, crosstalk=10, late_s=3e-6), path)
    assert found["energy of the direct wave"] == pytest.approx(20 * np.log10(np.exp(-0.6)), abs=0.7)
    assert found["delay of the direct wave"] == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize(
    ("law", "band_hz"), [("linear", (5e4, 6e5)), ("logarithmic", (5e4, 6e5)), ("quadratic", (6e5, 5e4))]
)
def test_a_sweep_of_any_law_and_start_is_compressed_out_of_the_noise(law, band_hz):
    rng, times_s = np.random.default_rng(0), np.arange(30_000) / RATE_HZ
    drive = np.pad(chirp(times_s, band_hz[0], times_s[-1], band_hz[1], law), (0, 10_000))

    def received(gain, late):
        return gain * np.roll(fftconvolve(drive, echoes(TIMES_S))[:40_000], late) + rng.standard_normal(40_000)

    path = WavePath.learn([received(1, 0), received(1, 700)])
    faint = indices(received(0.05, 4321), path)
    assert faint["energy"] == pytest.approx(-26, abs=1)
    assert faint["mismatch"] < 0.5
    assert not faint["no transmission"]
    assert indices(received(0, 0), path)["no transmission"]
