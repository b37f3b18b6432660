"""Skills: folders with a SKILL.md, whose description is listed and whose body is loaded on request."""

import posixpath
from collections.abc import Iterator
from typing import NamedTuple

from toolkind.project.header import MarkdownFile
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

    @property
    def full_name(self) -> str:
        """This name tells apart the skills that two packages of one repository name alike."""
        return f"{self.scope}:{self.name}" if self.scope else self.name

    @property
    def is_listed(self) -> bool:
        return self.for_model and not self.globs


def find_skills(reader: Reader, top: ProjectPath | None, scope: str) -> Iterator[Skill]:
    def skill_file(folder: ProjectPath) -> ProjectPath | None:
        name = min((name for name in reader.names(folder) if name.lower() == "skill.md"), default=None)
        return reader.find(folder, name) if name else None

    # A skill's own subfolders hold its material, and are not searched.
    for folder in reader.walk(top, enter=lambda folder: folder is top or skill_file(folder) is None):
        # A skill is loaded at the model's request, so the rules on reading hold for it.
        if (file := skill_file(folder)) and (document := reader.document(file := file._replace(pulled=True))):
            yield _skill(document, file, folder, scope)
            reader.report(document.problems)


def _skill(document: MarkdownFile, file: ProjectPath, folder: ProjectPath, scope: str) -> Skill:
    document.expect("description", "disable-model-invocation", "paths")
    first_line = next(filter(None, (line.strip("# \t") for line in document.body.split("\n"))), "")
    globs = patterns(document, "paths")
    return Skill(
        composed(posixpath.basename(folder.path)),
        composed(document.word("name")),
        composed(scope),
        " ".join((document.string("description") or first_line).split())[:MAX_DESCRIPTION_CHARS],
        document.body,
        file,
        folder,
        [] if globs == ["**"] else globs,
        not document.flag("disable-model-invocation"),
    )
