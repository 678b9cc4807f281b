"""A sweep's energy by band, which the laboratory plots against load as the test goes on."""

import numpy as np

from spanwise import dsp
from spanwise.features.specimen_analysis import LEAST_RATE_HZ
from spanwise.features.wave_records import MAX_VALUES, MIN_SAMPLES
from spanwise.records import Recording

LEVEL = 5
LONGEST_SWEEP_S = 5


def is_sweep(recording: Recording) -> bool:
    rate_hz, n_values = recording.sample_rate_hz or 0, recording.n_samples * len(recording.channels)
    is_brief = MIN_SAMPLES <= recording.n_samples <= LONGEST_SWEEP_S * rate_hz
    return rate_hz >= LEAST_RATE_HZ and is_brief and n_values <= MAX_VALUES


def band_energy(recording: Recording) -> dict[str, object] | None:
    """Of the first channel, in equal bands from 0 Hz. None if samples are missing or all alike."""
    x = recording.read(0, recording.n_samples)[0]
    if not np.isfinite(x).all() or not np.ptp(x) or not recording.sample_rate_hz:
        return None
    packets = dsp.packet_energy(x - x.mean(), recording.sample_rate_hz, LEVEL)
    decibels = 10 * np.log10(packets.energy.astype(float) + 1e-300)
    return {"width_hz": float(packets.edges_hz[1]), "db": decibels.round(2).tolist()}
