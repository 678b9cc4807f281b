"""When a wave arrives: envelopes, time of flight, the trigger and gates."""

import numpy as np
from scipy import fft

from spanwise.records.errors import InputError


def analytic(x: np.ndarray) -> np.ndarray:
    """The analytic signal of `x`, shape (..., n_samples), taken as zero beyond its ends."""
    n_fft = fft.next_fast_len(x.shape[-1] + min(x.shape[-1], 1024), real=True)
    spectrum = fft.rfft(x, n_fft)
    spectrum[..., 1 : (n_fft + 1) // 2] *= 2
    return fft.ifft(spectrum, n_fft)[..., : x.shape[-1]]


def time_of_flight(x: np.ndarray, sample_rate_hz: float, after_s: float = 0.0) -> np.ndarray:
    """The first arrival in seconds from the first sample, by Akaike's criterion (Maeda's picker).

    Parameters
    ----------
    x : array, shape (..., n_samples)
    after_s : ignore what comes earlier, such as crosstalk.
    """
    first = round(after_s * sample_rate_hz)
    if not 0 <= first <= x.shape[-1] - 8:
        raise InputError(f"time_of_flight: after_s is {after_s:g}, outside the record. Give a time within it.")
    picks = np.empty(x.shape[:-1])
    for index in np.ndindex(picks.shape):
        power = (x[index][first:] - np.median(x[index][first:])).astype(float) ** 2
        # Stopping at the first strong swing keeps a later, larger echo from drawing the pick to itself.
        stop = max(8, int(np.argmax(power >= power.max() / 4)) + 1)
        totals = np.cumsum(power[:stop] + 1e-6 * power.max() + np.finfo(float).tiny)
        k = np.arange(2, stop - 1)
        before = totals[k - 1]
        picks[index] = k[np.argmin(k * np.log(before / k) + (stop - k) * np.log((totals[-1] - before) / (stop - k)))]
    return (first + picks) / sample_rate_hz


def shift(x: np.ndarray, sample_rate_hz: float, by_s: float | np.ndarray) -> np.ndarray:
    """Delay `x`, shape (..., n_samples), by any fraction of a sample. Zeros come in at the ends."""
    by = np.asarray(by_s)[..., None] * sample_rate_hz
    n_fft = fft.next_fast_len(x.shape[-1] + int(np.abs(by).max()) + 16, real=True)
    delayed = fft.rfft(x, n_fft) * np.exp(-2j * np.pi * fft.rfftfreq(n_fft) * by)
    return fft.irfft(delayed, n_fft)[..., : x.shape[-1]]


def trigger_time(trigger: np.ndarray, sample_rate_hz: float) -> np.ndarray:
    """When a trigger or drive signal, shape (..., n_samples), first swings halfway from where it began."""
    swing = np.abs(trigger - np.median(trigger[..., :5], axis=-1, keepdims=True))
    half = swing.max(axis=-1, keepdims=True) / 2
    if not (half > 0).all():
        raise InputError("trigger: the signal is flat or has gaps. Check which channel carries it.")
    past = np.argmax(swing >= half, axis=-1, keepdims=True)
    high, low = (np.take_along_axis(swing, place, axis=-1) for place in (past, np.maximum(past - 1, 0)))
    return (past - (high - half) / np.where(high > low, high - low, np.inf))[..., 0] / sample_rate_hz


def align_on_trigger(x: np.ndarray, sample_rate_hz: float, trigger: np.ndarray, at_s: float = 0.0) -> np.ndarray:
    """Shift `x`, shape (..., n_samples), so that its trigger falls at `at_s`."""
    return shift(x, sample_rate_hz, at_s - trigger_time(trigger, sample_rate_hz))


def gate(x: np.ndarray, sample_rate_hz: float, span_s: tuple[float, float], fade_s: float = 0.0) -> np.ndarray:
    """Silence `x`, shape (..., n_samples), outside a span. It fades over `fade_s` about each end."""
    times_s = np.arange(x.shape[-1]) / sample_rate_hz
    depth = np.minimum(times_s - span_s[0], span_s[1] - times_s)
    return x * (np.sin(np.pi / 2 * np.clip(depth / fade_s + 0.5, 0, 1)) ** 2 if fade_s else depth >= 0)
