"""One specimen as a model knows it: its baseline, and its labelled records turned into examples."""

from typing import Protocol

import numpy as np

from spanwise.features.examples import evenly
from spanwise.features.preparation import Preparation
from spanwise.features.quality import Fault
from spanwise.features.wave_baseline import Baseline, Observation, WaveSettings, learn_baseline
from spanwise.features.wave_records import Wave, layout_of, open_row, positions_of, read_wave
from spanwise.methods.detection.alarms import AlarmRule, row_seconds
from spanwise.methods.gathering import covariate_values
from spanwise.methods.roles import HEALTHY, Classes, Label, labels_of
from spanwise.methods.ultrasonic.examples import OWN, Examples
from spanwise.methods.ultrasonic.knowledge import novelty
from spanwise.records import InputError, Records
from spanwise.records.stored import Array, Stored

REFERENCE_EXAMPLES = 8


class Lens(Protocol):
    """What sets a method's features apart. An anchor is whatever it keeps of a specimen's reference."""

    def anchor(self, waves: list[Wave], reference: Records) -> np.ndarray: ...

    def features(self, observation: Observation, anchor: np.ndarray | None, row: Records) -> np.ndarray: ...


class Specimen(Stored):
    """Without a reference there is only the `layout`. `covariates` are the reference's, by `covariate_names`."""

    layout: Preparation
    baseline: Baseline | None = None
    anchor: Array | None = None
    covariate_names: tuple[str, ...] = ()
    covariates: Array | None = None
    rule: AlarmRule | None = None

    @property
    def channels(self) -> list[str]:
        return self.baseline.names if self.baseline else self.layout.names

    def observe(self, record: Records) -> Observation:
        span = open_row(record)
        if self.baseline:
            return self.baseline.observe(self.baseline.read(span))
        return Observation.alone(read_wave(span, self.layout))

    def examples(
        self, records: Records, lens: Lens, number: int, severity: str | None, log: list[str]
    ) -> list[Examples]:
        """One for each labelled record. Those that cannot be learnt from go to `log`."""
        labels, positions = labels_of(records), positions_of(records)
        severities = covariate_values(records, [severity or ""])[:, 0]
        examples = []
        for row, source in enumerate(records.sources):
            record = records[row]
            try:
                seen = self.observe(record)
            except InputError as error:
                log.append(str(error))
                continue
            if seen.wave.faults.all():
                log.append(f"{source.name}: set aside, for a sensor fault ({Fault(seen.wave.faults[0]).words}).")
                continue
            features = lens.features(seen, self.anchor, record)
            examples.append(_example(seen, features, labels[row], number, positions[row], severities[row]))
        return examples


def meet(
    reference: Records, others: Records, lens: Lens, settings: WaveSettings, number: int, log: list[str]
) -> tuple[Specimen, list[Examples]]:
    """A specimen from its reference, if it has one, and some references as examples of no change."""
    if not len(reference):
        return Specimen(layout=layout_of(open_row(others), settings.channels)), []
    baseline, waves, problems = learn_baseline(reference, settings)
    log += problems
    shown = evenly(len(waves), REFERENCE_EXAMPLES).tolist()
    # Only the adapted specimen raises alarms. Each of its references is judged against the others.
    places = range(len(waves)) if number == OWN else shown
    novelties = []
    held_out: dict[int, Observation] = {}
    for place in places:
        seen = baseline.observe(waves[place], skipped=place)
        novelties.append(novelty(seen, baseline, None))
        held_out |= {place: seen} if place in shown else {}
    times_s = np.sort(row_seconds(reference.to_frame()))[evenly(len(reference), len(novelties))]
    specimen = Specimen(
        layout=baseline.layout,
        baseline=baseline,
        anchor=lens.anchor(waves, reference),
        covariate_names=tuple(reference.covariates),
        covariates=covariate_values(reference, reference.covariates),
        rule=AlarmRule.learn(np.array(novelties), times_s) if number == OWN else None,
    )
    examples = []
    for seen in held_out.values():
        examples.append(
            _example(seen, lens.features(seen, specimen.anchor, reference[0]), None, number, np.nan, np.nan)
        )
    return specimen, examples


def stand_in_reference(labelled: Records, healthy: Label | None) -> tuple[Records, Records]:
    """Split off the earliest third of the healthy records, or of the earliest state's, to serve as the reference."""
    labels, in_order = labels_of(labelled), np.argsort(positions_of(labelled), kind="stable")
    named = Classes.name([*labels, *([] if healthy is None else [healthy])], healthy, has_reference=False)
    classes = named.indices(labels)
    sound = named.indices([named.healthy])[0] if named.healthy is not None else -1
    if sound not in classes:
        if healthy is not None or np.isnan(positions_of(labelled)).any():
            raise InputError(
                f"{labelled.sources[0].name}: its specimen has no reference, and no record labelled "
                f"{healthy or HEALTHY!r}. Give its first records the role `reference`."
            )
        sound = classes[in_order[0]]
    candidates = in_order[classes[in_order] == sound]
    chosen = np.isin(np.arange(len(labelled)), candidates[: max(1, len(candidates) // 3)])
    return labelled[chosen], labelled[~chosen]


def _example(
    seen: Observation, features: np.ndarray, label: Label | None, number: int, position: float, severity: float
) -> Examples:
    return Examples(
        features=features[None],
        indices=seen.indices[None],
        distances=np.array([seen.distance]),
        labels=(label,),
        specimens=np.array([number]),
        positions=np.array([position], float),
        severities=np.array([severity], float),
    )
