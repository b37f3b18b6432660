"""All that one call changes: by its own writes, by the programs that it runs, and by the hooks that follow it."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from toolkind.backend.files import Change, same_content
from toolkind.errors import Failure
from toolkind.workspace.checkpoints.checkpoints import Observed
from toolkind.workspace.checkpoints.deltas import CallOrigin, add_up
from toolkind.workspace.journal import JournalEntry
from toolkind.workspace.workspace import Workspace


class CallChanges:
    def __init__(self, workspace: Workspace, label: str, written: Sequence[Change]) -> None:
        self._workspace = workspace
        self._origin = CallOrigin.new(label)
        self._written = list(written)
        self._observed = Observed(self._origin, [], {})
        self._kept: list[Change] = []

    def commit(self) -> None:
        self._workspace.commit(self._written, self._origin)

    @contextmanager
    def observe(self) -> Iterator[None]:
        """Whatever changes in the workspace during this block counts as this call's doing."""
        with self._workspace.checkpoints.observe(self._observed):
            yield
        if self._workspace.checkpoints.scratch:  # The result may be read after the session has closed.
            self._kept = self.changes()

    def adopt_hook_changes(self) -> list[str]:
        """Take on what hooks, such as a formatter, did to the written files, and give a note for each."""
        workspace, later = self._workspace, []
        for change in self._written:
            with suppress(OSError, Failure):
                now = workspace.load(change.path)
                if not same_content(now, change.new):
                    # The file stays known to the model if all of it was.
                    is_known = not workspace.seen.unseen(change.path, workspace.seen.get(change.path) or "")
                    later.append(Change(change.path, change.name, change.new, now, unseen=() if is_known else None))
        if later:
            entry = JournalEntry(later, origin=self._origin.id)
            with workspace.checkpoints.lock:
                workspace.checkpoints.write(self._origin, later, list, lambda *_: workspace.journal.add(entry))
                workspace.remember(later)
            self._written += later
        return [f"A hook then changed {change.name}." for change in later]

    def loss_note(self, named: Iterable[str]) -> str:
        """Give a line for the model if unsaved work was removed or overwritten, or else nothing."""
        if not self._observed.deltas:
            return ""
        from toolkind.workspace.unsaved import loss_note

        return loss_note(self._workspace, self._observed, set(map(posixpath.normpath, named)))

    def changes(self) -> list[Change]:
        """Give one change for each file. The contents of a program's changes are read from the store."""
        read = self._workspace.checkpoints.changes
        return self._kept or merged([*self._written, *read(add_up(self._observed.deltas))])


def merged(changes: Iterable[Change]) -> list[Change]:
    """Join the successive changes of each file into one."""
    by_path: dict[str, Change] = {}
    for change in changes:
        first = by_path.get(change.path)
        by_path[change.path] = Change(change.path, change.name, first.old, change.new) if first else change
    return list(by_path.values())
