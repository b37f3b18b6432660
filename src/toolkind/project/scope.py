"""Finds the files of a scope, which is one folder of the project or the user's home."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any, Generic, TypeVar

from toolkind.errors import Problem
from toolkind.project.agents import Agent, agent_from_document
from toolkind.project.editors import EDITOR_FILES, EDITOR_NAMES, RULE_FOLDERS, editor_rule
from toolkind.project.globs import Globs, compile_globs
from toolkind.project.header import MarkdownFile
from toolkind.project.instruction_files import InstructionFile, Kind, from_rule, from_skill, plain, with_imports
from toolkind.project.opencode import CONFIG_NAMES, INTERNAL_AGENTS, OpenCodeConfig
from toolkind.project.preferences import Owner, setting_strings, setting_values
from toolkind.project.reader import ProjectPath, Reader
from toolkind.project.rules import Rule, claude_rule, cursor_rule
from toolkind.project.skills import Skill, find_skills
from toolkind.text.globs import composed

_VENDORS = (".claude", ".agents", ".cursor", ".grok", ".opencode", ".codex", ".gemini")
HOME_VENDORS = (".claude", ".agents", ".cursor", ".grok", ".config/opencode", ".codex", ".gemini")
SKILL_FOLDERS = ("skills", "skill")
SCOPE_NAMES = frozenset(["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", *_VENDORS])
# These count only in start scopes, since deeper down `agents.md` is more likely a page of a manual.
_OTHER_SPELLINGS = {"AGENTS.md": ("Agents.md", "agents.md", "AGENT.md"), "CLAUDE.md": ("Claude.md", "claude.md")}
_START_NAMES = SCOPE_NAMES.union([".cursorrules"], CONFIG_NAMES, EDITOR_NAMES, *_OTHER_SPELLINGS.values())
_CLAUDE_IMPORT_DEPTH, _GEMINI_IMPORT_DEPTH = 4, 5

T = TypeVar("T")


class _lazy(Generic[T]):
    """Python 3.11's `cached_property` has one lock for all objects, so a slow backend would hold up every session."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, _: type) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value


def unique(items: Iterable[T], key: Callable[[T], str]) -> list[T]:
    """Keep the first item of each key."""
    first: dict[str, T] = {}
    for item in items:
        first.setdefault(key(item), item)
    return list(first.values())


class ProjectScope:
    """One folder's files as they were when first asked for. Once `reader.watch` reports a change, make a new one."""

    def __init__(self, reader: Reader, folder: str) -> None:
        self.reader = reader
        self.folder = folder
        """Patterns are relative to this folder."""
        self.is_start = folder in reader.start_folders
        """Whether its unconditional files go into the start text."""
        self.is_reached = False
        self.waiting: list[InstructionFile] = []
        """The files that no read has called for yet, once a read has reached this scope."""

    def relative(self, real: str) -> str:
        return composed(real[len(self.folder) :].lstrip("/"))

    @_lazy
    def sources(self) -> list[InstructionFile]:
        """List the instruction files in the order in which they are given."""
        if not (self.is_start or self.reader.names(self._top)):  # Most folders have none of the files.
            return []
        notices = [from_skill(skill) for skill in unique(self.skills, lambda skill: skill.name)]
        return [*self._texts(), *(notice for notice in notices if not self.is_start or notice.when != "always")]

    @_lazy
    def skills(self) -> list[Skill]:
        folders = [self.reader.find(vendor, name) for vendor in self._vendors for name in SKILL_FOLDERS]
        folders += [folder for config in self._configs for folder in config.skill_folders()]
        if not self.reader.is_users:
            folders.append(self.reader.find(self._top, ".github/skills"))
        return find_skills(self.reader, folders, "" if self.is_start else self.reader.workspace.paths.name(self.folder))

    @_lazy
    def agents(self) -> list[Agent]:
        opencodes = [vendor for vendor in self._vendors if vendor.path.endswith("opencode")]
        entries = [agent for config in reversed(self._configs) for agent in config.agents()]  # The later file wins.
        merged: dict[str, Agent] = {}
        for agent in [*self._agent_files(opencodes), *entries]:
            if agent.name not in INTERNAL_AGENTS:
                merged[agent.name] = merged.get(agent.name, agent).completed_by(agent)
        return [*self._agent_files([each for each in self._vendors if each not in opencodes]), *merged.values()]

    def problems(self) -> list[Problem]:
        """Problems come to light in the reading, so everything is read first."""
        _ = self.sources
        if self.is_start:
            _ = self.agents
        return self.reader.problems

    @_lazy
    def _top(self) -> ProjectPath:
        return self.reader.open_scope(self.folder, _START_NAMES if self.is_start else SCOPE_NAMES)

    @_lazy
    def _vendors(self) -> list[ProjectPath]:
        present = self.reader.names(self._top)
        return [vendor for name in _VENDORS if name in present and (vendor := self.reader.find(self._top, name))]

    @_lazy
    def _configs(self) -> list[OpenCodeConfig]:
        if not self.is_start:
            return []
        folders = [] if self.reader.is_users else [self._top]
        folders += [vendor for vendor in self._vendors if vendor.path.endswith("opencode")]
        files = [self.reader.find(folder, name) for folder in folders for name in CONFIG_NAMES]
        return [OpenCodeConfig(self.reader, file, self.folder) for file in files if file]

    def _texts(self) -> Iterator[InstructionFile]:
        find = partial(self.reader.find, self._top)
        yield from self._instructions(self._top)
        yield from self._named_in_settings()
        yield from self._claude_rules(find(".claude/rules"))
        yield from self._file(find(".cursorrules"))
        yield from self._cursor_rules(find(".cursor/rules"))
        yield from self._configured()
        for name in EDITOR_FILES:
            yield from (source._replace(kind="editor rule") for source in self._file(find(name)))
        for folder in RULE_FOLDERS:
            for file, document in self.reader.documents(find(folder.path), folder.suffixes, folder.skipped):
                yield from self._rule(file, editor_rule(folder, document), "editor rule")

    def _instructions(self, folder: ProjectPath) -> Iterator[InstructionFile]:
        def find(name: str) -> ProjectPath | None:
            spellings = (name, *_OTHER_SPELLINGS.get(name, ()))
            return next(filter(None, (self.reader.find(folder, each) for each in spellings)), None)

        override = self._file(find("AGENTS.override.md"))
        yield from override
        for source in self._file(find("AGENTS.md")):
            yield source._replace(when="never", note="AGENTS.override.md hides it.") if override else source
        for name in ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"):
            yield from self._unless_excluded(self._file(find(name), _CLAUDE_IMPORT_DEPTH))
        yield from self._file(find("GEMINI.md"), _GEMINI_IMPORT_DEPTH)

    def _file(self, file: ProjectPath | None, import_depth: int = 0) -> list[InstructionFile]:
        """Read a file that is always given, and the files that it imports."""
        if not (file and (document := self.reader.document(file))):
            return []
        source = plain(file, document)
        return with_imports(self.reader, source, document, import_depth) if import_depth else [source]

    def _named_in_settings(self) -> Iterator[InstructionFile]:
        """Codex's and Gemini's settings may name other files, and Codex's may hold instructions themselves."""
        if not self.is_start:
            return
        if self.reader.names(self._top).keys().isdisjoint(("AGENTS.md", "AGENTS.override.md")):
            fallbacks = map(self._locate, setting_strings(self.reader, "codex", "project_doc_fallback_filenames"))
            yield from self._file(next(filter(None, fallbacks), None))
        for name in setting_strings(self.reader, "gemini", "context.fileName"):
            if name not in SCOPE_NAMES:
                yield from self._file(self._locate(name), _GEMINI_IMPORT_DEPTH)
        if self.folder == self.reader.workspace.root:
            yield from self._texts_in_setting("codex", "developer_instructions")[-1:]

    def _texts_in_setting(self, owner: Owner, key: str) -> list[InstructionFile]:
        values = setting_values(self.reader, owner, key)
        return [plain(ProjectPath(path, path, is_folder=False), MarkdownFile(str(text))) for path, text in values]

    def _locate(self, name: str) -> ProjectPath | None:
        path = posixpath.join(self.folder, name)
        return self.reader.locate(path, Problem(path, "This file, which a setting names, is left out"))

    def _claude_rules(self, folder: ProjectPath | None) -> Iterator[InstructionFile]:
        for file, document in self.reader.documents(folder, (".md",)):
            source = from_rule(file, claude_rule(document), "claude rule")
            self.reader.report(*document.problems)
            yield from self._unless_excluded(with_imports(self.reader, source, document, _CLAUDE_IMPORT_DEPTH))

    def _cursor_rules(self, folder: ProjectPath | None) -> Iterator[InstructionFile]:
        for file, document in self.reader.documents(folder, (".mdc", ".md")):
            yield from self._rule(file, cursor_rule(document), "cursor rule")

    def _rule(self, file: ProjectPath, rule: Rule, kind: Kind) -> Iterator[InstructionFile]:
        self.reader.report(*rule.problems)
        source = from_rule(file, rule, kind)
        # A rule that the model must read for itself is worth listing only if it may.
        if source.when != "on request" or self.reader.text(file._replace(is_indirect=True)):
            yield source

    def _configured(self) -> Iterator[InstructionFile]:
        for config in self._configs:
            for file in config.instruction_files():
                if document := self.reader.document(file):
                    yield plain(file, document)._replace(text=document.text.strip(), note=f"Named in {config.path}.")

    def _agent_files(self, vendors: list[ProjectPath]) -> Iterator[Agent]:
        for vendor, folder in product(vendors, ("agents", "agent")):
            for file, document in self.reader.documents(self.reader.find(vendor, folder), (".md",)):
                if document.broken:
                    self.reader.report(document.broken)
                if not document.fields or document.flag("disable"):
                    continue
                named_by_file = vendor.path.endswith(("opencode", ".cursor"))
                agent = agent_from_document(document, posixpath.basename(file.path)[:-3] if named_by_file else "")
                if named_by_file or (agent.name and agent.description):
                    yield agent
                else:
                    document.report("name", "This agent is left out: it needs a `name` and a `description`.")
                self.reader.report(*document.problems)

    def _unless_excluded(self, sources: list[InstructionFile]) -> list[InstructionFile]:
        if sources and self._excludes.matches(sources[0].file.path.lstrip("/")):
            return [sources[0]._replace(when="never", note="The setting claudeMdExcludes names it.")]
        return sources

    @_lazy
    def _excludes(self) -> Globs:
        return compile_globs(tuple(setting_strings(self.reader, "claude", "claudeMdExcludes")))


class UserScope(ProjectScope):
    """The user's own files. They count as part of the root, and come before its files."""

    @_lazy
    def _vendors(self) -> list[ProjectPath]:
        paths = [self.reader.absolute(f"~/{name}", self.folder) for name in HOME_VENDORS]
        found = [self.reader.locate(path, Problem(path, "This folder is left out")) for path in paths]
        return [vendor._replace(is_indirect=False) for vendor in found if vendor]

    def _texts(self) -> Iterator[InstructionFile]:
        yield from self._texts_in_setting("managed claude", "claudeMd")
        for vendor in self._vendors:
            yield from self._instructions(vendor)
            if vendor.path.endswith("/.cursor"):
                yield from self._cursor_rules(self.reader.find(vendor, "rules"))
            elif vendor.path.endswith(("/.claude", "/.grok")):
                yield from self._claude_rules(self.reader.find(vendor, "rules"))
        yield from self._configured()
