"""Watching this machine's files: by inotify, where asking costs one system call for any number, or else by stat."""

from __future__ import annotations

import errno
import os
import select
import stat
import sys
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress

from toolkind.backend.local import inotify
from toolkind.backend.watch import StatWatch, Watch

_ANY_NAME = b""
_MAX_LINKS = 40


def watch(paths: Iterable[str]) -> Watch:
    return _InotifyWatch(paths) if sys.platform == "linux" else StatWatch(paths)


class _Alarm:
    def __init__(self) -> None:
        self.rung = False
        self.subjects: list[tuple[int, bytes]] = []


class _Inotify:
    """The one instance of the process, since a user may have as few as 128. Hold `lock` to use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.abandoned: list[_Alarm] = []
        """The alarms of collected watches. The collector may run under the lock, so they are released later."""
        self._descriptor = -1
        self._poll = select.poll()
        self._alarms: dict[int, dict[bytes, set[_Alarm]]] = {}
        os.register_at_fork(after_in_child=self._start_afresh)

    def number(self, path: str, found: os.stat_result) -> int:
        """The kernel's number for a watch on this path."""
        if self._descriptor < 0:
            self._descriptor = inotify.open_instance()
            self._poll.register(self._descriptor, select.POLLIN)
        events = inotify.FOLDER_EVENTS if stat.S_ISDIR(found.st_mode) else inotify.FILE_EVENTS
        return inotify.add_watch(self._descriptor, path, found.st_dev, events)

    def subscribe(self, alarm: _Alarm, number: int, name: bytes) -> None:
        self._alarms.setdefault(number, {}).setdefault(name, set()).add(alarm)
        alarm.subjects.append((number, name))

    def release(self, alarm: _Alarm) -> None:
        while alarm.subjects:
            number, name = alarm.subjects.pop()
            names = self._alarms.get(number, {})
            if alarm in names.get(name, ()):
                names[name].remove(alarm)
                if not names[name]:
                    del names[name]
                if not names:
                    del self._alarms[number]
                    inotify.remove_watch(self._descriptor, number)

    def ring(self) -> None:
        """Ring the alarms for all that has happened."""
        while self.abandoned:
            self.release(self.abandoned.pop())
        for number, mask, name in inotify.read_events(self._descriptor) if self._poll.poll(0) else ():
            if mask & inotify.OVERFLOW:
                self._ring_all()
            names = self._alarms.get(number, {})
            for alarms in (names.get(name, ()), names.get(_ANY_NAME, ())) if name else names.values():
                for alarm in alarms:
                    alarm.rung = True

    def _ring_all(self) -> None:
        for names in self._alarms.values():
            for alarms in names.values():
                for alarm in alarms:
                    alarm.rung = True

    def _start_afresh(self) -> None:
        """A forked child must not take its parent's events."""
        self._ring_all()
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self.lock, self._descriptor, self._poll, self._alarms = threading.Lock(), -1, select.poll(), {}


_inotify = _Inotify()


class _InotifyWatch:
    def __init__(self, paths: Iterable[str]) -> None:
        self._alarm = _Alarm()
        self._paths: set[str] = set()
        self._start()
        weakref.finalize(self, _inotify.abandoned.append, self._alarm).atexit = False
        self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        with _inotify.lock:
            _inotify.ring()  # What happened before is no concern of the new paths.
            for path in paths:
                if path not in self._paths:
                    self._paths.add(path)
                    self._cover(path)

    def changed(self) -> bool:
        with _inotify.lock:
            _inotify.ring()
            if not self._alarm.rung:
                return self._others is not None and self._others.changed()
            _inotify.release(self._alarm)
            self._start()
            for path in self._paths:
                self._cover(path)
            return True

    def _start(self) -> None:
        self._alarm.rung = False
        self._folders: dict[str, int | None] = {}
        self._others: StatWatch | None = None
        """This watches the paths that inotify cannot serve."""

    def _cover(self, path: str) -> None:
        try:
            if self._follow(path, _MAX_LINKS):
                self._watch_content(path)
        except OSError:  # A limit is reached, the file system is not local, or permission is lacking.
            self._others = self._others or StatWatch()
            self._others.add([path])

    def _watch_content(self, path: str) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            _inotify.subscribe(self._alarm, _inotify.number(path, os.stat(path)), _ANY_NAME)

    def _follow(self, path: str, links: int) -> bool:
        """Watch each name on the way to `path`, through links too. Says whether its last name is there."""
        folder, _, name = path.rpartition("/")
        number = self._enter(folder, links)
        if number is None:
            return False
        _inotify.subscribe(self._alarm, number, os.fsencode(name))
        if not os.access(path, os.F_OK, follow_symlinks=False):
            return False
        if os.path.islink(path):
            if not links:
                raise OSError(errno.ELOOP, path)
            self._follow(os.path.join(os.path.realpath(folder or "/"), os.readlink(path)).rstrip("/"), links - 1)
        return True

    def _enter(self, folder: str, links: int) -> int | None:
        """The number of the watch on a folder, or None if it is missing."""
        if folder not in self._folders:
            if folder.count("/") > 100:  # Each level is a level of recursion.
                raise OSError(errno.ENAMETOOLONG, folder)
            number = None
            if not folder or self._follow(folder, links):
                with suppress(FileNotFoundError, NotADirectoryError):
                    number = _inotify.number(f"{folder}/", os.stat(f"{folder}/"))
            self._folders[folder] = number
        return self._folders[folder]
