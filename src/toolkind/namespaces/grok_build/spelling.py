"""What these tools add to the usual spelling of an action, when an old call is rewritten for them."""

from typing import Any

from toolkind.actions.run_command import RunCommand
from toolkind.actions.todos import ReplaceTodos
from toolkind.tools.tool import Spelling


def described(run: RunCommand) -> dict[str, Any]:
    return {"description": run.label or "Run a command"}


SPELLINGS = (
    Spelling("run_terminal_command", RunCommand, described),
    Spelling("todo_write", ReplaceTodos, lambda _: {"merge": False}),
)
