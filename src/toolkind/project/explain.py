"""Explains to a person which of the project's files reach the model, and when."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from toolkind.errors import Problem
from toolkind.project.agents import Agent
from toolkind.project.delivery import DeliveryLog, without_repeats
from toolkind.project.ignore import ONLY_IN_THE_ROOT
from toolkind.project.instruction_files import InstructionFile, When
from toolkind.project.locations import IGNORE_FILES
from toolkind.project.reader import NEVER_SEARCHED
from toolkind.project.scope import SCOPE_NAMES, ProjectScope
from toolkind.project.skills import Skill
from toolkind.workspace.paths import is_within
from toolkind.workspace.walk import FolderWalk
from toolkind.workspace.workspace import Workspace

MAX_SEARCHED_FOLDERS = 50_000
_ROOT_FILES = (*IGNORE_FILES, ".cursorrules")
_NOT_LISTED = "It has only a description, and such rules are listed only for the root."

FileKind = Literal[
    "instructions", "import", "cursor rule", "claude rule", "editor rule", "skill", "agent", "ignore file"
]
"""What a project's file is to an agent."""
Timing = Literal["start", "first read", "matching read", "listed", "never"]
"""When a file reaches the model."""
_TIMINGS: dict[When, Timing] = {"on match": "matching read", "on request": "listed", "never": "never"}


class ExplainedFile(NamedTuple):
    """One of the project's files, and when it reaches the model."""

    path: str
    """The path is relative to the workspace if it lies inside."""
    kind: FileKind
    """What the file is."""
    when: Timing
    """When it reaches the model."""
    detail: str
    """Its patterns, its name, its description, or why it is never given."""
    brought: bool | None = None
    """Whether a read of the path that was asked about would bring it now."""
    why: str = ""
    """Why that read would bring it, or would not."""


class FilesExplanation(NamedTuple):
    """The project's files for agents, and what is wrong with them."""

    entries: list[ExplainedFile]
    """One entry for each file."""
    problems: list[Problem]
    """The parts of the files that were left out, or look mistaken."""


def scope_folders(workspace: Workspace, problems: list[Problem]) -> Iterator[str]:
    """Find the folders below the root that may hold files for agents."""
    walk = FolderWalk(workspace.backend.list_folder, [workspace.root], MAX_SEARCHED_FOLDERS, depth_first=True)
    for folder, entries in walk:
        names = {entry.name for entry in entries}
        if folder != workspace.root:
            astray = [posixpath.join(folder, name) for name in _ROOT_FILES if name in names]
            problems += [Problem(path, ONLY_IN_THE_ROOT) for path in astray]
            if names & SCOPE_NAMES:
                yield folder
        entries[:] = [entry for entry in entries if entry.name not in SCOPE_NAMES and entry.name not in NEVER_SEARCHED]
    if walk.stopped_at:
        problems.append(Problem(workspace.root, f"Only the first {MAX_SEARCHED_FOLDERS:,} folders were searched."))


class Explainer:
    """Explains files in the order in which a read of `real` would meet them. `refusal` says why that read fails."""

    def __init__(
        self,
        workspace: Workspace,
        given: DeliveryLog,
        at_start: Sequence[InstructionFile],
        real: str | None,
        refusal: str,
    ) -> None:
        self._name = workspace.paths.name
        self._given = given
        self._at_start = {source.file.real for source in at_start}
        self._repeated = self._at_start - {source.file.real for source in without_repeats(at_start)}
        self._real = real
        self._refusal = refusal
        self._brought: set[str] = set()

    def entry(self, source: InstructionFile, scope: ProjectScope) -> ExplainedFile:
        if source.when == "on request" and not scope.is_start:
            source = source._replace(when="never", note=_NOT_LISTED)
        elif source.file.real in self._repeated:
            source = source._replace(when="never", note="It repeats what an earlier file says.")
        when = _TIMINGS.get(source.when, "start" if scope.is_start else "first read")
        detail = ", ".join(source.globs.written) if source.globs and source.when == "on match" else source.note
        if not detail and source.file.path != source.file.real:
            detail = f"A link to {self._name(source.file.real)}."
        entry = ExplainedFile(self._name(source.file.path), source.kind, when, " ".join(detail.split()))
        if self._real is None:
            return entry
        brought, why = self._judge(source, scope, self._real)
        if brought:
            self._brought.add(source.file.real)
        return entry._replace(brought=brought, why=why)

    def listings(
        self, scopes: Sequence[ProjectScope], skills: Sequence[Skill], agents: Sequence[Agent]
    ) -> Iterator[ExplainedFile]:
        """Explain the skills and agents of these scopes. `skills` and `agents` are the ones in use."""
        in_use = {("skill", skill.name): skill.file.path for skill in skills}
        paths_in_use = {skill.file.real: skill.file.path for skill in skills}
        in_use |= {("agent", agent.name): agent.path for agent in agents}
        for scope in scopes:
            # Another link to a skill that is in use is that same skill.
            distinct = [each for each in scope.skills if paths_in_use.get(each.file.real) in (None, each.file.path)]
            found: list[tuple[FileKind, str, str]] = []
            found += [("skill", skill.name, skill.file.path) for skill in distinct if skill.is_listed]
            found += [("agent", agent.name, agent.path) for agent in scope.agents]
            for kind, name, path in found:
                winner = in_use.get((kind, name))
                if winner == path:
                    yield self.other(path, kind, "listed", name)
                else:
                    why = f"The name {name} is taken by {self._name(winner)}." if winner else "A deny rule hides it."
                    yield self.other(path, kind, "never", why)

    def other(self, path: str, kind: FileKind, when: Timing, detail: str) -> ExplainedFile:
        entry = ExplainedFile(self._name(path), kind, when, detail)
        return entry if self._real is None else entry._replace(brought=False, why="No read brings this kind of file.")

    def _judge(self, source: InstructionFile, scope: ProjectScope, real: str) -> tuple[bool, str]:
        if source.when == "never":
            return False, source.note
        if source.when == "on request":
            return False, "It has only a description, so the model must ask for it."
        if source.file.real in self._at_start:
            return False, "It is part of the start text."
        if not is_within(real, scope.folder):
            return False, f"The path is not below {self._name(scope.folder)}."
        why = f"The path is below {self._name(scope.folder)}."
        if source.globs:
            relative = scope.relative(real)
            pattern = source.globs.deciding(relative)
            if pattern is None:
                start = "" if scope.is_start else f" Patterns start at {self._name(scope.folder)}."
                return False, f"No pattern matches {relative}.{start}"
            if not pattern.includes:
                return False, f"`{pattern.written}` excludes it."
            why = f"`{pattern.written}` matches."
        if source.file.real == real:
            return False, "It is the file that is read."
        if source.file.real in self._brought or self._given.has(source):
            return False, "The same file is given already."
        if source.is_blank:
            return False, "It is empty."
        return not self._refusal, self._refusal or why
