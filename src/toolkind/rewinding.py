"""Undo, restore and diff as a host gets them. `workspace/rewind.py` does the work."""

from collections.abc import Callable, Mapping
from typing import Any

from toolkind.backend.base import Conflict
from toolkind.errors import Failure
from toolkind.tools.result import Result
from toolkind.workspace import recent, rewind
from toolkind.workspace.workspace import Workspace


def undo(workspace: Workspace, change_id: str | None) -> Result:
    if change_id is None:
        return _result(workspace, "undo", lambda: rewind.undo(workspace))
    return _result(workspace, "restore", lambda: rewind.take_back_call(workspace, change_id))


def restore(workspace: Workspace, mark: Mapping[str, Any]) -> Result:
    return _result(workspace, "restore", lambda: rewind.restore(workspace, mark))


def diff(workspace: Workspace, mark: Mapping[str, Any] | None) -> str:
    try:
        return recent.diff(workspace, workspace.checkpoints.since(mark))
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
