"""The lock under which local files are changed."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from toolkind.backend.locking import MAX_LOCKED_FOLDERS, wait_for_lock


@contextmanager
def lock_folders(paths: Sequence[str]) -> Iterator[None]:
    """Lock the folders of some files, since a write replaces the file itself.

    That needs no lock file, and holds between threads, processes and sessions whose roots differ.
    """
    folders = sorted({path.rpartition("/")[0] for path in paths})[:MAX_LOCKED_FOLDERS]
    opened: dict[int, str] = {}
    try:
        opened.update(map(_open_nearest, folders))
        for descriptor in _in_fixed_order(list(opened)):
            wait_for_lock(partial(_try_to_lock, descriptor), opened[descriptor])
        yield
    finally:
        for descriptor in opened:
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
