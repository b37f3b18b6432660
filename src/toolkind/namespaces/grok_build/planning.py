"""The to-do list and plan mode."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from toolkind.actions.plan_mode import ExitPlanMode
from toolkind.actions.todos import MergeTodos, ReplaceTodos
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.planning import enter_plan_tool, render_plan_exit
from toolkind.tools.schema import Nullable, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool
from toolkind.workspace.todos import Todo


class Item(Parameters):
    id: str = Field(coerce_numbers_to_str=True)
    content: Nullable[str] = None
    status: Nullable[Literal["pending", "in_progress", "completed", "cancelled"]] = None


class TodoParameters(Parameters):
    merge: bool = True
    todos: list[Item]


def _todo_action(arguments: TodoParameters) -> MergeTodos:
    items = [{"id": item.id, "content": item.content or None, "status": item.status} for item in arguments.todos]
    return MergeTodos(items, drop_others=not arguments.merge)


def _render_todos(_: TodoParameters, todos: Sequence[Todo], __: Names) -> str:
    return "".join(f"- [{todo.status}] {todo.id}: {todo.content}\n" for todo in todos) or "No tasks currently tracked."


TODO_WRITE = Tool(
    "todo_write",
    ToolKind.PLAN,
    "Track your steps. Items merge by id; {merge}=false replaces the list.",
    TodoParameters,
    _todo_action,
    _render_todos,
    spells={ReplaceTodos: lambda _: {"merge": False}},
)

ENTER_PLAN_MODE = enter_plan_tool("enter_plan_mode")

EXIT_PLAN_MODE = Tool(
    "exit_plan_mode",
    ToolKind.EXIT_PLAN,
    "Ask the user to approve the plan file and end plan mode.",
    Parameters,
    lambda _: ExitPlanMode(),
    render_plan_exit,
)

TOOLS: tuple[AnyTool, ...] = (TODO_WRITE, ENTER_PLAN_MODE, EXIT_PLAN_MODE)
