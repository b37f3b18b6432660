"""Loading a skill."""

from html import escape

from pydantic import Field

from toolkind.actions.skill import LoadedSkill, LoadSkill
from toolkind.kinds import ToolKind
from toolkind.text.tags import escape_tags
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Tool

_MAX_FILES = 10


class SkillParameters(Parameters):
    name: str = Field(description="The skill's name, as listed.")


def _render(_: SkillParameters, skill: LoadedSkill, __: Names) -> str:
    def text(value: str) -> str:
        return escape_tags(value, "skill_content", "skill_files")

    lines = [
        f'<skill_content name="{escape(skill.name)}">',
        text(f"# Skill: {skill.name}\n\n{skill.body}\n\nBase directory for this skill: {skill.folder}"),
        "Paths in the skill are relative to that directory.",
        f"At most {_MAX_FILES} of its files are listed below.\n",
        "<skill_files>",
        *(f"<file>{text(path)}</file>" for path in skill.files),
        "</skill_files>",
        "</skill_content>",
    ]
    return "\n".join(lines)


SKILL = Tool(
    "skill",
    ToolKind.SKILL,
    "Load a skill: instructions for one kind of task, with the paths of its files. When the task fits a listed skill, "
    "load it before you start, then follow it.",
    SkillParameters,
    lambda arguments: LoadSkill(arguments.name, max_files=_MAX_FILES),
    _render,
    needs="skills",
)

TOOLS = (SKILL,)
