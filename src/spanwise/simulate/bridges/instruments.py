"""What sound sensors and a sound logger do to a signal. For broken ones, see `spanwise.simulate.faults`."""

import numpy as np

from spanwise.simulate.bridges.description import Bridge
from spanwise.simulate.bridges.frame import Frame
from spanwise.simulate.chance import drift, stream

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


def logger_response(bridge: Bridge, seed: int, time_h: float, frequencies_hz: np.ndarray) -> np.ndarray:
    """The anti-alias filter and each channel's clock, shape (n_channels, n_frequencies)."""
    skews_s = bridge.instruments.clock_skew_s * drift(seed, "clocks", time_h, _DAYS_H, len(bridge.sensors))
    phase = (2 * np.pi * skews_s[:, None]).astype(np.float32) * frequencies_hz
    passed = (1 + (frequencies_hz / (_CUTOFF_OF_RATE * bridge.sample_rate_hz)) ** 32) ** -0.5
    return passed * (np.cos(phase) + 1j * np.sin(phase))


def add_flaws(samples: np.ndarray, bridge: Bridge, seed: int, time_h: float) -> None:
    """Add noise, hum and dropouts, in place."""
    flaws, rate_hz = bridge.instruments, bridge.sample_rate_hz
    n_channels, n_samples = samples.shape
    rng = stream(seed, f"instruments at {time_h}")
    samples += flaws.noise_m_s2 * rng.standard_normal(samples.shape, dtype=np.float32)

    pickup = flaws.hum_m_s2 * np.exp(0.5 * drift(seed, "hum", time_h, (2, 240), n_channels))
    hum_hz = flaws.hum_hz * (1 + 5e-4 * rng.standard_normal())
    hum = np.sqrt(2) * np.sin(2 * np.pi * (hum_hz * np.arange(n_samples) / rate_hz + rng.random()))
    samples += np.outer(pickup.astype(np.float32), hum.astype(np.float32))

    # A logger that loses a packet repeats the last sample that it had.
    for _ in range(rng.poisson(flaws.dropouts_per_hour * n_samples / rate_hz / 3600)):
        channel, start = rng.integers(n_channels), rng.integers(n_samples)
        samples[channel, start : start + rng.integers(4, 32)] = samples[channel, start]
