"""The to-do list."""

from typing import Literal

from pydantic import Field

from toolkind.actions.todos import ReplaceTodos
from toolkind.kinds import ToolKind
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Tool


class Step(Parameters):
    step: str
    status: Literal["pending", "in_progress", "completed"]


class PlanParameters(Parameters):
    explanation: str | None = Field(None, description="Why the plan changed.")
    plan: list[Step]


def _spell(todos: ReplaceTodos) -> dict[str, object]:
    return {"plan": [{"step": item["content"], "status": item["status"]} for item in todos.items]}


UPDATE_PLAN = Tool(
    "update_plan",
    ToolKind.PLAN,
    "Record the steps of your task and their status. Send the whole {plan} each time, with one step in progress.",
    PlanParameters,
    lambda arguments: ReplaceTodos([{"content": step.step, "status": step.status} for step in arguments.plan]),
    lambda *_: "Plan updated",
    spells={ReplaceTodos: _spell},
)

TOOLS = (UPDATE_PLAN,)
