"""The fine detail of a pool of windows' cross-spectra, on a logarithmic axis of frequency.

Traffic colours a spectrum smoothly, and resonances are narrow. On this axis a change of stiffness slides a
resonance's detail along without changing it.
"""

from functools import lru_cache

import numpy as np
from scipy import fft

from spanwise.dsp.hermitian import matrix_function
from spanwise.features.cross_spectra import neighbour_groups
from spanwise.features.preparation import Preparation

#: The relative distance between points of the axis.
STEP = 0.006
#: Spectra are smoothed over this share of the frequency, and at least this many bins.
WIDTH, WIDTH_BINS = 0.0045, 0.7
#: Below this bin a window holds too few cycles to tell a resonance from its surroundings.
LOWEST_BIN = 12
#: The envelope is a Gaussian mean over this many smoothing widths.
ENVELOPE_WIDTHS = 9.0
#: The share of a matrix's trace below which a direction counts as silent.
FLOOR = 2e-3
TAPERED_SHARE = 0.15


def signature_axis(preparation: Preparation) -> np.ndarray:
    """The frequencies of a signature's points, in Hz."""
    return _point_bins(preparation.window_s, preparation.band_hz) / preparation.window_s


def levelled_spectra(windows: np.ndarray, preparation: Preparation) -> np.ndarray:
    """From scaled windows of shape (n_windows, n_channels, n_samples) to shape (n_bins, n_channels, n_windows).

    In each band the windows count alike, so that one lorry cannot set a pool's spectrum.
    """
    taper, smoothing, levelling, _ = _operators(preparation.n_samples, preparation.window_s, preparation.band_hz)
    spectra = fft.rfft(windows * taper)[..., : smoothing.shape[1]]
    levels = np.log(np.square(np.abs(spectra)).sum(axis=1) @ levelling[0] + np.float32(1e-20))
    spectra *= np.exp((levels.mean(axis=0) - levels) @ levelling[1] / 2)[:, None]
    return np.ascontiguousarray(spectra.T)


def signature(spectra: np.ndarray, preparation: Preparation) -> np.ndarray:
    """From `levelled_spectra` to shape (n_points, n_features)."""
    _, smoothing, _, detail = _operators(preparation.n_samples, preparation.window_s, preparation.band_hz)
    vectors = spectra[:, neighbour_groups(spectra.shape[1])]
    products = np.ascontiguousarray(vectors @ vectors.conj().swapaxes(-1, -2))
    matrices = (smoothing @ products.reshape(len(products), -1).view(np.float32)).view(np.complex64)
    logs = matrix_function(matrices.reshape(-1, *products.shape[1:]), _floored_log)
    # The real part is symmetric and the imaginary antisymmetric, so their sum keeps all distances.
    return detail @ (logs.real + logs.imag).reshape(len(logs), -1)


def _point_bins(window_s: float, band_hz: tuple[float, float]) -> np.ndarray:
    return np.exp(np.arange(np.log(max(band_hz[0] * window_s, LOWEST_BIN)), np.log(band_hz[1] * window_s), STEP))


def _floored_log(values: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(values, 0) + FLOOR * values.sum(axis=-1, keepdims=True) + 1e-30)


@lru_cache(maxsize=4)
def _operators(
    n_samples: int, window_s: float, band_hz: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, np.ndarray], np.ndarray]:
    """The taper; from bins to coarse points; from bins to broad bands and back; from coarse points to detail."""
    ends = np.minimum(np.arange(n_samples) + 0.5, np.arange(n_samples)[::-1] + 0.5) / (TAPERED_SHARE * n_samples)
    taper = np.sin(np.pi / 2 * np.minimum(ends, 1), dtype=np.float32) ** 2

    def place(bins: np.ndarray) -> np.ndarray:
        """An axis whose unit is the smoothing width."""
        return np.arcsinh(bins * WIDTH / WIDTH_BINS) / WIDTH

    bins = place(np.arange(min(int(1.03 * band_hz[1] * window_s) + 3, n_samples // 2 + 1)))
    points = place(_point_bins(window_s, band_hz))
    # The logarithms cost the most, so they are taken no more densely than the smoothing resolves.
    coarse = np.arange(points[0] - 1.5, points[-1] + 1.5, 1.5)
    bands = np.arange(0, bins[-1] + 15, 15)
    detail = _kernel(points, coarse, 0.9) - _kernel(points, coarse, ENVELOPE_WIDTHS)
    return taper, _kernel(coarse, bins, 1), (_kernel(bands, bins, 15).T, _kernel(bins, bands, 10).T), detail


def _kernel(to: np.ndarray, origin: np.ndarray, width: float) -> np.ndarray:
    squared = ((to[:, None] - origin) / width) ** 2
    squared -= squared.min(axis=1, keepdims=True)
    # Cut off, because the far tails would be denormal numbers, which are slow.
    weights = np.exp(-squared / 2) * (squared < 30)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
