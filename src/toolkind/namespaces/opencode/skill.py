"""Loading a skill."""

from html import escape

from toolkind.actions.skill import LoadedSkill
from toolkind.namespaces.shared.skill import skill_tool
from toolkind.text.tags import escape_tags

_MAX_FILES = 10


def _render(skill: LoadedSkill) -> str:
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


TOOLS = (skill_tool("skill", _MAX_FILES, _render),)
