"""Automatic modal identification: the poles that stay where they are as the model's order grows."""

from dataclasses import dataclass, fields

import numpy as np
from scipy import fft

from spanwise.dsp.filters import band_pass
from spanwise.dsp.subspace import Poles, Subspace
from spanwise.records import InputError

FEWEST_SAMPLES = 512
ORDERS = (24, 30, 36, 42, 48, 54, 60)
#: Below the first a pole is a machine's tone or mains hum; above the second it is the colour of the load.
DAMPING_RANGE = (0.0002, 0.08)
LEAST_STRENGTH = 0.2
#: Two poles are one mode within this share of the frequency plus half the damping, and above this MAC.
SAME_FREQUENCY = 0.005
SAME_SHAPE = 0.85
LEAST_STABILITY = 0.55
#: A model's lags span too few cycles of a slow mode. While the band reaches under this share of the rate, its
#: low part is identified again at a rate this many times lower, if that leaves this many samples.
SLOW_SHARE, SLOWER, SLOW_SAMPLES = 0.02, 4, 2048
#: The shares of that lower rate up to which its modes are taken, and from which those of the higher rate are.
SLOW_TOP, FAST_BOTTOM = 0.36, 0.25


@dataclass(frozen=True)
class IdentifiedModes:
    """Modes in rising order. Each array has one entry a mode.

    Attributes
    ----------
    frequency_errors_hz : standard errors, from the scatter within the record.
    damping : as a share of critical.
    shapes : complex, shape (n_modes, n_channels), scaled so that the largest entry is 1.
    strengths : how far each stands out of the noise, from 0 to 1.
    stability : the share of the model orders in which it was found.
    dropped : how many poles were left out, by reason.
    """

    frequencies_hz: np.ndarray
    frequency_errors_hz: np.ndarray
    damping: np.ndarray
    shapes: np.ndarray
    strengths: np.ndarray
    stability: np.ndarray
    dropped: dict[str, int]

    def __len__(self) -> int:
        return len(self.frequencies_hz)

    def joined(self, faster: "IdentifiedModes") -> "IdentifiedModes":
        """With those of `faster` that are not among these."""
        near = np.abs(np.log(faster.frequencies_hz[:, None] / self.frequencies_hz)) < 2 * SAME_FREQUENCY + self.damping
        new = ~(near & (mac(faster.shapes, self.shapes) > 0.5)).any(axis=1)
        names = [field.name for field in fields(self) if field.name != "dropped"]
        arrays = {name: np.concatenate([getattr(self, name), getattr(faster, name)[new]]) for name in names}
        order = arrays["frequencies_hz"].argsort()
        dropped = {reason: count + faster.dropped[reason] for reason, count in self.dropped.items()}
        return IdentifiedModes(**{name: array[order] for name, array in arrays.items()}, dropped=dropped)


def identify_modes(
    x: np.ndarray, sample_rate_hz: float, band_hz: tuple[float, float] | None = None, order: int | None = None
) -> IdentifiedModes:
    """Identify modes from ambient vibration, by stochastic subspace identification.

    Parameters
    ----------
    x : array, shape (n_channels, n_samples)
    band_hz : where to look. Default: 0.5% to 40% of the rate.
    order : take the plausible poles of this one model order, which is quicker, instead of the stable ones.
    """
    x = np.atleast_2d(np.asarray(x, float))
    low_hz, high_hz = band_hz or (0.005 * sample_rate_hz, 0.4 * sample_rate_hz)
    if not 0 <= low_hz < high_hz <= sample_rate_hz / 2:
        raise InputError(f"band_hz: it must be low,high below half the rate of {sample_rate_hz:g} Hz. Correct it.")
    if x.ndim != 2 or x.shape[1] < FEWEST_SAMPLES or not np.isfinite(x).all() or not np.ptp(x, axis=1).any():
        raise InputError(
            f"x: modes need finite samples that vary, as channels × samples with {FEWEST_SAMPLES} samples or more, "
            f"and its shape is {x.shape}. Give a longer record with no gaps."
        )
    factor = max(1, int(min(0.4 * sample_rate_hz / high_hz, x.shape[1] / FEWEST_SAMPLES)))
    # Drift would otherwise set a channel's scale.
    x = (x - x[:, :1]).astype(np.float32)
    x = band_pass(x, sample_rate_hz, (max(low_hz, 1e-5 * sample_rate_hz) / 2, 0.4999 * sample_rate_hz))
    return _in_band(_thinned(x, factor), sample_rate_hz / factor, low_hz, high_hz, order)


def _in_band(x: np.ndarray, rate_hz: float, low_hz: float, high_hz: float, order: int | None) -> IdentifiedModes:
    if order or low_hz >= SLOW_SHARE * rate_hz or x.shape[1] < SLOWER * SLOW_SAMPLES:
        return _at_one_rate(x, rate_hz, low_hz, high_hz, order)
    slow_hz = rate_hz / SLOWER
    slow = _in_band(_thinned(x, SLOWER), slow_hz, low_hz, min(high_hz, SLOW_TOP * slow_hz), None)
    return slow.joined(_at_one_rate(x, rate_hz, FAST_BOTTOM * slow_hz, high_hz, None))


def _at_one_rate(x: np.ndarray, rate_hz: float, low_hz: float, high_hz: float, order: int | None) -> IdentifiedModes:
    subspace = Subspace(_levelled(x))
    shrunk = min(1, subspace.most_order / ORDERS[-1])
    orders = [min(order, subspace.most_order)] if order else [2 * int(each * shrunk / 2) for each in ORDERS]
    dropped = dict.fromkeys(("outside the band", "implausible damping", "too weak", "unstable"), 0)
    fits = [subspace.poles(each) for each in orders]
    plausible = [_plausible(poles, low_hz / rate_hz, high_hz / rate_hz, dropped) for poles in fits]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(poles, name)[kept] for poles, kept in zip(fits, plausible, strict=True)])

    frequencies, damping, shapes, strengths = map(joined, ("frequencies", "damping", "shapes", "strengths"))
    errors = np.concatenate([subspace.errors(poles, kept) for poles, kept in zip(fits, plausible, strict=True)])
    fit = np.repeat(np.arange(len(fits)), list(map(len, plausible)))
    groups = stable_groups(frequencies, damping, shapes, strengths, fit, LEAST_STABILITY * len(fits))
    dropped["unstable"] = len(fit) - sum(map(len, groups))

    def medians(values: np.ndarray) -> np.ndarray:
        return np.array([np.median(values[group]) for group in groups])

    shapes = shapes[[group[0] for group in groups]]
    return IdentifiedModes(
        rate_hz * medians(frequencies),
        rate_hz * medians(frequencies * errors),
        medians(damping),
        shapes / np.take_along_axis(shapes, np.abs(shapes).argmax(axis=1)[:, None], axis=1),
        medians(strengths),
        np.array([len(group) / len(fits) for group in groups]),
        dropped,
    )


def mac(shapes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The modal assurance criterion of each pair of shapes: 1 if alike, 0 if orthogonal. Shape (n, n_others)."""
    first, second = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (shapes, others))
    return np.abs(first.conj() @ second.T) ** 2


def stable_groups(
    frequencies: np.ndarray,
    damping: np.ndarray,
    shapes: np.ndarray,
    strengths: np.ndarray,
    fits: np.ndarray,
    fewest: float,
    tolerance: float = SAME_FREQUENCY,
) -> list[np.ndarray]:
    """Groups of like poles, at most one from each fit, in rising order. The first of each is its most typical."""
    apart = np.abs(np.log(frequencies[:, None] / frequencies)) / (tolerance + np.minimum.outer(damping, damping) / 2)
    unlike = (1 - mac(shapes, shapes)) / (1 - SAME_SHAPE)
    closeness = np.where((apart < 1) & (unlike < 1), 1 - (apart + unlike) / 4, 0) * strengths
    groups = []
    while closeness.any():
        centre = int(closeness.sum(axis=1).argmax())
        near = np.argsort(-closeness[centre], kind="stable")[: np.count_nonzero(closeness[centre])]
        group = near[np.sort(np.unique(fits[near], return_index=True)[1])]
        if len(group) >= fewest:
            groups.append(group)
        # A mode that some orders split in two is still one mode.
        taken = near if len(group) >= fewest else [centre]
        closeness[taken], closeness[:, taken] = 0, 0
    return sorted(groups, key=lambda group: np.median(frequencies[group]))


def _plausible(poles: Poles, low: float, high: float, dropped: dict[str, int]) -> np.ndarray:
    kept = np.ones(len(poles.values), bool)
    for reason, passes in (
        ("outside the band", (poles.frequencies >= low) & (poles.frequencies <= high)),
        ("implausible damping", (poles.damping > DAMPING_RANGE[0]) & (poles.damping < DAMPING_RANGE[1])),
        ("too weak", poles.strengths > LEAST_STRENGTH),
    ):
        dropped[reason] += int((kept & ~passes).sum())
        kept &= passes
    return np.flatnonzero(kept)


def _thinned(x: np.ndarray, factor: int) -> np.ndarray:
    """At a lower rate, by cutting the spectrum: a filter's slope would add poles of its own."""
    n_kept = x.shape[1] // factor
    return x if factor == 1 else fft.irfft(fft.rfft(x[:, : n_kept * factor]), n_kept)


def _levelled(x: np.ndarray, n_run: int = 512) -> np.ndarray:
    """Loud stretches turned down by a slow gain that all channels share, so that one lorry is not the whole record."""
    n_runs = x.shape[1] // n_run
    powers = x[:, : n_runs * n_run].reshape(len(x), n_runs, n_run).var(axis=2).astype(float)
    levels = (powers / (powers.mean(axis=1, keepdims=True) + 1e-300)).mean(axis=0)
    around = np.pad(levels, 1, mode="edge")
    gains = (np.maximum(levels, np.maximum(around[:-2], around[2:]) / 2) + np.median(levels) + 1e-12) ** -0.5
    return x * np.interp(np.arange(x.shape[1]), (np.arange(n_runs) + 0.5) * n_run, gains).astype(np.float32)
