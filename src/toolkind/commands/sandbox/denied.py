"""Finding the files that rules deny, for a sandbox to hide.

The folders are walked once. After that only what has changed is looked at, so a command costs the same in any tree.
"""

import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from toolkind.backend.base import Backend
from toolkind.backend.files import Entry
from toolkind.backend.local.inotify import FILE_EVENTS, FOLDER_EVENTS, FolderEvents
from toolkind.workspace.paths import is_within_any
from toolkind.workspace.walk import FolderWalk

MAX_HIDDEN = 2_000
MAX_FOLDERS = 200_000
_MAX_OUTSIDE_FOLDERS = 2_000
"""A rule for the whole disk or home folder is followed only so far, the shallow folders first."""
_KERNEL_FOLDERS = ("/proc", "/sys", "/dev")
_SETTLED_NS = 50_000_000
"""A folder that changed within this time may change again without its time showing it."""


class ReadDenials(NamedTuple):
    """What the rules deny. It stays the same object while they stay the same."""

    is_readable: Callable[[str], bool]
    """The test for a path. A folder's path ends in `/`."""
    starts: Sequence[str]
    """The resolved paths that rules name outright, or below which their wildcards apply."""


class Denied(NamedTuple):
    paths: tuple[str, ...] = ()
    is_complete: bool = True


class DeniedFiles:
    def __init__(self, backend: Backend, roots: Sequence[str], denials: ReadDenials) -> None:
        self.denials = denials
        self._backend = backend
        self._roots = roots
        self._outside = [path for path in denials.starts if not is_within_any(path, roots)]
        self._lock = threading.Lock()
        self._forget_all()

    def _forget_all(self) -> None:
        self._denied: dict[str, str] = {}
        """What must be hidden for each denied path: itself, or a link's target."""
        self._folders: set[str] = set()
        self._unwatched: dict[str, int | None] = {}
        """The time of each folder that inotify cannot serve, or None if it must be listed again."""
        self._is_complete = True
        self._events: FolderEvents | None = None
        with suppress(OSError):
            self._events = FolderEvents(FOLDER_EVENTS & ~FILE_EVENTS)

    def find(self) -> Denied:
        with self._lock:
            try:
                self._update()
            except BaseException:  # An interrupted walk must not count as done.
                self._forget_all()
                raise
            paths = tuple(dict.fromkeys(self._denied.values()))
            return Denied(paths[:MAX_HIDDEN], self._is_complete and len(paths) <= MAX_HIDDEN)

    def _update(self) -> None:
        changed = self._events.drain() if self._events else set()
        if changed is None:
            self._forget_all()
            changed = set()
        changed.update(self._changed_unwatched())
        self._forget(changed)
        unseen = [path for path in (*self._roots, *self._outside) if path not in self._folders]
        for path in (*unseen, *sorted(changed)):
            is_folder = os.path.isdir(path) and not os.path.islink(path)
            if os.path.lexists(path) and path not in self._folders and self._may_enter(path, is_folder):
                self._walk(path)

    def _changed_unwatched(self) -> Iterable[str]:
        for folder, mtime_ns in list(self._unwatched.items()):
            try:
                if os.stat(folder).st_mtime_ns != mtime_ns:
                    self._note_time(folder)
                    yield from {os.path.join(folder, name) for name in os.listdir(folder)} - self._folders
                    yield from [path for path in self._denied if folder in (path, os.path.dirname(path))]
            except OSError:
                yield folder

    def _forget(self, paths: set[str]) -> None:
        folders = paths & self._folders
        outermost = [path for path in folders if os.path.dirname(path) not in folders]
        if below := tuple(f"{path}/" for path in outermost):
            paths = paths | {path for path in (*self._folders, *self._denied) if path.startswith(below)}
            if self._events:
                self._events.forget(outermost)
        for path in paths:
            self._folders.discard(path)
            self._unwatched.pop(path, None)
            self._denied.pop(path, None)

    def _walk(self, start: str) -> None:
        is_inside = is_within_any(start, self._roots)
        walk = FolderWalk(self._list, [start], MAX_FOLDERS - len(self._folders) if is_inside else _MAX_OUTSIDE_FOLDERS)
        for folder, entries in walk:
            prefix = folder.rstrip("/")
            entries[:] = [
                entry for entry in entries if self._may_enter(f"{prefix}/{entry.name}", entry.type == "folder")
            ]
        if is_inside and walk.stopped_at:
            self._is_complete = False

    def _list(self, folder: str) -> list[Entry]:
        self._folders.add(folder)
        found = os.stat(folder)
        try:
            if self._events is None:
                raise OSError
            self._events.add(folder, found.st_dev)
        except OSError:
            self._note_time(folder)
        try:
            return self._backend.list_folder(folder)
        except PermissionError:
            if found.st_uid == os.geteuid():  # A command could give itself the permission.
                self._denied[folder], self._unwatched[folder] = folder, None
            raise

    def _note_time(self, folder: str) -> None:
        mtime_ns = os.stat(folder).st_mtime_ns
        self._unwatched[folder] = mtime_ns if time.time_ns() - mtime_ns > _SETTLED_NS else None

    def _may_enter(self, path: str, is_folder: bool) -> bool:
        """Judge a path, and say whether it is a folder to look into."""
        if path in self._roots or self.denials.is_readable(f"{path}/" if is_folder else path):
            return is_folder and path not in self._folders and path not in _KERNEL_FOLDERS
        if not os.path.islink(path):
            self._denied[path] = path
        elif os.path.isfile(path):
            self._denied[path] = os.path.realpath(path)
        return False
