"""Work on all cores. NumPy lets go of the interpreter's lock, so threads are enough."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain, islice
from typing import Any, TypeVar

#: Each holds a few blocks in memory, and beyond this the interpreter's lock leaves nothing to gain.
MOST_THREADS = 4

T = TypeVar("T")
U = TypeVar("U")


def map_in_threads(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """`map` in order, reading only a little ahead, on as many threads as linear algebra is allowed."""
    items = iter(items)
    first = list(islice(items, 2))
    n_threads = min(MOST_THREADS, _allowed_threads()) if len(first) > 1 else 1
    if n_threads == 1:
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[U]] = deque()
    with _linear_algebra().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > n_threads:
                yield pending.popleft().result()
        for future in pending:
            yield future.result()


def _allowed_threads() -> int:
    # It follows OMP_NUM_THREADS, and the limit that joblib sets in its workers.
    return min((library["num_threads"] for library in _linear_algebra().info()), default=os.cpu_count() or 1)


@cache
def _linear_algebra() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
