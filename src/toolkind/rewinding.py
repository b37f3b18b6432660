"""The history of a workspace as a host gets it: listed, shown and taken back. `workspace/rewind.py` does the work."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from toolkind.backend.base import Conflict
from toolkind.errors import Failure
from toolkind.tools.result import Result
from toolkind.workspace import rewind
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
            changes.append(RecentChange(origin.id, times[origin], origin.label, names, partial(_diff, workspace, net)))
    return changes


def _diff(workspace: Workspace, deltas: Sequence[Delta]) -> str:
    changes = workspace.checkpoints.changes(add_up(deltas))
    return diff_of(sorted(changes, key=lambda change: change.path), workspace.encoding)


def undo(workspace: Workspace, change_id: str | None) -> Result:
    if change_id is None:
        return _result(workspace, "undo", lambda: rewind.undo(workspace))
    return _result(workspace, "restore", lambda: rewind.take_back_call(workspace, change_id))


def restore(workspace: Workspace, mark: Mapping[str, Any]) -> Result:
    return _result(workspace, "restore", lambda: rewind.restore(workspace, mark))


def diff(workspace: Workspace, mark: Mapping[str, Any] | None) -> str:
    try:
        return _diff(workspace, workspace.checkpoints.since(mark))
    except Failure as failure:
        raise ValueError(failure.problem) from None


def _result(workspace: Workspace, verb: str, take_back: Callable[[], rewind.Rewound]) -> Result:
    workspace.check_open()
    try:
        changes, summary = take_back()
    except Failure as failure:
        return Result(f"Error: {failure.problem}", failure.code)
    except Conflict as conflict:
        return Result(f"Error: Cannot {verb}: {conflict} has changed since.", "stale")
    except OSError as error:
        return Result(f"Error: Cannot {verb}: {error}", "io")
    return Result(summary, changes=changes, _encoding=workspace.encoding)
