"""Noticing that files have changed, so that what was learned from them can be kept until then."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import Protocol


class Watch(Protocol):
    """Some paths, existing or not, with links followed. It is thread-safe, and needs no closing.

    A file changes with its content, and a folder with the names in it. To watch a tree, add each part as it is read.
    """

    def add(self, paths: Iterable[str]) -> None:
        """Watch these `paths` too. Call it before reading them, or a change may fall in between."""

    def changed(self) -> bool:
        """Whether any may have changed since this was last asked, or since it was added."""


class StatWatch:
    """Asks this machine about each path every time, since saving a file in place leaves no trace on its folder."""

    def __init__(self, paths: Iterable[str] = ()) -> None:
        self._lock = threading.Lock()
        self._present: dict[str, object] = {}
        # Most paths are missing, and stay so while their folder is as it was.
        self._missing: dict[str, tuple[object, set[str]]] = {}
        self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        with self._lock:
            for path in paths:
                self._note(path)

    def changed(self) -> bool:
        with self._lock:
            if all(_signature(path) == known for path, known in self._present.items()) and self._still_missing():
                return False
            paths = [*self._present, *(path for _, paths in self._missing.values() for path in paths)]
            self._present, self._missing = {}, {}
            for path in paths:
                self._note(path)
            return True

    def _note(self, path: str) -> None:
        folder = os.path.dirname(path)
        before = self._missing.get(folder) or (_signature(folder), set())
        signature = _signature(path)
        if signature is None:
            self._missing.setdefault(folder, before)[1].add(path)
        else:
            self._present.setdefault(path, signature)

    def _still_missing(self) -> bool:
        for folder, (before, paths) in self._missing.items():
            now = _signature(folder)
            if now != before:
                if any(_signature(path) is not None for path in paths):
                    return False
                self._missing[folder] = (now, paths)
        return True


def _signature(path: str) -> object:
    """A value that changes when the path does. It is None only if its folder has no such name."""
    try:
        found = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        # A dangling link can come alive with no change to its folder, so it does not count as missing.
        return "dangling" if os.path.islink(path) else None
    except OSError as error:
        return error.errno
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
