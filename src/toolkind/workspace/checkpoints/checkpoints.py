"""One session's checkpoints.

A file tool's changes are known beforehand, and go into the history just before they are made. A command's are found
by scanning the workspace before and after it. What a scan finds while no command runs is the user's doing, and is
left out of the history. Trouble with the store never fails a call: it is reported through `problems`.
"""

from __future__ import annotations

import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from xxhash import xxh3_128_hexdigest

from toolkind.backend.base import Backend, Conflict
from toolkind.backend.files import Change, File
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.state import state_folder
from toolkind.backend.tree import FileTree, NotCovered
from toolkind.errors import Failure, Problem
from toolkind.workspace.checkpoints.deltas import (
    IN_JOURNAL,
    NEW_FOLDER,
    ON_FAR_SIDE,
    CallOrigin,
    Delta,
    MadeFiles,
    Version,
    content_of,
)
from toolkind.workspace.journal import Journal, JournalEntry
from toolkind.workspace.paths import Confinement, is_within
from toolkind.workspace.preview import some_names

if TYPE_CHECKING:
    from toolkind.workspace.checkpoints.store import HistoryLine, Store
    from toolkind.workspace.checkpoints.tracker import ReadTest, Tracker

STORE_NAME = "checkpoints-1"
MARK_VERSION = 1


class Coverage(NamedTuple):
    held: set[str]
    """The files whose content a checkpoint can bring back."""
    made: set[str]
    """The files whose content is wholly this session's doing."""


class Observed(NamedTuple):
    """What one call's programs have changed so far."""

    origin: CallOrigin
    deltas: list[Delta]
    unmade: list[Delta]
    """Those among them whose old content was not the session's own doing."""


class Checkpoints:
    """`folder` is the user's choice of where the store lies, True for the usual place, or False for none."""

    def __init__(
        self, backend: Backend, paths: Confinement, journal: Journal, folder: str | bool, state: Mapping[str, Any]
    ) -> None:
        self.is_on = folder is not False
        self.session: str = state.get("session") or os.urandom(8).hex()
        self.read_test: Callable[[], ReadTest | None] = lambda: None
        """Gives the test for the files that deny rules hide. The session sets it, once it has a policy."""
        self.lock = threading.RLock()
        """It is held during a scan, and from the logging of a change until it is made."""
        self._backend = backend
        self._paths = paths
        self._journal = journal
        self._is_resumed = "session" in state
        self._folder = None
        if isinstance(folder, str):
            self._folder = os.path.join(os.path.realpath(folder), STORE_NAME)
            paths.private.append(self._folder)
        self._store: Store | None = None
        self._scratch: tuple[LocalBackend, str] | None = None
        self._tracker: Tracker | None = None
        self._not_covered = ""
        self._observed: list[Observed] = []
        self._written: dict[str, Version] = {}
        self._made = MadeFiles()
        self._latest_ns = 0
        self._gap: tuple[int, str] | None = None
        """The time and the cause of the latest change that is missing from the history."""

    def covers(self) -> bool:
        """Whether what a command changes in this workspace can be taken back."""
        with self.lock:
            return self._tracker is not None or self._scan()

    def coverage(self, paths: Sequence[str]) -> Coverage:
        with self.lock:
            versions = self._tracker.versions if paths and self._scan() and self._tracker else {}
            held = {path for path in paths if path in versions and versions[path].is_held}
            return Coverage(held, {path for path in paths if self._made.has(path, versions.get(path))})

    @contextmanager
    def observe(self, observed: Observed) -> Iterator[None]:
        """What changes during this block goes into the history and the journal, as this call's doing."""
        running = None
        with self.lock:
            if self._scan():
                with suppress(OSError):
                    running = self.store().begin_command(self.session, observed.origin)
                self._observed.append(observed)
        is_logged = False
        try:
            yield
        finally:
            with self.lock:
                others = [other for other in self._observed if other is not observed]
                try:
                    is_logged = len(others) < len(self._observed) and self._scan(observed)
                finally:
                    self._observed = others
                    if running:
                        running.end(is_settled=is_logged or bool(self._not_covered))

    def write(
        self,
        origin: CallOrigin,
        changes: Sequence[Change],
        commit: Callable[[], list[str]],
        folders: Sequence[Delta] = (),
    ) -> list[Delta]:
        """Put the changes into the history, and make them by `commit`, which gives the further folders that it made.

        Gives the deltas that were logged. The caller holds `lock`.
        """
        deltas = self._log(origin, changes, folders)
        try:
            made = commit()
        except (Conflict, Failure, OSError):
            self._log(origin, (), [delta.inverse() for delta in reversed(deltas)])
            raise
        if made:
            deltas += self._log(origin, (), [Delta(path, None, NEW_FOLDER) for path in made])
        self._made.follow(deltas)
        if self._observed and self._tracker:
            with suppress(OSError):
                paths = [delta.path for delta in deltas if is_within(delta.path, self._paths.root)]
                files = {path: new for path, _, new in deltas if new and not new.is_folder}
                self._tracker.note({path: self._as_it_is(path, files.get(path)) for path in paths})
        return deltas

    def _log(self, origin: CallOrigin, changes: Sequence[Change], further: Sequence[Delta]) -> list[Delta]:
        if not self.is_on:
            return []
        try:
            self._renew_store()
            deltas = self._kept(changes)
            self._credit_running_command(deltas)
            # Where a file gives way to a folder, or a folder to a file, the removal comes first.
            deltas = sorted([*deltas, *further], key=lambda delta: delta.new is not None) if further else deltas
            self._add_history(origin, deltas)
        except OSError as error:
            self._gap = time.time_ns(), f"the store could not be written ({error.strerror})"
            return []
        return deltas

    def read(self, versions: Iterable[Version | None]) -> dict[str, bytes]:
        """The contents by their digests, as far as they are held and whole."""
        wanted = {
            version.digest: version for version in versions if version and version.place not in (None, IN_JOURNAL)
        }
        far = [digest for digest, version in wanted.items() if version.place == ON_FAR_SIDE]
        contents = tree.fetch(far) if far and (tree := self.tree()) else {}
        for digest in wanted.keys() - far if self.is_on else ():
            with suppress(OSError):
                contents[digest] = self.store().get(wanted[digest])
        return {digest: data for digest, data in contents.items() if self._backend.digest(data) == digest}

    def changes(self, deltas: Sequence[Delta]) -> list[Change]:
        """The changes of files and links whose contents are at hand."""
        contents = self.read(version for delta in deltas for version in (delta.old, delta.new))
        changes = []
        for path, *versions in deltas:
            old, new = (None if version and version.is_folder else version for version in versions)
            if (old or new) and all(version.digest in contents for version in (old, new) if version):
                before, after = (version.file(contents[version.digest]) if version else None for version in (old, new))
                changes.append(Change(path, self._paths.name(path), before, after))
        return changes

    def mark(self) -> dict[str, Any]:
        with self.lock:
            self._catch_up()
            return {
                "version": MARK_VERSION,
                "session": self.session,
                "generation": self.store().generation,
                "time": str(self._now()),
            }

    def since(self, mark: Mapping[str, Any] | None) -> list[Delta]:
        """All that this session, and the one that made the mark, have changed since, in order."""
        sessions, start = {self.session}, 0
        if mark is not None:
            if not isinstance(mark, Mapping) or mark.get("version") != MARK_VERSION:
                raise ValueError(f"This is no mark of format {MARK_VERSION} from checkpoint(): {mark!r:.100}")
            sessions, start = {self.session, mark["session"]}, int(mark["time"])
        lines = self.history()
        if mark is not None and mark["generation"] not in self.store().generations():
            raise Failure("not_found", "The checkpoint belongs to another workspace or store, or has been pruned.")
        if mark is not None and self._gap and self._gap[0] > start:
            raise Failure("io", f"A change since that checkpoint is unknown, because {self._gap[1]}.")
        return [delta for line in lines if line.time_ns > start and line.session in sessions for delta in line.deltas]

    def history(self) -> list[HistoryLine]:
        """The changes of every session in this workspace, oldest first."""
        with self.lock:
            self._catch_up()
            return self.store().history()

    def tree(self) -> FileTree | None:
        return self._backend.tree(self._paths.root, self._paths.private)

    def not_covered(self) -> str:
        """Why the changes of commands are not tracked, if that is known to be so."""
        return self._not_covered or self._backend.tree_problem()

    def problems(self) -> list[Problem]:
        """What is not covered, as far as the commands so far have shown."""
        messages = []
        if self.is_on and (reason := self.not_covered()):
            messages.append(f"What commands change cannot be taken back. {reason}")
        if self._scratch:
            messages.append("The store's folder cannot be written, so checkpoints last only as long as this session.")
        if self._gap:
            messages.append(f"A change is missing from the history, because {self._gap[1]}.")
        with self.lock:
            versions = self._tracker.versions if self._tracker else {}
            names = sorted(self._paths.name(path) for path, each in versions.items() if each.mode and not each.is_held)
        if names:
            messages.append(
                f"These files are past a limit, denied or unreadable, and not covered: {some_names(names)}."
            )
        return [Problem("checkpoints", message) for message in messages]

    def close(self) -> None:
        with self.lock:
            if not self._observed:
                self._tracker = None
            if self._scratch:
                self._scratch[0].remove_scratch(self._scratch[1])

    def store(self) -> Store:
        if not self.is_on:
            raise RuntimeError("This session was made with checkpoints=False.")
        with self.lock:
            if self._store is None:
                self._store = self._open_store()
                for line in self._store.history() if self._is_resumed else ():
                    if line.session == self.session:
                        self._made.follow(line.deltas)
                if self._store.interrupted_commands():
                    self._scan()
            return self._store

    def _open_store(self) -> Store:
        from toolkind.workspace.checkpoints.store import Store

        key = xxh3_128_hexdigest(os.fsencode(f"{self._backend.machine_name()}\0{self._paths.root}"))
        try:
            return Store(self._folder or os.path.join(state_folder(), STORE_NAME), key)
        except OSError:
            local = LocalBackend()
            self._scratch = local, local.make_scratch()
            return Store(os.path.join(self._scratch[1], STORE_NAME), key)

    def _renew_store(self) -> None:
        if not self._observed and self.store().is_spent():
            self.store().start_generation()
            self._tracker = None
            self._written.clear()

    def _catch_up(self) -> None:
        """Bring the history up to date with the commands that are under way, or were when their process died."""
        self._renew_store()
        if self._observed or self.store().interrupted_commands():
            self._scan()

    def _scan(self, ending: Observed | None = None) -> bool:
        """Credit what has changed to the command that ends or has run longest, if any. Say whether that worked."""
        if not self.is_on or self.not_covered():
            return False
        try:
            self._renew_store()
            # A scan that is cut short leaves no tracker, and the next one starts again from the store.
            tracker, self._tracker = self._tracker, None
            interrupted = [] if self._observed else self.store().interrupted_commands()
            if tracker is None or interrupted:
                tracker = self._new_tracker()
            observed = ending or next(iter(self._observed), None)
            deltas = tracker.scan(self.read_test())
            self._tracker = tracker
            if interrupted:
                _, session, origin = interrupted[0]
                self._add_history(origin, deltas, session)
                for note, _, _ in interrupted:
                    os.unlink(note)
            elif observed:
                self._credit(observed, deltas)
        except NotCovered as reason:
            self._not_covered = str(reason)
        except OSError as error:
            self._gap = time.time_ns(), f"the workspace could not be copied ({error.strerror})"
        else:
            return True
        return False

    def _new_tracker(self) -> Tracker:
        from toolkind.workspace.checkpoints.tracker import Tracker

        tree = self.tree()
        assert tree
        return Tracker(tree, self.store())

    def _credit(self, observed: Observed, deltas: list[Delta]) -> None:
        self._add_history(observed.origin, deltas)
        observed.deltas.extend(deltas)
        observed.unmade.extend(delta for delta in deltas if delta.old and not self._made.has(delta.path, delta.old))
        self._made.follow(deltas)
        if any(version.is_held for delta in deltas for version in (delta.old, delta.new) if version):
            self._journal.add(JournalEntry(deltas=deltas, origin=observed.origin.id))

    def _credit_running_command(self, deltas: Sequence[Delta]) -> None:
        """A file tool is about to change files that a running command may have changed before it."""
        if self._observed and self._tracker:
            known = self._tracker.versions
            earlier = [Delta(path, known[path], old) for path, old, _ in deltas if path in known]
            self._credit(self._observed[0], [each for each in earlier if content_of(each.old) != content_of(each.new)])

    def _kept(self, changes: Sequence[Change]) -> list[Delta]:
        """The changes as deltas, with their contents put into the store."""
        readable = self.read_test()
        deltas = []
        for change in changes:
            if not any(is_within(change.path, root) for root in self._paths.given_roots):
                continue  # The scratch folder goes with the session.
            may_copy = readable is None or readable(change.path)
            old = change.old and self._version(change.path, change.old, may_copy)
            deltas.append(Delta(change.path, old, change.new and self._version(change.path, change.new, may_copy)))
        return deltas

    def _version(self, path: str, file: File, may_copy: bool) -> Version:
        version = Version.of(file, self._backend.digest, None)
        if not may_copy:
            return version
        known = (self._written.get(path), self._tracker.versions.get(path) if self._tracker else None)
        places = [each.place for each in known if each and each.place and each.digest == version.digest]
        places = places or self.store().put([file.data])
        self._written[path] = version = version._replace(place=places[0])
        return version

    def _as_it_is(self, path: str, file: Version | None) -> Version | None:
        """What is at a path that was just written. A new entry's permissions cannot be known beforehand."""
        found = None if file and stat.S_ISLNK(file.mode) else self._backend.stat(path)
        if found and found.type == "folder":
            return Version(stat.S_IFDIR | found.mode)
        return file._replace(mode=stat.S_IFREG | found.mode) if file and found else file

    def _add_history(self, origin: CallOrigin, deltas: list[Delta], session: str | None = None) -> None:
        if deltas:
            self.store().add_history(self._now(), session or self.session, origin, deltas)

    def _now(self) -> int:
        """The time, which goes forward even if the clock is set back."""
        self._latest_ns = max(time.time_ns(), self._latest_ns + 1)
        return self._latest_ns
