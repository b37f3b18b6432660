"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from typing import Any

from toolkind.actions.run_command import RunCommand
from toolkind.actions.todos import ReplaceTodos
from toolkind.tools.tool import Spelling


def _command(run: RunCommand) -> dict[str, Any]:
    return {
        "yield_time_ms": None if run.wait is None else round(run.wait * 1000),
        "tty": run.terminal or None,
        "shell": run.program,
        "sandbox_permissions": "require_escalated" if run.leaves_sandbox else None,
    }


def _plan(todos: ReplaceTodos) -> dict[str, Any]:
    return {"plan": [{"step": item["content"], "status": item["status"]} for item in todos.items]}


SPELLINGS = (Spelling("exec_command", RunCommand, _command), Spelling("update_plan", ReplaceTodos, _plan))
