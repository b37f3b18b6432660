"""The to-do list."""

from typing import Literal

from pydantic import Field

from toolkind.actions.todos import ReplaceTodos
from toolkind.kinds import ToolKind
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import ToolClass, declare


class Step(Parameters):
    step: str
    status: Literal["pending", "in_progress", "completed"]


def _spell(todos: ReplaceTodos) -> dict[str, object]:
    return {"plan": [{"step": item["content"], "status": item["status"]} for item in todos.items]}


@declare(
    "update_plan",
    ToolKind.PLAN,
    "Record the steps of your task and their status. Send the whole {plan} each time, with one step in progress.",
    spells={ReplaceTodos: _spell},
)
class UpdatePlan(ToolClass):
    explanation: str | None = Field(None, description="Why the plan changed.")
    plan: list[Step]

    def action(self) -> ReplaceTodos:
        return ReplaceTodos([{"content": step.step, "status": step.status} for step in self.plan])

    def render(self, *_: object) -> str:
        return "Plan updated"


TOOLS = (UpdatePlan.tool,)
