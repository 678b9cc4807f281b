"""What the synthesised samples hold."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

from spanwise import simulate

NOON = ["2025-06-01T12:00"]


def samples(records, row=0):
    recording = records.sources[row].open()
    return recording.read(0, recording.n_samples)


def changed(preset, **sections):
    description = simulate.describe(preset).model_dump()
    return simulate.Bridge(**description | {name: description[name] | new for name, new in sections.items()})


def peak_hz(x, low_hz, high_hz, rate_hz=100):
    f, power = signal.welch(x, rate_hz, nperseg=2048)
    weights = (power * ((f > low_hz) & (f < high_hz))) ** 2
    return f @ weights / weights.sum()


@pytest.mark.parametrize("state", ["healthy", "settlement-80mm"])
def test_spectra_peak_at_the_true_frequencies(state):
    records = simulate.history("z24", NOON, n_samples=2**17, damage=state)
    true_hz = simulate.true_modes("z24", state, records.column("temperature_c")[0]).frequencies_hz
    x = samples(records)
    assert peak_hz(x[3], 3, 4.5) == pytest.approx(true_hz[0], rel=0.01)
    assert peak_hz(x[2], 4.4, 6) == pytest.approx(true_hz[1], rel=0.015)


def test_a_slow_table_carries_the_deck_with_it():
    slow = changed("lab-b1", shaker={"band_hz": (1, 2), "rms_m_s2": 1, "swing_db": 0})
    x = samples(simulate.history(slow, NOON, n_samples=16_384))
    middle, piers = x[8], x[18:].mean(axis=0)
    assert 0.5 < piers.std() < 2
    assert np.std(middle - piers) < 0.03 * piers.std()


def test_the_table_keeps_to_its_band():
    f, power = signal.welch(samples(simulate.history("lab-b2", NOON))[8], 256, nperseg=512)
    assert power[(f > 7) & (f < 105)].min() > 30 * power[((f > 1) & (f < 3)) | (f > 113)].max()


def test_louder_shaking_meets_more_damping():
    def gain(rms_m_s2):
        bridge = changed("lab-b3", shaker={"rms_m_s2": rms_m_s2}, instruments={"noise_m_s2": 0, "hum_m_s2": 0})
        return samples(simulate.history(bridge, NOON))[6].std() / rms_m_s2

    assert gain(0.001) == pytest.approx(gain(0.002), rel=0.01)
    assert gain(50) < 0.9 * gain(0.001)


def test_traffic_swings_the_level_and_comes_in_bursts():
    records = simulate.history("z24", pd.date_range("2025-06-01", periods=36, freq="2h"), n_samples=4096)
    x = np.array([samples(records, row)[3] for row in range(len(records))])
    assert 15 < np.ptp(20 * np.log10(x.std(axis=1))) < 45
    assert np.median(np.mean(x**4, axis=1) / x.var(axis=1) ** 2) > 4


def test_the_instruments_flaws_have_their_stated_sizes():
    def recorded(**flaws):
        perfect = dict.fromkeys(["noise_m_s2", "hum_m_s2", "dropouts_per_hour", "clock_skew_s"], 0)
        return samples(simulate.history(changed("z24", instruments=perfect | flaws), NOON))

    clean = recorded()
    assert (recorded(noise_m_s2=1e-3) - clean).std(axis=1) == pytest.approx(1e-3, rel=0.05)
    assert peak_hz((recorded(hum_m_s2=1e-3) - clean)[0], 1, 49) == pytest.approx(16.7, abs=0.05)
    held = recorded(dropouts_per_hour=500)
    assert 0 < np.mean(held != clean) < 0.02
    assert (np.diff(held)[(held != clean)[:, 1:]] == 0).mean() > 0.9
    skewed = recorded(clock_skew_s=2e-3)
    assert skewed.std(axis=1) == pytest.approx(clean.std(axis=1), rel=0.01)
    assert np.std(skewed - clean) > 0.02 * clean.std()


def test_a_year_has_seasons_frost_and_a_lagging_day():
    table = simulate.history("z24", pd.date_range("2025-01-01", periods=8760, freq="h")).to_frame()
    by_month, by_hour = (
        table.groupby(key)["temperature_c"].mean() for key in (table.time.dt.month, table.time.dt.hour)
    )
    assert by_month[7] - by_month[1] > 12
    assert table["temperature_c"].min() < -5
    assert 16 <= by_hour.idxmax() <= 18  # The air is warmest at 14:00.
