"""The to-do list, as one tool or as a family of four, and plan mode."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from toolkind.actions.plan_mode import ExitPlanMode
from toolkind.actions.todos import AddTodo, LinkedTodo, ReadTodos, ReplaceTodos, UpdateTodo
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.planning import KEEPING_TODOS, enter_plan_tool, render_plan_exit
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool
from toolkind.workspace.todos import Todo

Status = Literal["pending", "in_progress", "completed"]
TaskId = Annotated[str, Field(coerce_numbers_to_str=True)]

_ACTIVE_FORM = 'Shown while in progress, such as "Running the tests".'


class Item(Parameters):
    content: str = Field(min_length=1)
    status: Status
    active_form: Expected[str | None] = Field(None, alias="activeForm", description=_ACTIVE_FORM)


class TodoParameters(Parameters):
    todos: list[Item]


TODO_WRITE = Tool(
    "TodoWrite",
    ToolKind.PLAN,
    KEEPING_TODOS,
    TodoParameters,
    lambda arguments: ReplaceTodos([item.model_dump() for item in arguments.todos]),
    lambda *_: "The to-do list is updated. Keep it current as you go on.",
)


class CreateParameters(Parameters):
    content: str = Field(alias="subject", min_length=1)
    description: Expected[str] = ""
    active_form: str | None = Field(None, alias="activeForm", description=_ACTIVE_FORM)
    metadata: dict[str, Any] | None = None


TASK_CREATE = Tool(
    "TaskCreate",
    ToolKind.PLAN,
    "Add a pending task to the to-do list, and get its id. Use the list for work of three steps or more.",
    CreateParameters,
    lambda arguments: AddTodo(arguments.model_dump()),
    lambda _, todo, __: f"Task #{todo.id} created successfully: {todo.content}",
    replaces=("TodoWrite",),
)


class GetParameters(Parameters):
    task_id: TaskId = Field(alias="taskId")


def _numbers(ids: Sequence[str]) -> str:
    return ", ".join(f"#{key}" for key in ids)


def _render_task(_: GetParameters, found: Sequence[LinkedTodo], __: Names) -> str:
    ((todo, waits_for, blocks),) = found
    links = {"Blocked by": waits_for, "Blocks": blocks}
    lines = [f"Task #{todo.id}: {todo.content}", f"Status: {todo.status}", f"Description: {todo.description}"]
    return "\n".join([*lines, *(f"{label}: {_numbers(ids)}" for label, ids in links.items() if ids)])


TASK_GET = Tool(
    "TaskGet",
    ToolKind.PLAN,
    "Show one task of the to-do list: its status, its description, and what it blocks or waits for.",
    GetParameters,
    lambda arguments: ReadTodos(arguments.task_id),
    _render_task,
    read_only=True,
    replaces=("TodoWrite",),
)


def _task_line(linked: LinkedTodo) -> str:
    todo = linked.todo
    owner = f" ({todo.owner})" if todo.owner else ""
    blockers = f" [blocked by {_numbers(linked.waits_for)}]" if linked.waits_for else ""
    return f"#{todo.id} [{todo.status}] {todo.content}{owner}{blockers}"


TASK_LIST = Tool(
    "TaskList",
    ToolKind.PLAN,
    "List all tasks of the to-do list, each with its id, status, owner and the open tasks that block it.",
    Parameters,
    lambda _: ReadTodos(),
    lambda _, found, __: "\n".join(map(_task_line, found)) or "No tasks found",
    read_only=True,
    replaces=("TodoWrite",),
)


class UpdateParameters(GetParameters):
    content: str | None = Field(None, alias="subject", min_length=1)
    description: str | None = None
    active_form: str | None = Field(None, alias="activeForm", description=_ACTIVE_FORM)
    status: Literal[Status, "deleted"] | None = None
    blocks: list[TaskId] | None = Field(None, alias="addBlocks", description="Tasks that must wait for this one.")
    blocked_by: list[TaskId] | None = Field(None, alias="addBlockedBy", description="Tasks that must come first.")
    owner: str | None = None
    metadata: dict[str, Any] | None = Field(None, description="Merged into the old. Null removes a key.")


def _update_action(arguments: UpdateParameters) -> UpdateTodo:
    return UpdateTodo(
        arguments.task_id,
        arguments.model_dump(include={"content", "description", "active_form", "status", "owner"}),
        arguments.metadata or {},
        arguments.blocks or (),
        arguments.blocked_by or (),
        remove=arguments.status == "deleted",
    )


def _render_update(arguments: UpdateParameters, todo: Todo, _: Names) -> str:
    if arguments.status == "deleted":
        return f"Deleted task #{todo.id}"
    changed = ", ".join(arguments.model_dump(by_alias=True, exclude_none=True, exclude={"task_id"}))
    return f"Updated task #{todo.id} {changed}" if changed else f"Task #{todo.id} is unchanged: no field was given"


TASK_UPDATE = Tool(
    "TaskUpdate",
    ToolKind.PLAN,
    "Change the given fields of one task of the to-do list. Set its {status} to in_progress when you start it, to "
    "completed once it is really done, or to deleted to remove it.",
    UpdateParameters,
    _update_action,
    _render_update,
    replaces=("TodoWrite",),
)

ENTER_PLAN_MODE = enter_plan_tool(
    "EnterPlanMode",
    "Enter plan mode before a large or unclear change, to agree on the approach first. In it you can read and search, "
    "but change only the plan file, until the user approves. Ask for that with {exit_plan}. "
    "Not for small fixes or research.",
)


class ExitParameters(Parameters):
    plan: Hidden[str] = ""  # Older models send the plan itself.


EXIT_PLAN_MODE = Tool(
    "ExitPlanMode",
    ToolKind.EXIT_PLAN,
    "In plan mode, show the user the plan file and ask for approval to carry it out. Write the file first. "
    "If the user refuses, plan mode stays on: revise the plan and ask again.",
    ExitParameters,
    lambda arguments: ExitPlanMode(arguments.plan),
    render_plan_exit,
)

_TASK_TOOLS: tuple[AnyTool, ...] = (TASK_CREATE, TASK_GET, TASK_LIST, TASK_UPDATE)
TOOLS: tuple[AnyTool, ...] = (TODO_WRITE, *_TASK_TOOLS, ENTER_PLAN_MODE, EXIT_PLAN_MODE)
