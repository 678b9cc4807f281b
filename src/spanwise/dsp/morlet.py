"""The analytic Morlet wavelet, and its transform at full resolution."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy import fft

from spanwise.records.errors import InputError

OMEGA0 = 6.0
#: How far the wavelet is followed, in standard deviations of its envelope. It is down to 4e-6 there.
REACH = 5.0
#: The longest wavelet, as a standard deviation in samples. Zero padding grows with it.
MAX_WIDTH = 2**20
#: The most coefficients that `cwt` returns at once: 8 GB.
MAX_COEFFICIENTS = 2**30
BLOCK_SAMPLES = 2**14

#: What the filter bank may lose, of its largest singular value, when rows are mixed from fewer filters.
_RANK_TOLERANCE = 1e-4


def gain(frequencies: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each wavelet's response, shape (n_centres, n_frequencies). A unit tone at its centre reads 1."""
    exponent = frequencies / centres[:, None]
    exponent -= 1
    exponent *= exponent
    exponent *= -(OMEGA0**2) / 2
    # The floor keeps subnormal numbers, which are slow, out of later products.
    return 2 * np.exp(np.maximum(exponent, -25, out=exponent), out=exponent)


def width(centres: np.ndarray) -> np.ndarray:
    """The standard deviation of the envelope in samples, for centres in cycles per sample."""
    return OMEGA0 / (2 * np.pi * centres)


def checked(name: str, x: ArrayLike, sample_rate_hz: float, frequencies_hz: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The samples, and the frequencies in cycles per sample."""
    samples, frequencies = np.asarray(x), np.asarray(frequencies_hz, float)
    if samples.dtype.kind not in "fiu" or not samples.ndim or samples.shape[-1] < 2:
        raise InputError(f"{name}: x is not an array of samples. Give real numbers, with time on the last axis.")
    if not 0 < sample_rate_hz < np.inf:
        raise InputError(f"{name}: sample_rate_hz is {sample_rate_hz}. Give the rate in Hz.")
    lowest = sample_rate_hz * OMEGA0 / (2 * np.pi * MAX_WIDTH)
    inside = (frequencies >= lowest) & (frequencies <= sample_rate_hz / 2)
    if frequencies.ndim != 1 or not frequencies.size or not inside.all():
        raise InputError(
            f"{name}: at {sample_rate_hz:g} Hz, frequencies_hz must lie from {lowest:.3g} to "
            f"{sample_rate_hz / 2:g} Hz. Give a list of such frequencies."
        )
    return samples, frequencies / sample_rate_hz


def centred(name: str, x: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """One signal less its mean, so that an offset does not become a step where the zero padding begins."""
    mean = x.mean(dtype=np.result_type(x, np.float32))
    if not np.isfinite(mean):
        raise InputError(f"{name}: some samples are missing or infinite. Give a span without them.")
    return np.subtract(x, mean, out=np.empty(len(x), dtype), casting="same_kind")


@dataclass(frozen=True)
class Transform:
    """Complex `coefficients`, shape (n_frequencies, n_times), with their axes."""

    coefficients: np.ndarray
    frequencies_hz: np.ndarray
    times_s: np.ndarray


def cwt(x: ArrayLike, sample_rate_hz: float, frequencies_hz: ArrayLike) -> Transform:
    """The analytic Morlet transform (ω₀ = 6) at every sample, in single precision.

    Parameters
    ----------
    x : array, shape (n_samples,). Its mean is removed, and it is taken as zero beyond its ends.
    frequencies_hz : the rows, in any order.
    """
    bank = _Bank(x, sample_rate_hz, frequencies_hz)
    if bank.n_rows * bank.n_samples > MAX_COEFFICIENTS:
        raise InputError("cwt: the result would be over 8 GB. Use cwt_blocks, or scalogram.")
    coefficients = np.empty((bank.n_rows, bank.n_samples), np.complex64)
    bank.fill(0, coefficients)
    return bank.transform(0, coefficients)


def cwt_blocks(
    x: ArrayLike, sample_rate_hz: float, frequencies_hz: ArrayLike, n_block: int = 2 * BLOCK_SAMPLES
) -> Iterator[Transform]:
    """What `cwt` gives, `n_block` samples at a time, so that the whole is never in memory."""
    if n_block < 1:
        raise InputError(f"cwt: n_block is {n_block}. Give a positive number of samples.")
    bank = _Bank(x, sample_rate_hz, frequencies_hz)
    for start in range(0, bank.n_samples, n_block):
        coefficients = np.empty((bank.n_rows, min(n_block, bank.n_samples - start)), np.complex64)
        bank.fill(start, coefficients)
        yield bank.transform(start, coefficients)


class _Filters:
    """Neighbouring rows. They overlap so much that a few filters, mixed, give all of them."""

    def __init__(self, centres: np.ndarray, n_samples: int) -> None:
        self.margin = int(np.ceil(REACH * width(centres).max()))
        self.n_fft = fft.next_fast_len(2 * self.margin + min(max(8 * self.margin, 384), n_samples))
        self.step = self.n_fft - 2 * self.margin
        # The signal is analytic, so the gains may run on past the Nyquist frequency and stay smooth.
        n_bins = min(self.n_fft, int(2 * centres.max() * self.n_fft) + 1)
        gains = gain(np.arange(n_bins) / self.n_fft, centres)
        probes = gain(np.geomspace(centres.min() / 4, 2 * centres.max(), 48), centres)
        mixing, strengths, _ = np.linalg.svd(probes, full_matrices=False)
        mixing = mixing[:, strengths > _RANK_TOLERANCE * strengths[0]]
        self.mixing = mixing.astype(np.float32)
        self.gains = (mixing.T @ gains).astype(np.complex64)[:, None]

    def fill(self, analytic: np.ndarray, out: np.ndarray) -> None:
        """Overlap-save. `analytic` begins one margin before the first sample of `out`."""
        n_samples, n_bins = out.shape[1], self.gains.shape[-1]
        frames = sliding_window_view(analytic, self.n_fft)[: n_samples : self.step]
        spectra = np.zeros((len(self.gains), *frames.shape), np.complex64)
        np.multiply(fft.fft(frames)[:, :n_bins], self.gains, out=spectra[..., :n_bins])
        filtered = fft.ifft(spectra, overwrite_x=True)[..., self.margin : -self.margin]
        joined = filtered.reshape(len(filtered), -1)[:, :n_samples]
        np.matmul(self.mixing, joined.view(np.float32), out=out.view(np.float32))


class _Bank:
    """One signal, ready to be transformed anywhere along its length."""

    def __init__(self, x: ArrayLike, sample_rate_hz: float, frequencies_hz: ArrayLike) -> None:
        samples, centres = checked("cwt", x, sample_rate_hz, frequencies_hz)
        if samples.ndim != 1:
            raise InputError(f"cwt: x has shape {samples.shape}. Give one channel at a time.")
        self.n_rows, self.n_samples = len(centres), len(samples)
        self._axes = np.array(frequencies_hz, float), sample_rate_hz
        octaves = np.floor(np.log2(centres.max() / centres))
        firsts = np.flatnonzero(np.diff(octaves, prepend=-1))
        self._groups = [
            (slice(first, stop), _Filters(centres[first:stop], self.n_samples))
            for first, stop in zip(firsts, [*firsts[1:], len(centres)], strict=True)
        ]
        self._lead = max(filters.margin for _, filters in self._groups)
        n_frame = max(filters.n_fft for _, filters in self._groups)
        n_fft = fft.next_fast_len(self._lead + self.n_samples + n_frame, real=True)
        padded = np.zeros(n_fft, np.float32)
        padded[self._lead : self._lead + self.n_samples] = centred("cwt", samples)
        self._analytic = fft.ifft(fft.rfft(padded), n_fft)

    def fill(self, start: int, out: np.ndarray) -> None:
        for rows, filters in self._groups:
            n_block = filters.step * max(1, BLOCK_SAMPLES // filters.n_fft)
            for at in range(0, out.shape[1], n_block):
                first = self._lead + start + at - filters.margin
                filters.fill(self._analytic[first:], out[rows, at : at + n_block])

    def transform(self, start: int, coefficients: np.ndarray) -> Transform:
        frequencies_hz, sample_rate_hz = self._axes
        return Transform(coefficients, frequencies_hz, (start + np.arange(coefficients.shape[1])) / sample_rate_hz)
