"""Remembers which paths earlier calls needed, so that the next call can fetch them in its first round trip."""

import threading
import weakref
from collections.abc import Iterable
from typing import Protocol

_MAX_RESOLVED = 32
_MAX_DETOURS = 1000


class Watched(Protocol):
    marks: dict[str, object]
    """The mark of each path. The mapping is replaced and never changed, so any thread may read it."""
    folder: str | None
    """The one folder to whose files the paths matter, if there is such a folder."""
    root: str | None
    """The root of the workspace whose calls ask about this watch, once that is known."""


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
        """The watches that a call in this workspace may ask about."""
        with self._lock:
            return [watch for watch in self._watches if watch.root in (root, None)]
