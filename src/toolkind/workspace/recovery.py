"""Cleaning up after a writer that was killed: its changes are rolled back, and its temporary files removed.

Records lie in the state folder, which repositories, file tools and confined commands cannot reach. What lies in the
workspace is not trusted: an old content is put back only if it has the digest that the record gives.
"""

from __future__ import annotations

import posixpath
import time
from collections.abc import Iterator

from toolkind.backend.base import Conflict, TooLarge
from toolkind.backend.files import Change, File
from toolkind.backend.record import WriteRecord, digest, is_half_written, temporary_names
from toolkind.errors import Failure, Problem
from toolkind.workspace.preview import some_names
from toolkind.workspace.walk import FolderWalk
from toolkind.workspace.workspace import MAX_FILE_BYTES, Workspace

_UNCLAIMED_NS = 30 * 86_400 * 10**9
"""A record is dropped when no session has come for it in this time."""


def recover(workspace: Workspace) -> Iterator[Problem]:
    """Deal with each interrupted write in this workspace, and say what was done."""
    for record in workspace.backend.interrupted_writes():
        inside = [workspace.paths.holds(change.path, "write") for change in record.changes]
        if all(inside):
            report = _Recovery(workspace, record).run()
            yield Problem(workspace.root, f"An earlier session was interrupted while it wrote. {report}")
        elif any(inside):
            message = "An interrupted patch also changed files outside this workspace, so it was left as it is."
            yield Problem(workspace.root, message)
        elif time.time_ns() - record.time_ns > _UNCLAIMED_NS:
            workspace.backend.remove([record.location])


class _Recovery:
    def __init__(self, workspace: Workspace, record: WriteRecord) -> None:
        self._workspace = workspace
        self._backend = workspace.backend
        self._record = record
        self._spare_folder = posixpath.dirname(record.location)
        self._paths = [change.path for change in record.changes]

    def run(self) -> str:
        """Clean up, and say how it went."""
        try:
            with self._backend.batch():
                temporary = self._temporary_files()
                report = self._roll_back(temporary) if self._record.is_torn else ""
                self._workspace.checkpoints.withdraw(self._unmade(temporary), self._record.time_ns)
                self._backend.remove([*temporary, *self._own_folders(), self._record.location])
        except (OSError, Conflict, Failure) as error:
            return f"It could not be cleaned up, and the next session will try again: {error}"
        return f"{report} Its temporary files were removed.".lstrip()

    def _temporary_files(self) -> list[str]:
        """A temporary file lies in the nearest folder above its file that then existed, or beside the record."""
        folders = {self._workspace.root}
        for path in self._paths:
            while self._workspace.paths.holds(path := posixpath.dirname(path), "write") and path not in folders:
                folders.add(path)
        starts = [*self._without_links(sorted(folders)), self._spare_folder]
        prefix = f".toolkind-{self._record.token}-"
        walk = FolderWalk(self._backend.list_folder, starts, len(starts))
        return [f"{folder}/{name}" for folder, entries in walk for name, _ in entries if name.startswith(prefix)]

    def _unmade(self, temporary: list[str]) -> set[str]:
        """The paths that do not have their new content. The record of a single rename names no content."""
        if not self._record.seed:
            return set(self._paths) if temporary else set()
        return {path for path, old, new in self._record.changes if old != new and self._digest(self._load(path)) == old}

    def _roll_back(self, temporary: list[str]) -> str:
        self._backend.remove(self._own_folders())  # An empty one may stand where a file must return.
        by_name = {posixpath.basename(path): path for path in temporary}
        reversals, changed_since = [], []
        with self._backend.lock(self._paths + [path for path in temporary if not path.startswith(self._spare_folder)]):
            direct = set(self._without_links([posixpath.dirname(path) for path in self._paths]))
            for number, change in reversed(list(enumerate(self._record.changes))):
                name = self._workspace.paths.name(change.path)
                staged, backup = map(by_name.get, temporary_names(self._record.token, number))
                is_in_place = backup is not None and backup.startswith(self._spare_folder)
                now, old = self._load(change.path), self._load(backup)
                if (staged and not is_in_place) or self._digest(now) == change.old:
                    continue  # The writer never came to this file.
                is_as_left = self._digest(now) == change.new
                if is_in_place and now and old and (new := self._load(staged)):
                    is_as_left, old = is_half_written(now.data, old.data, new.data), old._replace(mode=now.mode)
                if not is_as_left or posixpath.dirname(change.path) not in direct:
                    changed_since.append(name)
                elif self._digest(old) == change.old:
                    reversals.append(Change(change.path, name, now, old))
                else:  # To roll back the rest could remove the only copy of a file that was moved.
                    return f"Its patch stays partly applied, since the old content of {name} is gone."
            if reversals:
                self._backend.commit(reversals, prune=self._record.folders)
        names = some_names(sorted(change.name for change in reversals)) or "no file"
        report = f"Its changes were rolled back in {names}."
        if changed_since:
            report += f" These files have changed since, and stay as they are: {some_names(changed_since)}."
        return report

    def _digest(self, file: File | None) -> str | None:
        return digest(file, self._record.seed)

    def _own_folders(self) -> list[str]:
        """The folders that the writer made, deepest first, unless a file has taken one's place."""
        inside = [folder for folder in self._record.folders if self._workspace.paths.holds(folder, "write")]
        direct = reversed(self._without_links(inside))
        return [folder for folder in direct if (found := self._backend.stat(folder)) and found.type == "folder"]

    def _without_links(self, folders: list[str]) -> list[str]:
        return [folder for folder, real in zip(folders, self._backend.resolve(folders), strict=True) if folder == real]

    def _load(self, path: str | None) -> File | None:
        try:
            return self._backend.load(path, MAX_FILE_BYTES) if path else None
        except (TooLarge, IsADirectoryError):
            if path in self._record.folders:
                return None
            return File(b"", is_link=True)  # No link is empty, so this stands for a file that fits no digest.
