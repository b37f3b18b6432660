"""Scratch folders on this machine. A user's all lie in one folder, which a sandbox hides from other sessions."""

import errno
import os
import shutil
import stat
import sys
import tempfile
import weakref
from contextlib import suppress


def scratch_parents() -> list[str]:
    """The folder for this process's scratch folders, and then the one that other processes use by default.

    The default is not in `/tmp`, since Landlock could hide it there only by closing `/tmp` to new files.
    """
    chosen = tempfile.gettempdir()
    default = "/var/tmp" if sys.platform == "linux" and os.access("/var/tmp", os.W_OK) else chosen
    bases = [default] if chosen == "/tmp" else [chosen, default]
    return [f"{os.path.realpath(base)}/toolkind-{os.geteuid()}" for base in bases]


class Scratches:
    """Makes scratch folders. Those that are left go with this object, or with the interpreter."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        weakref.finalize(self, _remove_all, self._paths, os.getpid())

    def make(self) -> str:
        while True:
            with suppress(FileNotFoundError):  # The last of the other sessions has just removed the parent.
                path = tempfile.mkdtemp(prefix="toolkind-", dir=_made_parent())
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
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        os.mkdir(path, 0o700)

    def remove(self, path: str) -> None:
        self._paths.discard(path)
        _remove(path)


def _made_parent() -> str:
    """Another user may have taken the parent's name, and then the temporary folder itself must do."""
    parent = scratch_parents()[0]
    os.makedirs(os.path.dirname(parent), exist_ok=True)
    with suppress(FileExistsError):
        os.mkdir(parent, 0o700)
    found = os.lstat(parent)
    return parent if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() else os.path.dirname(parent)


def _remove_all(paths: set[str], owner: int) -> None:
    if os.getpid() == owner:  # A fork leaves its parent's folders alone.
        for path in list(paths):
            _remove(path)


def _remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)  # It may have become a link.
    with suppress(OSError):
        for _, _, _, folder in os.fwalk(path):  # Some caches are made read-only.
            os.fchmod(folder, 0o700)
    shutil.rmtree(path, ignore_errors=True)
    if path.rpartition("/")[0].endswith(f"/toolkind-{os.geteuid()}"):
        with suppress(OSError):
            os.rmdir(os.path.dirname(path))
