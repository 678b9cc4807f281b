"""Broken sensors. Each function takes samples of shape (..., n_channels, n_samples) and returns a copy."""

import numpy as np

from spanwise.records import InputError


def dead(x: np.ndarray, channel: int, *, floor: float = 0.0, seed: int = 0) -> np.ndarray:
    """The channel holds only noise, at `floor` times its former standard deviation."""
    faulty, signal = _copy(x, channel)
    signal[:] = floor * _spread(signal) * np.random.default_rng(seed).standard_normal(signal.shape)
    return faulty


def clipped(x: np.ndarray, channel: int, *, limit: float = 1.0) -> np.ndarray:
    """The channel saturates `limit` standard deviations from its mean."""
    _require(limit > 0, f"limit: {limit} is not positive. Give it in standard deviations.")
    faulty, signal = _copy(x, channel)
    mean, reach = np.nanmean(signal, axis=-1, keepdims=True), limit * _spread(signal)
    np.clip(signal, mean - reach, mean + reach, out=signal)
    return faulty


def swapped(x: np.ndarray, channel: int, other: int) -> np.ndarray:
    """Two channels' cables are exchanged."""
    faulty, signal = _copy(x, channel)
    faulty[..., other, :], signal[:] = signal, _copy(x, other)[1]
    return faulty


def rescaled(x: np.ndarray, channel: int, *, gain: float = 2.0) -> np.ndarray:
    """The channel's gain is wrong. A gain of −1 is a sensor mounted upside down."""
    faulty, signal = _copy(x, channel)
    signal *= gain
    return faulty


def out_of_step(x: np.ndarray, channel: int, *, delay_samples: float = 5.0) -> np.ndarray:
    """The channel is late by a whole or fractional number of samples. Its start is filled by reflection."""
    faulty, signal = _copy(x, channel)
    n_samples = signal.shape[-1]
    _require(abs(delay_samples) < n_samples, f"delay_samples: {delay_samples} is too long. Give under {n_samples}.")
    _require(np.isfinite(signal).all(), f"channel {channel}: it has gaps. Delay it before adding them.")
    spectrum = np.fft.rfft(np.concatenate([signal, signal[..., ::-1]], axis=-1))
    spectrum *= np.exp(-2j * np.pi * np.fft.rfftfreq(2 * n_samples) * delay_samples)
    signal[:] = np.fft.irfft(spectrum)[..., :n_samples]
    return faulty


def spikes(x: np.ndarray, channel: int, *, n_spikes: int = 5, size: float = 30.0, seed: int = 0) -> np.ndarray:
    """In each record, `n_spikes` single samples jump by `size` standard deviations, up or down."""
    faulty, signal = _copy(x, channel)
    rng, n_samples = np.random.default_rng(seed), signal.shape[-1]
    _require(0 <= n_spikes <= n_samples, f"n_spikes: {n_spikes} do not fit. Give 0 to {n_samples}.")
    for record in np.ndindex(signal.shape[:-1]):
        jumps = size * _spread(signal[record]) * rng.choice([-1, 1], n_spikes)
        signal[record][rng.choice(n_samples, n_spikes, replace=False)] += jumps
    return faulty


def gaps(x: np.ndarray, channel: int, *, n_gaps: int = 1, n_missing: int = 100, seed: int = 0) -> np.ndarray:
    """In each record, `n_gaps` runs of `n_missing` samples are NaN. The runs do not overlap."""
    faulty, signal = _copy(x, channel)
    rng, n_left = np.random.default_rng(seed), signal.shape[-1] - n_gaps * n_missing
    _require(min(n_gaps, n_missing, n_left) >= 0, "gaps: they do not fit in the record. Ask for fewer or shorter.")
    for record in np.ndindex(signal.shape[:-1]):
        starts = np.sort(rng.integers(n_left + 1, size=n_gaps)) + n_missing * np.arange(n_gaps)
        signal[record][np.add.outer(starts, np.arange(n_missing))] = np.nan
    return faulty


def white_noise(x: np.ndarray, snr_db: float, *, seed: int = 0) -> np.ndarray:
    """Every channel of every record gains Gaussian noise, `snr_db` below its own variance."""
    faulty, _ = _copy(x, 0)
    faulty += 10 ** (-snr_db / 20) * _spread(faulty) * np.random.default_rng(seed).standard_normal(faulty.shape)
    return faulty


def _copy(x: np.ndarray, channel: int) -> tuple[np.ndarray, np.ndarray]:
    """A floating-point copy, and a view of one of its channels."""
    x = np.asarray(x)
    _require(x.ndim >= 2 and x.size > 0, f"The samples have shape {x.shape}. Give (..., channels, samples).")
    _require(0 <= channel < x.shape[-2], f"channel: there is no {channel}. Give 0 to {x.shape[-2] - 1}.")
    faulty = x.astype(np.result_type(x, np.float32))
    return faulty, faulty[..., channel, :]


def _spread(signal: np.ndarray) -> np.ndarray:
    return np.nanstd(signal, axis=-1, keepdims=True)


def _require(holds: bool | np.bool_, message: str) -> None:
    if not holds:
        raise InputError(message)
