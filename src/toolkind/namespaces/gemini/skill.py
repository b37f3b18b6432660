"""Loading a skill."""

from html import escape

from pydantic import Field

from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.kinds import ToolKind
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Tool

_MAX_FILES = 200


class SkillParameters(Parameters):
    name: str = Field(description="The skill's name, as listed.")


def _render(_: SkillParameters, skill: LoadedSkill, __: Names) -> str:
    files = [f"      {path.removeprefix(skill.folder + '/')}" for path in skill.files]
    resources = "\n".join([f"    {skill.folder}/", *files])
    return (
        f'<activated_skill name="{escape(skill.name)}">\n'
        f"  <instructions>\n    {escape_tags(skill.body.strip(), 'activated_skill')}\n  </instructions>\n\n"
        f"  <available_resources>\n{escape_tags(resources, 'activated_skill')}\n  </available_resources>\n"
        "</activated_skill>"
    )


ACTIVATE_SKILL = Tool(
    "activate_skill",
    ToolKind.SKILL,
    "Load a skill: instructions for one kind of task, with the paths of its files. When the task fits a listed skill, "
    "load it before you start, then follow it.",
    SkillParameters,
    lambda arguments: LoadSkill(arguments.name, max_files=_MAX_FILES),
    _render,
    needs="skills",
)

TOOLS = (ACTIVATE_SKILL,)
