"""All-or-nothing changes to local files.

Every new file is first written in full under a temporary name, so a full disk stops the work before it shows. Then
each is renamed into place. If a rename fails, the earlier ones are reversed from links to the old files.
"""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from toolkind.backend.base import Conflict
from toolkind.backend.files import Change, File


def nearest_folder(path: str) -> str:
    """The closest folder above `path` that exists."""
    folder = path.rpartition("/")[0] or "/"
    return folder if os.path.isdir(folder) else nearest_folder(folder)


def commit(changes: Sequence[Change], prune: Collection[str]) -> list[str]:
    transaction = _Transaction(prune)
    change = changes[0]
    try:
        staged, backups = {}, {}
        for change in changes:
            if change.new:
                staged[change.path] = transaction.stage(change.path, change.new)
            if change.old and len(changes) > 1:
                backups[change.path] = transaction.back_up(change.path, change.old)
        for change in changes:
            _check_unchanged(change)
            transaction.swap(change.path, staged.get(change.path), backups.get(change.path), existed=bool(change.old))
    except BaseException as error:
        transaction.roll_back()
        if isinstance(error, OSError):
            error.filename = change.name
        raise
    finally:
        transaction.clean_up()
    return transaction.folders


def _check_unchanged(change: Change) -> None:
    """Editors take no lock, so look once more at the last moment."""
    try:
        mtime_ns = os.lstat(change.path).st_mtime_ns
    except (FileNotFoundError, NotADirectoryError):
        mtime_ns = None
    if mtime_ns != (change.old.mtime_ns if change.old else None):
        raise Conflict(change.name)


def _copy_ownership(path: str, descriptor: int) -> None:
    """Keep the owner and the extended attributes (access lists among them), as far as we may."""
    with suppress(OSError):
        old, new = os.lstat(path), os.fstat(descriptor)
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(path, follow_symlinks=False):
                os.setxattr(descriptor, name, os.getxattr(path, name))


class _Transaction:
    def __init__(self, prune: Collection[str]) -> None:
        self._prune = prune
        self.folders: list[str] = []
        self._temporary: set[str] = set()
        self._reversals: list[Callable[[], None]] = []

    def stage(self, path: str, file: File) -> str:
        temporary = self._name_beside(path)
        if file.is_link:
            os.symlink(file.data, temporary)
            return temporary
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if file.mode is None else 0o600)
        try:
            rest = memoryview(file.data)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if file.mode is not None:
                _copy_ownership(path, descriptor)
                os.fchmod(descriptor, file.mode)
        finally:
            os.close(descriptor)
        return temporary

    def back_up(self, path: str, file: File) -> str:
        backup = self._name_beside(path)
        try:
            os.link(path, backup, follow_symlinks=False)
        except OSError:  # not every file system has hard links
            return self.stage(path, file)
        return backup

    def swap(self, path: str, staged: str | None, backup: str | None, *, existed: bool) -> None:
        if staged is None:
            os.unlink(path)
        else:
            if not existed:
                self._make_folder(os.path.dirname(path))
            os.replace(staged, path)
            self._temporary.remove(staged)
        if backup:
            self._reversals.append(partial(self._restore, backup, path))
        elif not existed:
            self._reversals.append(partial(os.unlink, path))
        if staged is None:
            self._prune_folder(os.path.dirname(path))

    def roll_back(self) -> None:
        for reverse in reversed(self._reversals):
            with suppress(OSError):
                reverse()

    def clean_up(self) -> None:
        for temporary in self._temporary:
            with suppress(OSError):
                os.unlink(temporary)

    def _restore(self, backup: str, path: str) -> None:
        self._temporary.remove(backup)  # should this fail too, the old content stays on disk
        os.replace(backup, path)

    def _make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make_folder(os.path.dirname(folder))
            os.mkdir(folder)
            self.folders.append(folder)
            self._reversals.append(partial(os.rmdir, folder))

    def _prune_folder(self, folder: str) -> None:
        if folder in self._prune:
            with suppress(OSError):
                os.rmdir(folder)
                self._reversals.append(partial(os.mkdir, folder))
                self._prune_folder(os.path.dirname(folder))

    def _name_beside(self, path: str) -> str:
        folder = nearest_folder(path)
        while folder in self._prune:
            folder = os.path.dirname(folder)
        name = f"{folder}/.toolkind-{os.urandom(8).hex()}.tmp"
        self._temporary.add(name)
        return name
