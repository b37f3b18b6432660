"""Taking changes back, wholly or not at all: the last call's, all since a mark, or one call's from the history."""

from __future__ import annotations

import posixpath
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, NamedTuple

from toolkind.backend.base import NotAFile, TooLarge
from toolkind.backend.files import Change, File, same_content
from toolkind.errors import Failure
from toolkind.workspace.checkpoints.deltas import NEW_FOLDER, CallOrigin, Delta, Version, add_up, content_of
from toolkind.workspace.journal import JournalEntry
from toolkind.workspace.preview import some_names
from toolkind.workspace.workspace import MAX_FILE_BYTES, Workspace

_MAX_NAMES = 100


class Rewound(NamedTuple):
    changes: list[Change]
    summary: str


def undo(workspace: Workspace) -> Rewound:
    """Take back the journal's last entry, and drop it."""
    journal = workspace.journal
    while entry := journal.last():
        deltas = [
            Delta(each.path, _version(workspace, each.old), _version(workspace, each.new)) for each in entry.changes
        ]
        deltas += [Delta(folder, None, NEW_FOLDER) for folder in entry.folders]
        rewind = _Rewind(workspace, [*deltas, *entry.deltas], "undo", tracks_folders=bool(entry.deltas))
        with rewind.lock():
            if journal.last() is entry:  # Another thread may have changed or undone something meanwhile.
                return rewind.run([entry], lambda _: journal.remove(entry))
    raise Failure("not_found", "There is nothing to undo: the journal holds no earlier change.")


def restore(workspace: Workspace, mark: Mapping[str, Any]) -> Rewound:
    changes, summary = _take_back(workspace, workspace.checkpoints.since(mark))
    if workspace.checkpoints.not_covered():
        summary += " What commands changed was not tracked."
    return Rewound(changes, summary)


def take_back_call(workspace: Workspace, origin_id: str) -> Rewound:
    lines = [line for line in workspace.checkpoints.store().history() if line.origin.id == origin_id]
    if not lines:
        raise Failure("not_found", f"This workspace's history has no change with the id {origin_id!r}.")
    return _take_back(workspace, [delta for line in lines for delta in line.deltas])


def _take_back(workspace: Workspace, deltas: Sequence[Delta]) -> Rewound:
    rewind = _Rewind(workspace, deltas, "restore", tracks_folders=True)
    with rewind.lock():
        return rewind.run(workspace.journal.entries(), workspace.journal.add)


def _version(workspace: Workspace, file: File | None) -> Version | None:
    return Version.of(file, workspace.backend.digest(file.data)) if file else None


class _Rewind:
    """Reverses some deltas. The `verb` names the act in the history and in refusals."""

    def __init__(self, workspace: Workspace, deltas: Sequence[Delta], verb: str, *, tracks_folders: bool) -> None:
        self._workspace = workspace
        self._backend = workspace.backend
        self._checkpoints = workspace.checkpoints
        self._name = workspace.paths.name
        self._verb = verb
        self._tracks_folders = tracks_folders
        self._latest = {delta.path: delta for delta in deltas}
        self._net: dict[str, Delta] = {}
        self._collided: list[str] = []
        self._not_covered: list[str] = []
        for delta in add_up(deltas):
            if first := self._net.get(delta.path):  # Someone else changed it between two calls.
                self._collided.append(delta.path)
            self._net[delta.path] = delta._replace(old=first.old) if first else delta
        if outside := [path for path in self._net if not workspace.paths.holds(path, "write")]:
            raise Failure("denied", f"Cannot {verb}: {outside[0]} is outside the workspace.")

    def lock(self) -> AbstractContextManager[object]:
        return self._backend.lock(list(self._net) or [self._workspace.root])

    def run(self, entries: Sequence[JournalEntry], update_journal: Callable[[JournalEntry], None]) -> Rewound:
        """Take the changes back. The journal's `entries` may have old contents that the store lacks."""
        changes = self._reversals(entries)
        folders = [delta.of_folder().inverse() for delta in self._net.values() if delta.of_folder().is_change]
        origin = CallOrigin.new(self._verb)

        def note(logged: list[Delta], _: object) -> None:
            update_journal(JournalEntry(() if logged else changes, deltas=logged, origin=origin.id))

        with self._checkpoints.lock, self._backend.uninterrupted(changes):
            commit = partial(self._commit, changes, folders)
            self._checkpoints.write(origin, changes, commit, note, folders, is_rewind=True)
            self._workspace.remember(changes)
        restored = [change.name for change in changes] or [f"{self._name(delta.path)}/" for delta in folders]
        summary = f"Restored {some_names(restored, _MAX_NAMES)}." if restored else "Nothing needed to be restored."
        if names := some_names(map(self._name, self._not_covered), _MAX_NAMES):
            summary += f" No checkpoint holds these, so they stay as they are: {names}."
        return Rewound(changes, summary)

    def _reversals(self, entries: Sequence[JournalEntry]) -> list[Change]:
        """The changes that put each file back, with the removals first, since they may make room for the rest."""
        deltas = [delta.of_file() for delta in self._net.values() if delta.of_file().is_change]
        contents = self._checkpoints.read(delta.old for delta in deltas)
        if any(delta.old and delta.old.digest not in contents for delta in deltas):
            in_journal = [change.old.data for entry in entries for change in entry.changes if change.old]
            contents |= {self._backend.digest(data): data for data in in_journal}
        lost = [delta for delta in deltas if delta.old and delta.old.digest not in contents]
        if gone := [self._name(path) for path, old, _ in lost if old and old.place]:
            raise Failure("not_found", f"Cannot {self._verb}: the store no longer has {some_names(gone)}.")
        self._not_covered = [delta.path for delta in lost]

        links = tuple(f"{path}/" for path, _, new in deltas if new and stat.S_ISLNK(new.mode))
        folders = [posixpath.dirname(delta.path) for delta in deltas]
        changes = []
        for delta, folder, real in zip(deltas, folders, self._backend.resolve(folders), strict=True):
            path, old, new = delta
            if old and old.digest not in contents:
                continue
            if new and not new.is_held and not self._may_discard(path, new, is_any_lost=bool(lost)):
                self._not_covered.append(path)
            elif folder != real and not path.startswith(links):  # Someone has put a link in a folder's place.
                self._collided.append(path)
            elif change := self._reversal(delta, contents, is_missing=folder != real):
                changes.append(change)
        if names := sorted(set(map(self._name, self._collided))):
            verb = "has" if len(names) == 1 else "have"
            raise Failure("stale", f"Cannot {self._verb}: {some_names(names, _MAX_NAMES)} {verb} changed since.")
        return sorted(changes, key=lambda change: (change.new is not None, change.path))

    def _may_discard(self, path: str, version: Version, *, is_any_lost: bool) -> bool:
        """Whether a file that no checkpoint holds may be replaced or removed.

        The store must be able to take a copy now. And no other file may be lost, since this could be that one, moved.
        """
        if version.mode != 0 and not version.is_unread:
            return True  # A file tool wrote it, so the journal has it, or a deny rule kept it out of the store.
        readable = self._checkpoints.read_test()
        is_copyable = version.mode != 0 and version.size <= MAX_FILE_BYTES and (readable is None or readable(path))
        return is_copyable and not is_any_lost

    def _reversal(self, delta: Delta, contents: dict[str, bytes], *, is_missing: bool) -> Change | None:
        path, old, new = delta
        target = old.file(contents[old.digest]) if old else None
        try:
            now = None if is_missing else self._backend.load(path, MAX_FILE_BYTES)
        except (PermissionError, NotAFile):
            self._not_covered.append(path)
            return None
        except (IsADirectoryError, TooLarge):
            if not self._net[path].of_folder().new:
                self._collided.append(path)
            now = None
        if target and now and old and new and old.mode == new.mode:
            target = target._replace(mode=now.mode)  # A later chmod is not ours to take back.
        if same_content(now, target) and (now and now.mode) == (target and target.mode):
            return None
        if not (same_content(now, target) or self._is_as_left(path, now)):
            self._collided.append(path)
        return Change(path, self._name(path), now, target)

    def _is_as_left(self, path: str, now: File | None) -> bool:
        left = self._net[path].of_file().new
        if now and left and left == Version.unread(left.mode, len(now.data), now.mtime_ns or 0):
            return True
        expected = [content_of(left)]
        if (latest := self._latest[path]).new == self._net[path].new:
            # A kill may have come between its logging and its making.
            expected.append(content_of(latest.of_file().old))
        return content_of(_version(self._workspace, now)) in expected

    def _commit(self, changes: list[Change], folders: list[Delta]) -> list[str]:
        """Empty folders and the modes of folders are set around the commit, which knows only of files."""
        now = {path: stat.S_IMODE(old.mode) if old else None for path, old, _ in folders}
        wanted = {path: stat.S_IMODE(new.mode) if new else None for path, _, new in folders}
        doomed = [path for path, mode in wanted.items() if mode is None]
        tree = self._backend.tree(self._workspace.root, ()) if self._tracks_folders and folders else None
        set_folders = tree.set_folders if tree else lambda _: None
        # No file can be written below a link that stands in its folder's place, so such a link goes first.
        in_the_way = [change for change in changes if change.old and change.old.is_link and wanted.get(change.path)]
        rest = [change for change in changes if change not in in_the_way]
        removed: list[Change] = []
        try:
            set_folders({path: mode | 0o700 for path, mode in now.items() if mode is not None and ~mode & 0o700})
            set_folders(dict.fromkeys(doomed))
            if in_the_way:
                self._backend.commit(in_the_way)
                removed = in_the_way
            made = self._backend.commit(rest, prune=doomed) if rest else []
        except BaseException:
            with suppress(OSError):
                if removed:
                    self._backend.commit([change._replace(old=None, new=change.old) for change in removed])
            set_folders(now)
            raise
        set_folders(wanted)
        return [folder for folder in made if folder not in wanted]
