"""A source's labelled structures, for the methods that learn from labels."""

from collections import Counter

import numpy as np

from spanwise.features.choosing import PreparationSettings
from spanwise.features.examples import Examples, Training, evenly
from spanwise.methods.memory import Memory, remember
from spanwise.methods.roles import HEALTHY, labels_of, sort_roles, spelling
from spanwise.methods.windowed import WindowedSettings
from spanwise.records import InputError, Records

MOST_STRUCTURES = 16


def healthy_rows(records: Records) -> np.ndarray:
    """A mask of the reference rows, and of those labelled `healthy` or as the reference is."""
    labels = labels_of(records)
    names = {HEALTHY, *(spelling(label) for label in labels_of(records[records.is_reference]) if label is not None)}
    return records.is_reference | np.array([label is not None and spelling(label) in names for label in labels], bool)


def labelled_structures(source: Records, settings: WindowedSettings, name: str) -> tuple[list[Memory], list[str]]:
    """A bounded sample of each structure that has labels or a reference, and why any other rows were left out."""
    known = source[source.is_reference | np.array([label is not None for label in source.column("label")], bool)]
    if not len(known):
        raise InputError(
            f"{name}: it learns from the source's labels, and the source has none. Add a `label` column, or use a "
            "method that needs none, such as simsiam-scconv."
        )
    # The names of channels are the target's.
    preparing = PreparationSettings(**settings.model_dump(include={"sample_rate_hz", "band_hz", "window_s"}))
    structures = np.array([str(each or "the source") for each in known.column("structure")])
    names = list(dict.fromkeys(structures.tolist()))
    memories, log = [], []
    if len(names) > MOST_STRUCTURES:
        log.append(f"Only {MOST_STRUCTURES} of the source's {len(names)} labelled structures are used.")
    for structure in np.take(names, evenly(len(names), MOST_STRUCTURES)):
        try:
            rows = _commonest_sensors(known[structures == structure], structure, log)
            memories.append(remember(sort_roles(None, rows, None), preparing, settings.healthy, None))
        except InputError as error:
            log.append(f"Set aside {structure}: {error}")
    if not memories:
        raise InputError(f"{name}: no structure of the source can be used. {log[-1]}")
    return memories, log


def class_names(memory: Memory) -> list[str]:
    """The spelling of each class, by which those of two structures are matched. A reference alone is healthy."""
    return [HEALTHY if label == memory.healthy else spelling(label) for label in memory.classes] or [HEALTHY]


def classed_windows(memory: Memory) -> tuple[Training, Examples, list[str]]:
    """A structure's scaled windows; its shots, and then its reference as the healthy class; and its `class_names`."""
    training = memory.training(list(range(len(memory.preparation.channels))), np.inf, 0)
    healthy = np.full(len(training.reference), training.healthy or 0)
    windows = training.shots.joined(training.reference.model_copy(update={"classes": healthy}))
    return training, windows, class_names(memory)


def _commonest_sensors(rows: Records, structure: str, log: list[str]) -> Records:
    layouts = [tuple(channel.name for channel in source.open().channels) for source in rows.sources]
    usual = Counter(layouts).most_common(1)[0][0]
    kept = np.array([layout == usual for layout in layouts])
    if not kept.all():
        log.append(f"Set aside {(~kept).sum()} of the {len(kept)} rows of {structure}: they have other channels.")
    return rows[kept]
