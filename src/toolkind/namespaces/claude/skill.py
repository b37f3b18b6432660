"""Loading a skill."""

from pydantic import Field

from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.kinds import ToolKind
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Tool


class SkillParameters(Parameters):
    skill: str = Field(description="The skill's name, as listed.")
    args: str | None = Field(None, description="Arguments for the skill, if it takes any.")


def _render(_: SkillParameters, skill: LoadedSkill, __: Names) -> str:
    heading = f"Launching skill: {skill.name}\n\nBase directory for this skill: {skill.folder}"
    return escape_tags(f"{heading}\n\n{skill.body}")


SKILL = Tool(
    "Skill",
    ToolKind.SKILL,
    "Load a skill: instructions for one kind of task. When the task fits a listed skill, or the user names one as "
    "`/name`, load it before you start, then follow it. Load each only once, and do not guess names.",
    SkillParameters,
    lambda arguments: LoadSkill(arguments.skill, arguments.args or ""),
    _render,
    needs="skills",
)

TOOLS = (SKILL,)
