"""The one bounded walk through folders."""

from __future__ import annotations

import posixpath
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from toolkind.backend.base import Backend
from toolkind.backend.files import Entry


class FolderWalk:
    """Gives each folder with its sorted entries, and enters those of type `folder`, so links are not followed.

    As with `os.walk`, the caller keeps the walk out of a folder by removing its entry from the list. A folder that
    cannot be listed is passed over. The walk goes breadth first, so that `limit` cuts off the deepest folders.
    """

    def __init__(
        self,
        list_folder: Callable[[str], Iterable[Entry]],
        starts: Iterable[str],
        limit: int,
        *,
        depth_first: bool = False,
    ) -> None:
        self._list_folder = list_folder
        self._waiting = deque(starts)
        self._limit = limit
        self._depth_first = depth_first

    @property
    def stopped_at(self) -> str | None:
        """The first folder that the walk has not reached, or None if it is complete."""
        return self._waiting[0] if self._waiting else None

    def __iter__(self) -> Iterator[tuple[str, list[Entry]]]:
        for _ in range(self._limit):
            if not self._waiting:
                return
            folder = self._waiting.popleft()
            try:
                entries = sorted(self._list_folder(folder))
            except OSError:
                continue
            yield folder, entries
            below = [posixpath.join(folder, entry.name) for entry in entries if entry.type == "folder"]
            if self._depth_first:
                self._waiting.extendleft(reversed(below))
            else:
                self._waiting.extend(below)


def nearby_entries(
    backend: Backend, starts: Sequence[str], limit: int, skipped: Collection[str]
) -> Iterator[tuple[str, Entry]]:
    """The entries of at most `limit` folders, each with its folder. Hidden and `skipped` folders are not entered."""
    backend.prefetch_folders(starts, limit, skipped)
    for folder, entries in FolderWalk(backend.list_folder, starts, limit):
        yield from ((folder, entry) for entry in entries)
        entries[:] = [entry for entry in entries if entry.name[0] != "." and entry.name not in skipped]
