"""Describes each text that may reach the model, with the condition on which it does."""

from __future__ import annotations

import hashlib
import posixpath
from collections.abc import Iterator
from typing import Literal, NamedTuple

from toolkind.errors import Problem
from toolkind.project.globs import Globs, compile_globs
from toolkind.project.header import MarkdownFile
from toolkind.project.imports import scan
from toolkind.project.reader import ProjectPath, Reader
from toolkind.project.rules import Rule
from toolkind.project.skills import Skill

MAX_IMPORTS = 200
"""The limit for one file, together with the files that it imports."""
MAX_MENTIONS = 1000

Kind = Literal["instructions", "import", "cursor rule", "claude rule", "editor rule", "skill"]
When = Literal["always", "on match", "on request", "never"]
"""`always` means start text in the root, and the first read below any other scope."""


class InstructionFile(NamedTuple):
    file: ProjectPath
    kind: Kind
    when: When
    text: str
    digest: str
    """The digest of the file's body, which is the same however the file was reached."""
    globs: Globs | None = None
    note: str = ""
    """A rule's description, what imports the file, or why it is never given."""

    @property
    def is_blank(self) -> bool:
        """An empty rule still tells that it applies. Any other empty file tells nothing."""
        return not self.text and not self.kind.endswith("rule")


def plain(file: ProjectPath, document: MarkdownFile, kind: Kind = "instructions") -> InstructionFile:
    return InstructionFile(file, kind, "always", document.body, _digest(document.body))


def from_rule(file: ProjectPath, rule: Rule, kind: Kind) -> InstructionFile:
    source = InstructionFile(file, kind, "always", rule.body, _digest(rule.body), note=rule.description)
    if rule.always_apply:
        return source
    if rule.globs:
        return source._replace(when="on match", globs=compile_globs(tuple(rule.globs)))
    if rule.description:
        return source._replace(when="on request")
    return source._replace(when="never", note="Its header does not say when it applies.")


def from_skill(skill: Skill) -> InstructionFile:
    """Make the notice of a skill that the start text does not list."""
    text = f"The skill `{skill.full_name}` applies here: {skill.description}\nRead this file before such work."
    source = InstructionFile(skill.file, "skill", "always", text, _digest(skill.description), note=skill.description)
    if not skill.for_model:
        return source._replace(when="never", note="Only the user may start it.")
    return source._replace(when="on match", globs=compile_globs(tuple(skill.globs))) if skill.globs else source


def with_imports(
    reader: Reader, first: InstructionFile, document: MarkdownFile, max_depth: int
) -> list[InstructionFile]:
    """Follow a file's imports. Each comes right after its importer, and is given on the same condition."""
    sources: dict[str, InstructionFile] = {}
    depths: dict[str, int] = {}
    past_limit: dict[str, Problem] = {}

    def follow(source: InstructionFile, document: MarkdownFile, depth: int) -> None:
        text, imports = scan(document.body)
        sources.setdefault(source.file.real, source._replace(text=text))
        depths[source.file.real] = depth
        for file, problem in _located(reader, source.file, document, imports):
            if depths.get(file.real, max_depth + 2) <= depth + 1:
                continue
            if depth == max_depth or len(sources) > MAX_IMPORTS:
                limit = f"go {max_depth} deep" if depth == max_depth else f"number {MAX_IMPORTS}"
                past_limit[file.real] = problem._replace(message=f"{problem.message}: imports may {limit} at most.")
            elif imported := reader.document(file):
                note = f"Imported by {reader.workspace.paths.name(source.file.path)}."
                found = plain(file, imported, "import")._replace(when=first.when, globs=first.globs, note=note)
                follow(found, imported, depth + 1)

    follow(first, document, 0)
    reader.report(*(problem for real, problem in past_limit.items() if real not in sources))
    return list(sources.values())


def _located(
    reader: Reader, importer: ProjectPath, document: MarkdownFile, imports: dict[str, int]
) -> Iterator[tuple[ProjectPath, Problem]]:
    """Yield the imports that name a file. The others, such as `@scope/package`, are just text."""
    first_line = document.text.count("\n", 0, document.text.rfind(document.body)) + 1
    mentions = [(path, line) for path, line in imports.items() if path.strip("/")]
    if len(mentions) > MAX_MENTIONS:
        reader.report(Problem(importer.path, f"Only the first {MAX_MENTIONS:,} `@` words are tried as imports."))
    for path, line in mentions[:MAX_MENTIONS]:
        problem = Problem(importer.path, f"The import @{path[:80]} is left out", first_line + line)
        file = reader.locate(reader.absolute(path, posixpath.dirname(importer.real)), problem)
        if file and not file.is_folder:
            yield file, problem


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=8).hexdigest()
