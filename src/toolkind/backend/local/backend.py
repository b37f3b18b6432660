"""The backend for this machine."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from toolkind.backend.base import Backend, NotAFile, OpenFile, TooLarge
from toolkind.backend.files import Change, Entry, File, Stat, entry_type
from toolkind.backend.local.interruptions import uninterrupted
from toolkind.backend.local.locking import lock_folders
from toolkind.backend.local.record_file import abandoned_records
from toolkind.backend.local.transaction import Transaction
from toolkind.backend.record import WriteRecord

if TYPE_CHECKING:
    from toolkind.backend.local.scratch import Scratches
    from toolkind.backend.process import Process, Runner, SandboxChoice, Spec
    from toolkind.backend.search.base import Engine
    from toolkind.backend.tree import FileTree
    from toolkind.backend.watch import Watch

_BLOCK_BYTES = 1 << 16
_QUICK_WRITE_BYTES = 1 << 20


def _stat(result: os.stat_result) -> Stat:
    return Stat.of(result.st_mode, result.st_size, result.st_mtime_ns)


def _is_resolved(path: str) -> bool:
    """Most paths are resolved already, and checking that takes a third of the time of resolving them."""
    if not path.startswith("/") or path.startswith("//") or os.path.normpath(path) != path:
        return False
    while path and not os.path.islink(path):
        path = path.rpartition("/")[0]
    return not path


def _open_regular(path: str, found: Stat) -> int:
    if found.type == "folder":
        raise IsADirectoryError(path)
    if found.type != "file":
        raise NotAFile(path)
    return os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)


class _LocalFile(NamedTuple):
    descriptor: int
    stat: Stat

    def blocks(self) -> Iterator[bytes]:
        offset = 0
        while block := os.pread(self.descriptor, _BLOCK_BYTES, offset):
            offset += len(block)
            yield block


class LocalBackend(Backend):
    """Files and commands on this machine. Late imports keep the start of the `apply_patch` command quick."""

    def resolve(self, paths: Sequence[str]) -> list[str]:
        return [path if _is_resolved(path) else os.path.realpath(path) for path in paths]

    def stat(self, path: str) -> Stat | None:
        try:
            return _stat(os.stat(path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def list_folder(self, path: str) -> list[Entry]:
        with os.scandir(path) as entries:
            return [Entry(entry.name, entry_type(entry)) for entry in entries]

    @contextmanager
    def open(self, path: str) -> Iterator[OpenFile]:
        descriptor = _open_regular(path, _stat(os.stat(path)))
        try:
            yield _LocalFile(descriptor, _stat(os.fstat(descriptor)))
        finally:
            os.close(descriptor)

    def load(self, path: str, limit: int) -> File | None:
        try:
            found = _stat(os.lstat(path))
        except (FileNotFoundError, NotADirectoryError):
            return None
        if found.type == "link":
            return File(os.fsencode(os.readlink(path)), is_link=True, mtime_ns=found.mtime_ns)
        if found.size > limit:
            raise TooLarge(path)
        descriptor = _open_regular(path, found)
        try:
            data = os.read(descriptor, found.size + 1)
            if len(data) != found.size:
                data = b"".join(_LocalFile(descriptor, found).blocks())
        finally:
            os.close(descriptor)
        # The mode is looked at too, since root may write anything and a rename asks nobody.
        writable = bool(found.mode & 0o222) and os.access(path, os.W_OK)
        return File(data, found.mode, False, found.mtime_ns, writable)

    def commit(self, changes: Sequence[Change], prune: Sequence[str] = ()) -> list[str]:
        with self.uninterrupted(changes):
            return Transaction(changes, prune, self.load).commit()

    def uninterrupted(self, changes: Sequence[Change]) -> AbstractContextManager[object]:
        """One small file is replaced in a single step, which saves an edit the cost of holding off signals."""
        is_one_step = len(changes) == 1 and changes[0].old and len(changes[0].after or b"") < _QUICK_WRITE_BYTES
        return nullcontext() if is_one_step else uninterrupted()

    def interrupted_writes(self) -> Iterator[WriteRecord]:
        return abandoned_records()

    def remove(self, paths: Sequence[str]) -> None:
        for path in paths:
            with suppress(OSError):
                (os.rmdir if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink)(path)

    def lock(self, paths: Sequence[str]) -> AbstractContextManager[None]:
        return lock_folders(paths)

    @cached_property
    def _scratches(self) -> Scratches:
        from toolkind.backend.local.scratch import Scratches

        return Scratches()

    def make_scratch(self) -> str:
        return self._scratches.make()

    def mend_scratch(self, path: str) -> None:
        self._scratches.mend(path)

    def remove_scratch(self, path: str) -> None:
        self._scratches.remove(path)

    def spawn(self, spec: Spec) -> Process:
        from toolkind.backend.local.runner import SHARED

        return SHARED.spawn(spec)

    def runner(self, sandbox: SandboxChoice = "auto") -> Runner:
        from toolkind.backend.local.runner import LocalRunner

        return LocalRunner(sandbox)

    def search(self, encoding: str) -> Engine:
        from toolkind.backend.search.local import local_engine

        return local_engine(encoding)

    def tree(self, root: str, private: Collection[str]) -> FileTree:
        from toolkind.backend.local.tree import LocalTree

        return LocalTree(root, private)

    def tree_problem(self) -> str:
        return ""

    def machine_name(self) -> str:
        return ""

    def watch(self, paths: Sequence[str] = ()) -> Watch:
        from toolkind.backend.local.watch import LinuxWatch
        from toolkind.backend.watch import StatWatch

        return LinuxWatch(paths) if sys.platform == "linux" else StatWatch(paths)
