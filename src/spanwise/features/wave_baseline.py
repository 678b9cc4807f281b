"""A specimen's healthy reference, and what a later record looks like against it."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field, model_validator

from spanwise import dsp
from spanwise.features.blocks import Span
from spanwise.features.examples import evenly
from spanwise.features.preparation import Preparation
from spanwise.features.quality import Fault
from spanwise.features.wave_indices import NAMES, compare
from spanwise.features.wave_paths import Trace, WavePath
from spanwise.features.wave_records import Wave, layout_of, open_row, read_wave
from spanwise.records import InputError, Records
from spanwise.records.stored import Array, Stored

MOST_REFERENCES = 200
MOST_REFERENCE_VALUES = 2**23
#: With this many references, each part of the trace is held to its own usual residual.
MANY_REFERENCES = 8
#: No repeat is trusted to better than this share of the wave's amplitude.
LEAST_DISTANCE = 0.05


class WaveSettings(Stored):
    channels: tuple[str, ...] | None = Field(None, description="The receivers, by name. Default: every channel.")
    trigger: str | None = Field(None, description="A channel with the trigger or drive, on which records are aligned.")
    band_hz: tuple[float, float] | None = Field(None, description="Default: where the reference's wave is strong.")
    gate_s: tuple[float, float] | None = Field(
        None, description="The part of a burst record that is compared. Default: the wave, without crosstalk."
    )

    @model_validator(mode="after")
    def _rising(self) -> "WaveSettings":
        if self.band_hz and not 0 < self.band_hz[0] < self.band_hz[1] < np.inf:
            raise ValueError("band_hz must rise from above zero")
        if self.gate_s and not 0 <= self.gate_s[0] < self.gate_s[1] < np.inf:
            raise ValueError("gate_s must rise from zero or later")
        return self


@dataclass(frozen=True)
class Observation:
    """A record against the reference. `indices` is the mean over the sound channels, and `silent` is by channel.

    `distance` is the residual's amplitude over the wave's, and `local` its largest excess anywhere in the trace.
    """

    wave: Wave
    traces: list[Trace]
    indices: np.ndarray
    silent: np.ndarray
    distance: float
    local: float

    @classmethod
    def alone(cls, wave: Wave) -> "Observation":
        """A record with no reference to compare it with."""
        return cls(wave, [], np.full(len(NAMES), np.nan), np.zeros(len(wave.faults), bool), np.nan, np.nan)

    @property
    def sound(self) -> np.ndarray:
        """The channels that count: those without a fault, or else all."""
        return np.flatnonzero((self.wave.faults == Fault.NONE) | self.wave.faults.all())


class Baseline(Stored):
    """`tolerated` has the fault that each channel showed in the reference too, such as clipped crosstalk."""

    layout: Preparation
    trigger_s: float | None
    paths: tuple[WavePath, ...]
    tolerated: Array
    n_references: int
    usual_cells: Array
    distance_limit: float = LEAST_DISTANCE
    local_limit: float = np.inf

    @property
    def names(self) -> list[str]:
        return self.layout.names[: len(self.paths)]

    def describe(self) -> dict[str, str]:
        """What was found in the reference, on its first channel."""
        path, rate_hz = self.paths[0], self.layout.sample_rate_hz
        first_us, stop_us = 1e6 * np.array(path.span) / rate_hz
        burst = f"a burst, from {first_us:.4g} to {stop_us:.4g} µs{', after crosstalk' * (path.crosstalk is not None)}"
        return {
            "reference": f"{self.n_references} records",
            "wave": burst if path.law is None else f"a sweep, compressed to {stop_us - first_us:.0f} µs",
            "band": "{:.4g} to {:.4g} kHz".format(*np.array(path.band) * rate_hz / 1e3),
        }

    def read(self, span: Span) -> Wave:
        wave = _aligned(read_wave(span, self.layout), self.trigger_s)
        return replace(wave, faults=np.where(wave.faults == self.tolerated, 0, wave.faults).astype(np.uint8))

    def observe(self, wave: Wave, skipped: int | None = None) -> Observation:
        """`skipped` is the record's place among the references, if it is one, so that it meets only the others."""
        return self._observe(wave, skipped)[0]

    def _observe(self, wave: Wave, skipped: int | None) -> tuple[Observation, np.ndarray]:
        traces = [path.trace(samples) for path, samples in zip(self.paths, wave.samples, strict=True)]
        changes = [compare(trace, path, skipped) for trace, path in zip(traces, self.paths, strict=True)]
        sound, cells = Observation.alone(wave).sound, np.array([change.cells for change in changes])
        observation = Observation(
            wave,
            traces,
            np.mean([changes[channel].indices for channel in sound], axis=0),
            np.array([change.silent for change in changes]),
            float(np.sqrt(cells[sound].mean(axis=1).max())),
            float(np.sqrt((cells / self.usual_cells)[sound].max())),
        )
        return observation, cells


def learn_baseline(reference: Records, settings: WaveSettings) -> tuple[Baseline, list[Wave], list[str]]:
    """The baseline, the references that it rests on, and what was set aside."""
    layout, waves, names, log = _read_references(reference, settings)
    trigger_s = None
    if settings.trigger:
        trigger_s = float(dsp.trigger_time(waves[0].samples[-1], layout.sample_rate_hz))
        waves = [_aligned(wave, trigger_s) for wave in waves]

    faults = np.array([wave.faults for wave in waves])
    common = np.array([np.bincount(column).argmax() for column in faults.T], np.uint8)
    alive = np.flatnonzero(~np.isin(common, [Fault.FLAT, Fault.MISSING]))
    for channel in np.flatnonzero(common):
        action = "It is used as it is" if channel in alive else "It is left out"
        log.append(f"reference: channel {layout.names[channel]}: {Fault(common[channel]).words}. {action}.")
    levels = np.array([wave.samples[alive].std(axis=1) for wave in waves])
    faint = (levels < np.median(levels, axis=0) / 10).any(axis=1)
    kept = ~faint & ((faults == 0) | (faults == common))[:, alive].all(axis=1)
    if not len(alive) or not kept.any():
        raise InputError(f"{names[0]}: no reference record is sound on every channel. Check the sensors and cables.")
    log += [f"{name}: set aside, as a channel is faulty or nearly silent." for name in np.array(names)[~kept]]
    waves = [
        replace(wave, samples=wave.samples[alive], faults=np.zeros(len(alive), np.uint8))
        for wave, keep in zip(waves, kept, strict=True)
        if keep
    ]
    layout = layout.with_channels([*alive.tolist(), *([-1] if settings.trigger else [])])

    band, span = _in_samples(settings, layout)
    paths = tuple(
        WavePath.learn([wave.samples[channel] for wave in waves], band, span) for channel in range(len(alive))
    )
    if not all(path.usual.any() for path in paths):
        raise InputError(f"{names[0]}: it holds no wave. Check which channel is the receiver.")
    edges_hz = np.array([path.band for path in paths]) * layout.sample_rate_hz
    baseline = Baseline(
        # Another rate will do as long as it holds most of the band.
        layout=layout.model_copy(update={"band_hz": (float(edges_hz.min()), float(0.8 * edges_hz.max()))}),
        trigger_s=trigger_s,
        paths=paths,
        tolerated=common[alive],
        n_references=len(waves),
        usual_cells=np.ones((len(paths), 1)),
    )
    observations, cells = zip(*(baseline._observe(wave, place) for place, wave in enumerate(waves)), strict=True)
    if (unclear := np.mean([each.silent for each in observations], axis=0) > 0.5).any():
        which = ", ".join(np.array(baseline.names)[unclear])
        log.append(f"reference: no wave stands clear of the noise on {which}. Check the coupling and the gain.")
        paths = tuple(path.model_copy(update={"clear": not bad}) for path, bad in zip(paths, unclear, strict=True))
    elif np.median([each.distance for each in observations]) > 0.7:
        log.append("reference: its records are hardly alike, so little can be seen against it. Check the trigger.")
    return baseline.model_copy(update={"paths": paths, **_limits(np.array(cells))}), waves, log


def _limits(cells: np.ndarray) -> dict[str, object]:
    """From residuals of shape (n_references, n_channels, n_cells). The fewer they are, the wider the margin."""
    n_references = len(cells)
    margin = 1.25 + 4 / n_references
    # One freak among many references must not blind the rest, so a high quantile stands for the largest.
    largest = float(np.quantile(np.sqrt(cells.mean(axis=2).max(axis=1)), 0.98))
    limits: dict[str, object] = {"distance_limit": max(margin * largest, LEAST_DISTANCE * (1 + 2 / n_references))}
    if n_references >= MANY_REFERENCES:
        floor = cells.mean() / n_references + (LEAST_DISTANCE / 10) ** 2
        others = (cells.sum(axis=0) - cells) / (n_references - 1) + floor
        limits |= {
            "usual_cells": cells.mean(axis=0) + floor,
            "local_limit": margin * float(np.quantile(np.sqrt((cells / others).max(axis=(1, 2))), 0.98)),
        }
    return limits


def _read_references(
    reference: Records, settings: WaveSettings
) -> tuple[Preparation, list[Wave], list[str], list[str]]:
    waves: list[Wave] = []
    layout, names, log = None, [], []
    rows, n_most = np.arange(len(reference)), MOST_REFERENCES
    while len(rows) and len(waves) < n_most:
        try:
            span = open_row(reference[rows[0]])
            layout = layout or layout_of(span, settings.channels, settings.trigger)
            waves.append(read_wave(span, layout))
            names.append(span.name)
            n_most = min(n_most, max(3, MOST_REFERENCE_VALUES // waves[0].samples.size))
        except InputError as error:
            log.append(str(error))
        rows = rows[1:][evenly(len(rows) - 1, max(1, n_most - len(waves)))] if len(rows) > 1 else rows[1:]
    if layout is None or not waves:
        raise InputError(log[0])
    return layout, waves, names, log


def _aligned(wave: Wave, trigger_s: float | None) -> Wave:
    """The receivers alone, with the trigger brought to where it was in the first reference."""
    if trigger_s is None:
        return wave
    samples = dsp.align_on_trigger(wave.samples[:-1], wave.sample_rate_hz, wave.samples[-1], trigger_s)
    return replace(wave, samples=samples.astype(np.float32), faults=wave.faults[:-1])


def _in_samples(
    settings: WaveSettings, layout: Preparation
) -> tuple[tuple[float, float] | None, tuple[int, int] | None]:
    rate_hz, band, span = layout.sample_rate_hz, None, None
    if settings.band_hz:
        if settings.band_hz[1] >= rate_hz / 2:
            raise InputError(f"band_hz: at {rate_hz:g} Hz a record holds up to {rate_hz / 2:g} Hz. Lower the band.")
        band = settings.band_hz[0] / rate_hz, settings.band_hz[1] / rate_hz
    if settings.gate_s:
        span = round(settings.gate_s[0] * rate_hz), min(round(settings.gate_s[1] * rate_hz), layout.n_samples)
        if span[1] - span[0] < 48:
            raise InputError(f"gate_s: it selects under 48 samples of a record of {layout.window_s:g} s. Widen it.")
    return band, span
