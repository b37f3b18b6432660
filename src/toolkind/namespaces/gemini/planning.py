"""The to-do list, the topic of the work, and plan mode."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from toolkind.actions.base import DoNothing
from toolkind.actions.plan_mode import ApprovedPlan, ExitPlanMode
from toolkind.actions.todos import ReplaceTodos
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.planning import KEEPING_TODOS, enter_plan_tool, render_plan_exit
from toolkind.tools.schema import Expected, Parameters
from toolkind.tools.tool import AnyTool, Names, Tool
from toolkind.workspace.todos import Todo


class Item(Parameters):
    description: str = Field(min_length=1)
    status: Literal["pending", "in_progress", "completed", "cancelled", "blocked"]


class TodoParameters(Parameters):
    todos: list[Item]


def _todo_action(arguments: TodoParameters) -> ReplaceTodos:
    if sum(item.status == "in_progress" for item in arguments.todos) > 1:
        raise Failure("bad_arguments", "Only one item may be in_progress, so the list was not changed.")
    return ReplaceTodos([{"content": item.description, "status": item.status} for item in arguments.todos])


def _render_todos(_: TodoParameters, todos: Sequence[Todo], __: Names) -> str:
    if not todos:
        return "Successfully cleared the todo list."
    rows = [f"{number}. [{todo.status}] {todo.content}" for number, todo in enumerate(todos, 1)]
    return "\n".join(["Successfully updated the todo list. The current list is now:", *rows])


def _spell_todos(todos: ReplaceTodos) -> dict[str, object]:
    return {"todos": [{"description": item["content"], "status": item["status"]} for item in todos.items]}


WRITE_TODOS = Tool(
    "write_todos",
    ToolKind.PLAN,
    KEEPING_TODOS,
    TodoParameters,
    _todo_action,
    _render_todos,
    on_request=True,
    spells={ReplaceTodos: _spell_todos},
)


class TopicParameters(Parameters):
    title: str | None = Field(None, description="Only when a new part of the work begins.")
    summary: str | None = None
    strategic_intent: str = Field(description="What you will do next, in a sentence.")


def _render_topic(arguments: TopicParameters, _: object, __: Names) -> str:
    intent = f"Strategic Intent: {arguments.strategic_intent}"
    if not arguments.title:
        return intent
    summary = f"\nTopic summary: {arguments.summary}" if arguments.summary else ""
    return f'Current topic: "{arguments.title}"{summary}\n\n{intent}'


UPDATE_TOPIC = Tool(
    "update_topic",
    ToolKind.OTHER,
    "Tell the user which part of the work you are on. It changes nothing.",
    TopicParameters,
    lambda _: DoNothing(),
    _render_topic,
    read_only=True,
)


class EnterParameters(Parameters):
    reason: str | None = None


ENTER_PLAN_MODE = enter_plan_tool("enter_plan_mode", parameters=EnterParameters, heading="Switching to Plan mode.\n")


class ExitParameters(Parameters):
    plan_filename: Expected[str] = Field("", description="The name of the plan file that you were given.")


def _render_exit(arguments: ExitParameters, approved: ApprovedPlan | None, names: Names) -> str:
    text = render_plan_exit(arguments, approved, names)
    return f"Plan approved. {text}" if approved else text


EXIT_PLAN_MODE = Tool(
    "exit_plan_mode",
    ToolKind.EXIT_PLAN,
    "In plan mode, ask the user to approve the plan file and end plan mode. Write the file first.",
    ExitParameters,
    lambda _: ExitPlanMode(),
    _render_exit,
)

TOOLS: tuple[AnyTool, ...] = (UPDATE_TOPIC, WRITE_TODOS, ENTER_PLAN_MODE, EXIT_PLAN_MODE)
