"""`Monitor`: rounds over a fleet, each of which takes in new files, learns what is due and raises alerts."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

import pandas as pd

from spanwise.cluster import ClusterError, connect
from spanwise.monitor import alerts, findings, ledger
from spanwise.monitor.fleet import Structure, read_fleet
from spanwise.monitor.folders import Scanner, mark_of, retry_set_aside
from spanwise.monitor.history import exported
from spanwise.monitor.judging import judge
from spanwise.monitor.ledger import Tally
from spanwise.monitor.notices import deliver
from spanwise.monitor.standing import Standing, standings
from spanwise.monitor.store import BusyError, StateError, Store, open_store
from spanwise.monitor.teaching import Teacher
from spanwise.records import SpanwiseError, progress

#: How long a round waits for another monitor's to end.
PATIENCE_S = 60.0
#: A process takes a second to start, and a third of a gigabyte.
FILES_PER_PROCESS = 100
MOST_PROCESSES = 2


@dataclass
class Round:
    """What one round did. `settled_in_s` is how long the files that are still fresh will have to wait."""

    n_judged: int = 0
    n_set_aside: int = 0
    problems: list[str] = field(default_factory=list)
    settled_in_s: float | None = None


class Monitor:
    """Watches the fleet of a fleet file. Any number may be open on one fleet: their rounds take turns.

    Parameters
    ----------
    cluster : a Dask scheduler's address, to judge files there.
    n_jobs : processes here. By default a backlog gets two.
    tell : is called with a line for each alert, model version and file set aside.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        cluster: Any = None,
        n_jobs: int | None = None,
        tell: Callable[[str], None] = lambda line: None,
    ) -> None:
        self.fleet = read_fleet(path)
        self._cluster, self._n_jobs, self._tell = cluster, n_jobs, tell
        self._mark, self._scanner, self._teacher = mark_of(self.fleet.path), Scanner(), Teacher()

    def reload(self) -> None:
        """Read the fleet file again if it has changed. After a mistake in it, the last sound one still holds."""
        if (mark := mark_of(self.fleet.path)) != self._mark:
            self.fleet, self._mark = read_fleet(self.fleet.path), mark

    def round(self, only: str | None = None, retry: bool = False, patience_s: float = PATIENCE_S) -> Round:
        """Do all that is due, for the fleet or `only` one structure. `retry` gives set-aside files another try."""
        done = Round()
        with _noting(done.problems.append):
            self.reload()
        fleet = self.fleet
        structures = [fleet.structure(only)] if only else fleet.structures
        tallies = {each.name: Tally() for each in structures}
        with self._store() as store, store.turn(patience_s):
            for leftover in store.models.glob(".*"):
                with suppress(OSError):
                    leftover.unlink()
            with _noting(done.problems.append):
                findings.follow_sheet(store, fleet)
            readable = []
            for structure in structures:
                with _noting(tallies[structure.name].fail):
                    if retry:
                        retry_set_aside(store, structure.name)
                    if (wait_s := self._scanner.scan(store, fleet, structure)) is not None:
                        done.settled_in_s = max(wait_s, done.settled_in_s or 0)
                    readable.append(structure)
            # Files must be read before they can teach, and each new version has files to judge.
            self._teach(store, readable, tallies)
            self._judge(store, readable, tallies)
            while self._teach(store, readable, tallies):
                self._judge(store, readable, tallies)
            for structure in structures:
                tally = tallies[structure.name]
                with _noting(tally.fail):
                    self._say(structure, alerts.review(store, fleet, structure))
                self._say(structure, alerts.check_pulse(store, fleet, structure, tally.problem))
                done.n_judged += tally.n_judged
                done.n_set_aside += len(tally.set_aside)
                named = f"{structure.name}: "
                done.problems += [
                    named + each.removeprefix(named) for each in (tally.problem, tally.log_problem) if each
                ]
            done.problems += filter(None, [deliver(store, fleet, at_once=retry)])
        return done

    def watch(self, stop: threading.Event, complain: Callable[[str], None]) -> None:
        """Do a round every `poll_s` until `stop` is set. Each problem is told to `complain` when it begins."""
        known: list[str] = []
        while not stop.is_set():
            started_s = time.monotonic()
            try:
                problems = self.round(patience_s=0).problems
            except (StateError, ClusterError) as error:
                problems = known if isinstance(error, BusyError) and known else [str(error)]
            for problem in problems:
                if problem not in known:
                    complain(problem)
            known = problems
            # Looking through a great archive should not keep a core busy.
            stop.wait(max(self.fleet.poll_s, min(time.monotonic() - started_s, 6 * self.fleet.poll_s)))

    def standings(self) -> list[Standing]:
        """Each structure's concern, latest verdict and alerts, most pressing first."""
        with open_store(self.fleet.state) as store, store.transaction(writing=False):
            return standings(store, self.fleet)

    def history(self, structure: str) -> pd.DataFrame:
        """One row for each file, in order of time, with its verdict and the version that gave it."""
        with open_store(self.fleet.state) as store, store.transaction(writing=False):
            return exported(store, self.fleet.structure(structure))

    def acknowledge(self, alert: int, note: str = "") -> str:
        """Mark an alert as seen. Gives its structure."""
        with self._store() as store, store.transaction():
            return findings.acknowledge(store, alert, note)

    def label(self, structure: str, start: datetime | str, stop: datetime | str, label: str, note: str = "") -> int:
        """Say what an inspection found. The next round learns it from the files that begin in the span."""
        with self._store() as store, store.transaction():
            return findings.add_finding(store, self.fleet.structure(structure), start, stop, str(label), note)

    def new_reference(self, structure: str, start: datetime | str, stop: datetime | str, note: str = "") -> int:
        """Start afresh after a repair or a new sensor. The span, which may end in the future, must be healthy."""
        with self._store() as store, store.transaction():
            return findings.add_finding(store, self.fleet.structure(structure), start, stop, None, note)

    def withdraw(self, finding: int) -> str:
        """Take back what `label` or `new_reference` gave. Gives its structure."""
        with self._store() as store, store.transaction():
            return findings.withdraw(store, finding)

    @contextmanager
    def _store(self) -> Iterator[Store]:
        with open_store(self.fleet.state) as store:
            known = {row["name"] for row in store.rows("SELECT name FROM structures")}
            with store.transaction():
                for name in (each.name for each in self.fleet.structures if each.name not in known):
                    store.run("INSERT OR IGNORE INTO structures (name, added_s) VALUES (?, ?)", name, time.time())
            yield store

    def _teach(self, store: Store, structures: Sequence[Structure], tallies: dict[str, Tally]) -> bool:
        """Whether it left more files to judge."""
        n_pending = store.value(query := "SELECT count(*) FROM files WHERE pending")
        for structure in structures:
            with _noting(tallies[structure.name].fail):
                for line in self._teacher.teach(store, structure, tallies[structure.name].deferred):
                    self._say(structure, [line])
        return bool(store.value(query) > n_pending)

    def _judge(self, store: Store, structures: Sequence[Structure], tallies: dict[str, Tally]) -> None:
        batches = []
        for structure in structures:
            with _noting(tallies[structure.name].fail):
                batches += ledger.batches_of(store, structure, tallies[structure.name].deferred)
        if not (n_files := sum(len(batch.items) for batch in batches)):
            return
        n_jobs = self._n_jobs or max(1, min(MOST_PROCESSES, os.cpu_count() or 1, n_files // FILES_PER_PROCESS))
        with ExitStack() as stack:
            stack.enter_context(_surviving())
            workers = stack.enter_context(connect(self._cluster, n_jobs))
            advance = stack.enter_context(progress.task("Handling files", n_files))
            results = zip(batches, workers.map(judge, [(batch,) for batch in batches]), strict=True)
            for name, own in groupby(results, lambda each: each[0].structure.name):
                tally, n_known = tallies[name], len(tallies[name].set_aside)
                for batch, (items, problem, log_problem) in own:
                    ledger.record(store, batch.structure, items, tally)
                    tally.problem, tally.log_problem = tally.problem or problem, tally.log_problem or log_problem
                    advance(len(items))
                self._say(batch.structure, [f"Set aside {reason}" for reason in tally.set_aside[n_known:]])

    def _say(self, structure: Structure, lines: list[str]) -> None:
        for line in lines:
            self._tell(f"{structure.name}: {line}")


@contextmanager
def _noting(note: Callable[[str], None]) -> Iterator[None]:
    """One structure's trouble stops no other. Only a failure of the state or the cluster ends the round."""
    try:
        yield
    except (StateError, ClusterError, sqlite3.Error):
        raise
    except SpanwiseError as error:
        note(str(error))
    except Exception as error:
        note(f"Spanwise failed on it ({error!r}). Please report this.")


@contextmanager
def _surviving() -> Iterator[None]:
    try:
        yield
    except BrokenExecutor as error:
        raise ClusterError("A process that judged files was killed, perhaps for memory. Try --jobs 1.") from error
