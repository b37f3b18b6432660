"""How these tools spell each action, for a history that was made with other tools."""

from typing import Any

from toolkind.actions.patch import ApplyPatch
from toolkind.actions.read import ReadFile, ViewPicture
from toolkind.actions.run_command import RunCommand
from toolkind.actions.search.grep import Search
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.todos import ReplaceTodos
from toolkind.namespaces.shared.spelling import (
    first_line,
    milliseconds,
    one_glob,
    unless_here,
)
from toolkind.patch.writer import patch_text
from toolkind.tools.tool import Spelling


def _command(run: RunCommand) -> dict[str, Any]:
    return {
        "cmd": run.line,
        "workdir": run.folder,
        "yield_time_ms": 250 if run.wait == 0 else milliseconds(run),
        "tty": run.terminal or None,
        "shell": run.program,
        "sandbox_permissions": "require_escalated" if run.leaves_sandbox else None,
    }


SPELLINGS = (
    Spelling("read_file", ReadFile, lambda a: {"file_path": a.path, "offset": first_line(a), "limit": a.limit}),
    Spelling("view_image", ViewPicture, lambda a: {"path": a.path}),
    Spelling("apply_patch", ApplyPatch, lambda a: {"input": patch_text(a.sections)}),
    Spelling("list_dir", ListTree, lambda a: {"dir_path": a.path, "depth": a.depth}),
    Spelling(
        "grep_files", Search, lambda a: {"pattern": a.pattern, "path": unless_here(a.path), "include": one_glob(a)}
    ),
    Spelling("exec_command", RunCommand, _command),
    Spelling(
        "update_plan",
        ReplaceTodos,
        lambda a: {"plan": [{"step": item["content"], "status": item["status"]} for item in a.items]},
    ),
)
