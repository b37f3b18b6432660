"""One session's checkpoints: which changes are whose, and when they go into the history.

A file tool's changes are known beforehand, and are logged just before they are made. A command's are found by scanning
the workspace before and after it. What a scan finds while no command runs is the user's doing, and is not logged.
Trouble with the store never fails a call: it is reported through `problems`.
"""

from __future__ import annotations

import os
import stat
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from toolkind.backend.base import Backend, Conflict
from toolkind.backend.files import Change
from toolkind.backend.state import state_folder
from toolkind.backend.tree import NotCovered
from toolkind.errors import Failure, Problem
from toolkind.workspace.checkpoints.deltas import NEW_FOLDER, CallOrigin, Delta, Version, content_of
from toolkind.workspace.journal import Journal, JournalEntry
from toolkind.workspace.paths import Confinement, is_within
from toolkind.workspace.preview import some_names

if TYPE_CHECKING:
    from toolkind.workspace.checkpoints.history import History
    from toolkind.workspace.checkpoints.tracker import ReadTest, Tracker

STORE_NAME = "checkpoints-1"


class Coverage(NamedTuple):
    held: set[str]
    """The files whose content a checkpoint can bring back."""
    bases: dict[str, Version | None]
    """What the session started from, for each file that it was the last to write. None means that it made the file."""


class Observed(NamedTuple):
    """What one call's programs have changed so far."""

    origin: CallOrigin
    deltas: list[Delta]
    bases: dict[str, Version | None]
    """What `Coverage.bases` was before the programs ran."""


class Checkpoints:
    """The store lies in `folder`. True stands for the usual place, and False for no store."""

    def __init__(
        self,
        backend: Backend,
        paths: Confinement,
        journal: Journal,
        folder: str | bool,
        read_test: Callable[[], ReadTest | None],
        state: Mapping[str, Any],
    ) -> None:
        self.is_on = folder is not False
        self.read_test = read_test
        """Gives the test of whether deny rules let a file be read, or None if they hide none."""
        self.lock = threading.RLock()
        """Held during a scan, and from the logging of a change until it is made."""
        self._backend = backend
        self._paths = paths
        self._journal = journal
        self._session: str = state.get("session") or os.urandom(8).hex()
        self._folder = os.path.join(os.path.realpath(folder), STORE_NAME) if isinstance(folder, str) else None
        if self._folder:
            paths.private.append(self._folder)
        self._history: History | None = None
        self._tracker: Tracker | None = None
        self._observed: list[Observed] = []
        self._not_covered = ""
        self._gap: tuple[int, str] | None = None
        """The time and the cause of the latest change that is missing from the history."""

    @property
    def is_temporary(self) -> bool:
        """Whether the store lies in a scratch folder, which goes with the session."""
        return bool(self._history and self._history.scratch)

    def history(self) -> History:
        """Give the history, after adding the changes of commands that still run, or whose process died."""
        if not self.is_on:
            raise RuntimeError("This session was made with checkpoints=False.")
        with self.lock:
            history = self._opened()
            if self._observed or history.store.interrupted_commands():
                self._scan()
            return history

    def mark(self) -> dict[str, Any]:
        with self.lock:
            return self.history().mark()

    def since(self, mark: Mapping[str, Any] | None) -> list[Delta]:
        deltas = self.history().since(mark)
        if mark and self._gap and self._gap[0] > int(mark["time"]):
            raise Failure("io", f"A change since that checkpoint is unknown, because {self._gap[1]}.")
        return deltas

    def changes(self, deltas: Sequence[Delta]) -> list[Change]:
        return self._history.changes(deltas) if self._history else []

    def state(self) -> dict[str, Any]:
        return {"session": self._session}

    def close(self) -> None:
        self._tracker = None
        if self._history:
            self._history.close()

    def covers(self) -> bool:
        """Whether what a command changes in this workspace can be taken back."""
        with self.lock:
            return self._tracker is not None or self._scan()

    def coverage(self, paths: Sequence[str]) -> Coverage:
        with self.lock:
            if not (paths and self._scan() and self._tracker):
                return Coverage(set(), {})
            versions = {path: self._tracker.versions.get(path) for path in paths}
            held = {path for path, version in versions.items() if version and version.is_held}
            return Coverage(held, self._opened().own_files().bases(versions))

    def not_covered(self) -> str:
        """Why the changes of commands are not tracked, if that is known to be so."""
        return self._not_covered or self._backend.tree_problem()

    def problems(self) -> list[Problem]:
        """List what the scans so far have found not to be covered."""
        messages = []
        if self.is_on and (reason := self.not_covered()):
            messages.append(f"What commands change cannot be taken back. {reason}")
        if self.is_temporary:
            messages.append("The store's folder cannot be written, so checkpoints last only as long as this session.")
        if self._gap:
            messages.append(f"A change is missing from the history, because {self._gap[1]}.")
        with self.lock:
            versions = self._tracker.versions if self._tracker else {}
            names = sorted(self._paths.name(path) for path, each in versions.items() if each.mode and not each.is_held)
        if names:
            messages.append(f"These files are too large, denied or unreadable, and not covered: {some_names(names)}.")
        return [Problem("checkpoints", message) for message in messages]

    @contextmanager
    def observe(self, observed: Observed) -> Iterator[None]:
        """What changes during this block goes into the history and the journal, as this call's doing."""
        note = None
        with self.lock:
            if is_covered := self._scan():
                with suppress(OSError):
                    note = self._opened().store.begin_command(self._session, observed.origin)
                self._observed.append(observed)
        try:
            yield
        finally:
            with self.lock, note or nullcontext():
                try:
                    is_settled = is_covered and (self._scan(observed) or self._not_covered)
                finally:
                    self._observed = [other for other in self._observed if other is not observed]
                if note and is_settled:  # Otherwise a later scan looks for the command's changes.
                    with suppress(OSError):
                        os.unlink(note.name)

    def write(
        self,
        origin: CallOrigin,
        changes: Sequence[Change],
        commit: Callable[[], list[str]],
        folders: Sequence[Delta] = (),
    ) -> list[Delta]:
        """Put the changes into the history, and make them by `commit`, which gives the further folders that it made.

        The deltas that were logged are returned. The caller holds `lock`.
        """
        deltas = self._log(origin, changes, folders)
        try:
            made = commit()
        except (Conflict, Failure, OSError):
            self._log(origin, (), [delta.inverse() for delta in reversed(deltas)])
            raise
        if made:
            deltas += self._log(origin, (), [Delta(path, None, NEW_FOLDER) for path in made])
        if self._observed and self._tracker:
            with suppress(OSError):
                files = {delta.path: delta.of_file().new for delta in deltas if is_within(delta.path, self._paths.root)}
                self._tracker.note({path: self._version_on_disk(path, file) for path, file in files.items()})
        return deltas

    def withdraw(self, unmade: Collection[str], began_ns: int) -> None:
        """A killed writer logged its changes first. Log that those to the `unmade` paths have not come about."""
        if self.is_on and unmade:
            with suppress(OSError), closing(self._new_history()) as history:
                history.withdraw(unmade, began_ns)

    def _log(self, origin: CallOrigin, changes: Sequence[Change], further: Sequence[Delta]) -> list[Delta]:
        if not self.is_on:
            return []
        try:
            history = self._opened()
            deltas = history.keep(changes, self.read_test())
            self._credit_running_command(deltas)
            # Where a file gives way to a folder, or a folder to a file, the removal comes first.
            deltas = sorted([*deltas, *further], key=lambda delta: delta.new is not None) if further else deltas
            history.add(origin, deltas)
        except OSError as error:
            self._gap = time.time_ns(), f"the store could not be written ({error.strerror})"
            return []
        return deltas

    def _new_history(self) -> History:
        from toolkind.workspace.checkpoints.history import History

        folder = self._folder or os.path.join(state_folder(), STORE_NAME)
        return History(self._backend, self._paths, folder, self._session)

    def _opened(self) -> History:
        if self._history is None:
            self._history = self._new_history()
            if self._history.store.interrupted_commands():
                self._scan()
        if not self._observed and self._history.store.renew():
            self._tracker = None
        return self._history

    def _scan(self, ending: Observed | None = None) -> bool:
        """Scan the workspace, and say whether that worked.

        The changes belong to a command whose process died, or else to the `ending` one, or else to the one that has run
        longest. Without any, they are the user's.
        """
        from toolkind.workspace.checkpoints.tracker import Tracker

        if not self.is_on or self.not_covered():
            return False
        try:
            history = self._opened()
            # A scan that is cut short leaves no tracker, and the next one starts again from the store.
            tracker, self._tracker = self._tracker, None
            interrupted = {} if self._observed else history.store.interrupted_commands()
            if tracker is None or interrupted:
                tree = self._backend.tree(self._paths.root, self._paths.private)
                assert tree
                tracker = Tracker(tree, history.store)
            deltas = tracker.scan(self.read_test())
            self._tracker = tracker
            if interrupted:
                session, origin = next(iter(interrupted.values()))
                history.add(origin, deltas, session)
                for note in interrupted:
                    os.unlink(note)
            elif self._observed:
                self._credit(ending or self._observed[0], deltas)
        except NotCovered as reason:
            self._not_covered = str(reason)
        except OSError as error:
            self._gap = time.time_ns(), f"the workspace could not be copied ({error.strerror})"
        else:
            return True
        return False

    def _credit(self, observed: Observed, deltas: list[Delta]) -> None:
        history = self._opened()
        observed.deltas.extend(deltas)
        observed.bases.update(history.own_files().bases({path: old for path, old, _ in deltas}))
        history.add(observed.origin, deltas)
        if any(version.is_held for delta in deltas for version in (delta.old, delta.new) if version):
            self._journal.add(JournalEntry(deltas=deltas, origin=observed.origin.id))

    def _credit_running_command(self, deltas: Sequence[Delta]) -> None:
        """Before a file tool writes, log what a running command has done to the same files."""
        if self._observed and self._tracker:
            known = self._tracker.versions
            earlier = [Delta(path, known[path], old) for path, old, _ in deltas if path in known]
            self._credit(self._observed[0], [each for each in earlier if content_of(each.old) != content_of(each.new)])

    def _version_on_disk(self, path: str, file: Version | None) -> Version | None:
        """Look at a path that was just written, since a new entry's permissions cannot be known beforehand."""
        found = None if file and stat.S_ISLNK(file.mode) else self._backend.stat(path)
        if found and found.type == "folder":
            return Version(stat.S_IFDIR | found.mode)
        return file._replace(mode=stat.S_IFREG | found.mode) if file and found else file
