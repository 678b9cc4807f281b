"""Progress for a log file, where no bar can be drawn."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

from spanwise.cli.terminal import complain

INTERVAL_S = 30.0


@contextmanager
def lines() -> Iterator[None]:
    """Print the share done and the time left of each long task, twice a minute."""
    from spanwise.records import progress

    with progress.listening(_follow):
        yield


@contextmanager
def _follow(description: str, total: float) -> Iterator[Callable[[float], None]]:
    started = said = monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, said
        done += amount
        if done and (now := monotonic()) - said >= INTERVAL_S:
            said, left = now, timedelta(seconds=round((now - started) * (total - done) / done))
            complain(f"{description}: {done:,.0f} of {total:,.0f}, {left} left")

    yield advance
