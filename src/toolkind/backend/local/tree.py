"""A tree on this machine. A large one is walked once, and after that only where inotify tells of a change."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import groupby

from xxhash import xxh3_128_hexdigest

from toolkind.backend.files import is_temporary
from toolkind.backend.local.inotify import FolderEvents
from toolkind.backend.tree import (
    LEFT_OUT,
    MAX_ENTRIES,
    MAX_LISTING_SECONDS,
    REGENERABLE,
    REGENERABLE_MARKERS,
    TOO_MANY,
    UNREADABLE,
    FileTree,
    NotCovered,
    Signature,
    TreeView,
)

_UNWATCHED_FOLDERS, _UNWATCHED_ENTRIES = 20, 200
"""A tree within these sizes is walked each time, which is quicker than closing an inotify instance."""
_MAX_CHANGED_PATHS = 2000
_FINE_TICK_NS, _COARSE_TICK_NS = 20_000_000, 2_000_000_000


class LocalTree(FileTree):
    def __init__(self, root: str, private: Collection[str]) -> None:
        self._root = root
        self._private = private
        self._events: FolderEvents | None = None
        self._may_watch = True
        self._inodes: dict[str, int] = {}

    def look(self) -> TreeView:
        try:
            root = os.stat(self._root)
        except FileNotFoundError:
            self._events = None
            return TreeView([self._root], {}, 0)
        # A file system whose times are whole seconds needs a longer margin.
        settled_ns = time.time_ns() - (_FINE_TICK_NS if root.st_ctime_ns % 10**9 else _COARSE_TICK_NS)
        changed = self._events.drain() if self._events and root.st_ino == self._inodes.get(self._root) else None
        if changed is None or len(changed) > _MAX_CHANGED_PATHS:
            self._events, examined = None, [self._root]
        else:
            examined = _topmost({self._affected(path) for path in changed})
        if self._events and (folders := [path for path in examined if not os.path.isfile(path)]):
            self._events.forget(folders)
        while (found := self._walk(examined)) is None:  # The tree has turned out to be worth watching.
            examined = [self._root]
        return TreeView(examined, found, settled_ns)

    def _affected(self, path: str) -> str:
        """A marker decides whether its folder is left out, and inotify tells of only one name of a hard link."""
        folder, name = os.path.split(path)
        with suppress(OSError):
            if stat.S_ISREG((found := os.lstat(path)).st_mode) and found.st_nlink > 1:
                return self._root
        return folder if name in REGENERABLE_MARKERS else path

    def _walk(self, paths: list[str]) -> dict[str, Signature] | None:
        """The entries at and below these paths. It stops and gives None when it begins to watch."""
        found: dict[str, Signature] = {}
        folders: list[str] = []
        deadline = time.monotonic() + MAX_LISTING_SECONDS

        def note(path: str, name: str, entry: os.stat_result) -> None:
            mode = entry.st_mode
            if stat.S_ISDIR(mode) and (path == self._root or not self._is_left_out(path, name)):
                found[path] = (mode, 0, 0, 0, 0)
                folders.append(path)
            elif stat.S_ISDIR(mode) or name == ".git":
                found[path] = LEFT_OUT
            elif name[0] != "." or not is_temporary(name):
                found[path] = (mode, entry.st_size, entry.st_mtime_ns, entry.st_ctime_ns, entry.st_ino)

        for path in paths:
            with suppress(OSError):
                note(path, os.path.basename(path), os.lstat(path))
        for count, folder in enumerate(folders):  # The list grows meanwhile.
            try:
                entries = self._list(folder)
            except OSError:
                found[folder] = (found[folder][0], 0, 0, 0, UNREADABLE)
                continue
            if folder != self._root and not REGENERABLE_MARKERS.isdisjoint(entries):
                found[folder] = LEFT_OUT
                if self._events:
                    self._events.forget([folder])
                continue
            size = len(found) + len(entries)
            if size > MAX_ENTRIES or time.monotonic() > deadline:
                raise NotCovered(TOO_MANY)
            if (count > _UNWATCHED_FOLDERS or size > _UNWATCHED_ENTRIES) and self._begin_watching():
                return None
            prefix = folder.rstrip("/") + "/"
            for name, entry in entries.items():
                note(prefix + name, name, entry)
        return found

    def _is_left_out(self, folder: str, name: str) -> bool:
        return name == ".git" or name in REGENERABLE or folder in self._private

    def _begin_watching(self) -> bool:
        if self._events or not self._may_watch:
            return False
        try:
            self._events = FolderEvents()
        except OSError:
            self._may_watch = False
        return self._may_watch

    def _list(self, folder: str) -> dict[str, os.stat_result]:
        entries = {}
        with _opened_folder(folder) as descriptor:
            found = os.fstat(descriptor)
            self._inodes[folder] = found.st_ino
            self._watch(folder, found.st_dev)
            for name in os.listdir(descriptor)[: MAX_ENTRIES + 1]:
                try:
                    entries[name] = os.lstat(name, dir_fd=descriptor)
                except FileNotFoundError:
                    continue
        return entries

    def _watch(self, folder: str, device: int) -> None:
        try:
            if self._events:
                self._events.add(folder, device)
        except OSError:
            if os.path.isdir(folder):  # A limit is reached, or the file system is not local.
                self._events, self._may_watch = None, False

    def contents(self, files: Mapping[str, Signature]) -> Iterator[tuple[str, str, bytes]]:
        for folder, paths in groupby(files, key=lambda path: path.rpartition("/")[0] or "/"):
            with suppress(OSError), _opened_folder(folder) as descriptor:
                if os.fstat(descriptor).st_ino != self._inodes.get(folder):
                    continue  # A link may have taken the place of a folder above it.
                for path in paths:
                    if (data := _read(descriptor, path.rpartition("/")[2], files[path])) is not None:
                        yield path, xxh3_128_hexdigest(data), data

    def set_folders(self, modes: Mapping[str, int | None]) -> None:
        deepest_first = sorted(modes.items(), reverse=True)
        for folder, mode in reversed(deepest_first):
            if mode is not None and os.path.realpath(folder) == folder:
                with suppress(OSError):
                    os.mkdir(folder, 0o700)
        for folder, mode in deepest_first:
            if os.path.isdir(folder) and os.path.realpath(folder) == folder:
                with suppress(OSError):
                    os.rmdir(folder) if mode is None else os.chmod(folder, mode)


@contextmanager
def _opened_folder(path: str) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _read(folder: int, name: str, signature: Signature) -> bytes | None:
    try:
        if stat.S_ISLNK(signature[0]):
            return os.fsencode(os.readlink(name, dir_fd=folder))
        descriptor = os.open(name, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW, dir_fd=folder)
        try:
            return os.read(descriptor, signature[1])
        finally:
            os.close(descriptor)
    except OSError:
        return None


def _topmost(paths: set[str]) -> list[str]:
    """The paths that lie below none of the others."""
    kept: list[str] = []
    for path in sorted(paths, key=lambda path: path.split("/")):
        if not kept or not path.startswith(kept[-1].rstrip("/") + "/"):
            kept.append(path)
    return kept
