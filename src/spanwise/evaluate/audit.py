"""Refuses episodes that leak, and names what a score could be owed to instead of damage."""

import numpy as np

from spanwise.evaluate.protocols import Episode
from spanwise.records import InputError, Records


def refuse_shared_samples(episode: Episode) -> None:
    """Raise if any scored sample is also learnt from."""
    learnt = {"shots": episode.shots, "unlabelled rows": episode.unlabelled, "source": episode.source}
    # This preset exists to reproduce that leak, and its results say so.
    if episode.protocol != "sandstone-paper":
        learnt["reference"] = episode.reference
    for role, records in learnt.items():
        shared = episode.test.overlaps(records)
        if shared.any():
            raise InputError(
                f"{episode.test.sources[np.argmax(shared)].name}: {shared.sum()} scored rows share samples with the "
                f"{role}, which would flatter every method. Remove the rows that overlap, and any copies of a file."
            )


def confounds(structures: dict[str, Records]) -> list[str]:
    """A sentence for each way in which some classes were seen on one occasion only."""
    found: dict[str, list[tuple[str, str]]] = {}
    for structure, records in structures.items():
        table = records[~records.is_reference].to_frame().reindex(columns=["label", "recording", "survey", "time"])
        table["date"] = table["time"].map(lambda time: str(time)[:10], na_action="ignore")
        for kind in ("recording", "survey", "date"):
            pairs = table[["label", kind]].dropna().drop_duplicates()
            # An occasion that all classes share cannot tell them apart.
            if pairs[kind].nunique() > 1:
                for label in pairs.drop_duplicates("label", keep=False)["label"]:
                    found.setdefault(kind, []).append((structure, str(label)))
    sentences = []
    for kind, pairs in found.items():
        names, labels = (sorted(set(column)) for column in zip(*pairs, strict=True))
        sentences.append(
            f"Confounded with one {kind} in {names[0] if len(names) == 1 else f'{len(names)} structures'}, so that "
            f"whatever else set the {kind} apart can pass for the class: {', '.join(labels)}."
        )
    return sentences
