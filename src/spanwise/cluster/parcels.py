"""Work as it travels to a worker, with what it takes to notice that the worker would read other files."""

import io
import os
import threading
import zlib
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from spanwise.records import SpanwiseError

_COMPARED_BYTES = 4096
# PyTorch's seed belongs to the whole process, so two tasks in one would not give the answers that they give alone.
_one_at_a_time = threading.Lock()


class ClusterError(SpanwiseError):
    """The cluster cannot do the work. It says nothing about the data."""


@dataclass(frozen=True)
class Parcel:
    """Packed objects, and the size and mark of each file that they name."""

    content: bytes
    files: tuple[tuple[str, int, int], ...]
    release: str

    @classmethod
    def of(cls, value: Any) -> "Parcel":
        import cloudpickle

        paths: dict[Path, None] = {}

        class Noting(cloudpickle.Pickler):
            def reducer_override(self, item: Any) -> Any:
                if isinstance(item, Path):
                    paths[item] = None
                return super().reducer_override(item)

        packed, files = io.BytesIO(), []
        Noting(packed).dump(value)
        for path in paths:
            # A file that cannot be read here either is the task's to report.
            with suppress(OSError):
                if path.is_file():
                    size = path.stat().st_size
                    files.append((os.fspath(path), size, _mark(path, size)))
        return cls(packed.getvalue(), tuple(files), release())

    def opened(self) -> Any:
        import cloudpickle

        if self.release != release():
            raise ClusterError(f"A worker has Spanwise {release()}, not {self.release}. Install the same everywhere.")
        for name, size, mark in self.files:
            try:
                cause = None if _mark(Path(name), size) == mark else "sees another file by that name"
            except OSError as error:
                cause = f"cannot read it ({error.strerror})"
            if cause:
                raise ClusterError(f"{name}: a worker {cause}. Mount the folder at the same path on every machine.")
        return cloudpickle.loads(self.content)


def run(common: Parcel, task: Parcel, thread_safe: bool) -> Any:
    """What a worker does for each task."""
    with nullcontext() if thread_safe else _one_at_a_time:
        function, shared = _opened_once(common)
        return function(*shared, *task.opened())


@cache
def release() -> str:
    return version("spanwise")


_opened_once = lru_cache(maxsize=2)(Parcel.opened)


def _mark(path: Path, size: int) -> int:
    """A checksum of the bytes just before `size`, so that a file which has grown since is still the same file."""
    with path.open("rb") as file:
        file.seek(max(0, size - _COMPARED_BYTES))
        return zlib.crc32(file.read(min(size, _COMPARED_BYTES)))
