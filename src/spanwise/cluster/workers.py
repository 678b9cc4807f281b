"""One way to map a function over tasks, on this machine's cores or on a Dask cluster.

joblib's own Dask backend is not used: it scatters large arguments, which are lost for good when their worker dies.
"""

import copy
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any, Protocol, TypeVar

from spanwise.cluster.parcels import ClusterError, Parcel, release, run
from spanwise.cluster.reaching import client_of
from spanwise.records.errors import import_extra

T = TypeVar("T")

#: How long a cluster may be without a worker, as when a batch queue has yet to start one.
PATIENCE_S = 60.0
#: Results that may wait for an earlier, slower task.
MOST_WAITING = 2000
_POLL_S = 1.0


class Workers(Protocol):
    def map(
        self,
        function: Callable[..., T],
        tasks: Iterable[Sequence[Any]],
        shared: Sequence[Any] = (),
        thread_safe: bool = False,
    ) -> Iterator[T]:
        """``function(*shared, *task)`` for each task, in order. An exception that it raises is raised here.

        `shared` is sent once. A task is run again if its worker dies. Each file that a `Path` in the arguments names
        must be the same on the worker. A worker runs one task at a time, unless the function is `thread_safe`.
        """


@contextmanager
def connect(cluster: Any = None, n_jobs: int = 1, patience_s: float = PATIENCE_S) -> Iterator[Workers]:
    """The workers of a Dask cluster, or with none, `n_jobs` processes here (-1 for one a core).

    Parameters
    ----------
    cluster : a scheduler's address such as ``tcp://10.0.0.5:8786``, a Dask cluster object, or a `Client`.
    patience_s : how long to wait while the cluster has no worker.
    """
    if cluster is None:
        yield _Local(n_jobs)
        return
    distributed = import_extra("distributed", "cluster", "A cluster")
    with ExitStack() as stack:
        client = cluster if isinstance(cluster, distributed.Client) else stack.enter_context(client_of(cluster))
        workers = _Remote(client, client.scheduler.address, patience_s)
        workers.check_releases()
        yield workers


@dataclass(frozen=True)
class _Local:
    n_jobs: int

    def map(
        self,
        function: Callable[..., T],
        tasks: Iterable[Sequence[Any]],
        shared: Sequence[Any] = (),
        thread_safe: bool = False,
    ) -> Iterator[T]:
        if self.n_jobs == 1:
            return (function(*shared, *task) for task in tasks)
        from joblib import Parallel, delayed

        return Parallel(self.n_jobs, return_as="generator")(delayed(function)(*shared, *task) for task in tasks)


@dataclass(frozen=True)
class _Remote:
    client: Any
    address: str
    patience_s: float

    def check_releases(self) -> None:
        with self._explained():
            found = self.client.run(version, "spanwise", on_error="return")
            try:
                found[self.address] = self.client.run_on_scheduler(version, "spanwise")
            except PackageNotFoundError as error:
                found[self.address] = error
        for machine, theirs in found.items():
            # Any other error is of a worker that has just died, which the scheduler deals with.
            if isinstance(theirs, PackageNotFoundError | str) and theirs != release():
                has = f"Spanwise {theirs}" if isinstance(theirs, str) else "no Spanwise"
                raise ClusterError(f"{machine}: it has {has}. Install Spanwise {release()} on every machine.")

    def map(
        self,
        function: Callable[..., T],
        tasks: Iterable[Sequence[Any]],
        shared: Sequence[Any] = (),
        thread_safe: bool = False,
    ) -> Iterator[T]:
        tasks, pending = iter(tasks), deque[Any]()
        # As a task it is kept by the scheduler, and so outlives any worker.
        common = self._submit(copy.copy, Parcel.of((function, tuple(shared))))
        manned_at, n_threads, asked_at = time.monotonic(), 0, -_POLL_S
        while True:
            if (now := time.monotonic()) - asked_at >= _POLL_S:
                n_threads, asked_at = self._n_threads(), now
                manned_at = now if n_threads else manned_at
            if now - manned_at > self.patience_s:
                raise ClusterError(
                    f"{self.address}: the cluster has had no worker for {self.patience_s:g} s. "
                    f"Start some with: dask worker {self.address} --nthreads 1"
                )
            running = [future for future in pending if not future.done()]
            room = min(4 + 2 * n_threads - len(running), MOST_WAITING - len(pending))
            added = [self._submit(run, common, Parcel.of(task), thread_safe) for task in islice(tasks, max(room, 0))]
            pending += added
            if not pending:
                return
            if pending[0].done():
                finished, result = self._fetch(pending[0])
                if finished:
                    pending.popleft()
                    yield result
                    manned_at = time.monotonic()
            else:
                self._wait(running + added)

    def _submit(self, *call: Any) -> Any:
        import dask

        with self._explained(), dask.config.set({"distributed.admin.large-graph-warning-threshold": "2GB"}):
            return self.client.submit(*call, pure=False)

    def _n_threads(self) -> int:
        with self._explained():
            return sum(self.client.nthreads().values())

    def _wait(self, futures: list[Any]) -> None:
        from distributed import wait

        with self._explained(), self.client.as_current(), suppress(TimeoutError):
            wait(futures, _POLL_S, "FIRST_COMPLETED")

    def _fetch(self, future: Any) -> tuple[bool, Any]:
        """Whether the result is there after all: its worker may have died since, and then it is made again."""
        from distributed import KilledWorker

        with self._explained():
            error = future.exception() if future.status == "error" else None
            if error is None:
                with suppress(TimeoutError):
                    return True, future.result(self.patience_s)
                return False, None
        if isinstance(error, KilledWorker):
            raise ClusterError(
                f"{self.address}: one task killed several workers in turn. See their logs, and give them more memory."
            ) from error
        raise error

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A closed client raises several kinds, bare `Exception` among them.
            if isinstance(error, OSError | CancelledError) or self.client.status != "running":
                raise ClusterError(
                    f"{self.address}: the scheduler stopped answering. Start it again, and repeat the command."
                ) from error
            raise
