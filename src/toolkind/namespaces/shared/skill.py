"""The skill tool of the namespaces that list a skill's files."""

from collections.abc import Callable

from pydantic import Field

from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.kinds import ToolKind
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import AnyTool, Tool


class SkillParameters(Parameters):
    name: str = Field(description="The skill's name, as listed.")


def skill_tool(name: str, max_files: int, render: Callable[[LoadedSkill], str]) -> AnyTool:
    return Tool(
        name,
        ToolKind.SKILL,
        "Load a skill: instructions for one kind of task, with the paths of its files. When the task fits a listed "
        "skill, load it before you start, then follow it.",
        SkillParameters,
        lambda arguments: LoadSkill(arguments.name, max_files=max_files),
        lambda _, skill, __: render(skill),
        needs="skills",
    )
