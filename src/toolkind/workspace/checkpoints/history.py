"""One session's access to the history in the store: adding changes, marking moments, and reading contents back."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from xxhash import xxh3_128_hexdigest

from toolkind.backend.base import Backend
from toolkind.backend.files import Change, File
from toolkind.backend.local.backend import LocalBackend
from toolkind.errors import Failure
from toolkind.workspace.checkpoints.deltas import ON_FAR_SIDE, CallOrigin, Delta, OwnFiles, Version
from toolkind.workspace.checkpoints.store import HistoryLine, Store
from toolkind.workspace.paths import Confinement, is_within

MARK_VERSION = 1
_MARK_KEYS = {"session", "generation", "time"}
_LOGGING_NS = 10**9
"""A write begins within this time of its logging."""


class History:
    """It opens the store in `folder`, or else in a scratch folder. Trouble with the disk is an `OSError`."""

    def __init__(self, backend: Backend, paths: Confinement, folder: str, session: str) -> None:
        self._backend = backend
        self._paths = paths
        self._session = session
        self._latest_ns = 0
        self._own: OwnFiles | None = None
        self.scratch: str | None = None
        key = xxh3_128_hexdigest(os.fsencode(f"{backend.machine_name()}\0{paths.root}"))
        try:
            self.store = Store(folder, key)
        except OSError:
            self._local = LocalBackend()
            self.scratch = self._local.make_scratch()
            self.store = Store(f"{self.scratch}/store", key)

    def own_files(self) -> OwnFiles:
        """Only commands need these, so they are followed only once one has asked."""
        if self._own is None:
            own = OwnFiles()
            for line in self.store.history(self._session):
                own.follow(line.deltas)
            self._own = own
        return self._own

    def close(self) -> None:
        if self.scratch:
            self._local.remove_scratch(self.scratch)

    def add(self, origin: CallOrigin, deltas: list[Delta], session: str | None = None) -> None:
        if deltas:
            self.store.add_history(HistoryLine(self._now(), session or self._session, origin, deltas))
            if self._own:
                self._own.follow(deltas)

    def keep(self, changes: Sequence[Change], readable: Callable[[str], bool] | None) -> list[Delta]:
        """Put the `readable` contents into the store, and give the deltas. The scratch folder has no history."""
        deltas = []
        for path, _, old, new, *_ in changes:
            if any(is_within(path, root) for root in self._paths.given_roots):
                may_copy = readable is None or readable(path)
                deltas.append(Delta(path, old and self._version(old, may_copy), new and self._version(new, may_copy)))
        return deltas

    def _version(self, file: File, may_copy: bool) -> Version:
        digest = self._backend.digest(file.data)
        return Version.of(file, digest, self.store.put_edited(file.data, digest) if may_copy else None)

    def withdraw(self, unmade: Collection[str], began_ns: int) -> None:
        """Cancel these paths' deltas in the line that was logged for a write, just before it began."""
        for line in reversed(self.store.history()):
            inverses = [delta.inverse() for delta in reversed(line.deltas) if delta.path in unmade]
            if inverses and 0 <= began_ns - line.time_ns < _LOGGING_NS:
                self.store.add_history(line._replace(deltas=inverses))
                return

    def mark(self) -> dict[str, Any]:
        """The time is a string, since JSON keeps no number of that size exactly."""
        where = {"session": self._session, "generation": self.store.generation}
        return {"version": MARK_VERSION, **where, "time": str(self._now())}

    def since(self, mark: Mapping[str, Any] | None) -> list[Delta]:
        """All that this session, and the one that made the mark, have changed since, in order."""
        if mark is None:
            return [delta for line in self.store.history(self._session) for delta in line.deltas]
        if not isinstance(mark, Mapping) or mark.get("version") != MARK_VERSION or _MARK_KEYS - mark.keys():
            raise ValueError(f"This is no mark of format {MARK_VERSION} from checkpoint(): {mark!r:.100}")
        if mark["generation"] not in self.store.generations():
            raise Failure("not_found", "The checkpoint belongs to another workspace or store, or has been pruned.")
        lines = self.store.history(self._session, str(mark["session"]))
        return [delta for line in lines if line.time_ns > int(mark["time"]) for delta in line.deltas]

    def read(self, versions: Iterable[Version | None]) -> dict[str, bytes]:
        """The contents by their digests, as far as they are held and whole."""
        wanted = {each.digest: each for each in versions if each and each.place}
        far = [digest for digest, version in wanted.items() if version.place == ON_FAR_SIDE]
        tree = self._backend.tree(self._paths.root, ()) if far else None
        contents = tree.fetch(far) if tree else {}
        for digest in wanted.keys() - far:
            with suppress(OSError):
                contents[digest] = self.store.get(wanted[digest])
        return {digest: data for digest, data in contents.items() if self._backend.digest(data) == digest}

    def changes(self, deltas: Sequence[Delta]) -> list[Change]:
        """The changes of the files and links whose contents are at hand."""
        contents = self.read(version for delta in deltas for version in (delta.old, delta.new))
        changes = []
        for path, old, new in (delta.of_file() for delta in deltas):
            if (old or new) and all(version.digest in contents for version in (old, new) if version):
                before, after = (version.file(contents[version.digest]) if version else None for version in (old, new))
                changes.append(Change(path, self._paths.name(path), before, after))
        return changes

    def _now(self) -> int:
        """The time, which goes forward even if the clock is set back."""
        self._latest_ns = max(time.time_ns(), self._latest_ns + 1)
        return self._latest_ns
