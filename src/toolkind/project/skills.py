"""Skills: folders with a SKILL.md, whose description is listed and whose body is loaded on request."""

import posixpath
from collections.abc import Iterable
from typing import NamedTuple

from toolkind.project.header import MarkdownFile
from toolkind.project.preferences import setting_strings, setting_values
from toolkind.project.reader import ProjectPath, Reader
from toolkind.project.rules import patterns
from toolkind.text.globs import composed

MAX_DESCRIPTION_CHARS = 1536


class Skill(NamedTuple):
    name: str
    """A skill has its folder's name."""
    alias: str
    """The header's `name` works too."""
    scope: str
    """The folder that it belongs to, relative to the root. It is empty for the root's skills and the user's."""
    description: str
    body: str
    file: ProjectPath
    folder: ProjectPath
    globs: list[str]
    """If there are any, it is listed only after a matching read."""
    for_model: bool
    parameters: list[str]
    """The body may use these names for its first arguments."""

    @property
    def full_name(self) -> str:
        """The name that tells apart the skills that two packages of one repository name alike."""
        return f"{self.scope}:{self.name}" if self.scope else self.name

    @property
    def is_listed(self) -> bool:
        return self.for_model and not self.globs


def find_skills(reader: Reader, tops: Iterable[ProjectPath | None], scope: str) -> list[Skill]:
    """Find the skills below these folders. Two links to one skill are one skill."""

    def skill_file(folder: ProjectPath) -> ProjectPath | None:
        name = min((name for name in reader.names(folder) if name.lower() == "skill.md"), default=None)
        return reader.find(folder, name) if name else None

    skills, seen = [], set()
    for top in tops:
        # A skill's own subfolders hold its material, and are not searched.
        for folder in reader.walk(top, is_leaf=skill_file):
            file = skill_file(folder)
            if file and file.real not in seen:
                seen.add(file.real)
                # A skill is loaded at the model's request, so the rules on reading hold.
                file = file._replace(is_indirect=True)
                if document := reader.document(file):
                    skills.append(_skill(document, file, folder, scope))
                    reader.report(*document.problems)
    return _with_overrides(skills, reader) if skills else []


def _skill(document: MarkdownFile, file: ProjectPath, folder: ProjectPath, scope: str) -> Skill:
    document.expect("description", "disable-model-invocation", "paths")
    first_line = next(filter(None, (line.strip("# \t") for line in document.body.split("\n"))), "")
    globs = patterns(document, "paths")
    description = document.string("description") or first_line
    if when := document.string("when_to_use"):
        description += f" - {when}"
    for key in ("disallowed-tools", "hooks"):
        if document.has(key):
            document.report(key, f"A skill's `{key}` is not honoured here.")
    return Skill(
        composed(posixpath.basename(folder.path)),
        composed(document.word("name")),
        composed(scope),
        " ".join(description.split())[:MAX_DESCRIPTION_CHARS],
        document.body,
        file,
        folder,
        [] if globs == ["**"] else globs,
        not document.flag("disable-model-invocation"),
        document.items("arguments", "()", at_blanks=True),
    )


def _with_overrides(skills: list[Skill], reader: Reader) -> list[Skill]:
    """Apply the settings that keep a skill, or only its description, from the model."""
    tables = [table for _, table in setting_values(reader, "claude", "skillOverrides") if isinstance(table, dict)]
    overrides = [(name, str(value)) for table in tables for name, value in table.items()]
    overrides += [(name, "off") for name in setting_strings(reader, "gemini", "skills.disabled")]
    kept = []
    for skill in skills:
        values = {value for name, value in overrides if name in (skill.name, skill.alias, skill.full_name)}
        is_off = not values <= {"on", "name-only"}
        description = "" if "name-only" in values else skill.description
        kept.append(skill._replace(for_model=skill.for_model and not is_off, description=description))
    return kept
