"""Which structures are the source, and which are adapted to."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from spanwise.evaluate.protocols import structures_of
from spanwise.evaluate.study import Study
from spanwise.records import InputError, Records

MOST_NAMED = 2


@dataclass(frozen=True)
class Transfer:
    """`name` is None in a study that only goes forward."""

    name: str | None
    source: Records
    data: Records


def by_structure(records: Records) -> dict[str, Records]:
    names = structures_of(records)
    return {name: records[names == name] for name in dict.fromkeys(names.tolist())}


def transfers(study: Study, source: Records, data: Records, across: bool) -> Iterator[Transfer]:
    """In reverse, all of the data is the source, and each of the source's structures is adapted to."""
    targets = data if across else _chosen(data, study.test_structures)
    if study.transfers == "forward":
        yield Transfer(None, source, targets)
        return
    if not len(source):
        raise InputError(f"transfers: {study.transfers} needs a source. Add `source`, or give --source.")
    if study.transfers == "both-ways":
        yield Transfer(f"{_name(source, 'source')} → {_name(targets, 'data')}", source, targets)
    if study.transfers in ("both-ways", "reverse"):
        yield Transfer(f"{_name(data, 'data')} → {_name(source, 'source')}", data, source)
        return
    pairs = list(product(by_structure(source).values(), by_structure(targets).values()))
    for first, second in pairs:
        yield Transfer(f"{_name(first, 'source')} → {_name(second, 'data')}", first, second)
    for first, second in pairs:
        yield Transfer(f"{_name(second, 'data')} → {_name(first, 'source')}", second, first)


def _chosen(data: Records, wanted: tuple[str, ...]) -> Records:
    names = structures_of(data)
    if missing := set(wanted) - set(names.tolist()):
        choices = ", ".join(dict.fromkeys(names.tolist()))
        raise InputError(f"test_structures: there is no {missing.pop()!r}. Choose from {choices}.")
    return data[np.isin(names, wanted)] if wanted else data


def _name(records: Records, side: str) -> str:
    names = list(by_structure(records))
    if names == ["unnamed"]:
        return side
    return " + ".join(names) if len(names) <= MOST_NAMED else f"{names[0]} and {len(names) - 1} more"
