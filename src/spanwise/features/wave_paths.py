"""One ultrasonic path while healthy: where its wave lies in time and frequency, and what it looks like."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from spanwise import dsp
from spanwise.dsp.sweeps import compressor, sweep_law
from spanwise.records.stored import Array, Stored

#: A shorter sweep is compared as it is: compressing it would gain little.
MIN_SWEEP_SAMPLES = 8192
MOST_TRACE_SAMPLES = 2**14
#: The band ends where the reference's spectrum is this far below its peak.
BAND_DEPTH_DB = 20.0
#: References that differ by more than this many cycles were not triggered, so arrival times mean nothing.
JITTER_CYCLES = 0.15
MOST_NEIGHBOURS = 8
_QUIET_CYCLES = 2.5


@dataclass(frozen=True)
class Trace:
    """A record brought onto a path's time base. `noise` is the power in it that is not a wave."""

    samples: np.ndarray
    noise: float


class WavePath(Stored):
    """Frequencies are in cycles per sample, and `span` and `crosstalk` in samples, of the compressed record.

    A trace keeps every `step`-th sample of the span. `healthy` has the references' traces, and `usual` is their mean.
    """

    law: Array | None
    band: tuple[float, float]
    period: float
    span: tuple[int, int]
    step: int
    crosstalk: Array | None
    quiet: tuple[int, int]
    triggered: bool
    healthy: Array
    usual: Array
    #: False where the references themselves look like noise, so that looking like noise means nothing.
    clear: bool = True

    @classmethod
    def learn(
        cls,
        references: Sequence[np.ndarray],
        band: tuple[float, float] | None = None,
        span: tuple[int, int] | None = None,
    ) -> "WavePath":
        """From healthy records of shape (n_samples,). `span` selects from a burst, and is found if not given."""
        found = sweep_law(references[0] - references[0].mean()) if len(references[0]) >= MIN_SWEEP_SAMPLES else None
        law = None if found is None else np.array(found)
        pulses = np.array([_pulse(each, law)[0] for each in references])
        first_band = band or _strong_band(pulses[0][slice(*span)] if span and law is None else pulses[0])
        filtered = dsp.band_pass(pulses, 1.0, first_band)
        period = _period(filtered[0])
        lags = dsp.delay(filtered, filtered[0], 1.0)
        triggered = law is None and np.std(lags) < JITTER_CYCLES * period
        mean = (filtered if triggered else dsp.shift(filtered, 1.0, -lags)).mean(axis=0)
        n_crosstalk, found_span = _find_wave(mean, period, may_have_crosstalk=law is None)
        first, stop = span if span and law is None else found_span
        # Crosstalk has a spectrum of its own, so the band is chosen again without it.
        band = band or (_strong_band(pulses[0][first:stop]) if n_crosstalk else first_band)
        mean = dsp.band_pass(mean, 1.0, band) if band != first_band else mean
        step = max(1, min(int(1 / (5 * band[1])), (stop - first) // 48))
        stop = min(stop, first + step * MOST_TRACE_SAMPLES)
        path = cls(
            law=law,
            band=band,
            period=_period(mean[first:stop]),
            span=(first, stop),
            step=step,
            crosstalk=mean[:n_crosstalk] if n_crosstalk else None,
            quiet=(n_crosstalk, max(n_crosstalk, int(found_span[0] - period))),
            triggered=bool(triggered),
            healthy=mean[None, first:stop:step],
            usual=mean[first:stop:step],
        )
        traces = np.array([path._trace(pulse, None).samples for pulse in pulses])
        return path.model_copy(update={"healthy": traces.astype(np.float32), "usual": traces.mean(axis=0)})

    def nearest(self, samples: np.ndarray, skipped: int | None = None) -> np.ndarray:
        """The mean of the references most like a trace: what differs among healthy records is not damage."""
        others = (
            np.delete(self.healthy, skipped, axis=0) if skipped is not None and len(self.healthy) > 1 else self.healthy
        )
        in_order = np.argsort(np.square(others - samples).sum(axis=1))
        return others[in_order[: min((len(others) + 1) // 2, MOST_NEIGHBOURS)]].mean(axis=0, dtype=float)

    def trace(self, x: np.ndarray) -> Trace:
        """Compress, filter, align and gate a record of shape (n_samples,)."""
        return self._trace(*_pulse(x, self.law))

    def _trace(self, pulse: np.ndarray, elsewhere: np.ndarray | None) -> Trace:
        filtered = dsp.band_pass(pulse, 1.0, self.band)
        first, stop = self.span
        if self.crosstalk is not None:
            # Crosstalk is the drive itself, so it shows a slipped trigger. Its own shape wanders too much for
            # it to improve on a trigger that works.
            start = filtered[: len(self.crosstalk)]
            late = float(dsp.delay(start, self.crosstalk, 1.0))
            slipped = not self.triggered or abs(late) > 2 * JITTER_CYCLES * self.period
            if slipped and dsp.correlation(dsp.shift(start, 1.0, -late), self.crosstalk) > 0.9:
                filtered = dsp.shift(filtered, 1.0, -late)
        elif not self.triggered:
            placed = np.zeros(len(filtered))
            placed[first : stop : self.step] = self.usual
            filtered = dsp.shift(filtered, 1.0, -dsp.delay(filtered, placed, 1.0))

        if elsewhere is not None:
            noise = np.mean(dsp.band_pass(elsewhere, 1.0, self.band) ** 2)
        else:
            before = filtered[slice(*self.quiet)]
            noise = np.mean(before**2) if len(before) >= 4 * self.period else 0.0
            noise = max(noise, _white_noise(pulse[first:stop], self.band))
        return Trace(filtered[first : stop : self.step].astype(float), float(noise))


def _pulse(x: np.ndarray, law: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """A burst as it is. Of a sweep, the compressed pulse, and a stretch far from it that holds only noise."""
    x = (x - x.mean()).astype(np.float32)
    if law is None:
        return x, None
    n_fft = fft.next_fast_len(len(x), real=True)
    compressed = fft.irfft(fft.rfft(x, n_fft) * _compressor(law.tobytes(), n_fft), n_fft)
    n_pulse = min(n_fft // 4, 2**13) // 64 * 64
    # Without a trigger the sweep may begin at any time, so the pulse is looked for.
    power = np.square(compressed[: n_fft // 64 * 64]).reshape(-1, 64).sum(axis=1)
    places = 64 * int(power.argmax()) - n_pulse // 4 + np.arange(n_pulse)
    return compressed.take(places, mode="wrap"), compressed.take(places + n_fft // 2, mode="wrap")


@lru_cache(maxsize=8)
def _compressor(law: bytes, n_fft: int) -> np.ndarray:
    frequencies, delays = np.frombuffer(law).reshape(2, -1)
    return compressor((frequencies, delays), n_fft)


def _strong_band(x: np.ndarray) -> tuple[float, float]:
    """The frequencies that hold the wave: all but the tails of what stands above `BAND_DEPTH_DB` and the noise."""
    n_fft = fft.next_fast_len(max(len(x), 1024), real=True)
    frequencies = fft.rfftfreq(n_fft)
    power = np.abs(fft.rfft((x - x.mean()) * _tapered(len(x)), n_fft)) ** 2
    # Fewer than four cycles in the record are drift, not a wave.
    power[frequencies < min(4 / len(x), 0.1)] = 0
    rough = _running_mean(power * frequencies, 3 * n_fft // len(x))
    peak = np.average(frequencies, weights=(rough / rough.max()) ** 4)
    level = _running_mean(power, max(1, int(0.2 * peak * n_fft)))
    top = level[(level * frequencies).argmax()]
    least = max(top * 10 ** (-BAND_DEPTH_DB / 10), min(5 * np.quantile(level[frequencies >= peak], 0.25), top / 4))
    # Drift would draw the lower edge down and noise the upper edge up, so each is weighted against its own.
    from_below, from_above = (np.cumsum(np.maximum(level - least, 0) * weights) for weights in (frequencies, 1))
    low = frequencies[np.searchsorted(from_below, 0.005 * from_below[-1])]
    high = frequencies[np.searchsorted(from_above, 0.99 * from_above[-1])]
    # The filter's gain is down to a half at its edges.
    return float(min(0.85 * low, 0.7 * peak)), float(min(max(1.15 * high, 1.3 * peak), 0.49))


def _tapered(n_samples: int) -> np.ndarray:
    return dsp.gate(np.ones(n_samples), n_samples, (0.025, 0.975), 0.05)


def _white_noise(x: np.ndarray, band: tuple[float, float]) -> float:
    """The power that noise as dense as that above the band would have inside it."""
    above = (np.abs(fft.rfft(x * _tapered(len(x)))) ** 2)[fft.rfftfreq(len(x)) > 1.2 * band[1]]
    return float(np.median(above) / np.log(2) / len(x) * 2 * (band[1] - band[0])) if len(above) >= 8 else 0.0


def _period(x: np.ndarray) -> float:
    """Samples in a cycle at the mean frequency."""
    power = np.abs(fft.rfft(x.astype(float))) ** 2 + np.finfo(float).tiny
    return float(power.sum() / (power @ fft.rfftfreq(len(x))))


def _find_wave(x: np.ndarray, period: float, may_have_crosstalk: bool) -> tuple[int, tuple[int, int]]:
    """How many samples are crosstalk, and the span of the wave after them.

    Crosstalk is a packet that is there before any wave could be, and is followed by quiet and then by the wave.
    """
    n_box = int(np.clip(period, 1, len(x) // 8))
    power = _running_mean(np.abs(dsp.analytic(x)).astype(float) ** 2, n_box)
    n_crosstalk = 0
    start = power[: 3 * n_box].max()
    n_quiet = int(_QUIET_CYCLES * n_box)
    quiet = _running_mean((power < min(start, power.max() / 4) / 25).astype(float), n_quiet) > 0.999
    quiet[: 2 * n_box] = False
    if may_have_crosstalk and quiet.any():
        end = int(quiet.argmax())
        # Strong crosstalk rings on, under the threshold but over the wave.
        end += int(np.argmax(np.diff(_running_mean(power, n_quiet)[end:], append=np.inf) > 0))
        # The weaker the later wave is against the first packet, the further it must stand out of the gap.
        rise = 25 if power[end:].sum() > 0.02 * power[:end].sum() else 200
        if end < 0.6 * len(x) and power[end:].max() > max(rise * power[end], 1e-5 * start):
            n_crosstalk = end
    after = power[n_crosstalk:]
    # What stands above the noise; the running mean keeps noise alone from adding up.
    totals = np.cumsum(np.where(after > 6 * np.quantile(after, 0.1), after, 0) + 1e-12 * after.mean())
    first, stop = np.searchsorted(totals, np.array([0.004, 0.9995]) * totals[-1]) + n_crosstalk
    # Strong noise still adds up before the wave does. The picker then finds the step.
    picked = int(dsp.time_of_flight(x[:stop], 1.0, n_crosstalk)) if stop - n_crosstalk > 16 else first
    if power[n_crosstalk:picked].sum() < 0.1 * after.sum() and picked > first:
        is_step = power[picked:][: 4 * n_box].mean() > 8 * power[n_crosstalk:picked].mean()
        first = picked if is_step else first
    first, stop = max(n_crosstalk, first - n_box), min(len(x), stop + 2 * n_box)
    n_wave = min(max(stop - first, 8 * n_box, 32), len(x))
    first = min(first, len(x) - n_wave)
    return n_crosstalk, (int(first), int(first + n_wave))


def _running_mean(x: np.ndarray, n_box: int) -> np.ndarray:
    totals = np.cumsum(np.pad(x, (n_box // 2 + 1, (n_box - 1) // 2), mode="edge"))
    return np.maximum(totals[n_box:] - totals[:-n_box], 0) / n_box
