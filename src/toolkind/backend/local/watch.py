"""Watching files on Linux: by stat at first, and then by inotify, where one system call asks about any number."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from toolkind.backend.watch import StatWatch

if TYPE_CHECKING:
    from toolkind.backend.local.inotify import Subscription

_POLLS = 20
"""A process that has used inotify takes milliseconds longer to exit, so a watch waits until it is asked this often."""
_TICK_SECONDS = 0.02


class LinuxWatch:
    def __init__(self, paths: Iterable[str]) -> None:
        self._lock = threading.Lock()
        self._paths: set[str] = set()
        self._times_asked = 0
        self._polled = StatWatch()
        self._subscription: Subscription | None = None
        self.add(paths)

    def add(self, paths: Iterable[str]) -> None:
        with self._lock:
            new = set(paths) - self._paths
            self._paths |= new
            self._cover(new)

    def changed(self) -> bool:
        with self._lock:
            polled = self._polled
            self._times_asked += 1
            if self._times_asked == _POLLS:
                self._polled = StatWatch()
                self._cover(self._paths)
            if not (polled.changed() or (self._subscription and self._subscription.has_fired())):
                return False
            self._polled, self._subscription = StatWatch(), None
            self._cover(self._paths)
            return True

    def _cover(self, paths: Iterable[str]) -> None:
        for path in paths:
            wants_inotify = self._times_asked >= _POLLS or _has_just_changed(path)
            if not (wants_inotify and self._subscribe(path)):
                self._polled.add([path])

    def _subscribe(self, path: str) -> bool:
        from toolkind.backend.local.inotify import Subscription

        self._subscription = self._subscription or Subscription()
        return self._subscription.add(path)


def _has_just_changed(path: str) -> bool:
    """Whether another change could come within the same tick of the clock, where stat would not show it."""
    try:
        return time.time() - os.stat(path).st_ctime < _TICK_SECONDS
    except OSError:
        return False
