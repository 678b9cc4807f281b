"""The features of the paper's classical baselines, and of two controls."""

import numpy as np
from pydantic import Field

from spanwise import dsp
from spanwise.features.wave_baseline import Observation
from spanwise.features.wave_indices import compressed
from spanwise.features.wave_records import Wave, positions_of, seconds_of
from spanwise.methods.ultrasonic.model import StagedModel, StagedSettings
from spanwise.records import InputError, Records


class PacketSettings(StagedSettings):
    level: int = Field(3, ge=1, le=6, description="The depth of the db4 packet tree: 2**level bands.")
    relative: bool = Field(False, description="Each band's energy in dB against the reference, not its share.")


class PacketModel(StagedModel):
    """Wavelet packet energy. The paper's shares discard attenuation and take no reference."""

    @property
    def needs_reference(self) -> bool:
        return self.settings.relative

    def anchor(self, waves: list[Wave], reference: Records) -> np.ndarray:
        return np.mean([self._packets(wave).energy for wave in waves], axis=0)

    def features(self, observation: Observation, anchor: np.ndarray | None, row: Records) -> np.ndarray:
        packets = self._packets(observation.wave)
        if self.settings.relative:
            return 10 * np.log10(packets.energy / anchor + 1e-12)[observation.sound].mean(axis=0)
        return packets.fractions[observation.sound].mean(axis=0)

    def _packets(self, wave: Wave) -> dsp.PacketEnergy:
        return dsp.packet_energy(wave.samples, wave.sample_rate_hz, self.settings.level)


class EnergyModel(StagedModel):
    """The wave's energy against the reference's, and nothing else."""

    def features(self, observation: Observation, anchor: np.ndarray | None, row: Records) -> np.ndarray:
        return compressed(observation.indices)[:1]


class ElapsedModel(StagedModel):
    """How long after the reference a record was made, and nothing of its signal."""

    def anchor(self, waves: list[Wave], reference: Records) -> np.ndarray:
        return _clock(reference).min(keepdims=True)

    def features(self, observation: Observation, anchor: np.ndarray | None, row: Records) -> np.ndarray:
        return _clock(row) - anchor


def _clock(records: Records) -> np.ndarray:
    clock = seconds_of(records)
    clock = positions_of(records) if np.isnan(clock).any() else clock
    if np.isnan(clock).any():
        raise InputError(f"{records.sources[0].name}: it has no time or order. Add one of those columns.")
    return clock
