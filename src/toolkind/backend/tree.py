"""The seam for checkpoints: a workspace's tree of files, which can be asked what has changed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

MAX_ENTRIES, MAX_LISTING_SECONDS = 250_000, 3
"""A workspace with more files and folders, or one that takes longer to list, is not covered."""

REGENERABLE = frozenset(
    {"node_modules", "bower_components", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache"}
    | {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".venv"}
    | {".cache", ".gradle", ".terraform"}
)
"""The names of folders that tools make again."""

REGENERABLE_MARKERS = frozenset({"CACHEDIR.TAG", "pyvenv.cfg"})
"""A folder of any name that holds one of these is a cache or a virtual environment."""

Signature = tuple[int, int, int, int, object]
"""An entry's type and mode, size, times of modification and of change in nanoseconds, and inode."""

LEFT_OUT: Signature = (0, 0, 0, 0, 0)
"""The signature of `.git`, and of a folder that is regenerable or toolkind's own."""

UNREADABLE = "unreadable"
"""A folder that cannot be listed has this in place of its inode. Only its own mode is tracked."""


def git_digest(data: bytes) -> str:
    """The name that git gives to this content."""
    from hashlib import sha1

    return sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


class NotCovered(Exception):
    """The tree cannot be tracked. The message says why, as a sentence for the host."""


TOO_MANY = f"The workspace has more than {MAX_ENTRIES:,} files and folders, or takes too long to list."


class TreeView(NamedTuple):
    examined: Sequence[str]
    """The paths that may have changed. What lay at or below one, and is not in `found`, is gone."""
    found: dict[str, Signature]
    settled_ns: int
    """An entry that changed after this time may change again without its signature showing it."""


class FileTree(ABC):
    """All that lies below one root. One thread uses it at a time."""

    @abstractmethod
    def look(self) -> TreeView:
        """What may have changed since the last look, which at first is everything. Raises `NotCovered`."""

    @abstractmethod
    def contents(self, files: Mapping[str, Signature]) -> Iterator[tuple[str, str, bytes | None]]:
        """The path, digest and content of each file or link that can be read.

        A distant tree keeps a content on its own side instead, and gives None for it.
        """

    def fetch(self, digests: Sequence[str]) -> dict[str, bytes]:
        """The contents that the tree has kept on its own side, as far as they are still there."""
        return {}

    @abstractmethod
    def set_folders(self, modes: Mapping[str, int | None]) -> None:
        """Make each folder and give it its mode, or for None remove it if it is empty. What fails is passed over."""
