"""The monitor's state: one SQLite file, and the model versions beside it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from spanwise.records import SpanwiseError

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"Span")
_BUSY_S = 30


class StateError(SpanwiseError):
    """The state cannot be read or written. It says nothing about the data, and what was committed stands."""


class BusyError(StateError):
    """Another monitor is at work on the fleet."""


class Store:
    """One connection, for one thread."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder = folder
        self.models = folder / "models"
        self._connection = connection

    def rows(self, query: str, *values: Any) -> list[sqlite3.Row]:
        return self._connection.execute(query, [_storable(value) for value in values]).fetchall()

    def row(self, query: str, *values: Any) -> Any:
        return next(iter(self.rows(query, *values)), None)

    def value(self, query: str, *values: Any) -> Any:
        return (self.row(query, *values) or [None])[0]

    run = rows

    def insert(self, table: str, **cells: Any) -> int:
        """Add a row and give its id. Names are the program's own; only values come from users."""
        self.run(f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({', '.join('?' * len(cells))})", *cells.values())
        return int(self.value("SELECT last_insert_rowid()"))

    def update(self, table: str, key: int | str, **cells: Any) -> None:
        """Change the row with this id, or the structure with this name."""
        changes, column = ", ".join(f"{name} = ?" for name in cells), "name" if table == "structures" else "id"
        self.run(f"UPDATE {table} SET {changes} WHERE {column} = ?", *cells.values(), key)

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """All of the block's changes or none, and one view of the state throughout."""
        self.run("BEGIN IMMEDIATE" if writing else "BEGIN")
        with self._connection:
            yield

    @contextmanager
    def turn(self, patience_s: float) -> Iterator[None]:
        """The sole right to handle files and make models. The system takes it back from a process that dies."""
        lock = FileLock(self.folder / "turn.lock", timeout=patience_s)
        try:
            lock.acquire()
        except Timeout:
            raise BusyError(f"{self.folder}: another monitor is at work on this fleet. Let it finish.") from None
        except OSError as error:
            raise _failed(self.folder, error) from error
        try:
            yield
        finally:
            lock.release()


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Open the state in `folder`, making it if there is none."""
    path = folder / "state.sqlite"
    try:
        (folder / "models").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _failed(folder, error) from error
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_S, isolation_level=None)) as connection:
            connection.row_factory = sqlite3.Row
            store = Store(folder, connection)
            store.run("PRAGMA synchronous = FULL")
            store.run("PRAGMA foreign_keys = ON")
            if not store.value("SELECT count(*) FROM sqlite_master"):
                _create(store, connection)
            if store.value("PRAGMA application_id") != _APPLICATION_ID:
                raise StateError(f"{path}: another program made it. Set state to another folder.")
            if (version := store.value("PRAGMA user_version")) > FORMAT_VERSION:
                raise StateError(f"{path}: a newer Spanwise wrote it (format {version}). Upgrade Spanwise.")
            yield store
    except sqlite3.OperationalError as error:
        raise _failed(path, error) from error
    except sqlite3.DatabaseError as error:
        if type(error) is not sqlite3.DatabaseError:
            raise
        raise StateError(f"{path}: it is damaged ({error}). Restore a backup, or move it to start again.") from error


def _create(store: Store, connection: sqlite3.Connection) -> None:
    # SQLite does not wait for another process when it changes the journal's mode.
    try:
        with FileLock(store.folder / "new.lock", timeout=_BUSY_S):
            if not store.value("SELECT count(*) FROM sqlite_master"):
                store.run("PRAGMA journal_mode = WAL")
                schema = (files("spanwise.monitor") / "schema.sql").read_text(encoding="utf-8")
                marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
                connection.executescript(f"BEGIN IMMEDIATE; {schema} {marks} COMMIT;")
    except OSError as error:
        raise _failed(store.folder, error) from error


def _failed(path: Path, error: Exception) -> StateError:
    cause = getattr(error, "strerror", None) or error
    return StateError(f"{path}: cannot be written ({cause}). Make room or check its permissions; no result is lost.")


def _storable(value: Any) -> Any:
    """A file's name may hold bytes that are no text, and messages quote it."""
    return value.encode(errors="replace").decode() if isinstance(value, str) and not value.isascii() else value
