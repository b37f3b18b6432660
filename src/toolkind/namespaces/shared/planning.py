"""What the namespaces share for the to-do list and for plan mode."""

from toolkind.actions.plan_mode import ApprovedPlan, EnterPlanMode, PlanFile
from toolkind.kinds import ToolKind
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import AnyTool, Names, Tool

KEEPING_TODOS = (
    "Keep a to-do list for work of three steps or more. Each call replaces the whole list. Have one item in_progress "
    "at a time, and mark it completed as soon as it is really done."
)
_ENTERING = "Before a large or unclear change, go read-only and write a plan for approval."


def enter_plan_tool(
    name: str, description: str = _ENTERING, parameters: type[Parameters] = Parameters, heading: str = ""
) -> AnyTool:
    def render(_: object, file: PlanFile, names: Names) -> str:
        return heading + _planning_advice(file, names)

    return Tool(name, ToolKind.ENTER_PLAN, description, parameters, lambda _: EnterPlanMode(), render, needs="approver")


def _planning_advice(file: PlanFile, names: Names) -> str:
    steps = [
        "Study the code with tools and commands that only read.",
        "Settle open choices with {ask_user}.",
        "Put your plan into the plan file with {write}.",
        "Call {exit_plan} to ask for the user's approval.",
    ]
    possible = filter(None, map(names.fill, steps))
    lines = [
        "Plan mode is on: you can change nothing but the plan file, by any tool or command.",
        f"Plan file: {file.path} ({'it holds an earlier plan' if file.has_plan else 'empty'})",
    ]
    return "\n".join(lines + [f"{number}. {step}" for number, step in enumerate(possible, 1)])


def render_plan_exit(_: object, approved: ApprovedPlan | None, __: Names) -> str:
    if approved is None:
        return "Plan mode was not on, so there is no plan to approve. Carry on."
    if not approved.plan:
        return "The user agreed to leave plan mode, though there was no plan. You may now make changes."
    saved = f"\n\nYour plan has been saved at: {approved.path}" if approved.path else ""
    return f"The user approved your plan. You may now carry it out.{saved}\n\n## Plan:\n{approved.plan}"
