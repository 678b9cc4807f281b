"""Reading ultrasonic records: one sweep or burst a row, whole."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spanwise import dsp
from spanwise.features.blocks import Span, open_span
from spanwise.features.preparation import Preparation, find_channels
from spanwise.features.quality import Fault, find_faults
from spanwise.records import InputError, Records

MIN_SAMPLES = 64
MAX_CHANNELS = 128
#: Over all the channels of one record.
MAX_VALUES = 2**24
#: A record may fall short of the reference's length by this share, and is then padded.
SHORTFALL = 0.1


@dataclass(frozen=True)
class Wave:
    """One record on a model's channels and rate. `samples` has shape (n_channels, n_samples), and is finite."""

    samples: np.ndarray
    faults: np.ndarray
    sample_rate_hz: float
    start_s: float


def open_row(record: Records) -> Span:
    """Open the first row, within the limits."""
    span = open_span(record.sources[0], *record.spans_s()[0])
    n_channels = len(span.recording.channels)
    if span.n_samples < MIN_SAMPLES:
        raise InputError(
            f"{span.name}: it has {span.n_samples} samples. Give a sweep or burst of {MIN_SAMPLES} or more."
        )
    if n_channels > MAX_CHANNELS or n_channels * span.n_samples > MAX_VALUES:
        raise InputError(
            f"{span.name}: it has {n_channels} channels of {span.n_samples:,} samples, and the limits are "
            f"{MAX_CHANNELS} channels and {MAX_VALUES:,} values. Select one sweep with start_s and stop_s."
        )
    return span


def positions_of(records: Records) -> np.ndarray:
    """Each row's `order`, or else its `time` in seconds; NaN where it has neither."""
    order = pd.to_numeric(pd.Series(records.column("order"), dtype=object), errors="coerce").to_numpy(float)
    return seconds_of(records) if np.isnan(order).all() else order


def seconds_of(records: Records) -> np.ndarray:
    """When each row starts: seconds since 1970 from `time`, or a column `time_s` as it is; NaN where unknown."""
    times = pd.Series(records.column("time_s" if "time_s" in records.covariates else "time"))
    if not pd.api.types.is_numeric_dtype(times):
        moments = pd.to_datetime(times, utc=True, errors="coerce", format="ISO8601")
        times = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return times.to_numpy(float) + records.spans_s()[:, 0]


def layout_of(span: Span, channels: tuple[str, ...] | None = None, trigger: str | None = None) -> Preparation:
    """The channels, rate and length of a record, which later ones are brought to. A trigger comes last."""
    stored = span.recording.channels
    places = find_channels(list(channels), stored, span.name) if channels else list(range(len(stored)))
    if trigger:
        (trigger_place,) = find_channels([trigger], stored, span.name)
        places = [*(place for place in places if place != trigger_place), trigger_place]
        if len(places) < 2:
            raise InputError(f"{span.name}: {trigger} is its only channel. Leave out the setting `trigger`.")
    return Preparation(
        channels=tuple(stored[place] for place in places),
        places=tuple(places),
        n_stored_channels=len(stored),
        sample_rate_hz=span.sample_rate_hz,
        band_hz=(0.0, 0.0),
        n_samples=span.n_samples,
    )


def read_wave(span: Span, layout: Preparation) -> Wave:
    """Read a span as `layout` says. Of a longer one, only the beginning counts."""
    match = layout.match(span.recording.channels, span.name)
    n_wanted = layout.n_raw_samples(span.sample_rate_hz, span.name)
    if span.n_samples < (1 - SHORTFALL) * n_wanted:
        raise InputError(
            f"{span.name}: it lasts {span.duration_s:g} s, and the model's records last {layout.window_s:g} s. "
            "Check its rate, and whether it was cut off."
        )
    raw = match.apply(span.recording.read(span.first, span.first + min(span.n_samples, n_wanted)))
    raw = raw.astype(np.result_type(raw, np.float32))
    faults = find_faults(raw[None])[0]
    for samples in (raw[channel] for channel in np.flatnonzero(faults == Fault.MISSING)):
        present = np.isfinite(samples)
        samples[~present] = samples[present].mean() if present.any() else 0
    raw -= raw.mean(axis=1, keepdims=True)
    raw[faults == Fault.FLAT] = 0
    even = dsp.resample(raw.astype(np.float32, copy=False), span.sample_rate_hz, layout.sample_rate_hz)
    even = np.pad(even[:, : layout.n_samples], [(0, 0), (0, max(0, layout.n_samples - even.shape[1]))])
    return Wave(even, faults, layout.sample_rate_hz, span.offset_s + span.first / span.sample_rate_hz)
