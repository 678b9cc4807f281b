"""Pulse compression of a sweep whose law is not known: it is read from a received record."""

import numpy as np
from scipy import fft

N_BANDS = 96
#: A band's delay counts where its phase advances this steadily from bin to bin. Noise alone stays far below.
_MIN_STEADINESS = 0.5
_MIN_BINS = 32


def sweep_law(x: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """When each frequency passes, if the record, shape (n_samples,), is one sweep of any law or direction.

    Returns
    -------
    frequencies, delays : arrays in cycles per sample and in samples; or None for a burst or noise.
    """
    n_samples = len(x)
    spectrum = fft.rfft(x).astype(complex)
    spectrum /= np.abs(spectrum) + np.finfo(float).tiny
    n_bins = len(spectrum) // N_BANDS
    if n_bins < _MIN_BINS:
        return None
    # An oversampled sweep fills only the bottom of the spectrum, so the bands go where it is.
    steady = np.flatnonzero(np.abs(_advance(spectrum, np.arange(len(spectrum) // _MIN_BINS) * _MIN_BINS, 1)) > 0.8)
    if len(steady) < 8:
        return None
    low, high = (np.quantile(steady, [0.005, 0.995]) + np.arange(2)) * _MIN_BINS
    n_bands = int(min(N_BANDS, (high - low) // _MIN_BINS))
    spectrum = spectrum[: int(high)]
    starts = np.linspace(low, high, n_bands, endpoint=False).astype(int)
    middles = starts + (high - low) / n_bands / 2
    advances = _advance(spectrum, starts, 1)
    kept = np.abs(advances) > _MIN_STEADINESS
    if kept.sum() < 8:
        return None
    delays = -np.unwrap(np.angle(advances[kept])) / (2 * np.pi) * n_samples
    one_way = abs(delays[-1] - delays[0]) > 0.7 * np.abs(np.diff(delays)).sum()
    if not one_way or np.ptp(delays) < n_samples / 8:
        return None

    # With that much undone, the phase can be compared over ever more bins, each time more precisely.
    frequencies, lag = middles[kept] / n_samples, 1
    while (lag := 4 * lag) < min((high - low) / n_bands / 4, n_samples / 2048):
        residual = spectrum * _undoing((frequencies, delays), len(spectrum), n_samples)
        delays -= np.angle(_advance(residual, starts, lag)[kept]) / (2 * np.pi * lag) * n_samples
    return _regular(frequencies, delays, x)


def _regular(frequencies: np.ndarray, delays: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A linear or logarithmic law, if one fits. The measured delays also hold the specimen's own echoes."""
    grid = np.geomspace(frequencies[0] / 8, 0.5, 4096)
    fits = []
    for axis in (np.asarray, np.log):
        line = np.polyfit(axis(frequencies), delays, 1)
        fits.append((np.std(delays - np.polyval(line, axis(frequencies))), np.polyval(line, axis(grid))))
    scatter, smooth = min(fits, key=lambda fit: fit[0])
    if scatter > 0.003 * np.ptp(delays):
        return frequencies, delays
    # The echoes still tilt the fit a little. The true rate is the one that gives the sharpest pulse.
    n_pulse = min(len(x), int(16 * scatter) + 256)
    pulse = np.roll(fft.irfft(fft.rfft(x) * compressor((grid, smooth), len(x)), len(x)), n_pulse // 2)[:n_pulse]
    spectrum, shape = fft.rfft(pulse), (smooth - delays.mean()) / np.ptp(delays)
    turn = 2j * np.pi * np.cumsum(np.interp(fft.rfftfreq(n_pulse), grid, shape)) / n_pulse
    tilts = np.linspace(-3, 3, 121) * scatter
    sharpness = [(np.abs(fft.ifft(spectrum * np.exp(tilt * turn), n_pulse)) ** 4).sum() for tilt in tilts]
    return grid, smooth + tilts[np.argmax(sharpness)] * shape


def _advance(spectrum: np.ndarray, starts: np.ndarray, lag: int) -> np.ndarray:
    """The mean turn of the phase over `lag` bins, in the bands that begin at `starts`."""
    turns = spectrum[lag:] * spectrum[:-lag].conj()
    return np.add.reduceat(turns, starts) / np.diff(starts, append=len(turns))


def _undoing(law: tuple[np.ndarray, np.ndarray], n_bins: int, n_samples: int) -> np.ndarray:
    frequencies, delays = law
    # The law runs on in a straight line beyond the bands that were measured.
    first, last = (np.polyfit(frequencies[ends], delays[ends], 1) for ends in (slice(2), slice(-2, None)))
    knots, values = np.r_[0, frequencies, 1], np.r_[first[1], delays, np.polyval(last, 1)]
    return np.exp(2j * np.pi * np.cumsum(np.interp(np.arange(n_bins) / n_samples, knots, values)) / n_samples)


def compressor(law: tuple[np.ndarray, np.ndarray], n_samples: int) -> np.ndarray:
    """The all-pass that gathers a sweep into a pulse at sample 0. It multiplies the record's `rfft`."""
    return _undoing(law, n_samples // 2 + 1, n_samples).astype(np.complex64)
