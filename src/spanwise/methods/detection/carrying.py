"""What a model that carries a detector offers."""

from abc import ABC, abstractmethod

import numpy as np
import pandas as pd

from spanwise.features.preparation import Preparation
from spanwise.methods.detection.alarming import Alarming
from spanwise.methods.detection.alarms import AlarmRule
from spanwise.methods.detection.detector import Detector
from spanwise.methods.detection.learning import learn_detector
from spanwise.methods.detection.lookout import Lookout, with_healthy_shots
from spanwise.methods.detection.sensitivity import detection_curves
from spanwise.methods.detection.settings import DetectionSettings
from spanwise.methods.memory import Memory
from spanwise.records import InputError, Records


class Carrying(Alarming, ABC):
    _lookout: Lookout | None

    @property
    @abstractmethod
    def detector(self) -> Detector | None:
        """What the default learnt of the modes in a reference of several recordings."""

    @property
    @abstractmethod
    def preparation(self) -> Preparation: ...

    @property
    @abstractmethod
    def scales(self) -> np.ndarray:
        """Each channel's usual RMS, shape (n_channels, 1)."""

    @property
    def modes(self) -> pd.DataFrame:
        """The reference's modes: `frequency_hz`, its `sd_hz`, `damping`, and the shape at each channel."""
        if not self.detector:
            return pd.DataFrame(columns=["mode", "frequency_hz", "sd_hz", "damping"])
        return self.detector.reader.modes.to_frame(self.preparation.names, self.scales)

    @property
    def alarm_rule(self) -> AlarmRule:
        return self.detector.rule if self.detector else AlarmRule()

    def detectability(self) -> pd.DataFrame:
        """Probability of detection: the share of single records that are novel, by drop in frequency and by mode.

        The index is the drop, such as 0.02. The column ``all`` is for all modes together.
        """
        if not self.detector:
            raise InputError(
                "detectability: the model tracks no modes. Adapt the default to a reference of six or more "
                "recordings, each of two windows or more."
            )
        return detection_curves(self.detector)

    def _next_detector(
        self, reference: Records, memory: Memory, settings: object, conditions: tuple[str, ...] | None
    ) -> tuple[Detector | None, str]:
        """The detector once adapted: a new reference gives a new one. Also a line for the log, or an empty one."""
        detector, said = self.detector, ""
        if not (isinstance(settings, DetectionSettings) and settings.detect):
            return None, said
        if len(reference):
            detector, said = learn_detector(reference, memory, conditions, settings.weather_shift)
        elif self._lookout and memory.preparation != self.preparation:
            detector = self._lookout.without_channels(memory.preparation.names)
            said = "A channel was dropped, so mode shapes are no longer checked. Give the reference again for that."
        return detector and with_healthy_shots(detector, memory), said
