"""The values that describe files, on any backend."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from toolkind.text.diff import Span

TEMPORARY_GLOB = ".toolkind-*.tmp"
"""The names that files have while they are being written or replaced."""

FileType = Literal["file", "folder", "link", "special"]
"""Pipes, sockets and devices are `special`."""
_TYPES: dict[int, FileType] = {stat.S_IFREG: "file", stat.S_IFDIR: "folder", stat.S_IFLNK: "link"}


class Stat(NamedTuple):
    """What lies at a path."""

    type: FileType
    """Whether it is a file, a folder, a link or something else."""
    size: int
    """Its size in bytes."""
    mode: int
    """Its permission bits."""
    mtime_ns: int
    """When it last changed, in nanoseconds since the epoch."""

    @classmethod
    def of(cls, st_mode: int, size: int, mtime_ns: int) -> Stat:
        """Make one from the system's `st_mode`, the `size` and `mtime_ns`."""
        return cls(_TYPES.get(stat.S_IFMT(st_mode), "special"), size, stat.S_IMODE(st_mode), mtime_ns)


class Entry(NamedTuple):
    """One entry of a folder."""

    name: str
    """Its name, without its folder."""
    type: FileType
    """What it is. A link is not followed."""


class File(NamedTuple):
    """The whole state of a file or a symbolic link."""

    data: bytes
    """Its bytes, or a link's target."""
    mode: int | None = None
    """Its permission bits. None means the default for new files."""
    is_link: bool = False
    """Whether it is a symbolic link."""
    mtime_ns: int | None = None
    """When it last changed, if that is known."""
    writable: bool = True
    """Whether the user may write it."""


class Change(NamedTuple):
    """One file before and after. None means that it does not exist."""

    path: str
    """The absolute path, with links resolved."""
    name: str
    """The path for people, which is relative to the workspace if it lies inside."""
    old: File | None
    """The file before the change."""
    new: File | None
    """The file after the change."""
    spans: Sequence[Span] = ()
    """The lines that changed, where the edit named them. Among equal lines, a comparison could only guess."""
    unseen: tuple[tuple[int, int], ...] | None = None
    """The runs of new lines that the model has not seen, or None if the change is not the model's."""

    @property
    def before(self) -> bytes | None:
        """Its bytes before the change, or None if it did not exist."""
        return self.old.data if self.old else None

    @property
    def after(self) -> bytes | None:
        """Its bytes after the change, or None if it is deleted."""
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


def shared_ends(old: bytes | memoryview, new: bytes, part: range | None = None, slack: int = 0) -> tuple[int, int]:
    """Count the bytes that `old` and `new`, or that `part` of it, share at their start, and then at their end.

    Each count may fall short by `slack`, which is quicker.
    """
    part = range(len(new)) if part is None else part
    view, size = memoryview(old), len(old)

    def longest(most: int, is_equal_between: Callable[[int, int], bool]) -> int:
        length = 0
        while length + slack < most:
            middle = (length + most + 1) // 2
            length, most = (middle, most) if is_equal_between(length, middle) else (length, middle - 1)
        return length

    most = min(size, len(part))
    head = longest(most, lambda a, b: new.startswith(view[a:b], part.start + a))
    return head, longest(most - head, lambda a, b: new.endswith(view[size - b : size - a], 0, part.stop - a))


def entry_type(entry: os.DirEntry[str]) -> FileType:
    return "link" if entry.is_symlink() else "folder" if entry.is_dir() else "file" if entry.is_file() else "special"
