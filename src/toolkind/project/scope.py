"""Where the files are: what one folder of the project holds, and what the user's home does."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any, Generic, TypeVar

from toolkind.errors import Problem
from toolkind.project.agents import Agent, agent_from_document
from toolkind.project.globs import Globs, compile_globs
from toolkind.project.instruction_files import InstructionFile, from_rule, from_skill, plain, with_imports
from toolkind.project.json_file import BadJson, JsonFile
from toolkind.project.opencode import CONFIG_NAMES, OpenCodeConfig
from toolkind.project.reader import ProjectPath, Reader
from toolkind.project.rules import claude_rule, cursor_rule
from toolkind.project.skills import Skill, find_skills

_VENDORS = (".claude", ".agents", ".cursor", ".grok", ".opencode", ".codex")
HOME_VENDORS = (".claude", ".agents", ".cursor", ".grok", ".config/opencode", ".codex")
SKILL_FOLDERS = ("skills", "skill")
SCOPE_NAMES = frozenset(["AGENTS.override.md", "AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", *_VENDORS])
# These count only in the root, since deeper down `agents.md` is more likely a page of a manual.
_OTHER_SPELLINGS = {"AGENTS.md": ("Agents.md", "agents.md", "AGENT.md"), "CLAUDE.md": ("Claude.md", "claude.md")}
_ROOT_NAMES = SCOPE_NAMES.union([".cursorrules"], CONFIG_NAMES, *_OTHER_SPELLINGS.values())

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
        self.is_root = folder == reader.workspace.root

    @_lazy
    def sources(self) -> list[InstructionFile]:
        """List the instruction files in the order in which they are given."""
        if self._is_bare():
            return []
        notices = [from_skill(skill) for skill in unique(self.skills, lambda skill: skill.name)]
        return [*self._texts(), *(notice for notice in notices if not self.is_root or notice.when != "always")]

    @_lazy
    def skills(self) -> list[Skill]:
        folders = [self.reader.find(vendor, name) for vendor in self._vendors for name in SKILL_FOLDERS]
        folders += [folder for config in self._configs for folder in config.skill_folders()]
        scope = "" if self.is_root else self.reader.workspace.paths.name(self.folder)
        return [skill for folder in folders for skill in find_skills(self.reader, folder, scope)]

    @_lazy
    def agents(self) -> list[Agent]:
        opencodes = [vendor for vendor in self._vendors if vendor.path.endswith("opencode")]
        entries = [agent for config in reversed(self._configs) for agent in config.agents()]  # The later file wins.
        merged: dict[str, Agent] = {}
        for agent in [*self._agent_files(opencodes), *entries]:
            merged[agent.name] = merged.get(agent.name, agent).completed_by(agent)
        return [*self._agent_files([each for each in self._vendors if each not in opencodes]), *merged.values()]

    def problems(self) -> list[Problem]:
        """Problems come to light in the reading, so everything is read first."""
        _ = self.sources
        if self.is_root:
            _ = self.agents
        return self.reader.problems

    def _is_bare(self) -> bool:
        """Most folders have none of the files."""
        return not self.reader.names(self._top)

    @_lazy
    def _top(self) -> ProjectPath:
        return self.reader.open_scope(self.folder, _ROOT_NAMES if self.is_root else SCOPE_NAMES)

    @_lazy
    def _vendors(self) -> list[ProjectPath]:
        present = self.reader.names(self._top)
        return [vendor for name in _VENDORS if name in present and (vendor := self.reader.find(self._top, name))]

    @_lazy
    def _configs(self) -> list[OpenCodeConfig]:
        return [OpenCodeConfig(self.reader, file) for file in self._config_files() if file]

    def _config_files(self) -> list[ProjectPath | None]:
        folders = ("", ".opencode/") if self.is_root else ()
        return [self.reader.find(self._top, folder + name) for folder in folders for name in CONFIG_NAMES]

    def _texts(self) -> Iterator[InstructionFile]:
        top, find = self._top, self.reader.find
        yield from self._instructions(top)
        yield from self._claude_rules(find(top, ".claude/rules"))
        yield from self._plain(find(top, ".cursorrules"))
        yield from self._cursor_rules(find(top, ".cursor/rules"))
        yield from self._configured()

    def _instructions(self, folder: ProjectPath) -> Iterator[InstructionFile]:
        def find(name: str) -> ProjectPath | None:
            spellings = (name, *_OTHER_SPELLINGS.get(name, ()))
            return next(filter(None, (self.reader.find(folder, each) for each in spellings)), None)

        override = list(self._plain(find("AGENTS.override.md")))
        yield from override
        for source in self._plain(find("AGENTS.md")):
            yield source._replace(when="never", note="AGENTS.override.md hides it.") if override else source
        for name in ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"):
            if (file := find(name)) and (document := self.reader.document(file)):
                yield from self._unless_excluded(with_imports(self.reader, plain(file, document), document))

    def _plain(self, file: ProjectPath | None) -> Iterator[InstructionFile]:
        if file and (document := self.reader.document(file)):
            yield plain(file, document)

    def _claude_rules(self, folder: ProjectPath | None) -> Iterator[InstructionFile]:
        for file, document in self.reader.documents(folder, (".md",)):
            source = from_rule(file, claude_rule(document), "claude rule")
            self.reader.report(document.problems)
            yield from self._unless_excluded(with_imports(self.reader, source, document))

    def _cursor_rules(self, folder: ProjectPath | None) -> Iterator[InstructionFile]:
        for file, document in self.reader.documents(folder, (".mdc", ".md")):
            source = from_rule(file, cursor_rule(document), "cursor rule")
            self.reader.report(document.problems)
            # One that the model must read for itself is worth listing only if it may.
            if source.when != "on request" or self.reader.text(file._replace(pulled=True)):
                yield source

    def _configured(self) -> Iterator[InstructionFile]:
        for config in self._configs:
            for file in config.instruction_files():
                if document := self.reader.document(file):
                    yield plain(file, document)._replace(text=document.text.strip(), note=f"Named in {config.path}.")

    def _agent_files(self, vendors: list[ProjectPath]) -> Iterator[Agent]:
        for vendor, folder in product(vendors, ("agents", "agent")):
            for file, document in self.reader.documents(self.reader.find(vendor, folder), (".md",)):
                if not document.fields or document.flag("disable"):
                    self.reader.report([document.broken] if document.broken else [])
                    continue
                named_by_file = vendor.path.endswith(("opencode", ".cursor"))
                agent = agent_from_document(document, posixpath.basename(file.path)[:-3] if named_by_file else "")
                if named_by_file or (agent.name and agent.description):
                    yield agent
                else:
                    document.report("name", "This agent is left out: it needs a `name` and a `description`.")
                self.reader.report(document.problems)

    def _unless_excluded(self, sources: list[InstructionFile]) -> list[InstructionFile]:
        if self._excludes.matches(sources[0].file.path.lstrip("/")):
            return [sources[0]._replace(when="never", note="The setting claudeMdExcludes names it.")]
        return sources

    @_lazy
    def _excludes(self) -> Globs:
        root, home = self.reader.workspace.root, self.reader.workspace.paths.home
        paths = [f"{root}/.claude/settings.json", f"{root}/.claude/settings.local.json"]
        paths += [f"{home}/.claude/settings.json"] if home else []
        self.reader.watch.add(paths)  # For a distant backend, all at once is one round trip.
        patterns: list[object] = []
        for path in paths:
            with suppress(BadJson):
                text = self.reader.settings_text(path)
                found = JsonFile(text).load().get("claudeMdExcludes") if "claudeMdExcludes" in text else None
                patterns += found if isinstance(found, list) else []
        return compile_globs(tuple(map(str, patterns)))


class UserScope(ProjectScope):
    """The user's own files. They count as part of the root, and come before its files."""

    def __init__(self, reader: Reader, home: str) -> None:
        super().__init__(reader, reader.workspace.root)
        self._home = home

    def _is_bare(self) -> bool:
        return not self._vendors

    @_lazy
    def _vendors(self) -> list[ProjectPath]:
        paths = [posixpath.join(self._home, name) for name in HOME_VENDORS]
        found = [self.reader.locate(path, Problem(path, "This folder is left out")) for path in paths]
        return [vendor._replace(pulled=False) for vendor in found if vendor]

    def _config_files(self) -> list[ProjectPath | None]:
        vendors = [vendor for vendor in self._vendors if vendor.path.endswith("/opencode")]
        return [self.reader.find(vendor, name) for vendor in vendors for name in CONFIG_NAMES]

    def _texts(self) -> Iterator[InstructionFile]:
        for vendor in self._vendors:
            yield from self._instructions(vendor)
            if vendor.path.endswith("/.cursor"):
                yield from self._cursor_rules(self.reader.find(vendor, "rules"))
            elif vendor.path.endswith(("/.claude", "/.grok")):
                yield from self._claude_rules(self.reader.find(vendor, "rules"))
        yield from self._configured()
