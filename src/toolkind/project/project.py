"""Decides which instructions, skills and agents the model is given, and when. Files are read as they are needed."""

from __future__ import annotations

import posixpath
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.errors import Failure, Problem
from toolkind.project.agents import Agent
from toolkind.project.delivery import AS_READ, DeliveryLog, without_repeats
from toolkind.project.explain import Explainer, FilesExplanation, scope_folders
from toolkind.project.ignore import IgnoreFiles
from toolkind.project.instruction_files import InstructionFile, When
from toolkind.project.locations import repository_folders
from toolkind.project.reader import Reader, Warnings
from toolkind.project.scope import HOME_VENDORS, SKILL_FOLDERS, ProjectScope, UserScope, unique
from toolkind.project.skills import Skill
from toolkind.project.start_text import start_text
from toolkind.workspace.paths import Place, Target, is_within
from toolkind.workspace.workspace import Workspace

_USER = "~"


class Instruction(NamedTuple):
    """A rule file that a read brings to the model."""

    path: str
    """The file's path."""
    text: str
    """The text for the model."""
    depth: int
    """The deeper its scope, the nearer it is to the file that was read."""


def find_agent(workspace: Workspace, ignore_files: IgnoreFiles, warn: Warnings, name: str) -> Agent:
    """Look an agent up before there are permission rules, since its restrictions go into them."""
    agents = {agent.name: agent for agent in Project(workspace, ignore_files, warn, lambda path: True).agents()}
    if name not in agents:
        raise ValueError(f"There is no agent {name!r}. The agents are: {', '.join(agents) or 'none'}.")
    return agents[name]


class Project:
    def __init__(
        self,
        workspace: Workspace,
        ignore_files: IgnoreFiles,
        warn: Warnings,
        readable: Callable[[str], bool],
        state: Mapping[str, Any] | None = None,
    ) -> None:
        """`readable` says whether the permission rules let the model read a file."""
        self._workspace = workspace
        self.ignore_files = ignore_files
        self._warn = warn
        self._readable = readable
        self._lock = threading.RLock()
        self._given = DeliveryLog(state or {})
        self._scopes: dict[str, ProjectScope] = {}
        self._start_folders: list[str] = []
        if home := workspace.paths.home:
            folders = [posixpath.join(home, vendor, name) for vendor in HOME_VENDORS for name in SKILL_FOLDERS]
            self._open_for_reading(workspace.backend.resolve([*folders, posixpath.join(home, ".cursor/rules")]))
            if self._given.at_start is not None:  # The model knows the paths of linked skills from an earlier session.
                self._open_skills(self._scope(_USER))

    def instructions(self, skill_tool: str | None, read_tool: str, agent: Agent | str | None) -> str:
        """Return the start text. An agent's name is looked up again, so that its prompt heeds the rules on reading."""
        with self._lock:
            scopes = self._start_scopes(thorough=True)
            texts = self._sources(scopes, "always")
            self._given.note_start(texts)
            on_request = list(without_repeats(self._sources(scopes, "on request"), texts))
            texts = list(without_repeats(texts))
            self._open_for_reading(source.file.real for source in on_request)
            skills = [skill for skill in self._skills(scopes) if skill.is_listed]
            agents = {each.name: each for each in self.agents()}
            if isinstance(agent, str):
                agent = agents.pop(agent, None)
            elif agent:
                agents.pop(agent.name, None)
            prompt = agent.prompt if agent else ""
            return start_text(prompt, texts, on_request, skills, list(agents.values()), skill_tool, read_tool)

    def on_read(self, place: Place) -> Sequence[Instruction]:
        """Return what follows a successful read, outermost scope first. It now counts as given."""
        real = place.real
        with self._lock:
            scopes = [self._scope(folder) for folder in self._folders_above(real)]
            due = [(depth, source) for depth, scope in enumerate(scopes) for source in self._due(scope, real)]
            if real.endswith((".md", ".mdc")) or any(source.file.real == real for _, source in due):
                self._given.on_read[real] = AS_READ
                self._given.fill_digests(source for scope in scopes for source in scope.sources)
            instructions = self._give(due, scopes) if due else ()
            for depth, source in due:  # They wait until now, so that an interrupted read loses none.
                scopes[depth].waiting.remove(source)
            return instructions

    def forget(self) -> None:
        with self._lock:
            self._given.on_read.clear()
            for scope in self._scopes.values():
                scope.is_reached = False

    def has_skills(self) -> bool:
        with self._lock:
            return any(skill.for_model for skill in self._skills(self._start_scopes()))

    def skills(self) -> list[Skill]:
        """List the skills of the user, of the root, and of the deeper scopes that reads have reached."""
        with self._lock:
            return self._skills(self._known_scopes())

    def agents(self) -> list[Agent]:
        with self._lock:
            found = [agent for scope in reversed(self._start_scopes()) for agent in scope.agents]
            return unique(found, lambda agent: agent.name)

    def problems(self) -> list[Problem]:
        """List the problems in the user's files, the root's, and those of the scopes that reads have reached."""
        with self._lock:
            return self._problems(self._known_scopes())

    def explain(self, path: str | None = None) -> FilesExplanation:
        """List every file of the whole project, and say whether a read of `path` would bring it."""
        self.ignore_files.look_below(self._workspace.root)
        real, refusal = self._to_explain(path) if path is not None else (None, "")
        with self._lock:
            problems: list[Problem] = []
            outermost = self._start_scopes(thorough=True)
            above = self._folders_above(real)[len(outermost) :] if real else []
            deeper = dict.fromkeys([*above, *scope_folders(self._workspace, problems)])
            scopes = [*outermost, *map(self._new_scope, deeper)]
            explainer = Explainer(self._workspace, self._given, self._sources(outermost, "always"), real, refusal)
            entries = [explainer.entry(source, scope) for scope in scopes for source in scope.sources]
            entries += explainer.listings(outermost, self._skills(outermost), self.agents())
            for file in self.ignore_files.paths:
                entries.append(explainer.other(file, "ignore file", "never", "Hides files from tools."))
            problems = self._problems(scopes) + problems
            return FilesExplanation(list(dict.fromkeys(entries)), list(dict.fromkeys(problems)))

    def state(self) -> dict[str, Any]:
        with self._lock:
            return self._given.state()

    def close(self) -> None:
        with self._lock:
            self._scopes.clear()

    def _project_folders(self) -> list[str]:
        """List the folders from the top of the repository down to the root."""
        self._start_folders = self._start_folders or repository_folders(self._workspace) or [self._workspace.root]
        return self._start_folders

    def _folders_above(self, real: str) -> list[str]:
        """List the scopes of a path, outermost first. For the root, these are the scopes of the start text."""
        root = self._workspace.root
        if not is_within(real, root):
            return []
        folders = [_USER] if self._workspace.paths.home else []
        folders += self._project_folders()
        end = len(root)
        while (end := real.find("/", end + 1)) > 0:
            folders.append(real[:end])
        return folders

    def _scope(self, folder: str, *, thorough: bool = False) -> ProjectScope:
        """Return the scope as it is now. `thorough` also reads again what cannot be watched."""
        scope = self._scopes.get(folder)
        if scope is None or scope.reader.watch.changed() or (thorough and scope.reader.saw_unwatched):
            self._scopes.pop(folder, None)  # If the loading is interrupted, the next call must try again.
            scope = self._scopes[folder] = self._new_scope(folder)
        return scope

    def _new_scope(self, folder: str) -> ProjectScope:
        reader = Reader(self._workspace, self._hidden_by, self._warn, self._project_folders(), is_users=folder == _USER)
        return UserScope(reader, self._workspace.root) if reader.is_users else ProjectScope(reader, folder)

    def _start_scopes(self, *, thorough: bool = False) -> list[ProjectScope]:
        return [self._scope(folder, thorough=thorough) for folder in self._folders_above(self._workspace.root)]

    def _known_scopes(self) -> list[ProjectScope]:
        """List the scopes that reads have reached, also before the state was saved."""
        start = self._folders_above(self._workspace.root)
        earlier = [folder for real in self._given.on_read for folder in self._folders_above(real)]
        return [self._scope(folder) for folder in dict.fromkeys([*start, *self._scopes, *earlier])]

    def _due(self, scope: ProjectScope, real: str) -> list[InstructionFile]:
        """List the files that a read calls for, among those that wait in a scope."""
        if not scope.is_reached:
            self._given.fill_digests(scope.sources)
            self._open_skills(scope)
            scope.waiting = [each for when in ("always", "on match") for each in scope.sources if each.when == when]
            scope.is_reached = True
        path = scope.relative(real)
        return [each for each in scope.waiting if each.when == "always" or (each.globs and each.globs.matches(path))]

    def _give(self, due: Sequence[tuple[int, InstructionFile]], scopes: Sequence[ProjectScope]) -> list[Instruction]:
        # Start text follows a read only if it has changed since the host took it.
        untaken = self._sources(self._start_scopes(), "always") if self._given.at_start is None else ()
        withheld = {source.file.real for source in untaken}

        def is_known(source: InstructionFile) -> bool:
            return source.file.real in withheld or self._given.has(source)

        if all(is_known(source) for _, source in due):
            return []
        # The same text in a folder beside this one speaks of other files, so only the scopes above count.
        known = [source for scope in scopes for source in scope.sources if is_known(source)]
        new = [each for _, each in due if not (each.is_blank or is_known(each)) and self._may_give(each)]
        new = unique(new, lambda source: source.file.real)
        self._given.on_read |= {source.file.real: source.digest for source in new}
        depths = {source.file: depth for depth, source in reversed(due)}
        return [Instruction(part.file.path, part.text, depths[part.file]) for part in without_repeats(new, known)]

    def _sources(self, scopes: Sequence[ProjectScope], when: When) -> list[InstructionFile]:
        found = [each for scope in scopes for each in scope.sources if each.when == when and self._may_give(each)]
        return unique(found, lambda source: source.file.real)

    def _skills(self, scopes: Sequence[ProjectScope]) -> list[Skill]:
        """Among skills of one name, the nearest to the workspace wins, and the user's comes last."""
        for scope in scopes:
            self._open_skills(scope)
        ranked = [scope for scope in reversed(scopes) if scope.is_start]
        ranked += [scope for scope in scopes if not scope.is_start]
        found = [skill for scope in ranked for skill in scope.skills if not self._hidden_by(skill.file.real)]
        return unique(unique(found, lambda skill: skill.full_name), lambda skill: skill.file.real)

    def _open_skills(self, scope: ProjectScope) -> None:
        """The model must be able to read the skills that lie outside the workspace."""
        if scope.reader.is_users or self._project_folders()[0] != self._workspace.root:
            self._open_for_reading(node.real for skill in scope.skills for node in (skill.folder, skill.file))

    def _open_for_reading(self, reals: Iterable[str]) -> None:
        paths = self._workspace.paths
        for real in reals:
            if not paths.holds(real):
                paths.readable.append(real)

    def _may_give(self, source: InstructionFile) -> bool:
        return not (source.file.is_indirect and self._hidden_by(source.file.real))

    def _hidden_by(self, real: str) -> str | None:
        """Name what keeps the model from reading a file, if anything does."""
        if not self._readable(real):
            return "a permission rule"
        self.ignore_files.look_above(real)
        ignored = self.ignore_files.test()
        return ignored(real) if ignored else None

    def _to_explain(self, path: str) -> tuple[str, str]:
        try:
            (place,) = self._workspace.paths.locate([Target(path, "read")])
        except Failure as failure:
            raise ValueError(failure.problem) from None
        cause = self._hidden_by(place.real)
        return place.real, f"The read would fail: {cause} hides the path." if cause else ""

    def _problems(self, scopes: Sequence[ProjectScope]) -> list[Problem]:
        found = [problem for scope in scopes for problem in scope.problems()]
        return list(dict.fromkeys([*self.ignore_files.problems, *found]))
