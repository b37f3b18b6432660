"""The lock under which local files are changed."""

import fcntl
import os
from collections.abc import Sequence


class FolderLock:
    """Locks the folders of some files, since a write replaces the file itself.

    That needs no lock file, and holds between threads, processes and sessions whose roots differ.
    """

    def __init__(self, paths: Sequence[str]) -> None:
        self._folders = {path.rpartition("/")[0] for path in paths}
        self._descriptors: list[int] = []

    def __enter__(self) -> None:
        try:
            self._descriptors.extend(map(_open_nearest, self._folders))
            for descriptor in _in_fixed_order(self._descriptors):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        for descriptor in self._descriptors:
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child forked meanwhile shares the descriptor
            os.close(descriptor)


def _open_nearest(folder: str) -> int:
    while True:
        try:
            return os.open(folder or "/", os.O_RDONLY | os.O_DIRECTORY)
        except (FileNotFoundError, NotADirectoryError):
            folder = folder.rpartition("/")[0]


def _in_fixed_order(descriptors: list[int]) -> list[int]:
    """Each folder once, in an order that all processes share, which rules out deadlock."""
    if len(descriptors) == 1:
        return descriptors
    by_identity = {(found.st_dev, found.st_ino): each for each in descriptors if (found := os.fstat(each))}
    return [descriptor for _, descriptor in sorted(by_identity.items())]
