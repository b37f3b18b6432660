"""Plan mode: the model looks and writes a plan, and a person decides when it may change things again."""

from collections.abc import Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.workspace.paths import Place, Target


class PlanFile(NamedTuple):
    path: str
    has_plan: bool


class EnterPlanMode(NamedTuple):
    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[PlanFile]:
        mode = context.plan_mode

        def run() -> PlanFile:
            path = mode.path()
            mode.on = True
            return PlanFile(path, bool(mode.text().strip()))

        return Plan(Effects(), run)


class ApprovedPlan(NamedTuple):
    plan: str
    """The plan is empty if the model wrote none."""
    path: str | None
    """Where it is kept, unless it came with the call."""


class ExitPlanMode(NamedTuple):
    """Its outcome is None if the mode was not on."""

    plan: str = ""
    """A plan that is shown in place of the plan file."""

    def targets(self) -> Sequence[Target]:
        return ()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[ApprovedPlan | None]:
        mode = context.plan_mode
        if not mode.on:
            return Plan(Effects(), lambda: None)
        given = self.plan.strip()
        text = given or mode.text()
        plan = text if text.strip() else ""

        def run() -> ApprovedPlan:
            path = None if given else mode.path()
            mode.on = False
            return ApprovedPlan(plan, path)

        wish = "carry out this plan" if plan else "make changes, though it has written no plan"
        return Plan(Effects(consent=f"the model wants to leave plan mode and {wish}", detail=plan), run)
