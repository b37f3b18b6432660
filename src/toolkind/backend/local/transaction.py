"""All-or-nothing changes to local files.

Every new file is first written in full under a temporary name, so a full disk stops the work before it shows. Then
each is renamed into place. If a step fails, the earlier ones are reversed from links to the old files. An exception
may come just before or just after a step, so its reversal is noted first, and looks at what it finds before it acts.
If the process is killed, the next session works from the record instead (`workspace/recovery.py`).
"""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial

from toolkind.backend.base import Conflict, SavedMeanwhile, TooLarge
from toolkind.backend.files import Change, File, same_content
from toolkind.backend.local.interruptions import uninterrupted
from toolkind.backend.local.record_file import RecordFile
from toolkind.backend.record import BEGUN, DONE, describe, is_half_written, temporary_names

_CANNOT_REPLACE = (errno.EBUSY, errno.EXDEV, errno.EPERM, errno.EACCES, errno.EROFS)
"""A bind mount, a sticky folder or a read-only folder causes these, though the file itself may be writable."""


class Transaction:
    """One commit. `load` is the backend's method of that name."""

    def __init__(self, changes: Sequence[Change], prune: Collection[str], load: Callable[[str, int], File | None]):
        self._changes = changes
        self._prune = set(prune)
        self._load = load
        self._token = os.urandom(8).hex()
        self._record = RecordFile.take()
        self._is_single = len(changes) == 1
        """One rename cannot be torn, so it needs no backup."""
        self._staged: dict[int, tuple[str, str]] = {}
        """The temporary paths of each change's new and old content, unless it must be written in place."""
        self._temporary: set[str] = set()
        self._reversals: list[Callable[[], None]] = []
        self._folders: list[str] = []
        self._saved_meanwhile: dict[str, None] = {}
        self._is_torn = False

    def commit(self) -> list[str]:
        """Make the changes, and give the folders that were made for them."""
        try:
            self._apply()
        except BaseException as error:
            _insist(self._roll_back)
            if self._saved_meanwhile and isinstance(error, Exception):
                raise SavedMeanwhile(list(self._saved_meanwhile)) from error
            raise
        finally:
            _insist(self._clean_up)
        return self._folders

    def _apply(self) -> None:
        self._record.add(describe(self._token, self._changes, names_contents=not self._is_single), is_first=True)
        self._for_each(self._stage)
        if self._is_single:
            self._for_each(self._swap)
            return
        self._for_each(self._check_unchanged)
        self._record.add(BEGUN)
        self._for_each(self._swap)
        self._record.add(DONE)

    def _for_each(self, step: Callable[[int, Change], None]) -> None:
        for number, change in enumerate(self._changes):
            try:
                step(number, change)
            except OSError as error:
                error.filename = change.name
                raise

    def _stage(self, number: int, change: Change) -> None:
        folder = change.path.rpartition("/")[0] or "/"
        while folder in self._prune or not (change.old or os.path.isdir(folder)):
            folder = os.path.dirname(folder)
        staged_name, backup_name = temporary_names(self._token, number)
        staged, backup = f"{folder}/{staged_name}", f"{folder}/{backup_name}"
        try:
            if change.new:
                self._write_new(staged, change.new, like=change.path)
            if change.old and not self._is_single:
                self._back_up(backup, change.old, change.path)
            self._staged[number] = staged, backup
        except OSError as error:
            if not _can_write_in_place(change, error):
                raise

    def _write_new(self, temporary: str, file: File, *, like: str | None = None) -> None:
        self._temporary.add(temporary)
        if file.is_link:
            os.symlink(file.data, temporary)
            return
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if file.mode is None else 0o600)
        try:
            _write_all(descriptor, file.data)
            if like is None:
                os.fsync(descriptor)  # It is the only safe copy of a file that is written in place.
            elif file.mode is not None:
                _copy_ownership(like, descriptor)
                os.fchmod(descriptor, file.mode)
        finally:
            os.close(descriptor)

    def _back_up(self, backup: str, old: File, path: str) -> None:
        self._temporary.add(backup)
        # In a sticky folder, a link to another user's file could not be removed again.
        is_sticky = os.stat(os.path.dirname(backup)).st_mode & stat.S_ISVTX
        if not is_sticky or os.lstat(path).st_uid == os.geteuid():
            with suppress(OSError):  # Not every file system has hard links.
                os.link(path, backup, follow_symlinks=False)
                return
        self._write_new(backup, old, like=path)

    def _check_unchanged(self, number: int, change: Change) -> None:
        """Editors take no lock, so look once more at the last moment."""
        try:
            found = os.lstat(change.path)
        except (FileNotFoundError, NotADirectoryError):
            is_unchanged = change.old is None
        else:
            if change.old:
                is_unchanged = (found.st_mtime_ns, found.st_size) == (change.old.mtime_ns, len(change.old.data))
            else:  # An earlier change may be about to empty this folder, and then it goes.
                is_unchanged = change.path in self._prune
        if not is_unchanged:
            raise Conflict(change.name)

    def _swap(self, number: int, change: Change) -> None:
        if number not in self._staged:
            self._write_in_place(number, change)
            return
        staged, backup = self._staged[number]
        if not change.old:
            self._make_folder(os.path.dirname(change.path))
        self._check_unchanged(number, change)
        if not self._is_single:
            self._reversals.append(partial(self._swap_back, change, backup))
        if not change.new:
            os.unlink(change.path)
            self._prune_folder(os.path.dirname(change.path))
            return
        try:
            os.replace(staged, change.path)
            self._temporary.remove(staged)
        except OSError as error:
            if not _can_write_in_place(change, error):
                raise
            self._write_in_place(number, change)

    def _swap_back(self, change: Change, backup: str) -> None:
        if not self._is_ours(change):
            return
        if change.old:
            os.replace(backup, change.path)
        else:
            os.unlink(change.path)

    def _write_in_place(self, number: int, change: Change) -> None:
        """Overwrite the file itself, with both contents kept beside the record until that is done."""
        import tempfile

        assert change.old and change.new
        folder = self._record.folder if self._record.is_open else tempfile.gettempdir()
        with uninterrupted():
            if self._is_single:
                self._record.add(describe(self._token, self._changes), is_first=True)
                self._record.add(BEGUN)
            for name, file in zip(temporary_names(self._token, number), (change.new, change.old), strict=True):
                self._write_new(f"{folder}/{name}", File(file.data, 0o600))
            self._check_unchanged(number, change)
            self._reversals.append(partial(self._write_back, change, change.old))
            _overwrite(change.path, change.new)

    def _write_back(self, change: Change, old: File) -> None:
        if self._is_ours(change, in_place=True):
            _overwrite(change.path, old)

    def _is_ours(self, change: Change, *, in_place: bool = False) -> bool:
        """Whether the file is as this commit left it. What another program has saved since must not be erased."""
        old, new = change.before or b"", change.after or b""
        try:
            now = self._load(change.path, max(len(old), len(new)))
            if same_content(now, change.old):
                return same_content(now, change.new)  # Then only the mode changes.
            if same_content(now, change.new) or (in_place and now and is_half_written(now.data, old, new)):
                return True
        except (TooLarge, IsADirectoryError):
            pass
        self._saved_meanwhile[change.name] = None
        return False

    def _make_folder(self, folder: str) -> None:
        if not os.path.isdir(folder):
            self._make_folder(os.path.dirname(folder))
            self._record.add(folder)
            self._reversals.append(partial(_if_possible, os.rmdir, folder))
            os.mkdir(folder)
            self._folders.append(folder)

    def _prune_folder(self, folder: str) -> None:
        while folder in self._prune:
            self._reversals.append(partial(_if_possible, os.mkdir, folder))
            try:
                os.rmdir(folder)
            except OSError:
                return
            folder = os.path.dirname(folder)

    def _roll_back(self) -> None:
        self._is_torn = True
        has_failed = False
        while self._reversals:
            try:
                self._reversals[-1]()
            except OSError:
                has_failed = True
            self._reversals.pop()
        self._is_torn = has_failed

    def _clean_up(self) -> None:
        if self._is_torn:  # The old contents stay on disk, and the next session tries again.
            self._record.abandon()
            return
        for temporary in self._temporary:
            _if_possible(os.unlink, temporary)
        self._record.give_back()


def _insist(work: Callable[[], None]) -> None:
    """Do the work, and if an interrupt cuts it short, finish it before passing that on."""
    try:
        work()
    except BaseException:
        work()
        raise


def _if_possible(operation: Callable[[str], None], path: str) -> None:
    with suppress(OSError):
        operation(path)


def _can_write_in_place(change: Change, error: OSError) -> bool:
    both_are_files = all(file and not file.is_link for file in (change.old, change.new))
    return both_are_files and error.errno in _CANNOT_REPLACE


def _write_all(descriptor: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        rest = rest[os.write(descriptor, rest) :]


def _overwrite(path: str, file: File) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
    try:
        _write_all(descriptor, file.data)
        os.ftruncate(descriptor, len(file.data))
        if file.mode not in (None, stat.S_IMODE(os.fstat(descriptor).st_mode)):
            os.fchmod(descriptor, file.mode or 0)
    finally:
        os.close(descriptor)


def _copy_ownership(path: str, descriptor: int) -> None:
    """Keep the owner and the extended attributes (access lists among them), as far as we may."""
    with suppress(OSError):
        old, new = os.lstat(path), os.fstat(descriptor)
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        if hasattr(os, "listxattr"):
            for name in os.listxattr(path, follow_symlinks=False):
                os.setxattr(descriptor, name, os.getxattr(path, name))
