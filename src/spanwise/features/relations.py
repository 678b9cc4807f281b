"""Sensor faults that show only against the other sensors.

Damage changes some frequencies. These faults change all of them in one simple way, so each is confirmed by undoing
it: a structure that has changed is not made familiar again by a gain, a delay or an exchange of two cables.
"""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np

from spanwise.features.bands import BINS_PER_BAND, extreme
from spanwise.features.quality import Fault
from spanwise.records.stored import Array, Stored

#: How far past the training windows a statistic must go.
MARGIN = 1.3
MIN_GAIN_DB = 4.5
MIN_REGAINED = 0.25
#: A detached sensor keeps less than this share of its usual agreement with the others.
DETACHED_SHARE = 0.2
#: Unrelated signals stay under this squared coherence.
CHANCE_COHERENCE = 2.4 / BINS_PER_BAND
#: A level that is off by this much counts like a whole unit of coherence.
LEVEL_UNIT_DB = 10.0
N_SWAP_SUSPECTS = 4
#: Exchanging two channels must cut the misfit of both to this share.
SWAP_SHARE = 0.7

#: Each channel's misfit once a fault is undone, the channels at fault, and the fault.
Undone = tuple[np.ndarray, list[int], Fault]


class Pattern(Stored):
    """The usual coherence, shape (n_bands, n_channels, n_channels), and levels, shape (n_bands, n_channels).

    `turns`, shape (n_delays, n_bands), holds the phases that undo each delay.
    """

    coherence: Array
    levels_db: Array
    turns: Array

    def misfits(
        self, coherence: np.ndarray, levels_db: np.ndarray, kept: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """How far each of the `kept` channels is from the pattern."""
        off = (coherence - self.coherence)[..., kept, :][..., kept]
        shifts = _centred((levels_db - self.levels_db)[..., kept]) / LEVEL_UNIT_DB
        return (np.vecdot(off, off).real / (off.shape[-1] - 1) + shifts**2).mean(axis=-2)

    def gains_db(self, levels_db: np.ndarray) -> np.ndarray:
        """Each channel's shift over all bands, against the other channels."""
        n_channels = levels_db.shape[-1]
        return np.median(_centred(levels_db - self.levels_db), axis=-2) * n_channels / (n_channels - 1)

    def agreement(self, coherence: np.ndarray) -> np.ndarray:
        """How far each channel keeps its phases to the others, by band. Its real part sums to about 1."""
        return np.vecdot(self.coherence, coherence) / (
            np.vecdot(self.coherence, self.coherence).real.sum(axis=0) + 1e-12
        )

    def regained(self, agreement: np.ndarray) -> np.ndarray:
        """The agreement that each channel gains from its best delay and sign."""
        return np.abs((self.turns @ agreement).real).max(axis=-2) - agreement.real.sum(axis=-2)


class Relations(Stored):
    """A pattern, and how far each channel strays from it in sound windows of any known state."""

    pattern: Pattern
    misfit_limits: Array
    gain_limits_db: Array
    regained_limits: Array
    lowest_agreements: Array
    #: The channels that always move with some other one. A strain gauge beside accelerometers may not.
    attached: Array

    @classmethod
    def learn(cls, coherence: np.ndarray, power: np.ndarray, bins: tuple[int, int], sets: np.ndarray) -> "Relations":
        highest = partial(extreme, sets=sets)
        levels_db = 10 * np.log10(power)
        centres = (np.arange(power.shape[1]) + 0.5) * BINS_PER_BAND + bins[0]
        # In windows: steps of a tenth of the shortest period, for as long as a band stays coherent.
        delays = np.arange(-4 * bins[1] // BINS_PER_BAND, 4 * bins[1] // BINS_PER_BAND) / (10 * bins[1])
        turns = np.exp(2j * np.pi * np.outer(delays, centres)).astype(np.complex64)
        pattern = Pattern(
            coherence=coherence.mean(axis=0).astype(np.complex64), levels_db=levels_db.mean(axis=0), turns=turns
        )
        agreement = pattern.agreement(coherence)
        return cls(
            pattern=pattern,
            misfit_limits=highest(pattern.misfits(coherence, levels_db)),
            gain_limits_db=np.maximum(MIN_GAIN_DB, MARGIN * highest(np.abs(pattern.gains_db(levels_db)))),
            regained_limits=np.maximum(MIN_REGAINED, MARGIN * highest(pattern.regained(agreement))),
            attached=-highest(-_shared(coherence)) > 1.5 * CHANCE_COHERENCE,
            lowest_agreements=-highest(-agreement.real.sum(axis=1)),
        )

    def check(self, coherence: np.ndarray, power: np.ndarray) -> np.ndarray:
        """A `Fault` for each window and channel."""
        levels_db, agreement = 10 * np.log10(power), self.pattern.agreement(coherence)
        gains_db, regained = self.pattern.gains_db(levels_db), self.pattern.regained(agreement)
        suspect = (np.abs(gains_db) > self.gain_limits_db) | (regained > self.regained_limits)
        suspect |= self.pattern.misfits(coherence, levels_db) > self.misfit_limits
        suspect |= self.attached & (agreement.real.sum(axis=1) < DETACHED_SHARE)
        faults = np.zeros(suspect.shape, np.uint8)
        for window in np.flatnonzero(suspect.any(axis=1)):
            seen = coherence[window], levels_db[window]
            explanations = [
                *self._swaps(*seen),
                *self._delays(*seen, agreement[window]),
                *self._gains(*seen, gains_db[window]),
            ]
            confirmed = [each for each in explanations if (each[0] <= MARGIN * self.misfit_limits).all()]
            if confirmed:
                _, channels, fault = min(confirmed, key=lambda each: each[0].sum())
                faults[window, channels] = fault
            elif (channel := self._detached(*seen)) is not None:
                faults[window, channel] = Fault.DETACHED
        return faults

    def _swaps(self, coherence: np.ndarray, levels_db: np.ndarray) -> Iterator[Undone]:
        as_is = self.pattern.misfits(coherence, levels_db)
        for pair in map(list, combinations(np.argsort(-as_is / self.misfit_limits)[:N_SWAP_SUSPECTS].tolist(), 2)):
            order = np.arange(len(as_is))
            order[pair] = pair[::-1]
            after = self.pattern.misfits(coherence[:, order][:, :, order], levels_db[:, order])
            if (after[pair] < SWAP_SHARE * as_is[pair]).all() and (as_is[pair] > self.misfit_limits[pair]).any():
                yield after, pair, Fault.SWAPPED

    def _delays(self, coherence: np.ndarray, levels_db: np.ndarray, agreement: np.ndarray) -> Iterator[Undone]:
        regained = self.pattern.regained(agreement)
        channel = int(np.argmax(regained * (regained > self.regained_limits)))
        restored = regained[channel] + agreement[:, channel].real.sum()
        if regained[channel] > self.regained_limits[channel] and restored > max(0.5, self.lowest_agreements[channel]):
            turned = (self.pattern.turns @ agreement[:, channel]).real
            best = np.abs(turned).argmax()
            undo = np.ones(agreement.shape, complex)
            undo[:, channel] = self.pattern.turns[best] * np.sign(turned[best])
            yield (
                self.pattern.misfits(coherence * undo[:, :, None] * undo[:, None].conj(), levels_db),
                [channel],
                Fault.OUT_OF_STEP,
            )

    def _gains(self, coherence: np.ndarray, levels_db: np.ndarray, gains_db: np.ndarray) -> Iterator[Undone]:
        channel = int(np.argmax(np.abs(gains_db) * (np.abs(gains_db) > self.gain_limits_db)))
        shifts_db = _centred(levels_db - self.pattern.levels_db)[:, channel]
        in_nearly_every_band = np.mean(shifts_db * gains_db[channel] > 0) > 0.85
        if abs(gains_db[channel]) > self.gain_limits_db[channel] and in_nearly_every_band:
            undone = levels_db - gains_db * (np.arange(len(gains_db)) == channel)
            yield self.pattern.misfits(coherence, undone), [channel], Fault.RESCALED

    def _detached(self, coherence: np.ndarray, levels_db: np.ndarray) -> int | None:
        """A channel that shares nothing with the others any more, while they are as usual among themselves."""
        alone = self.attached & (_shared(coherence) < CHANCE_COHERENCE)
        if len(alone) < 3 or alone.sum() != 1:
            return None
        as_usual = self.pattern.misfits(coherence, levels_db, ~alone) <= MARGIN * self.misfit_limits[~alone]
        return int(alone.argmax()) if as_usual.all() else None


def _shared(coherence: np.ndarray) -> np.ndarray:
    """Each channel's squared coherence, over all bands, with the channel that it follows best."""
    return np.square(np.abs(coherence)).mean(axis=-3).max(axis=-1)


def _centred(levels_db: np.ndarray) -> np.ndarray:
    return levels_db - levels_db.mean(axis=-1, keepdims=True)
