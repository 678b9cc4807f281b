"""Files that may lie in a folder, in a zip, or in a zip inside a zip."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from spanwise.io.problems import FileProblem
from spanwise.io.readers.raw import Scratch

_IN_MEMORY_BYTES = 64 << 20
_BLOCK_BYTES = 4 << 20


@dataclass(frozen=True)
class Member:
    """A file on disk, or what the names in `inside` lead to, one zip after another."""

    path: Path
    inside: tuple[str, ...] = ()

    def __str__(self) -> str:
        return "/".join((self.path.as_posix(), *self.inside))

    def read_bytes(self) -> bytes:
        if not self.inside:
            return self.path.read_bytes()
        with Member(self.path, self.inside[:-1]).as_zip() as archive:
            return read_member(archive, self.inside[-1])

    @contextmanager
    def as_zip(self) -> Iterator[zipfile.ZipFile]:
        if not self.inside:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
            return
        with Member(self.path, self.inside[:-1]).as_zip() as outer:
            is_small = outer.getinfo(self.inside[-1]).file_size <= _IN_MEMORY_BYTES
            packed = outer.read(self.inside[-1]) if is_small else b""
        if is_small:
            yield zipfile.ZipFile(io.BytesIO(packed))
            return
        with _unpacked(self, self.path.stat().st_mtime_ns).opened() as file:
            yield zipfile.ZipFile(file)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    if archive.getinfo(name).file_size > _IN_MEMORY_BYTES:
        raise FileProblem(f"{name} is over {_IN_MEMORY_BYTES >> 20} MB, unlike the download's files. Check the copy.")
    return archive.read(name)


@lru_cache(maxsize=5)
def _unpacked(member: Member, _modified_ns: int) -> Scratch:
    """A large inner zip, copied out once: each seek in a packed one would start from its first byte."""
    scratch = Scratch()
    with Member(member.path, member.inside[:-1]).as_zip() as outer, outer.open(member.inside[-1]) as packed:
        while block := packed.read(_BLOCK_BYTES):
            scratch.append(block)
    return scratch


def members(root: Path, entered: re.Pattern[str]) -> Iterator[Member]:
    """Every file in or below `root`, and in the zips whose names match `entered`. Loose files come first."""
    paths = [Path(parent, name) for parent, _, names in os.walk(root) for name in names] if root.is_dir() else [root]
    waiting = [Member(path) for path in sorted(paths)]
    for member in waiting:
        name = str(member).rpartition("/")[2]
        if name.startswith("._"):
            continue
        if not entered.fullmatch(name):
            yield member
            continue
        with member.as_zip() as archive:
            waiting += [Member(member.path, (*member.inside, name)) for name in archive.namelist()]
