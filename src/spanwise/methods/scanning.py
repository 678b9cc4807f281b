"""Runs a model over rows, block by block, leaving out the channels that fail."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np

from spanwise.features.blocks import Block, batched, open_span, prepare, read_blocks
from spanwise.features.preparation import Preparation
from spanwise.methods.judge import Evidence
from spanwise.records import InputError, Records, progress

#: Each holds a few blocks in memory, and beyond this the interpreter's lock leaves nothing to gain.
MOST_THREADS = 4

#: Given the channels to use, windows of those channels, their rows and their pools: each window's and pool's evidence.
Assess = Callable[[tuple[int, ...], np.ndarray, np.ndarray, np.ndarray], tuple[Evidence, Evidence]]

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Scan:
    """Per window: its row, start, faults, own evidence, and the evidence of the pool that it is part of."""

    rows: np.ndarray
    starts_s: np.ndarray
    faults: np.ndarray
    own: np.ndarray
    pooled: np.ndarray


def scan(
    records: Records, preparation: Preparation, n_classes: int, assess: Assess, threads: bool
) -> tuple[Scan, dict[int, str]]:
    """The evidence of every row that can be read, and why each other row cannot."""
    errors: dict[int, str] = {}

    def blocks() -> Iterator[Block]:
        for row, (source, bounds) in enumerate(zip(records.sources, records.spans_s().tolist(), strict=True)):
            done = 0.0
            try:
                span = open_span(source, *bounds)
                for block in read_blocks(row, span, preparation):
                    share = len(block.raw) * preparation.window_s / span.duration_s
                    done += share
                    advance(share)
                    yield block
            except InputError as error:
                errors[row] = str(error)
            advance(1 - done)

    def work(batch: list[Block]) -> Scan:
        return _scan_batch(batch, preparation, n_classes, assess)

    with progress.task("Diagnosing", len(records)) as advance:
        parts = list((_in_threads if threads else map)(work, batched(blocks())))
    if len(records) and len(errors) == len(records):
        raise InputError(
            errors[0] + (f" (None of the {len(records)} rows can be diagnosed.)" if len(records) > 1 else "")
        )
    evidence = np.empty((0, n_classes + 2))
    parts.append(
        Scan(
            np.empty(0, int),
            np.empty(0),
            np.empty((0, len(preparation.channels)), np.uint8),
            evidence,
            evidence,
        )
    )
    columns = [np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True)]
    # Half a file is not the record that was asked about.
    whole = ~np.isin(columns[0], list(errors))
    return Scan(*(column[whole] for column in columns)), errors


def _scan_batch(batch: list[Block], preparation: Preparation, n_classes: int, assess: Assess) -> Scan:
    windows, faults = prepare(batch, preparation)
    sizes = [len(block.raw) for block in batch]
    pools = np.repeat(np.arange(len(batch)), sizes)
    rows = np.repeat([block.row for block in batch], sizes)
    usable = faults == 0
    # With no sound channel, a flagged answer from the faulty ones is better than none.
    unsound = ~usable.any(axis=1)
    usable[unsound] = windows[unsound].any(axis=-1)

    own, pooled = np.full((2, len(windows), n_classes + 2), np.nan)
    for mask in usable[:1] if usable.all() else np.unique(usable[usable.any(axis=1)], axis=0):
        members = (usable == mask).all(axis=1)
        chosen = windows if usable.all() else windows[members][:, mask]
        each, together = assess(tuple(np.flatnonzero(mask).tolist()), chosen, rows[members], pools[members])
        own[members] = each.stacked()
        pooled[members] = together.stacked()[np.unique(pools[members], return_inverse=True)[1]]
    return Scan(rows, np.concatenate([block.starts_s for block in batch]), faults, own, pooled)


def _in_threads(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` in order, reading only a little ahead."""
    items = iter(items)
    first = list(islice(items, 2))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    n_threads = min(MOST_THREADS, cores, int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cores))
    if len(first) < 2 or n_threads < 2:
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[U]] = deque()
    with _thread_pools().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
