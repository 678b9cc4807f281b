import decks
import numpy as np
import pytest

import spanwise
from spanwise import dsp


def test_frequency_damping_and_shape_are_those_of_the_structure():
    modes = dsp.identify_modes(decks.samples([15], 0, n_windows=16)[0], 100)
    assert modes.frequencies_hz == pytest.approx(decks.MODES_HZ, rel=0.005)
    assert modes.damping == pytest.approx([decks.DAMPING] * 4, rel=0.35)
    assert dsp.mac(modes.shapes, decks.shapes(4).T).diagonal().min() > 0.995


def test_the_stated_error_is_the_scatter_between_records():
    found = [dsp.identify_modes(x, 100, (2, 30), order=12) for x in decks.samples([15] * 30, 1)]
    errors = np.array([(each.frequencies_hz - decks.MODES_HZ) / each.frequency_errors_hz for each in found])
    assert 0.7 < np.sqrt(np.mean(errors**2)) < 1.4


def test_one_channel_with_drift_shows_its_modes():
    x = decks.samples([15], 2, n_windows=8)[0, 0]
    assert dsp.identify_modes(x + np.linspace(0, 1e4, len(x)), 100).frequencies_hz == pytest.approx(
        decks.MODES_HZ, rel=0.01
    )


def test_noise_has_no_modes_and_says_what_was_dropped():
    modes = dsp.identify_modes(np.random.default_rng(0).normal(size=(3, 8192)), 100)
    assert len(modes) == 0 < modes.dropped["too weak"]


@pytest.mark.parametrize("x", [np.ones((2, 4096)), np.arange(100.0), np.full(4096, np.nan)])
def test_records_that_cannot_have_modes_are_refused(x):
    with pytest.raises(spanwise.InputError, match="finite samples that vary"):
        dsp.identify_modes(x, 100)


def test_a_real_frames_slow_and_close_modes_are_found(shared):
    recording = spanwise.read(shared / "data/weimar-frame/records.csv").sources[0].open()
    modes = dsp.identify_modes(recording.read(0, recording.n_samples), 256, (1, 70))
    # The peaks of its spectrum.
    peaks_hz = [1.23, 1.44, 2.1, 4.02, 4.77, 6.68, 7.62, 9.66, 12.17, 12.6]
    assert modes.frequencies_hz[:10] == pytest.approx(peaks_hz, rel=0.01)
