"""Linux's inotify: the system calls, and a queue of the changes in many folders."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
import sys
import weakref
from collections.abc import Iterator
from contextlib import suppress

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE, OVERFLOW = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200, 0x4000
FILE_EVENTS = _MODIFY | _ATTRIB | _CLOSE_WRITE
FOLDER_EVENTS = _ATTRIB | _MOVED | _CREATE | _DELETE
_MASK_ADD = 0x20000000
_EVENT = struct.Struct("iIII")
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


def open_instance() -> int:
    if sys.platform != "linux":
        raise OSError(errno.ENOSYS, "inotify")
    return _checked(_libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))


def add_watch(descriptor: int, path: str, device: int, events: int) -> int:
    """The kernel's number for a watch on this path. Raises `OSError` where inotify would miss changes."""
    if device not in _is_local:
        result = (ctypes.c_ulong * 32)()  # This is room for a struct statfs, which begins with the type.
        _checked(_libc.statfs(os.fsencode(path), result))
        _is_local[device] = result[0] in _LOCAL_FILE_SYSTEMS
    if not _is_local[device]:
        raise OSError(errno.ENOTSUP, path)
    return _checked(_libc.inotify_add_watch(descriptor, os.fsencode(path), events | _MASK_ADD))


def remove_watch(descriptor: int, number: int) -> None:
    _libc.inotify_rm_watch(descriptor, number)


def read_events(descriptor: int) -> Iterator[tuple[int, int, bytes]]:
    """The watch's number, the mask and the name of each waiting event. One without a name is about the watched path."""
    with suppress(BlockingIOError):
        while True:
            events, offset = os.read(descriptor, 1 << 16), 0
            while offset < len(events):
                number, mask, _, size = _EVENT.unpack_from(events, offset)
                offset += _EVENT.size + size
                yield number, mask, events[offset - size : offset].rstrip(b"\0")


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "inotify")
    return result


class FolderEvents:
    """Tells which entries of some folders have changed. It raises `OSError` at a limit, and closes when dropped."""

    def __init__(self, events: int = FILE_EVENTS | FOLDER_EVENTS) -> None:
        if len(_queues) >= _MAX_QUEUES:
            raise OSError(errno.EMFILE, "inotify")
        self._events = events
        self._descriptor = open_instance()
        self._owner = os.getpid()
        self._folders: dict[int, str] = {}
        _queues.add(self)
        weakref.finalize(self, os.close, self._descriptor).atexit = False

    def add(self, folder: str, device: int) -> None:
        """Call this before listing the folder, or a change may fall in between."""
        self._folders[add_watch(self._descriptor, folder, device, self._events)] = folder

    def forget(self, paths: list[str]) -> None:
        """Stop telling of these folders and those below, since they may have moved."""
        below = tuple(f"{path}/" for path in paths)
        self._folders = {number: path for number, path in self._folders.items() if not f"{path}/".startswith(below)}

    def drain(self) -> set[str] | None:
        """The paths that have changed since the last call, or None if events were lost."""
        if self._owner != os.getpid():  # A forked child must not take its parent's events.
            return None
        paths, is_lost = set(), False
        for number, mask, name in set(read_events(self._descriptor)):
            is_lost = is_lost or bool(mask & OVERFLOW)
            if folder := self._folders.get(number):
                paths.add(os.path.join(folder, os.fsdecode(name)) if name else folder)
        return None if is_lost else paths
