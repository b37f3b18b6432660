"""Linux's inotify, in two forms.

`FolderEvents` tells which entries of a tree have changed. A `Subscription` only tells whether any of some paths has.
"""

from __future__ import annotations

import ctypes
import errno
import os
import select
import stat
import struct
import sys
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
FILE_EVENTS = _MODIFY | _ATTRIB | _CLOSE_WRITE
FOLDER_EVENTS = _ATTRIB | _MOVED | _CREATE | _DELETE
_MASK_ADD = 0x20000000
_OVERFLOW = -1
"""The number in the event which says that the queue was full."""
_EVENT = struct.Struct("iIII")
_BUFFER_BYTES = 1 << 16
_ANY_NAME = b""
_MAX_LINKS, _MAX_DEPTH = 40, 100
_MAX_QUEUES = 16
"""A user may have as few as 128 instances, and editors and build tools need theirs."""
# On other file systems (NFS, FUSE, a virtual machine's shares) inotify misses what the other side changes.
_LOCAL_FILE_SYSTEMS = {
    0xEF53,  # ext4
    0x58465342,  # xfs
    0x9123683E,  # btrfs
    0x2FC12FC1,  # zfs
    0xF2F52010,  # f2fs
    0x01021994,  # tmpfs
    0x794C7630,  # overlayfs
}

_libc = ctypes.CDLL(None, use_errno=True)
_is_local: dict[int, bool] = {}
_queues: weakref.WeakSet[FolderEvents] = weakref.WeakSet()


class _Instance:
    """One inotify instance, which closes when it is dropped."""

    def __init__(self) -> None:
        if sys.platform != "linux":
            raise OSError(errno.ENOSYS, "inotify")
        self.descriptor = _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self._poll = select.poll()
        self._poll.register(self.descriptor, select.POLLIN)

    def add_watch(self, path: str, device: int, events: int) -> int:
        """The kernel's number for a watch on this path. Raises `OSError` where inotify would miss changes."""
        if device not in _is_local:
            result = (ctypes.c_ulong * 32)()  # This is room for a struct statfs, which begins with the type.
            _checked(_libc.statfs(os.fsencode(path), result))
            _is_local[device] = result[0] in _LOCAL_FILE_SYSTEMS
        if not _is_local[device]:
            raise OSError(errno.ENOTSUP, path)
        return _checked(_libc.inotify_add_watch(self.descriptor, os.fsencode(path), events | _MASK_ADD))

    def read(self) -> dict[int, set[bytes]] | None:
        """The names that the waiting events tell of, by the number of their watch, or None if events were lost.

        An event without a name is about the watched path itself.
        """
        names: dict[int, set[bytes]] = {}
        while self._poll.poll(0):
            data, offset = os.read(self.descriptor, _BUFFER_BYTES), 0
            while offset < len(data):
                number, _, _, size = _EVENT.unpack_from(data, offset)
                offset += _EVENT.size + size
                names.setdefault(number, set()).add(data[offset - size : offset].rstrip(b"\0"))
        return None if _OVERFLOW in names else names


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "inotify")
    return result


class FolderEvents:
    """Tells which entries of some folders have changed. It raises `OSError` at a limit."""

    def __init__(self, events: int = FILE_EVENTS | FOLDER_EVENTS) -> None:
        if len(_queues) >= _MAX_QUEUES:
            raise OSError(errno.EMFILE, "inotify")
        self._events = events
        self._instance = _Instance()
        self._owner = os.getpid()
        self._folders: dict[int, str] = {}
        _queues.add(self)

    def add(self, folder: str, device: int) -> None:
        """Call this before listing the folder, or a change may fall in between."""
        self._folders[self._instance.add_watch(folder, device, self._events)] = folder

    def forget(self, paths: list[str]) -> None:
        """Stop telling of these folders and those below, since they may have moved."""
        below = tuple(f"{path}/" for path in paths)
        self._folders = {number: path for number, path in self._folders.items() if not f"{path}/".startswith(below)}

    def drain(self) -> set[str] | None:
        """The paths that have changed since the last call, or None if events were lost."""
        # A forked child must not take its parent's events.
        if self._owner != os.getpid() or (events := self._instance.read()) is None:
            return None
        known = ((self._folders[number], name) for number in events.keys() & self._folders for name in events[number])
        return {os.path.join(folder, os.fsdecode(name)) if name else folder for folder, name in known}


class _Dispatcher:
    """Lets all the subscriptions of a process share one instance. Hold `lock` to use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.instance: _Instance | None = None
        self.subscribers: dict[int, weakref.WeakSet[Subscription]] = {}
        self.dropped: list[Iterable[int]] = []
        """The watches of collected subscriptions. The collector may run under the lock, so they are released later."""

    def watch(self, path: str) -> int:
        self.instance = self.instance or _Instance()
        found = os.stat(path)
        return self.instance.add_watch(
            path, found.st_dev, FOLDER_EVENTS if stat.S_ISDIR(found.st_mode) else FILE_EVENTS
        )

    def deliver(self) -> None:
        """Fire the subscriptions that the waiting events concern."""
        if self.instance is None:
            return
        while self.dropped:
            for number in self.dropped.pop():
                if not any(self.subscribers.get(number, ())):
                    self.subscribers.pop(number, None)
                    _libc.inotify_rm_watch(self.instance.descriptor, number)
        events = self.instance.read()
        if events is None:
            events = {number: {_ANY_NAME} for number in self.subscribers}
        for number, names in events.items():
            for subscription in self.subscribers.get(number, ()):
                wanted = subscription.names[number]
                if _ANY_NAME in names or _ANY_NAME in wanted or not names.isdisjoint(wanted):
                    subscription.is_fired = True


_dispatcher = _Dispatcher()


class Subscription:
    """Fires when one of its paths changes, or any name on the way to one. It then stays fired."""

    def __init__(self) -> None:
        self.is_fired = False
        self.names: dict[int, set[bytes]] = {}
        """The names that matter in each of the kernel's watches."""
        self._folders: dict[str, int | None] = {}
        self._process = os.getpid()
        weakref.finalize(self, _dispatcher.dropped.append, self.names).atexit = False

    def add(self, path: str) -> bool:
        """Say whether it worked. A limit may be reached, permission may be lacking, or the file system is not local."""
        with _dispatcher.lock:
            _dispatcher.deliver()  # What happened before is no concern of the new path.
            try:
                if self._follow(path, _MAX_LINKS):
                    self._listen(self._watch(path), _ANY_NAME)
            except OSError:
                return False
            return True

    def has_fired(self) -> bool:
        with _dispatcher.lock:
            _dispatcher.deliver()
            return self.is_fired or self._process != os.getpid()

    def _watch(self, path: str) -> int | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return _dispatcher.watch(path)
        return None

    def _listen(self, number: int | None, name: bytes) -> None:
        if number is not None:
            self.names.setdefault(number, set()).add(name)
            _dispatcher.subscribers.setdefault(number, weakref.WeakSet()).add(self)

    def _follow(self, path: str, links: int) -> bool:
        """Listen for each name on the way to `path`, through links too. Say whether its last name is there."""
        if links < 0 or path.count("/") > _MAX_DEPTH:  # Each link and each level is a level of recursion.
            raise OSError(errno.ELOOP, path)
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            exists = not folder or self._follow(folder, links)
            self._folders[folder] = self._watch(f"{folder}/") if exists else None
        self._listen(self._folders[folder], os.fsencode(name))
        if not os.access(path, os.F_OK, follow_symlinks=False):
            return False
        if os.path.islink(path):
            self._follow(os.path.join(os.path.realpath(folder or "/"), os.readlink(path)).rstrip("/"), links - 1)
        return True


def _start_afresh() -> None:
    """A forked child must not take its parent's events. Its subscriptions count as fired."""
    global _dispatcher
    _dispatcher = _Dispatcher()


os.register_at_fork(after_in_child=_start_afresh)
