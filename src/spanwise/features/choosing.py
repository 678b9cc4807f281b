"""Picks the channels, rate, band and window that a user has not set, from the data."""

import numpy as np
from pydantic import Field, model_validator

from spanwise import dsp
from spanwise.features.blocks import Span
from spanwise.features.preparation import Preparation, find_channels
from spanwise.records import InputError
from spanwise.records.stored import Stored

MAX_CHANNELS = 128
WINDOW_SAMPLES = 2048
MIN_WINDOW_SAMPLES = 128
MAX_WINDOW_SAMPLES = 65_536
#: The band as fractions of the rate: 0.5 to 30 Hz at 100 Hz. Loggers' anti-alias filters start above it.
BAND = (0.005, 0.3)
WIDE_BAND = (0.005, 0.45)
#: Oversampled records are brought down, but not below the rate at which bridges are usually recorded.
LOWEST_CHOSEN_RATE_HZ = 100.0


class PreparationSettings(Stored):
    """The settings that every windowed method takes."""

    channels: tuple[str, ...] | None = Field(
        None,
        min_length=1,
        description="The channels to use, by name. Default: all those of the first record.",
    )
    sample_rate_hz: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="The rate that records are resampled to. Default: from the data.",
    )
    band_hz: tuple[float, float] | None = Field(None, description="The band, as low,high. Default: from the data.")
    window_s: float | None = Field(
        None,
        gt=0,
        allow_inf_nan=False,
        description="A window's length. Default: 2,048 samples, or the rows' length.",
    )

    @model_validator(mode="after")
    def _check(self) -> "PreparationSettings":
        if self.band_hz and not 0 < self.band_hz[0] < self.band_hz[1] < np.inf:
            raise ValueError("band_hz must be low,high with 0 < low < high")
        if self.channels and len(set(self.channels)) < len(self.channels):
            raise ValueError("channels names one channel twice")
        return self


def choose_preparation(spans: list[Span], shortest_s: float, settings: PreparationSettings) -> Preparation:
    """Choose from a few typical `spans`, so that a row of `shortest_s` seconds still holds a window."""
    first = spans[0]
    stored = first.recording.channels
    places = find_channels(list(settings.channels), stored, first.name) if settings.channels else range(len(stored))
    if len(places) > MAX_CHANNELS:
        raise InputError(
            f"{first.name}: it has {len(places)} channels, and the limit is {MAX_CHANNELS}. Choose some with the "
            "`channels` setting; if the array is samples × channels, transpose it."
        )
    recorded_hz = float(f"{min(span.sample_rate_hz for span in spans):.7g}")
    rate = settings.sample_rate_hz or recorded_hz
    band = BAND
    if settings.sample_rate_hz is None:
        top_hz, mostly_high = _survey(spans, list(places), recorded_hz)
        if settings.band_hz:
            top_hz = settings.band_hz[1]
        elif mostly_high:
            band, top_hz = WIDE_BAND, recorded_hz
        needed_hz = WINDOW_SAMPLES / (settings.window_s or shortest_s)
        rate /= max(1, int(recorded_hz / max(top_hz / BAND[1], needed_hz, LOWEST_CHOSEN_RATE_HZ)))
    usable_hz = min(rate, recorded_hz)
    band_hz = settings.band_hz or (band[0] * usable_hz, band[1] * usable_hz)
    if band_hz[1] >= usable_hz / 2:
        raise InputError(f"band_hz: {band_hz[1]:g} Hz is not below half the rate of {usable_hz:g} Hz. Lower it.")

    fitting = max(MIN_WINDOW_SAMPLES, min(WINDOW_SAMPLES, int(shortest_s * rate + 1e-3)))
    n_samples = round(settings.window_s * rate) if settings.window_s else fitting
    if not MIN_WINDOW_SAMPLES <= n_samples <= MAX_WINDOW_SAMPLES:
        raise InputError(
            f"window_s: {settings.window_s:g} s is {n_samples} samples at {rate:g} Hz. "
            f"Choose between {MIN_WINDOW_SAMPLES / rate:g} s and {MAX_WINDOW_SAMPLES / rate:g} s."
        )
    return Preparation(
        channels=tuple(stored[place] for place in places),
        places=tuple(places),
        n_stored_channels=len(stored),
        sample_rate_hz=rate,
        band_hz=band_hz,
        n_samples=n_samples,
    )


def _survey(spans: list[Span], places: list[int], sample_rate_hz: float) -> tuple[float, bool]:
    """The highest frequency that rises out of the noise, and whether most power lies above the usual band."""
    n_frame = 1024
    spectra = []
    for span in spans:
        alike = span.recording.channels == spans[0].recording.channels
        if alike and span.n_samples >= 2 * n_frame and np.isclose(span.sample_rate_hz, sample_rate_hz):
            x = span.recording.read(span.first, span.first + min(span.n_samples, 32 * n_frame))[places].astype(float)
            x = x[np.isfinite(x).all(axis=1) & (np.ptp(x, axis=1) > 0)]
            density = dsp.power_spectrum(x - x.mean(axis=1, keepdims=True), 1.0, n_frame)[1]
            spectra.extend(density / density.sum(axis=1, keepdims=True))
    if not spectra:
        return sample_rate_hz, False
    fractions = np.fft.rfftfreq(n_frame)
    power = np.mean(spectra, axis=0)
    above = fractions > BAND[1]
    mostly_high = power[above].sum() > 2 * power[~above & (fractions > BAND[0])].sum()
    # An anti-alias filter lowers this floor, which errs towards keeping the rate.
    floor = np.median(power[(fractions > 0.25) & (fractions < 0.4)])
    rising = fractions[power > 3 * floor]
    return (1.25 * rising.max() * sample_rate_hz if len(rising) else sample_rate_hz), bool(mostly_high)
