"""Wavelet packet energy, in bands that rise in frequency."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spanwise.records.errors import InputError


@dataclass(frozen=True)
class PacketEnergy:
    """`energy`, shape (..., n_bands), which sums to the signal's. Band k runs from `edges_hz[k]` to the next."""

    energy: np.ndarray
    edges_hz: np.ndarray

    @property
    def fractions(self) -> np.ndarray:
        """Each band's share of the total; zero for a silent signal."""
        total = self.energy.sum(axis=-1, keepdims=True)
        return self.energy / np.where(total > 0, total, 1)

    def within(self, low_hz: float, high_hz: float) -> np.ndarray:
        """The energy of the bands whose middles lie in a range, shape (...)."""
        middles = (self.edges_hz[:-1] + self.edges_hz[1:]) / 2
        chosen = (low_hz <= middles) & (middles <= high_hz)
        if not chosen.any():
            raise InputError(
                f"packets: no band of {self.edges_hz[1]:g} Hz lies between {low_hz:g} and {high_hz:g} Hz. "
                "Widen the range, or use a higher level."
            )
        return self.energy[..., chosen].sum(axis=-1)


def packet_energy(x: ArrayLike, sample_rate_hz: float, level: int = 5, wavelet: str = "db4") -> PacketEnergy:
    """The sum of squared coefficients in each of ``2**level`` equal bands from zero to half the rate.

    The signal is padded with zeros to a multiple of ``2**level`` and periodised, so Parseval's identity holds.
    The bands are nominal: db4 is short, and a tone also leaks into its mirror image about a band edge.

    Parameters
    ----------
    x : array, shape (..., n_samples)
    wavelet : an orthogonal wavelet that PyWavelets knows.
    """
    import pywt

    samples = np.atleast_1d(np.asarray(x))
    most = samples.shape[-1].bit_length() - 1
    if not 1 <= level <= most:
        raise InputError(f"packets: level is {level}, and {samples.shape[-1]} samples allow 1 to {most}. Lower it.")
    if wavelet not in pywt.wavelist(kind="discrete") or not pywt.Wavelet(wavelet).orthogonal:
        raise InputError(f"packets: {wavelet!r} is not an orthogonal wavelet. Use one such as db4 or sym8.")
    if not 0 < sample_rate_hz < np.inf:
        raise InputError(f"packets: sample_rate_hz is {sample_rate_hz}. Give the rate in Hz.")
    padding = [(0, 0)] * (samples.ndim - 1) + [(0, -samples.shape[-1] % 2**level)]
    nodes = np.pad(samples, padding)[..., None, :]
    for _ in range(level):
        children = np.stack(pywt.dwt(nodes, wavelet, "periodization"), axis=-2)
        # Decimating a high-pass output mirrors its spectrum, so every second node's children swap places.
        children[..., 1::2, :, :] = children[..., 1::2, ::-1, :]
        nodes = children.reshape(*samples.shape[:-1], -1, children.shape[-1])
    return PacketEnergy(np.square(nodes).sum(axis=-1, dtype=float), np.linspace(0, sample_rate_hz / 2, 2**level + 1))
