"""Small pitch-catch specimens, made apart from the product's simulator. A flaw weakens and delays the wave."""

import numpy as np

from spanwise import Records

RATE_HZ = 5e6
STAGES = {"sound": 0.0, "nicked": 2.0, "cut": 5.0}


def burst(times_s, at_s, centre_hz=250e3):
    lag = (times_s - at_s) * centre_hz
    return np.where((lag > 0) & (lag < 4), np.sin(np.pi * lag / 4) ** 2 * np.sin(2 * np.pi * lag), 0)


def wave(specimen, flaw_mm, rng, *, rate_hz=RATE_HZ, duration_s=160e-6, noise=0.004, crosstalk=1.0, late_s=0.0):
    own = np.random.default_rng(specimen)
    gain, first_s = own.uniform(0.3, 3), own.uniform(40e-6, 50e-6)
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz - late_s
    x = np.exp(-0.15 * flaw_mm) * burst(times_s, first_s + 0.1e-6 * flaw_mm)
    for at_s, size in zip(own.uniform(15e-6, 90e-6, 6), own.normal(0, 0.4, 6), strict=True):
        x += size * burst(times_s, first_s + at_s + own.uniform(0, 0.2e-6) * flaw_mm)
    return gain * (x + crosstalk * burst(times_s, 0) + noise * rng.standard_normal(len(times_s)))


def specimen(number, n_references=2, n_each=2, n_channels=1, transform=lambda x: x, **options):
    rng = np.random.default_rng([1, number])
    labels = ["sound"] * n_references + [stage for stage in STAGES for _ in range(n_each)]
    flaws_mm = [STAGES[label] * rng.uniform(0.85, 1.15) for label in labels]
    x = [[wave(10 * number + channel, mm, rng, **options) for channel in range(n_channels)] for mm in flaws_mm]
    return Records.from_array(
        transform(np.array(x)),
        options.get("rate_hz", RATE_HZ),
        structure=f"J{number}",
        recording=[f"J{number}-{row}" for row in range(len(labels))],
        label=labels,
        role=["reference" if row < n_references else None for row in range(len(labels))],
        order=range(len(labels)),
        crack_mm=flaws_mm,
    )


def source(n_specimens=3, **options):
    return Records.concat(specimen(number, **options) for number in range(1, n_specimens + 1))


def split(records):
    """The reference, and the other rows."""
    return records[records.is_reference], records[~records.is_reference]


def samples(records):
    return np.array([each.samples for each in records.sources])
