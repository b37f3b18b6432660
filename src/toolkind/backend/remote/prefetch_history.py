"""What earlier visits tell of the questions that the next will ask. No answer is kept from one visit to another."""

import threading
import weakref
from collections.abc import Iterable
from typing import Protocol

_MAX_RESOLVED = 32
_MAX_DETOURS = 1000


class Watched(Protocol):
    marks: dict[str, object]
    """By path. It is replaced and never changed, so any thread may read it."""
    folder: str | None
    """If the paths matter only to the files below one folder, that folder."""
    root: str | None
    """Of the workspace whose calls ask about it, once that is known."""


class PrefetchHistory:
    def __init__(self) -> None:
        self.resolved: list[str] = []
        """The latest paths that were resolved apart from a call's own."""
        self.detours: dict[str, str] = {}
        """Where the paths and folders of calls last led, for those that went through a link."""
        self._watches: weakref.WeakSet[Watched] = weakref.WeakSet()
        self._lock = threading.Lock()

    def note_resolved(self, paths: Iterable[str]) -> None:
        self.resolved = list(dict.fromkeys([*paths, *self.resolved]))[:_MAX_RESOLVED]

    def note_detour(self, path: str, real: str) -> None:
        if len(self.detours) >= _MAX_DETOURS:
            self.detours = {}
        self.detours[path] = real

    def note_watch(self, watch: Watched) -> None:
        with self._lock:
            self._watches.add(watch)

    def watched(self, root: str | None) -> list[Watched]:
        """Those that a call in this workspace may ask. Other sessions' cost it nothing."""
        with self._lock:
            return [watch for watch in self._watches if watch.root in (root, None)]
