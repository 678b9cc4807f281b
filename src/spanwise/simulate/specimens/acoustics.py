"""What the receiving patch records while the other plays a sweep through the specimen."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

SAMPLE_RATE_HZ = 1e6
SWEEP_HZ = (1e3, 400e3)
PATH_M = 0.06
N_ECHOES = 60
_N_RESPONSE = 2048
#: Room before the first arrival, for the trigger's jitter and the ringing of zero-phase losses.
_LEAD = 128
_FREQUENCIES_HZ = fft.rfftfreq(_N_RESPONSE, 1 / SAMPLE_RATE_HZ)


@dataclass(frozen=True, eq=False)
class Acoustics:
    """One specimen's rock, patches and amplifier. Echo 0 is the direct wave."""

    gain: float
    noise: float
    resonances_hz: np.ndarray
    resonance_q: np.ndarray
    coupling_hz: float
    rock_q: float
    delays_s: np.ndarray
    amplitudes: np.ndarray
    #: How strongly each echo feels the sheared zone, and how it is moved by cracks there.
    exposures: np.ndarray
    detours_s: np.ndarray
    #: At full compaction: the lift in dB, where it is centred, and the relative rise in velocity.
    lift_db: float
    lift_hz: float
    speeding: float
    #: At the first peak: the loss at 200 kHz in dB, and the relative fall in velocity.
    scattering_db: float
    slowing: float
    #: Over the whole test, and no damage: the glue's gain in dB, and the velocity with the room's temperature.
    coupling_drift_db: float
    thermal_drift: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Acoustics":
        gain = 0.3 * 10 ** rng.uniform(-0.4, 0.4)
        delays_s = PATH_M / rng.uniform(2100, 2900) + np.append(0, np.sort(rng.uniform(8e-6, 350e-6, N_ECHOES - 1)))
        return cls(
            gain,
            noise=gain * 10 ** rng.uniform(-2.3, -1.8),
            resonances_hz=200e3 * rng.uniform(0.9, 1.1) * rng.uniform(0.97, 1.03, 2),
            resonance_q=rng.uniform(1.8, 2.8, 2),
            coupling_hz=rng.uniform(230e3, 450e3),
            rock_q=rng.uniform(35, 60),
            delays_s=delays_s,
            amplitudes=np.append(1, 0.35 * rng.standard_normal(N_ECHOES - 1) * np.sqrt(delays_s[0] / delays_s[1:])),
            exposures=np.append(1, rng.uniform(0.6, 1.4, N_ECHOES - 1)),
            detours_s=2e-6 * rng.exponential(1, N_ECHOES),
            lift_db=rng.uniform(1.5, 4),
            lift_hz=rng.uniform(160e3, 200e3),
            speeding=rng.uniform(0.002, 0.008),
            scattering_db=rng.uniform(30, 50),
            slowing=rng.uniform(0.02, 0.06),
            coupling_drift_db=rng.normal(0, 1.2),
            thermal_drift=rng.normal(0, 0.001),
        )


@dataclass(frozen=True)
class Moment:
    """The specimen's state during one sweep."""

    progress: float
    stress_mpa: float
    compaction: float
    cracking: float


def transfer(acoustics: Acoustics, moment: Moment) -> np.ndarray:
    """Volts received for each volt of a unit drive, at the bins of a 2,048-point transform."""
    a, f = acoustics, _FREQUENCIES_HZ
    if moment.cracking >= 1:
        return np.zeros(len(f), complex)
    ratios = f / a.resonances_hz[:, None]
    patches = (1 / (1 - ratios**2 + 1j * ratios / a.resonance_q[:, None]) / a.resonance_q[:, None]).prod(axis=0)
    patches *= (1j * f / (1j * f + 20e3)) / (1 + 1j * f / a.coupling_hz)

    # Stress stiffens the contacts between grains from the first load on, long before any pore closes.
    speeding = a.speeding * (moment.compaction + 0.25 * moment.stress_mpa) + a.thermal_drift * moment.progress
    delays_s = a.delays_s * (1 - a.exposures * (speeding - a.slowing * moment.cracking)) + a.detours_s * moment.cracking
    lift_db = a.lift_db * moment.compaction * np.exp(-(((f - a.lift_hz) / 60e3) ** 2) / 2)
    # Cracks much smaller than a wavelength scatter little, so the high frequencies go first.
    loss_db = a.scattering_db * moment.cracking * (f / 200e3) ** 2
    change_db = a.exposures[:, None] * (lift_db - loss_db) + a.coupling_drift_db * moment.progress
    echoes = 10 ** (change_db / 20) * np.exp(-np.pi * f * delays_s[:, None] * (2j + 1 / a.rock_q))
    unbroken_area = 1 - moment.cracking**3
    return a.gain * unbroken_area * patches * (a.amplitudes @ echoes)


def record(acoustics: Acoustics, moment: Moment, n_samples: int, rng: np.random.Generator) -> np.ndarray:
    """One sweep as received, in volts, with what differs from shot to shot: gain, trigger, noise and hum."""
    late_s = (_LEAD + rng.uniform(-2, 2)) / SAMPLE_RATE_HZ
    spectrum = transfer(acoustics, moment) * np.exp(-2j * np.pi * _FREQUENCIES_HZ * late_s)
    response = fft.irfft(spectrum * 10 ** (rng.normal(0, 0.15) / 20)).astype(np.float32)
    samples = rng.standard_normal(n_samples, np.float32) * np.float32(acoustics.noise)
    if response.any():
        n_fft, drive = _drive_spectrum(n_samples)
        samples += fft.irfft(drive * fft.rfft(response, n_fft), n_fft)[_LEAD : _LEAD + n_samples]
    phases = np.arange(n_samples, dtype=np.float32) * np.float32(2 * np.pi * 50 / SAMPLE_RATE_HZ)
    samples += np.float32(0.5 * acoustics.noise) * np.sin(phases + np.float32(rng.uniform(0, 2 * np.pi)))
    # Growing cracks click: acoustic emission, which rings at the patch's resonance.
    ring_s = np.arange(256) / SAMPLE_RATE_HZ
    click = np.exp(-ring_s / 40e-6) * np.sin(2 * np.pi * acoustics.resonances_hz[1] * ring_s)
    n_clicks = rng.poisson(30 * moment.cracking * n_samples / SAMPLE_RATE_HZ) if moment.cracking < 1 else 0
    for start in rng.integers(0, n_samples - len(click), n_clicks):
        samples[start : start + len(click)] += 10 * acoustics.noise * rng.lognormal(0, 0.7) * click
    return samples


@lru_cache(maxsize=2)
def _drive_spectrum(n_samples: int) -> tuple[int, np.ndarray]:
    times_s = np.arange(n_samples) / SAMPLE_RATE_HZ
    low_hz, high_hz = SWEEP_HZ
    drive = np.sin(2 * np.pi * times_s * (low_hz + (high_hz - low_hz) * times_s / (2 * times_s[-1])))
    n_fft = fft.next_fast_len(n_samples + _N_RESPONSE, real=True)
    return n_fft, fft.rfft(drive.astype(np.float32), n_fft)
