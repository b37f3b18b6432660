"""The text for the system prompt."""

from collections.abc import Iterable, Sequence

from toolkind.project.agents import Agent
from toolkind.project.instruction_files import InstructionFile
from toolkind.project.skills import MAX_DESCRIPTION_CHARS, Skill
from toolkind.text.encoding import displayable
from toolkind.text.tags import escape_tags


def start_text(
    prompt: str,
    texts: Sequence[InstructionFile],
    on_request: Sequence[InstructionFile],
    skills: Sequence[Skill],
    agents: Sequence[Agent],
    skill_tool: str | None,
    read_tool: str,
) -> str:
    loading = f"load it by name with {skill_tool}" if skill_tool else f"read its file with {read_tool}"
    skill_labels = [skill.name if skill_tool else f"{skill.name} ({skill.file.path})" for skill in skills]
    sections = [
        prompt,
        _section(
            "# Instructions\n\nFollow these files from the user and the project. Where they conflict, the later wins.",
            (f"## From {source.file.path}\n\n{source.text}" for source in texts if source.text),
            "\n\n",
        ),
        _section(
            f"# Rules on request\n\nWhen a description fits the task, read that rule with {read_tool} and follow it.",
            (_item(source.file.path, source.note) for source in on_request),
        ),
        _section(
            f"# Skills\n\nWhen a skill's description fits the task, {loading} before you start.",
            (_item(label, skill.description) for label, skill in zip(skill_labels, skills, strict=True)),
        ),
        _section("# Agents\n\nThese agents are defined.", (_item(agent.name, agent.description) for agent in agents)),
    ]
    return displayable(escape_tags("\n\n".join(filter(None, sections))))


def _section(opening: str, parts: Iterable[str], between: str = "\n") -> str:
    text = between.join(parts)
    return f"{opening}\n\n{text}" if text else ""


def _item(name: str, description: str) -> str:
    return f"- {name}: {' '.join(description.split())[:MAX_DESCRIPTION_CHARS]}".removesuffix(": ")
