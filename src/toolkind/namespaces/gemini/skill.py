"""Loading a skill."""

from html import escape

from toolkind.actions.skill import LoadedSkill
from toolkind.namespaces.shared.skill import skill_tool
from toolkind.text.tags import escape_tags

_MAX_FILES = 200


def _render(skill: LoadedSkill) -> str:
    files = [f"      {path.removeprefix(skill.folder + '/')}" for path in skill.files]
    resources = "\n".join([f"    {skill.folder}/", *files])
    return (
        f'<activated_skill name="{escape(skill.name)}">\n'
        f"  <instructions>\n    {escape_tags(skill.body.strip(), 'activated_skill')}\n  </instructions>\n\n"
        f"  <available_resources>\n{escape_tags(resources, 'activated_skill')}\n  </available_resources>\n"
        "</activated_skill>"
    )


TOOLS = (skill_tool("activate_skill", _MAX_FILES, _render),)
