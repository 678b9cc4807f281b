"""The family of ultrasonic methods: learn the stages from other specimens, and judge against this one's reference."""

from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from spanwise.features.wave_baseline import Observation, WaveSettings
from spanwise.features.wave_indices import compressed
from spanwise.features.wave_records import Wave
from spanwise.methods.conditions import outside_conditions
from spanwise.methods.detection.alarming import Alarming
from spanwise.methods.detection.alarms import AlarmRule
from spanwise.methods.gathering import covariate_values
from spanwise.methods.model import Data, Model, Settings, as_records
from spanwise.methods.roles import Classes, Label, one_structure, reference_label, sort_roles
from spanwise.methods.ultrasonic.answers import Answer, tabulate
from spanwise.methods.ultrasonic.committee import learn_severity
from spanwise.methods.ultrasonic.examples import OWN, Examples, Lesson, ordered_classes
from spanwise.methods.ultrasonic.history import follow
from spanwise.methods.ultrasonic.knowledge import Knowledge, novelty
from spanwise.methods.ultrasonic.specimen import Specimen, meet, stand_in_reference
from spanwise.methods.verdicts import Vocabulary
from spanwise.records import Diagnosis, InputError, Records, progress
from spanwise.records.stored import Stored

MAX_EXAMPLES = 20_000
#: A numeric column whose name begins so is the severity, unless the settings name another.
SEVERITY_NAMES = ("severity", "crack", "damage")


class StagedSettings(WaveSettings, Settings):
    stages: tuple[Label, ...] | None = Field(
        None, description="The labels from sound to broken. Default: by `order` or `time`, else by distance."
    )
    conditions: tuple[str, ...] | None = Field(
        None, description="The covariates whose range is checked. Default: temperature, humidity and wind."
    )

    @field_validator("stages")
    @classmethod
    def _distinct(cls, stages: tuple[Label, ...] | None) -> tuple[Label, ...] | None:
        if stages is not None and not 2 <= len(set(Classes(stages, None).indices(list(stages)))) == len(stages):
            raise ValueError("give two or more labels, each once")
        return stages


class UltrasonicSettings(StagedSettings):
    severity: str | None = Field(
        None, description="A numeric column to estimate too. Default: one named like crack_mm or severity."
    )


class Learnt(Stored):
    """`specimen` is the adapted one, or until then only the source's channels and rate."""

    specimen: Specimen
    adapted: bool = False
    structure: str | None = None
    healthy: Label | None = None
    severity: str | None = None
    source: Examples | None = None
    references: Examples | None = None
    shots: Examples | None = None
    knowledge: Knowledge | None = None
    log: tuple[str, ...] = ()


class StagedModel(Alarming, Model):
    """A model that judges whole sweeps or bursts. A method's class says which features its stager is given."""

    state_type = Learnt

    @property
    def needs_reference(self) -> bool:
        """Whether its features compare a record with the specimen's reference."""
        return True

    def anchor(self, waves: list[Wave], reference: Records) -> np.ndarray:
        """What the method keeps of a specimen's reference, beyond the baseline that all of them have."""
        return np.zeros(0)

    def features(self, observation: Observation, anchor: np.ndarray | None, row: Records) -> np.ndarray:
        """What the stager sees of one record."""
        return compressed(observation.indices)

    def fit(self, source: Data) -> Self:
        """Learn the stages from other specimens' labelled records, each against its own reference."""
        return self._taught(self._gather(as_records(source)))

    def adapt(self, reference: Data | None = None, shots: Data | None = None, unlabelled: Data | None = None) -> Self:
        roles = sort_roles(*(None if data is None else as_records(data) for data in (reference, shots, unlabelled)))
        before: Learnt | None = self._state
        was_adapted = bool(before and before.adapted)
        structure = one_structure(roles, before.structure if before else None)
        healthy = before.healthy if before and before.healthy is not None else self._named_healthy
        healthy_rows, labelled, log = roles.reference, roles.shots, []
        if self.needs_reference and not len(healthy_rows) and not was_adapted:
            if not len(labelled):
                raise InputError(
                    f"{self.method.name}: it compares with a reference. Give this specimen's healthy records."
                )
            healthy_rows, labelled = stand_in_reference(labelled, healthy)
            log.append(f"reference: none was given, so the first {len(healthy_rows)} of the shots stand in for it.")
        changes: dict[str, Any] = {
            "adapted": True,
            "structure": structure,
            "healthy": reference_label(healthy_rows) if healthy is None else healthy,
            "severity": (before and before.severity) or self._severity_in(labelled),
        }
        if len(healthy_rows) or (len(labelled) and not was_adapted):
            specimen, references = meet(healthy_rows, labelled, self, self.settings, OWN, log)
            changes |= {"specimen": specimen, "references": _joined(references)}
        elif before is None:
            raise InputError(f"{self.method.name}: there is nothing to learn from. Give a reference or shots.")
        state = before.model_copy(update=changes) if before else Learnt(**changes)
        if missing := set(self.settings.conditions or ()) - set(state.specimen.covariate_names):
            raise InputError(f"conditions: the reference has no numeric column {missing.pop()!r}. Correct the name.")

        new = state.specimen.examples(labelled, self, OWN, state.severity, log)
        if len(labelled) and not new:
            raise InputError(log[-1])
        # Earlier shots stay as they were described, against the reference of their day.
        state = state.model_copy(update={"shots": _joined([state.shots, *new]), "log": tuple(log)})
        lacks_healthy = state.knowledge and state.knowledge.healthy is None and state.references
        return self._taught(state) if new or lacks_healthy else type(self)(self.method, self.settings, state)

    def predict(self, records: Data) -> Diagnosis:
        records, state = as_records(records), self._ready
        answers, errors = [], {}
        with progress.task("Diagnosing", len(records)) as advance:
            for row in range(len(records)):
                try:
                    answers.append(self._answer(records[row], row))
                except InputError as error:
                    errors[row] = str(error)
                advance(1)
        if errors and not answers:
            raise InputError(errors[0])
        specimen = state.specimen
        words = Vocabulary(tuple(self.classes), self.healthy, specimen.channels, specimen.layout.window_s)
        return tabulate(records, answers, errors, self._outside(records), words)

    def follow(self, diagnosis: Diagnosis, warn_at: Label | None = None) -> pd.DataFrame:
        """Filter a specimen's diagnosis over its history: each row's answer uses that row and earlier ones only.

        Parameters
        ----------
        diagnosis : what `predict` gave. Rows are taken by `order`, else by `time`, else as they come.
        warn_at : the stage at which cracking begins. Default: ``III`` if there is one, else the second.

        Returns
        -------
        DataFrame
            The diagnosis's rows, with `filtered` (the stage), `filtered_confidence`, `p_cracking` (that stage or
            a later one) and `warning`, which is true on the row at which that becomes more likely than not.
        """
        knowledge = self._ready.knowledge
        if knowledge is None:
            raise InputError(f"{self.method.name}: it knows no stages to follow. Fit it on labelled specimens first.")
        return follow(diagnosis.to_frame(), knowledge.classes, knowledge.stay, warn_at)

    @property
    def specimen(self) -> Specimen:
        """The channels, rate and baseline that it brings every record to."""
        return self._ready.specimen

    @property
    def alarm_rule(self) -> AlarmRule:
        return (self._state and self._state.specimen.rule) or AlarmRule()

    @property
    def classes(self) -> list[Label]:
        return list(self._state.knowledge.classes) if self._state and self._state.knowledge else []

    @property
    def healthy(self) -> Label | None:
        state = self._state
        if state and state.knowledge:
            return state.knowledge.healthy
        return Classes.name([], state.healthy, bool(state.references)).healthy if state else self.settings.healthy

    @property
    def log(self) -> list[str]:
        return list(self._state.log) if self._state else []

    def describe(self) -> dict[str, str]:
        state: Learnt | None = self._state
        if state is None:
            return {"state": "not fitted or adapted"}
        facts = {"structure": state.structure} if state.structure else {}
        if state.source:
            n_specimens = len(np.unique(state.source.specimens))
            facts["source"] = f"{np.sum(~state.source.is_reference)} labelled records of {n_specimens} specimens"
        if knowledge := state.knowledge:
            counted = zip(knowledge.classes, knowledge.counts, strict=True)
            facts["stages (records)"] = ", ".join(f"{label} ({count})" for label, count in counted)
            facts["stager"] = knowledge.stager.describe()
            if knowledge.severity:
                facts[f"{state.severity}"] = knowledge.severity.describe()
        facts["channels"] = ", ".join(state.specimen.channels)
        facts["record"] = f"{state.specimen.layout.window_s:g} s at {state.specimen.layout.sample_rate_hz:.0f} Hz"
        baseline = state.specimen.baseline
        facts |= baseline.describe() if baseline else {"reference": "none yet"}
        return facts | ({"false alarms": self.alarm_rule.describe()} if state.specimen.rule else {})

    @property
    def _named_healthy(self) -> Label | None:
        stages = self.settings.stages
        return stages[0] if self.settings.healthy is None and stages else self.settings.healthy

    @property
    def _ready(self) -> Learnt:
        if not self._state or (self.needs_reference and not self._state.adapted):
            raise InputError(f"{self.method.name}: the model knows no specimen yet. Adapt it to a reference first.")
        return self._state

    def _severity_in(self, records: Records) -> str | None:
        if not isinstance(self.settings, UltrasonicSettings) or not len(records):
            return None
        if self.settings.severity and self.settings.severity not in records.covariates:
            raise InputError(f"severity: the records have no numeric column {self.settings.severity!r}. Correct it.")
        found = (name for name in records.covariates if name.lower().startswith(SEVERITY_NAMES))
        return self.settings.severity or next(found, None)

    def _gather(self, source: Records) -> Learnt:
        """The examples of every specimen in `source`."""
        has_label = np.array([label is not None for label in source.column("label")], bool) & ~source.is_reference
        if not 0 < has_label.sum() <= MAX_EXAMPLES:
            raise InputError(
                f"source: it has {has_label.sum()} labelled records, and a fit takes 1 to {MAX_EXAMPLES:,}. "
                "Give a manifest with the columns structure, label and role."
            )
        healthy, severity = self._named_healthy, self._severity_in(source)
        healthy = reference_label(source[source.is_reference]) if healthy is None else healthy
        names = np.array([str(name) for name in source.column("structure")])
        examples: list[Examples] = []
        log: list[str] = []
        with progress.task("Reading the specimens", has_label.sum()) as advance:
            for number, name in enumerate(np.unique(names[has_label])):
                reference, labelled = source[(names == name) & source.is_reference], source[(names == name) & has_label]
                if self.needs_reference and not len(reference):
                    reference, labelled = stand_in_reference(labelled, healthy)
                    healthy = reference_label(reference) if healthy is None else healthy
                    log.append(f"{name}: it has no reference, so its first {len(reference)} records stand in for one.")
                specimen, references = meet(reference, labelled, self, self.settings, number, log)
                examples += references + specimen.examples(labelled, self, number, severity, log)
                advance(len(labelled))
        if all(example.is_reference[0] for example in examples):
            raise InputError(log[-1])
        layout = Specimen(layout=specimen.layout)
        return Learnt(specimen=layout, healthy=healthy, severity=severity, source=_joined(examples), log=tuple(log))

    def _taught(self, state: Learnt, **hints: Any) -> Self:
        """The model that has learnt from all the examples in `state`."""
        examples = _joined([state.source, state.references, state.shots])
        assert examples is not None
        classes, knowledge = ordered_classes(examples, state.healthy, self.settings.stages), None
        if len(classes.labels) > 1:
            lesson = Lesson(examples, classes)
            stager = self.method.learn(lesson, self.settings, **hints)
            knowledge = Knowledge.of(lesson, classes, stager, learn_severity(lesson) if state.severity else None)
        elif not state.adapted:
            raise InputError(f"source: all its records are {classes.labels[0]!r}. Add records of another stage.")
        return type(self)(self.method, self.settings, state.model_copy(update={"knowledge": knowledge}))

    def _answer(self, record: Records, row: int) -> Answer:
        state = self._ready
        knowledge, seen = state.knowledge, state.specimen.observe(record)
        probabilities, strangeness, expected, estimates = np.zeros(0), np.nan, False, {}
        if knowledge:
            features = self.features(seen, state.specimen.anchor, record)[None]
            probabilities = knowledge.stager.probabilities(features)[0]
            strangeness = knowledge.range.strangeness(seen.indices) if knowledge.range else np.nan
            expected = probabilities.argmax() in knowledge.silent
            if severity := knowledge.severity:
                values = severity.blend(features)[0, 0] + np.array([0, -severity.reach, severity.reach])
                names = [f"estimated_{state.severity}{end}" for end in ("", "_low", "_high")]
                estimates = dict(zip(names, np.maximum(values, knowledge.least_severity).tolist(), strict=True))
        evidence = np.r_[probabilities, novelty(seen, state.specimen.baseline, knowledge), strangeness]
        return Answer(row, seen.wave.start_s, evidence, seen.wave.faults, seen.silent, expected, estimates)

    def _outside(self, records: Records) -> list[str]:
        specimen = self.specimen
        if specimen.covariates is None:
            return [""] * len(records)
        names = specimen.covariate_names
        return outside_conditions(
            names, specimen.covariates, covariate_values(records, names), self.settings.conditions
        )


def _joined(parts: "list[Any]") -> Examples | None:
    present = [part for part in parts if part]
    return Examples.concat(present) if present else None
