"""What sound sensors and a sound logger do to a signal. For broken ones, see `spanwise.simulate.faults`."""

import numpy as np
from scipy import fft

from spanwise.simulate.bridges.description import Bridge
from spanwise.simulate.bridges.frame import Frame
from spanwise.simulate.chance import drift, stream, white_spectra

_DAYS_H = (24.0, 2400.0)
_DIRECTIONS = ("longitudinal", "transverse", "vertical")
_CUTOFF_OF_RATE = 0.43


def sensing(bridge: Bridge, frame: Frame, seed: int, time_h: float) -> np.ndarray:
    """Each channel from the freedoms, with that day's gain and tilt. Shape (n_channels, n_freedoms)."""
    flaws = bridge.instruments
    errors = drift(seed, "mounting", time_h, _DAYS_H, 4 * len(bridge.sensors)).reshape(-1, 4)
    rows = []
    for sensor, error in zip(bridge.sensors, errors, strict=True):
        axis = np.radians(flaws.tilt_deg) * error[:3]
        axis[_DIRECTIONS.index(sensor.direction)] = 1
        rows.append(np.exp(flaws.gain_drift * error[3]) * axis @ frame.sensor_motion(sensor))
    return np.array(rows)


def record(spectra: np.ndarray, n_samples: int, bridge: Bridge, seed: int, time_h: float) -> np.ndarray:
    """What the logger stores of motions with these spectra, shape (n_channels, n_samples)."""
    flaws, rate_hz, n_channels = bridge.instruments, bridge.sample_rate_hz, len(spectra)
    rng = stream(seed, f"instruments at {time_h}")
    f = fft.rfftfreq(n_samples, 1 / rate_hz).astype(np.float32)
    skews_s = flaws.clock_skew_s * drift(seed, "clocks", time_h, _DAYS_H, n_channels)
    phase = (2 * np.pi * skews_s[:, None]).astype(np.float32) * f
    anti_alias = 1 / np.sqrt(1 + np.maximum(f / (_CUTOFF_OF_RATE * rate_hz), 0.5) ** 32)
    spectra = spectra * anti_alias * (np.cos(phase) + 1j * np.sin(phase))
    spectra += flaws.noise_m_s2 * (n_samples / 2) ** 0.5 * white_spectra(rng, *spectra.shape)
    samples = fft.irfft(spectra, n_samples)

    pickup = flaws.hum_m_s2 * np.sqrt(2) * np.exp(0.5 * drift(seed, "hum", time_h, (2, 240), n_channels))
    cycles = flaws.hum_hz * (1 + 5e-4 * rng.standard_normal()) / rate_hz * np.arange(n_samples) + rng.random()
    samples += np.outer(pickup.astype(np.float32), np.sin(2 * np.pi * (cycles - np.floor(cycles)).astype(np.float32)))

    # A logger that loses a packet repeats the last sample that it had.
    for _ in range(rng.poisson(flaws.dropouts_per_hour * n_samples / rate_hz / 3600)):
        channel, start = rng.integers(n_channels), rng.integers(n_samples)
        samples[channel, start : start + rng.integers(4, 32)] = samples[channel, start]
    return samples
