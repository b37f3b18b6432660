"""A workspace's history, call by call, as people see it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from toolkind.workspace.checkpoints.deltas import CallOrigin, Delta, add_up
from toolkind.workspace.preview import diff_of
from toolkind.workspace.workspace import Workspace


@dataclass(frozen=True)
class RecentChange:
    """What one call changed, in this session or an earlier one."""

    id: str
    """Give this to `Session.undo` to take the change back."""
    time: float
    """When it was made, in seconds since the epoch."""
    label: str
    """The command, or else the name of the tool."""
    names: list[str]
    """The files that changed, or the folders if no file did."""
    _diff: Callable[[], str] = field(repr=False, compare=False)

    @property
    def diff(self) -> str:
        """The change as a unified diff."""
        return self._diff()


def recent_changes(workspace: Workspace) -> list[RecentChange]:
    """Newest first."""
    calls: dict[CallOrigin, list[Delta]] = {}
    times: dict[CallOrigin, float] = {}
    for line in workspace.checkpoints.store().history():
        calls.setdefault(line.origin, []).extend(line.deltas)
        times[line.origin] = line.time_ns / 1e9
    changes = []
    for origin, deltas in reversed(calls.items()):
        net = add_up(deltas)
        files = [delta.path for delta in net if delta.of_file().is_change]
        names = sorted(map(workspace.paths.name, files or [delta.path for delta in net]))
        if names:
            changes.append(RecentChange(origin.id, times[origin], origin.label, names, partial(diff, workspace, net)))
    return changes


def diff(workspace: Workspace, deltas: Sequence[Delta]) -> str:
    changes = workspace.checkpoints.changes(add_up(deltas))
    return diff_of(sorted(changes, key=lambda change: change.path), workspace.encoding)
