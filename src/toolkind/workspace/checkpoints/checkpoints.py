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
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from toolkind.backend.base import Backend, Conflict
from toolkind.backend.files import Change, File
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.state import state_folder
from toolkind.backend.tree import NotCovered
from toolkind.concurrency import Cancelled
from toolkind.errors import Failure, Problem
from toolkind.workspace.checkpoints.deltas import (
    NEW_FOLDER,
    ON_FAR_SIDE,
    CallOrigin,
    Delta,
    OwnFiles,
    Version,
    content_of,
)
from toolkind.workspace.journal import Journal, JournalEntry
from toolkind.workspace.paths import Confinement, is_within
from toolkind.workspace.preview import some_names

if TYPE_CHECKING:
    from toolkind.workspace.checkpoints.store import Store
    from toolkind.workspace.checkpoints.tracker import ReadTest, Tracker

STORE_NAME = "checkpoints-1"
MARK_VERSION = 1
_MARK_KEYS = {"session", "generation", "time"}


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
        self.scratch: str | None = None
        """The folder that holds the store if its own cannot be written. It goes with the session."""
        self._local = LocalBackend()
        self._store: Store | None = None
        self._own: OwnFiles | None = None
        self._tracker: Tracker | None = None
        self._observed: list[Observed] = []
        self._not_covered = ""
        self._gap: Sequence[str] = state.get("gap", ())
        """The time and the cause of the latest change that is missing from the history."""

    def store(self) -> Store:
        """Give the store, after logging the changes of commands that still run, or whose process died."""
        if not self.is_on:
            raise RuntimeError("This session was made with checkpoints=False.")
        with self.lock:
            store = self._opened()
            if self._observed or store.interrupted_commands():
                self._scan()
            return store

    def mark(self) -> dict[str, Any]:
        with self.lock:
            store = self.store()
            now = str(store.now())  # JSON keeps no number of that size exactly.
            return {"version": MARK_VERSION, "session": self._session, "generation": store.generation, "time": now}

    def since(self, mark: Mapping[str, Any] | None) -> list[Delta]:
        """All that this session, and the one that made the mark, have changed since, in order."""
        store = self.store()
        if mark is None:
            return [delta for line in store.history(self._session) for delta in line.deltas]
        if not isinstance(mark, Mapping) or mark.get("version") != MARK_VERSION or _MARK_KEYS - mark.keys():
            raise ValueError(f"This is no mark of format {MARK_VERSION} from checkpoint(): {mark!r:.100}")
        if mark["generation"] not in store.generations():
            raise Failure("not_found", "The checkpoint belongs to another workspace or store, or has been pruned.")
        if self._gap and int(self._gap[0]) > int(mark["time"]):
            raise Failure("io", f"A change since that checkpoint is unknown, because {self._gap[1]}.")
        lines = store.history(self._session, str(mark["session"]))
        return [delta for line in lines if line.time_ns > int(mark["time"]) for delta in line.deltas]

    def read(self, versions: Iterable[Version | None]) -> dict[str, bytes]:
        """The contents by their digests, as far as they are held and whole."""
        wanted = {each.digest: each for each in versions if each and each.place and self.is_on}
        far = [digest for digest, version in wanted.items() if version.place == ON_FAR_SIDE]
        tree = self._backend.tree(self._paths.root, ()) if far else None
        contents = tree.fetch(far) if tree else {}
        for digest in wanted.keys() - far:
            with suppress(OSError):
                contents[digest] = (self._store or self.store()).get(wanted[digest])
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

    def state(self) -> dict[str, Any]:
        return {"session": self._session, "gap": list(self._gap)}

    def close(self) -> None:
        self._tracker = None
        if self.scratch:
            self._local.remove_scratch(self.scratch)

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
            return Coverage(held, self._own_files().bases(versions))

    def not_covered(self) -> str:
        """Why the changes of commands are not tracked, if that is known to be so."""
        return self._not_covered or self._backend.tree_problem()

    def problems(self) -> list[Problem]:
        """List what the scans so far have found not to be covered."""
        messages = []
        if self.is_on and (reason := self.not_covered()):
            messages.append(f"What commands change cannot be taken back. {reason}")
        if self.scratch:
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
        note, is_covered = None, False
        try:
            with self.lock:
                if is_covered := self._scan():
                    self._observed.append(observed)  # From now on, the generation that the scan filled stays in use.
                    with suppress(OSError):
                        note = self._opened().begin_command(self._session, observed.origin)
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
        update_journal: Callable[[list[Delta], list[str]], None],
        folders: Sequence[Delta] = (),
        *,
        is_rewind: bool = False,
    ) -> None:
        """Put the changes into the history, and make them by `commit`, which gives the further folders that it made.

        Then `update_journal` gets the logged deltas and those folders, perhaps twice. The caller holds `lock`.
        """
        deltas = self._keep(changes, folders)
        inverses = [delta.inverse() for delta in reversed(deltas)]
        try:
            logged = self._log(origin, deltas)
            made = commit()
            logged += self._log(origin, [Delta(path, None, NEW_FOLDER) for path in made])
            update_journal(logged, made)
        except (Cancelled, Conflict, Failure, OSError):
            self._log(origin, inverses)
            raise
        except BaseException:
            # Ctrl-C or a lost connection may have come at any point, and to log a change twice does no harm.
            logged = self._log(origin, deltas)
            if self._counts_as_made(changes, is_rewind):
                update_journal(logged, [])
            else:
                self._log(origin, inverses)
            raise
        if self._observed and self._tracker:
            with suppress(OSError):
                files = {delta.path: delta.of_file().new for delta in logged if is_within(delta.path, self._paths.root)}
                self._tracker.note({path: self._version_on_disk(path, file) for path, file in files.items()})

    def withdraw(self, unmade: Collection[str], began_ns: int) -> None:
        """A killed writer logged its changes first. Log that those to the `unmade` paths have not come about."""
        if self.is_on and unmade:
            with suppress(OSError):
                self._new_store(self._folder).withdraw(unmade, began_ns)

    def _counts_as_made(self, changes: Sequence[Change], is_rewind: bool) -> bool:
        """A far side may still be at work, so there a call is taken to be made, and a rewind to need repeating."""
        if not isinstance(self._backend, LocalBackend):
            return not is_rewind
        try:
            return any(self._backend.load(each.path, len(each.before or b"")) != each.old for each in changes)
        except OSError:  # It has grown, or is a folder now.
            return True

    def _keep(self, changes: Sequence[Change], folders: Sequence[Delta]) -> list[Delta]:
        """Put the contents into the store, and give the deltas. Only the given roots have a history."""
        if not self.is_on:
            return []
        try:
            store, readable, deltas = self._opened(), self.read_test(), []
            for path, _, old, new, *_ in changes:
                if any(is_within(path, root) for root in self._paths.given_roots):
                    keeper = store if readable is None or readable(path) else None
                    deltas.append(Delta(path, old and self._version(old, keeper), new and self._version(new, keeper)))
            self._credit_running_command(deltas)
        except OSError as error:
            self._note_gap("the store could not be written", error)
            return []
        # Where a file gives way to a folder, or a folder to a file, the removal comes first.
        return sorted([*deltas, *folders], key=lambda delta: delta.new is not None) if folders else deltas

    def _log(self, origin: CallOrigin, deltas: list[Delta]) -> list[Delta]:
        """Put the deltas into the history, and give them if that worked."""
        if not (deltas and self._store):
            return []
        try:
            self._add_history(self._store, self._session, origin, deltas)
        except OSError as error:
            self._note_gap("the store could not be written", error)
            return []
        return list(deltas)

    def _note_gap(self, cause: str, error: OSError) -> None:
        self._gap = [str(time.time_ns()), f"{cause} ({error.strerror})"]

    def _version(self, file: File, store: Store | None) -> Version:
        digest = self._backend.digest(file.data)
        return Version.of(file, digest, store.put_edited(file.data, digest) if store else None)

    def _add_history(self, store: Store, session: str, origin: CallOrigin, deltas: list[Delta]) -> None:
        if deltas:
            store.add_history(store.now(), session, origin, deltas)
            if self._own:
                self._own.follow(deltas)

    def _own_files(self) -> OwnFiles:
        """Only commands need these, so they are followed only once one has asked."""
        self._own = self._own or OwnFiles(line.deltas for line in self._opened().history(self._session))
        return self._own

    def _new_store(self, folder: str | None) -> Store:
        from toolkind.workspace.checkpoints.store import Store

        return Store(folder or f"{state_folder()}/{STORE_NAME}", self._backend.machine_name(), self._paths.root)

    def _opened(self) -> Store:
        if self._store is None:
            try:
                self._store = self._new_store(self._folder)
            except OSError:
                self.scratch = self.scratch or self._local.make_scratch()
                self._store = self._new_store(f"{self.scratch}/store")
            if self._store.interrupted_commands():  # A fresh generation would have nothing to compare with.
                self._scan(store=self._store)
        if not self._observed and self._store.renew():
            self._tracker = None
        return self._store

    def _scan(self, ending: Observed | None = None, store: Store | None = None) -> bool:
        """Scan the workspace, and say whether that worked.

        The changes belong to a command whose process died, or else to the `ending` one, or else to the one that has run
        longest. Without any, they are the user's.
        """
        from toolkind.workspace.checkpoints.tracker import Tracker

        if not self.is_on or self.not_covered():
            return False
        try:
            store = store or self._opened()
            # A scan that is cut short leaves no tracker, and the next one starts again from the store.
            tracker, self._tracker = self._tracker, None
            interrupted = {} if self._observed else store.interrupted_commands()
            if tracker is None or interrupted:
                tree = self._backend.tree(self._paths.root, self._paths.private)
                assert tree
                tracker = Tracker(tree, store)
            deltas = tracker.scan(self.read_test())
            self._tracker = tracker
            if interrupted:
                session, origin = next(iter(interrupted.values()))
                self._add_history(store, session, origin, deltas)
                for note in interrupted:
                    os.unlink(note)
            elif self._observed:
                self._credit(ending or self._observed[0], deltas)
        except NotCovered as reason:
            self._not_covered = str(reason)
        except OSError as error:
            self._note_gap("the workspace could not be copied", error)
        else:
            return True
        return False

    def _credit(self, observed: Observed, deltas: list[Delta]) -> None:
        observed.deltas.extend(deltas)
        observed.bases.update(self._own_files().bases({path: old for path, old, _ in deltas}))
        self._add_history(self._opened(), self._session, observed.origin, deltas)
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
