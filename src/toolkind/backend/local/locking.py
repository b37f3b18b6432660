"""The lock under which local files are changed."""

import fcntl
import os
from collections.abc import Sequence
from functools import partial

from toolkind.backend.locking import MAX_LOCKED_FOLDERS, wait_for_lock


class FolderLock:
    """Locks the folders of some files, since a write replaces the file itself.

    That needs no lock file, and holds between threads, processes and sessions whose roots differ.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._folders = sorted({path.rpartition("/")[0] for path in paths})[:MAX_LOCKED_FOLDERS]
        self._opened: dict[int, str] = {}

    def __enter__(self) -> None:
        try:
            self._opened.update(map(_open_nearest, self._folders))
            for descriptor in _in_fixed_order(list(self._opened)):
                if not _try_to_lock(descriptor):
                    wait_for_lock(partial(_try_to_lock, descriptor), self._opened[descriptor])
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        for descriptor in self._opened:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # A child that was forked meanwhile shares the descriptor.
            os.close(descriptor)


def _try_to_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open_nearest(folder: str) -> tuple[int, str]:
    while True:
        try:
            return os.open(folder or "/", os.O_RDONLY | os.O_DIRECTORY), folder or "/"
        except (FileNotFoundError, NotADirectoryError):
            folder = folder.rpartition("/")[0]


def _in_fixed_order(descriptors: list[int]) -> list[int]:
    """Each folder once, in an order that all processes share, which rules out deadlock."""
    if len(descriptors) == 1:
        return descriptors
    by_identity = {(found.st_dev, found.st_ino): each for each in descriptors if (found := os.fstat(each))}
    return [descriptor for _, descriptor in sorted(by_identity.items())]
