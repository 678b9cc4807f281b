"""Protocols: each only says which rows are learnt from and which are scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from spanwise.evaluate.study import Study
from spanwise.features.blocks import open_span
from spanwise.features.choosing import PreparationSettings
from spanwise.methods import Model
from spanwise.methods.gathering import pick_preparation
from spanwise.methods.roles import Roles
from spanwise.methods.ultrasonic import ImageModel, StagedModel
from spanwise.records import InputError, Records

PAPER_TEST_WINDOWS = 200
NOTHING = Records.concat([])

#: From the table of one structure's labelled rows: a mask of those that are scored. Shots come from the rest.
Split = Callable[[pd.DataFrame, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Episode:
    """The rows of one trial. All methods get the same ones."""

    protocol: str
    structure: str
    number: int
    n_shots: int
    source: Records
    reference: Records
    shots: Records
    unlabelled: Records
    test: Records
    #: What a network watches to pick its epoch. Only the sandstone paper's preset has any.
    validation: Records = NOTHING

    def adapt(self, model: Model, unlabelled: bool) -> Model:
        """Fit and adapt a new model, with or without the unlabelled rows."""
        if len(self.validation) and isinstance(model, ImageModel):
            model = model.fit(self.source, self.validation)
        elif len(self.source):
            model = model.fit(self.source)
        # A survey is of one state, so its name would label the unlabelled rows as surely as their labels.
        shots, rest = (rows.with_columns(survey=None) for rows in (self.shots, self.unlabelled))
        return model.adapt(self.reference or None, shots or None, (unlabelled and rest) or None)


@dataclass(frozen=True)
class Protocol:
    """`across` protocols learn from the other structures. A paper's preset lists its known `leaks`."""

    summary: str
    split: Split
    across: bool = False
    leaks: tuple[str, ...] = ()


def _by_unit(
    unit: str,
    scored: Callable[[int, np.random.Generator], np.ndarray],
    table: pd.DataFrame,
    random: np.random.Generator,
) -> np.ndarray:
    """Split each class's recordings or surveys, in time order. One that holds several classes goes whole."""
    if unit not in table or table[unit].isna().any():
        raise InputError(f"protocol: it splits by {unit}, and some rows have none. Fill in that column.")
    order = [name for name in ("time", "order") if name in table and table[name].notna().all()]
    units = table.sort_values(order, kind="stable").groupby(unit, sort=False)["label"].first()
    chosen = [name for _, own in units.groupby(units.astype(str)) for name in own.index[scored(len(own), random)]]
    return table[unit].isin(chosen).to_numpy()


def _random_half(count: int, random: np.random.Generator) -> np.ndarray:
    return random.permutation(count) < count // 2


def _every_second(count: int, random: np.random.Generator) -> np.ndarray:
    return np.arange(count) % 2 == 1


def _later_half(count: int, random: np.random.Generator) -> np.ndarray:
    return np.arange(count) >= count - count // 2


def _fixed_windows(table: pd.DataFrame, random: np.random.Generator) -> np.ndarray:
    scored = np.zeros(len(table), bool)
    for rows in table.groupby(table["label"].astype(str)).indices.values():
        # The paper has one test set for all its episodes.
        scored[np.random.default_rng(0).permutation(rows)[: min(PAPER_TEST_WINDOWS, len(rows) // 2)]] = True
    return scored


_BY_RECORDING = partial(_by_unit, "recording", _random_half)

PROTOCOLS = {
    "by-recording": Protocol(
        "Shots come from a random half of each class's recordings; the rest are scored.", _BY_RECORDING
    ),
    "by-survey": Protocol(
        "Shots come from a random half of the surveys; the rest are scored.", partial(_by_unit, "survey", _random_half)
    ),
    "interleaved": Protocol(
        "Shots come from each class's odd recordings; the even ones are scored.",
        partial(_by_unit, "recording", _every_second),
    ),
    "chronological": Protocol(
        "Shots come from each class's earlier recordings; the later half is scored.",
        partial(_by_unit, "recording", _later_half),
    ),
    "leave-one-structure-out": Protocol(
        "Each structure is scored in turn, after fitting on the others and adapting to its own reference.",
        _BY_RECORDING,
        across=True,
    ),
    "bridge-paper": Protocol(
        f"The bridge paper's: up to {PAPER_TEST_WINDOWS} windows a class are scored; shots come from the others.",
        _fixed_windows,
        leaks=("Shots and scored windows come from the same recordings, so they share traffic and weather.",),
    ),
    "sandstone-paper": Protocol(
        "The sandstone paper's: two specimens are scored, after fitting on the others.",
        _BY_RECORDING,
        across=True,
        leaks=(
            "The reference includes the scored specimens' first-stage records, which are scored too.",
            "A network's learning rate and checkpoint are chosen by its loss on the scored specimens.",
            "The same two specimens are always scored, so a choice made by their scores is fitted to them.",
        ),
    ),
}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"protocol: there is no {name!r}. Choose from {', '.join(PROTOCOLS)}.")
    return PROTOCOLS[name]


def structures_of(records: Records) -> np.ndarray:
    return np.array([str(name) if name is not None else "unnamed" for name in records.column("structure")])


def episodes(study: Study, records: Records) -> Iterator[Episode]:
    """The study's episodes on some records, by protocol, structure, episode and number of shots."""
    names = structures_of(records)
    for protocol_name in study.protocol:
        protocol = find_protocol(protocol_name)
        for structure in _targets(study, protocol_name, list(dict.fromkeys(names.tolist()))):
            source = records[names != structure] if protocol.across else NOTHING
            validation = NOTHING
            if protocol_name == "sandstone-paper":
                scored = np.isin(names, _targets(study, protocol_name, list(dict.fromkeys(names.tolist()))))
                source, validation = records[~scored], records[scored]
            for episode in _structure_episodes(study, protocol_name, structure, source, records[names == structure]):
                yield replace(episode, validation=validation)


def _targets(study: Study, protocol_name: str, structures: list[str]) -> list[str]:
    if not PROTOCOLS[protocol_name].across:
        return structures
    usual = [structures[0], structures[-1]] if protocol_name == "sandstone-paper" else structures
    targets = list(study.test_structures) or usual
    if missing := set(targets) - set(structures):
        raise InputError(f"test_structures: there is no {missing.pop()!r}. Choose from {', '.join(structures)}.")
    if len(structures) <= (len(targets) if protocol_name == "sandstone-paper" else 1):
        raise InputError(f"{protocol_name}: no structure is left to fit on. Name more in the column `structure`.")
    return targets


def _structure_episodes(study: Study, name: str, structure: str, source: Records, own: Records) -> Iterator[Episode]:
    protocol = PROTOCOLS[name]
    reference, others = own[own.is_reference], own[~own.is_reference]
    has_label = np.array([label is not None for label in others.column("label")], bool)
    labelled, extra = others[has_label], others[~has_label]
    if not len(labelled):
        raise InputError(f"{structure}: it has no labelled rows outside its reference. Add a `label` column.")
    if name == "sandstone-paper":
        table = labelled.to_frame()
        first_stage = table.sort_values(table.columns.intersection(["time", "order"]).tolist())["label"].iloc[0]
        reference += labelled.where(label=first_stage).with_columns(role="reference")
    all_shots = study.n_shots or ((0,) if protocol.across else (5,))
    # A sweep or burst is one shot, whole.
    whole = all(isinstance(variant.model(0), StagedModel) for variant in study.variants())
    if study.window_s or (any(all_shots) and not whole):
        labelled = cut_into_windows(labelled, study.window_s)
    table = labelled.to_frame()
    labels = table["label"].astype(str).to_numpy()

    for number in study.episode_seeds or range(study.n_episodes or (10 if any(all_shots) else 1)):
        random = np.random.default_rng([study.seed, number, *structure.encode()])
        scored = protocol.split(table, random) if any(all_shots) else np.ones(len(table), bool)
        # One order for every number of shots, so that fewer shots are a part of more.
        pools = {label: random.permutation(np.flatnonzero(~scored & (labels == label))) for label in np.unique(labels)}
        for label, pool in pools.items():
            if not (scored & (labels == label)).any():
                raise InputError(
                    f"{structure}: under {name}, no row of {label!r} is left to score. Each class needs two "
                    "recordings (or surveys); the protocol bridge-paper splits a single one, and leaks."
                )
            if len(pool) < max(all_shots):
                raise InputError(f"{structure}: {label!r} has {len(pool)} windows to draw shots from. Lower n_shots.")
        for n_shots in all_shots:
            is_shot = np.zeros(len(table), bool)
            is_shot[np.concatenate([pool[:n_shots] for pool in pools.values()])] = True
            unlabelled = (labelled[~scored & ~is_shot] + extra).with_columns(label=None)
            yield Episode(
                name, structure, number, n_shots, source, reference, labelled[is_shot], unlabelled, labelled[scored]
            )


def cut_into_windows(records: Records, window_s: float | None) -> Records:
    """One row for each whole window of each row. By default, the window that the vibration default would pick."""
    window_s = window_s or pick_preparation(Roles(records, NOTHING, NOTHING), PreparationSettings()).window_s
    rows, edges_s = [], []
    for row, (source, bounds) in enumerate(zip(records.sources, records.spans_s(), strict=True)):
        span = open_span(source, *bounds)
        n_raw = max(1, round(window_s * span.sample_rate_hz))
        firsts = span.first + n_raw * np.arange(span.n_samples // n_raw)
        if not len(firsts):
            raise InputError(f"{span.name}: its {span.duration_s:g} s are shorter than a window. Lower window_s.")
        rows += [row] * len(firsts)
        edges_s.append(span.offset_s + np.array([firsts, firsts + n_raw]) / span.sample_rate_hz)
    starts_s, stops_s = np.concatenate(edges_s, axis=1)
    return records[rows].with_columns(start_s=starts_s, stop_s=stops_s)
