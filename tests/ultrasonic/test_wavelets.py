import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import fft

from spanwise import InputError, dsp

RATE_HZ = 1e6
ROWS_HZ = np.linspace(1e3, 400e3, 224)
CHECKED = [0, 1, 7, 9, 20, 33, 112, 190, 223]


def exact(x, frequencies_hz):
    """The definition, row by row, in double precision."""
    n_fft = fft.next_fast_len(len(x) + 8000)
    spectrum, bins_hz = fft.rfft(x - x.mean(), n_fft), fft.rfftfreq(n_fft, 1 / RATE_HZ)
    for centre_hz in frequencies_hz:
        yield fft.ifft(spectrum * 2 * np.exp(-(6**2) * (bins_hz / centre_hz - 1) ** 2 / 2), n_fft)[: len(x)]


def signal(kind, n_samples):
    rng, share = np.random.default_rng(0), np.arange(n_samples) / n_samples
    if kind == "noise":
        return 5 + rng.standard_normal(n_samples)
    if kind == "resonant sweep":
        sweep = np.sin(2 * np.pi * n_samples * share * (0.001 + 0.399 * share / 2))
        return sweep / (1 + ((share - 0.5) / 0.025) ** 2) + 1e-4 * rng.standard_normal(n_samples)
    x, edge = 1e-5 * rng.standard_normal(n_samples), 50 * n_samples // 224
    x[edge - 10 : edge + 15] += np.hanning(25) * np.sin(1.25 * np.arange(25))
    return x


@pytest.mark.parametrize(
    ("kind", "n_samples"),
    [
        ("resonant sweep", 1_000_000),
        ("burst on an edge", 400_001),
        ("noise", 200_001),
        ("noise", 20_000),
        ("burst on an edge", 400),
    ],
)
def test_every_row_of_a_scalogram_is_that_of_the_exact_transform(kind, n_samples):
    x, edges = signal(kind, n_samples), np.arange(225) * n_samples // 224
    magnitude = dsp.scalogram(x, RATE_HZ, ROWS_HZ).magnitude
    for row, coefficients in zip(CHECKED, exact(x, ROWS_HZ[CHECKED]), strict=True):
        wanted = np.sqrt(np.add.reduceat(np.abs(coefficients) ** 2, edges[:-1]) / np.diff(edges))
        assert np.linalg.norm(magnitude[row] - wanted) < 0.01 * np.linalg.norm(wanted), row


def test_a_unit_tone_reads_one_on_its_own_row_in_any_order():
    tone = np.sin(2 * np.pi * 197e3 * np.arange(100_000) / RATE_HZ)
    found = dsp.scalogram([tone, 2 * tone], RATE_HZ, [300e3, 197e3, 5e3, 197e3], n_times=10)
    assert np.allclose(found.magnitude[:, [1, 3], 1:-1], np.array([1, 2])[:, None, None], rtol=1e-3)
    assert found.magnitude[0, 2, 1:-1].max() < 1e-3
    assert found.frequencies_hz.tolist() == [300e3, 197e3, 5e3, 197e3]
    assert found.times_s == pytest.approx(np.arange(0.005, 0.1, 0.01), abs=1e-6)


@pytest.mark.parametrize("n_times", [1, 2, 999])
def test_columns_share_out_the_same_energy(n_times):
    x = signal("noise", 99_900)
    power = dsp.scalogram(x, RATE_HZ, ROWS_HZ[::8], n_times).magnitude ** 2
    assert power.mean(axis=1) == pytest.approx([np.mean(np.abs(row) ** 2) for row in exact(x, ROWS_HZ[::8])], rel=0.01)


def test_a_million_samples_take_little_memory():
    x = signal("noise", 1_000_000)
    tracemalloc.start()
    dsp.scalogram(x, RATE_HZ, ROWS_HZ)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_the_full_transform_is_exact_whole_or_in_blocks():
    x = signal("noise", 30_011)
    whole = dsp.cwt(x, RATE_HZ, ROWS_HZ)
    for row, wanted in zip(CHECKED, exact(x, ROWS_HZ[CHECKED]), strict=True):
        assert np.linalg.norm(whole.coefficients[row] - wanted) < 3e-3 * np.linalg.norm(wanted)
    blocks = list(dsp.cwt_blocks(x, RATE_HZ, ROWS_HZ[::-1], n_block=7000))
    assert np.allclose(np.hstack([block.coefficients[::-1] for block in blocks]), whole.coefficients, atol=1e-3)
    assert np.array_equal(np.hstack([block.times_s for block in blocks]), whole.times_s)


@pytest.mark.parametrize(
    ("x", "frequencies_hz", "n_times", "words"),
    [
        (np.ones(500), [600e3], 10, "frequencies_hz must lie"),
        (np.ones(500), [1e-9], 10, "frequencies_hz must lie"),
        (np.ones(500), [1e5], 501, "n_times"),
        (np.full(500, np.nan), [1e5], 10, "missing"),
        (np.ones(500, complex), [1e5], 10, "real numbers"),
    ],
)
def test_a_scalogram_refuses_what_it_cannot_give(x, frequencies_hz, n_times, words):
    with pytest.raises(InputError, match=words):
        dsp.scalogram(x, RATE_HZ, frequencies_hz, n_times)


@pytest.mark.parametrize("level", [1, 3, 5])
def test_a_tone_peaks_in_its_own_packet_and_energy_is_kept(level):
    middles_hz = (np.arange(2**level) + 0.5) * RATE_HZ / 2 ** (level + 1)
    tones = np.sin(2 * np.pi * middles_hz[:, None] * np.arange(4099) / RATE_HZ + 1)
    packets = dsp.packet_energy(tones, RATE_HZ, level)
    assert packets.energy.argmax(axis=1).tolist() == list(range(2**level))
    assert packets.energy.sum(axis=1) == pytest.approx(np.sum(tones**2, axis=1), rel=1e-9)


def test_the_papers_bands_are_chosen_in_hz():
    packets = dsp.packet_energy(signal("noise", 4096), RATE_HZ)
    assert packets.within(187.5e3, 203.125e3) == packets.energy[12]
    assert packets.within(187.5e3, 218.75e3) == packets.energy[12:14].sum()
    with pytest.raises(InputError, match="no band"):
        packets.within(1e3, 2e3)
    with pytest.raises(InputError, match="level"):
        dsp.packet_energy(np.ones(100), RATE_HZ, 7)


def test_listing_the_methods_imports_nothing_heavy():
    code = "import sys, spanwise.methods; print({'pywt', 'sklearn', 'torch', 'scipy.signal'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
