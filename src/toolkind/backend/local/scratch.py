"""Scratch folders on this machine. They lie among the temporary files, so any command can tamper with them."""

import errno
import os
import shutil
import stat
import tempfile
import weakref
from contextlib import suppress


class Scratches:
    """Those that are left go with this object, or with the interpreter."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        weakref.finalize(self, _remove_all, self._paths, os.getpid())

    def make(self) -> str:
        path = os.path.realpath(tempfile.mkdtemp(prefix="toolkind-"))
        self._paths.add(path)
        return path

    def mend(self, path: str) -> None:
        with suppress(FileNotFoundError):
            found = os.lstat(path)
            if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid():
                return
            os.unlink(path)
        if os.path.realpath(path) != path:
            raise OSError(errno.ELOOP, "A link has taken the place of a folder above the session's own", path)
        os.makedirs(path, 0o700)

    def remove(self, path: str) -> None:
        self._paths.discard(path)
        _remove(path)


def _remove_all(paths: set[str], owner: int) -> None:
    if os.getpid() == owner:  # not a fork
        for path in list(paths):
            _remove(path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)  # if it has become a link
    with suppress(OSError):
        for _, _, _, folder in os.fwalk(path):  # some caches are made read-only
            os.fchmod(folder, 0o700)
    shutil.rmtree(path, ignore_errors=True)
