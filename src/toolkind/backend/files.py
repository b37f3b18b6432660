"""The values that describe files, on any backend."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from toolkind.text.diff import Span

TEMPORARY_GLOB = ".toolkind-*.tmp"
"""The names that files have while they are being written or replaced."""

FileType = Literal["file", "folder", "link", "special"]
_TYPES: dict[int, FileType] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class Stat(NamedTuple):
    type: FileType
    size: int
    mode: int
    mtime_ns: int

    @classmethod
    def of(cls, st_mode: int, size: int, mtime_ns: int) -> Stat:
        return cls(_TYPES.get(stat.S_IFMT(st_mode), "special"), size, stat.S_IMODE(st_mode), mtime_ns)


class Entry(NamedTuple):
    name: str
    type: FileType


class File(NamedTuple):
    """A file's whole state. A link's data is its target. A mode of None means the default for new files."""

    data: bytes
    mode: int | None = None
    is_link: bool = False
    mtime_ns: int | None = None
    writable: bool = True


class Change(NamedTuple):
    """One file before and after. None means that it does not exist."""

    path: str
    """Absolute, with links resolved."""
    name: str
    """For people: relative to the workspace where it lies inside."""
    old: File | None
    new: File | None
    spans: Sequence[Span] = ()
    """The lines that changed, where the edit named them. Among equal lines, a comparison could only guess."""
    unseen: tuple[tuple[int, int], ...] | None = None
    """The runs of new lines that the model has not seen, or None if the change is not the model's."""

    @property
    def before(self) -> bytes | None:
        return self.old.data if self.old else None

    @property
    def after(self) -> bytes | None:
        return self.new.data if self.new else None

    def __repr__(self) -> str:
        return f"<Change {'create' if not self.old else 'update' if self.new else 'delete'} {self.name}>"


def is_temporary(name: str) -> bool:
    start, end = TEMPORARY_GLOB.split("*")
    return name.startswith(start) and name.endswith(end)


def same_content(one: File | None, other: File | None) -> bool:
    """Whether both are missing, or have the same bytes or link target, whatever their modes and times."""
    if one is None or other is None:
        return one is other
    return (one.data, one.is_link) == (other.data, other.is_link)


def entry_type(entry: os.DirEntry[str]) -> FileType:
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file" if entry.is_file() else "special"
