"""The family of methods that cut vibration records into windows and need no source."""

from collections import Counter
from datetime import datetime
from functools import lru_cache, partial
from threading import Lock
from typing import Any, Self

import numpy as np
from pydantic import Field

from spanwise.features.choosing import PreparationSettings
from spanwise.features.guard import Guard
from spanwise.features.preparation import Preparation
from spanwise.methods.conditions import outside_conditions
from spanwise.methods.detection.carrying import Carrying
from spanwise.methods.detection.detector import Detector
from spanwise.methods.detection.lookout import Lookout
from spanwise.methods.detection.pools import FEWEST_WINDOWS
from spanwise.methods.explanation import Explanation, explain
from spanwise.methods.familiarity import MIN_HEALTHY_WINDOWS
from spanwise.methods.gathering import covariate_values
from spanwise.methods.judge import Evidence, Judge
from spanwise.methods.memory import Memory, remember
from spanwise.methods.model import Data, Method, Model, Settings, as_records
from spanwise.methods.roles import Label, sort_roles
from spanwise.methods.scanning import Detecting, Hearing, Scan, Scanner
from spanwise.methods.verdicts import Vocabulary, diagnose
from spanwise.records import Diagnosis, InputError, Records, progress
from spanwise.records.stored import Array, Stored

N_CACHED_REFITS = 32


class WindowedSettings(PreparationSettings, Settings):
    conditions: tuple[str, ...] | None = Field(
        None, description="The covariates whose range is checked. Default: temperature, humidity and wind."
    )
    check_sensors: bool = Field(
        False, description="Name and leave out a sensor that is rescaled, out of step, swapped or detached."
    )
    match_noise: bool = Field(False, description="Judge a noisy record with a model refitted at its noise level.")


class Adapted(Stored):
    memory: Memory
    scales: Array
    judge: Judge
    guard: Guard
    detector: Detector | None = None


class WindowedModel(Carrying, Model):
    """A model that judges windows, pools them by row, and learns again without a sensor that fails."""

    state_type = Adapted

    def __init__(self, method: Method, settings: WindowedSettings, state: Adapted | None = None) -> None:
        super().__init__(method, settings, state)
        self._refitting, self._lookout = Lock(), None
        if state:
            self._refit = lru_cache(N_CACHED_REFITS)(partial(_learn, method, settings, state.memory))
            self._lookout = Lookout(state.detector, state.memory, state.scales) if state.detector else None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.method, self.settings, self._state)

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        roles = sort_roles(*(None if data is None else as_records(data) for data in (reference, shots, unlabelled)))
        memory = remember(roles, self.settings, self.settings.healthy, self._state and self._state.memory)
        self._check(memory)
        with progress.task("Learning", 1):
            every_channel = Hearing(tuple(range(len(memory.preparation.channels))))
            judge = _learn(self.method, self.settings, memory, every_channel)
            known = [memory.reference.windows, memory.shots.windows]
            guard = Guard.learn(known, memory.preparation, self.settings.match_noise, self.settings.check_sensors)
        detector, said = self._next_detector(roles.reference, memory, self.settings, self.settings.conditions)
        memory = memory.model_copy(update={"log": (*memory.log, said)}) if said and said not in memory.log else memory
        adapted = Adapted(memory=memory, scales=memory.scales(), judge=judge, guard=guard, detector=detector)
        return type(self)(self.method, self.settings, adapted)

    def predict(self, records: Data) -> Diagnosis:
        records, adapted = as_records(records), self._adapted
        memory, preparation = adapted.memory, adapted.memory.preparation
        covariates = covariate_values(records, memory.covariates)

        # With no classes to tell apart, single windows are judged only if someone asks for them.
        brief = bool(adapted.detector and not self.classes and not len(adapted.detector.accepted))
        scanned, errors, times = self._scan(records, self._lookout, brief)
        skipped = brief and scanned.found is not None and np.isfinite(scanned.found[:, 0]).any()
        rescan = partial(self._rescan, records) if skipped else None
        if times:
            records = records.with_columns(
                time=[given or times.get(row) for row, given in enumerate(records.column("time"))]
            )
        words = Vocabulary(tuple(self.classes), memory.healthy, preparation.names, preparation.window_s)
        seen = np.concatenate([memory.reference.covariates, memory.shots.covariates])
        seen = np.concatenate([seen, adapted.detector.history.covariates]) if adapted.detector else seen
        outside = outside_conditions(memory.covariates, seen, covariates, self.settings.conditions)
        return diagnose(records, scanned, errors, outside, words, self._lookout, rescan)

    def explain(self, records: Data) -> Explanation | None:
        """The evidence of some records taken together, or None if they have no sound window."""
        adapted = self._adapted
        return explain(as_records(records), adapted.memory, adapted.scales, adapted.judge)

    @property
    def detector(self) -> Detector | None:
        return self._state.detector if self._state else None

    @property
    def scales(self) -> np.ndarray:
        return self._adapted.scales

    @property
    def classes(self) -> list[Label]:
        known = list(self._state.memory.classes) if self._state else []
        # Healthy shots alone name nothing to tell apart, and "healthy" must not be the answer to everything.
        return known if len(known) > 1 else []

    @property
    def healthy(self) -> Label | None:
        return self._state.memory.healthy if self._state else self.settings.healthy

    @property
    def preparation(self) -> Preparation:
        """The channels, rate, band and window that it brings every record to."""
        return self._adapted.memory.preparation

    @property
    def log(self) -> list[str]:
        return list(self._state.memory.log) if self._state else []

    def describe(self) -> dict[str, str]:
        if not self._state:
            return {"state": "not adapted"}
        memory, preparation = self._adapted.memory, self.preparation
        n_shots = Counter(memory.shots.classes.tolist())
        classes = [f"{label} ({n_shots[each] or 'from the reference'})" for each, label in enumerate(memory.classes)]
        return {
            **({"structure": memory.structure} if memory.structure else {}),
            "channels": ", ".join(preparation.names),
            "rate": f"{preparation.sample_rate_hz:g} Hz",
            "band": "{:g} to {:g} Hz".format(*preparation.band_hz),
            "window": f"{preparation.window_s:g} s ({preparation.n_samples} samples)",
            "reference": f"{len(memory.reference)} windows",
            "classes (windows)": ", ".join(classes) or "none",
            "unlabelled": f"{len(memory.unlabelled)} windows",
            **(self.detector.describe() if self.detector else {}),
        }

    @property
    def _adapted(self) -> Adapted:
        if not self._state:
            raise InputError(
                f"{self.method.name}: the model knows no structure yet. Adapt it to a reference or shots first."
            )
        return self._state

    def _scan(
        self, records: Records, lookout: Lookout | None, brief: bool
    ) -> tuple[Scan, dict[int, str], dict[int, datetime]]:
        adapted = self._adapted
        covariates = covariate_values(records, adapted.memory.covariates)

        def assess(
            hearing: Hearing, windows: np.ndarray, rows: np.ndarray, pools: np.ndarray
        ) -> tuple[Evidence, Evidence]:
            return self._judge(hearing).assess(
                windows / adapted.scales[list(hearing.channels)], covariates[rows], pools
            )

        def find(hearing: Hearing, windows: np.ndarray, row: int) -> np.ndarray:
            assert lookout
            return lookout.find(hearing, windows, covariates[row])

        detecting = Detecting(find, lookout.width, FEWEST_WINDOWS, brief) if lookout else None
        scanner = Scanner(self.preparation, len(self.classes), adapted.guard.check, assess, detecting)
        # An extra's compiled code runs its own threads, and may not be entered from two at once.
        return scanner.scan(records, threads=not self.method.extra)

    def _rescan(self, records: Records) -> Scan:
        return self._scan(records, None, False)[0]

    def _judge(self, hearing: Hearing) -> Judge:
        if len(hearing.channels) == len(self.preparation.channels) and np.isinf(hearing.snr_db):
            return self._adapted.judge
        with self._refitting:
            return self._refit(hearing)

    def _check(self, memory: Memory) -> None:
        if len(memory.preparation.channels) < self.method.min_channels:
            raise InputError(
                f"{self.method.name}: it needs {self.method.min_channels} sound channels. Use the method `vibration`."
            )
        if len(memory.classes) < 2 and max(len(memory.reference), len(memory.shots)) < MIN_HEALTHY_WINDOWS:
            raise InputError(
                f"reference: to know what is usual takes {MIN_HEALTHY_WINDOWS} sound windows of "
                f"{memory.preparation.window_s:g} s, and it has fewer. Give more, or set a shorter window_s."
            )
        if missing := set(self.settings.conditions or ()) - set(memory.covariates):
            raise InputError(f"conditions: the records have no numeric column {missing.pop()!r}. Correct the name.")


def _learn(method: Method, settings: WindowedSettings, memory: Memory, hearing: Hearing) -> Judge:
    return method.learn(memory.training(list(hearing.channels), hearing.snr_db, settings.seed), settings)
