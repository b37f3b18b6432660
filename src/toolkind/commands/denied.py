"""Finding the files that rules deny, for a sandbox to hide."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from toolkind.backend.base import Backend

MAX_HIDDEN = 500
MAX_FOLDERS = 50_000
_SETTLED_NS = 50_000_000
"""A folder that changed within this time may change again without its time showing it."""


class Denied(NamedTuple):
    paths: tuple[str, ...] = ()
    is_complete: bool = True


class _Listing(NamedTuple):
    mtime_ns: int | None
    denied: list[str]
    folders: list[str]


class DeniedFiles:
    """It looks again only at the folders that have changed."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._listings: dict[str, _Listing] = {}
        self._settings: object = None
        self._lock = threading.Lock()

    def find(self, roots: Sequence[str], readable: Callable[[str], bool], settings: Sequence[str]) -> Denied:
        """`settings` are the files that `readable` depends on."""
        with self._lock:
            now = [(path, self._backend.stat(path)) for path in settings]
            known = self._listings if now == self._settings else {}
            self._settings, self._listings = now, {}
            denied: list[str] = []
            queue = list(roots)
            for folder in queue:  # breadth first, so that past a limit the shallow ones are still hidden
                if len(denied) > MAX_HIDDEN or len(self._listings) >= MAX_FOLDERS:
                    break
                listing = self._listings[folder] = self._list(folder, readable, known.get(folder))
                denied += listing.denied
                queue += listing.folders
            is_complete = len(denied) <= MAX_HIDDEN and len(queue) <= MAX_FOLDERS
            return Denied(tuple(denied[:MAX_HIDDEN]), is_complete)

    def _list(self, folder: str, readable: Callable[[str], bool], known: _Listing | None) -> _Listing:
        try:
            found = self._backend.stat(folder)
            if found and known and known.mtime_ns == found.mtime_ns:
                return known
            entries = self._backend.list_folder(folder)
        except OSError:
            return _Listing(None, [], [])
        is_settled = found and time.time_ns() - found.mtime_ns > _SETTLED_NS
        listing = _Listing(found.mtime_ns if found and is_settled else None, [], [])
        for name, file_type in entries:
            path = f"{folder.rstrip('/')}/{name}{'/' * (file_type == 'folder')}"
            if file_type != "link" and not readable(path):
                listing.denied.append(path)
            elif file_type == "folder":
                listing.folders.append(path[:-1])
        return listing
