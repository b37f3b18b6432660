"""One session's access to the files."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from toolkind.backend.base import Backend, OpenFile, TooLarge
from toolkind.backend.files import Change, File
from toolkind.errors import Failure
from toolkind.text.encoding import codec, decode
from toolkind.workspace.checkpoints.checkpoints import Checkpoints
from toolkind.workspace.checkpoints.deltas import CallOrigin
from toolkind.workspace.journal import Journal, JournalEntry
from toolkind.workspace.paths import Confinement, Place
from toolkind.workspace.seen import BY_CONTENT_BYTES, Seen, shown_in, version

if TYPE_CHECKING:
    from toolkind.workspace.checkpoints.tracker import ReadTest

MAX_FILE_BYTES = 128 << 20
"""The largest file that can be changed. Reads have no such limit."""


class Workspace:
    """The backend, the folders that tools may reach, and what the session remembers of its reads and changes."""

    def __init__(
        self,
        backend: Backend,
        root: str,
        *,
        extra_roots: Sequence[str] = (),
        home: str | None = None,
        encoding: str = "utf-8",
        checkpoints: str | bool = False,
        read_test: Callable[[], ReadTest | None] = lambda: None,
        listeners: Sequence[Callable[[Change], None]] = (),
        state: Mapping[str, Any] | None = None,
    ) -> None:
        roots = backend.resolve([root, *extra_roots])
        found = backend.stat(roots[0])
        if found is None or found.type != "folder":
            raise NotADirectoryError(f"The workspace {root} is not a folder.")
        state = state or {}
        self.backend = backend
        self.root = roots[0]
        self.paths = Confinement(backend, roots, home)
        self.encoding: str = codec(encoding).name
        self.seen = Seen(state)
        self.journal = Journal(state.get("journal", ()))
        self.checkpoints = Checkpoints(
            backend, self.paths, self.journal, checkpoints, read_test, state.get("checkpoints", {})
        )
        self.listeners = list(listeners)
        """Told of each change once it is made, while its lock is still held."""
        self.closers: set[Callable[[], None]] = set()
        """Called on close, to end what calls still have running."""
        self.is_closed = False
        self._scratch: str | None = None
        self._scratch_lock = threading.Lock()
        self._owner = self._scratch_owner = os.getpid()

    def scratch(self) -> str:
        """The session's own folder, made at first use and removed on close. File tools can reach it."""
        with self._scratch_lock:
            if self._scratch is None:
                self._scratch = self.backend.make_scratch()
                self._scratch_owner = os.getpid()
                self.paths.roots.append(self._scratch)
            else:
                self.backend.mend_scratch(self._scratch)
            return self._scratch

    def in_scratch(self, path: str) -> bool:
        return self._scratch is not None and path.startswith(self._scratch + "/")

    def save(self, name: str, data: bytes) -> str:
        """Put a new file into the scratch folder, outside the journal, and give its path."""
        path = f"{self.scratch()}/{name}"
        self.backend.commit([Change(path, name, None, File(data))])
        return path

    def check_open(self) -> None:
        if self.is_closed:
            raise RuntimeError("This session is closed.")

    def close(self) -> None:
        """End what is still running, and remove the scratch folder. A forked child leaves its parent's alone."""
        self.is_closed = True
        if self._owner == os.getpid():
            for close in list(self.closers):
                close()
            self.checkpoints.close()
        with self._scratch_lock:
            if self._scratch is not None and self._scratch_owner == os.getpid():
                self.paths.roots.remove(self._scratch)
                self.backend.remove_scratch(self._scratch)
                self._scratch = None

    def lock(self, places: Sequence[Place]) -> AbstractContextManager[object]:
        written = [place.real for place in places if place.access == "write"]
        return self.backend.lock(written) if written else nullcontext()

    def load(self, path: str) -> File | None:
        try:
            return self.backend.load(path, MAX_FILE_BYTES)
        except TooLarge:
            problem = f"The file is larger than {MAX_FILE_BYTES >> 20} MiB, the most that can be changed."
            raise Failure("too_large", problem, "Use {execute} instead.") from None

    def version_of(self, source: OpenFile) -> str:
        size = source.stat.size
        return version(b"".join(source.blocks()) if size <= BY_CONTENT_BYTES else None, size, source.stat.mtime_ns)

    def note_output(self, path: str, output: str) -> None:
        """Count the file's lines that a command's output holds as seen."""
        with suppress(OSError), self.backend.open(path) as source:
            data = b"".join(source.blocks()) if source.stat.size <= BY_CONTENT_BYTES else None
            current = version(data, source.stat.size, source.stat.mtime_ns)
            unseen = self.seen.unseen(path, current)
            shown = shown_in(output, decode(data, self.encoding), unseen) if data is not None and unseen else ()
            self.seen.note(path, current, shown)

    def commit(self, changes: Sequence[Change], origin: CallOrigin | None = None) -> None:
        """Make changes that were drafted under the lock that is still held."""
        if not changes:
            return
        origin = origin or CallOrigin.new("write")

        def update_journal(_: object, folders: list[str]) -> None:
            self.journal.add(JournalEntry(changes, folders, origin=origin.id))

        with self.checkpoints.lock, self.backend.uninterrupted(changes):
            self.checkpoints.write(origin, changes, lambda: self.backend.commit(changes), update_journal)
            self.remember(changes)

    def remember(self, changes: Sequence[Change]) -> None:
        """Tell the memory of seen files, and the listeners, of changes that have been made."""
        for change in changes:
            if change.new is None or change.new.is_link:
                self.seen.follow(change.path, None, None)
            else:
                size = len(change.new.data)
                found = self.backend.stat(change.path) if size > BY_CONTENT_BYTES else None
                current = version(change.new.data, size, found.mtime_ns if found else None)
                self.seen.follow(change.path, current, change.unseen)
            for listener in self.listeners:
                listener(change)
