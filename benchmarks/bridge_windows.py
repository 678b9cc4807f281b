"""A simulated bridge's windows, for the benchmarks that time the vibration methods."""

from typing import NamedTuple

import numpy as np

import spanwise

N_WINDOW = 2048
RATE_HZ = 100
#: No setting was chosen on this seed.
SEED = 950


class Bridge(NamedTuple):
    """`x` has shape (n_windows, n_channels, 2048), and comes from other recordings than the shots."""

    reference: spanwise.Records
    shots: spanwise.Records
    x: np.ndarray


def bridge(n_channels=5, n_per_recording=30):
    preset, options = ("z24", {}) if n_channels == 5 else ("population", {"n_bridges": 1, "n_channels": n_channels})
    records = spanwise.simulate.bridge(preset, SEED, n_recordings=10, n_samples=n_per_recording * N_WINDOW, **options)
    healthy, _, names = _windows(records[records.is_reference])
    surveyed = records[~records.is_reference]
    x, labels, recordings = (each[::n_per_recording] for each in _windows(surveyed[::2]))
    return Bridge(
        spanwise.Records.from_array(healthy, RATE_HZ, recording=names),
        spanwise.Records.from_array(x, RATE_HZ, label=labels, recording=recordings),
        _windows(surveyed[1::4])[0],
    )


def rows(x):
    return spanwise.Records.from_array(x, RATE_HZ)


def _windows(records):
    """All the windows, and each one's label and recording."""
    whole = np.stack([(recording := source.open()).read(0, recording.n_samples) for source in records.sources])
    x = whole.reshape(*whole.shape[:2], -1, N_WINDOW).swapaxes(1, 2)
    columns = (np.repeat(records.column(name), x.shape[1]) for name in ("label", "recording"))
    return x.reshape(-1, *x.shape[2:]), *columns
