"""The checks that need to know what this structure's sound records look like."""

import numpy as np

from spanwise.features.bands import coherence_and_power, whole_bands
from spanwise.features.examples import evenly
from spanwise.features.noise import SNR_STEPS_DB, NoiseFloor
from spanwise.features.preparation import Preparation
from spanwise.features.quality import Fault
from spanwise.features.relations import Relations
from spanwise.records.stored import Stored

#: Coherences grow with the square of the channels, so this bounds windows × channels².
MOST_PAIRS = 100_000


class Guard(Stored):
    """Finds noise on all channels, and faults that show only between channels. Either part may be off."""

    bins: tuple[int, int] | None = None
    noise: NoiseFloor | None = None
    relations: Relations | None = None

    @classmethod
    def learn(cls, sets: list[np.ndarray], preparation: Preparation, noise: bool, sensors: bool) -> "Guard":
        """Learn from sets of prepared windows that between them show every known state."""
        bins = whole_bands(preparation.n_samples, preparation.sample_rate_hz, preparation.band_hz)
        if not (bins and (noise or sensors)):
            return cls()
        n_channels = len(preparation.channels)
        most = max(16, MOST_PAIRS // n_channels**2 // len(sets))
        parts = [coherence_and_power(windows[evenly(len(windows), most)], bins) for windows in sets if len(windows)]
        coherence, power = map(np.concatenate, zip(*parts, strict=True))
        numbers = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        return cls(
            bins=bins,
            noise=NoiseFloor.learn(power, numbers) if noise else None,
            relations=Relations.learn(coherence, power, bins, numbers) if sensors and n_channels > 1 else None,
        )

    def check(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `Fault` for each window and channel, and each window's added noise as an SNR in dB."""
        faults, snr_db = np.zeros(windows.shape[:2], np.uint8), np.full(len(windows), np.inf)
        if self.bins:
            coherence, power = coherence_and_power(windows, self.bins)
            if self.noise:
                snr_db = self.noise.snr_db(power)
                faults[snr_db == SNR_STEPS_DB[-1]] = Fault.NOISE_ONLY
            # Noise on every channel spoils all their relations, and is no one sensor's fault.
            if self.relations and (quiet := np.isinf(snr_db)).any():
                faults[quiet] = self.relations.check(coherence[quiet], power[quiet])
        return faults, snr_db
