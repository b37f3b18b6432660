"""The to-do list."""

import json
from collections.abc import Sequence

from pydantic import Field

from toolkind.actions.todos import ReplaceTodos
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.planning import KEEPING_TODOS
from toolkind.tools.schema import Expected, Parameters
from toolkind.tools.tool import Names, Tool
from toolkind.workspace.todos import Todo


class Item(Parameters):
    content: str
    status: str = Field(description="pending, in_progress, completed or cancelled.")
    priority: Expected[str] = Field("medium", description="high, medium or low.")


class TodoParameters(Parameters):
    todos: list[Item]


def _render_todos(_: TodoParameters, todos: Sequence[Todo], __: Names) -> str:
    items = [{"content": todo.content, "status": todo.status, "priority": todo.priority} for todo in todos]
    return json.dumps(items, indent=2, ensure_ascii=False)


TODO_WRITE = Tool(
    "todowrite",
    ToolKind.PLAN,
    KEEPING_TODOS,
    TodoParameters,
    lambda arguments: ReplaceTodos([item.model_dump() for item in arguments.todos]),
    _render_todos,
)

TOOLS = (TODO_WRITE,)
