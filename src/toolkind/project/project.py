"""Decides which instructions, skills and agents the model is given, and when. Files are read as they are needed."""

from __future__ import annotations

import posixpath
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from toolkind.errors import Failure, Problem
from toolkind.project.agents import Agent
from toolkind.project.delivery import DeliveryLog, PendingFiles, RepeatFilter
from toolkind.project.explain import Explainer, FilesExplanation, scope_folders
from toolkind.project.ignore import IgnoreFiles
from toolkind.project.instruction_files import InstructionFile
from toolkind.project.locations import repository_folders
from toolkind.project.reader import Reader, Warnings
from toolkind.project.scope import HOME_VENDORS, SKILL_FOLDERS, ProjectScope, UserScope, unique
from toolkind.project.skills import Skill
from toolkind.project.start_text import start_text
from toolkind.workspace.paths import Place, Target, is_within
from toolkind.workspace.workspace import Workspace

_USER = "~"


class Instruction(NamedTuple):
    """This is a rule file that a read brings to the model."""

    path: str
    """This is the file's path."""
    text: str
    """This is the text for the model."""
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
        self._queues: dict[ProjectScope, PendingFiles] = {}
        self._start_folders: list[str] = []
        if home := workspace.paths.home:
            folders = [posixpath.join(home, vendor, name) for vendor in HOME_VENDORS for name in SKILL_FOLDERS]
            self._open_for_reading(workspace.backend.resolve([*folders, posixpath.join(home, ".cursor/rules")]))
            if self._given.at_start is not None:  # The model knows the paths of linked skills from an earlier session.
                self._open_skills(self._scope(_USER))

    @property
    def _start_scope_folders(self) -> list[str]:
        """The start scopes are the user's, and each folder from the top of the repository down to the root."""
        folders = self._project_folders()
        return [_USER, *folders] if self._workspace.paths.home else list(folders)

    def _project_folders(self) -> list[str]:
        self._start_folders = self._start_folders or repository_folders(self._workspace) or [self._workspace.root]
        return self._start_folders

    def instructions(self, skill_tool: str | None, read_tool: str, agent: Agent | str | None) -> str:
        """Return the start text. An agent's name is looked up again, so that its prompt heeds the rules on reading."""
        with self._lock:
            scopes = self._start_scopes(thorough=True)
            texts = self._start_sources(scopes)
            self._given.note_start(texts)
            on_request = unique(self._sources(scopes, "on request"), lambda source: source.file.real)
            repeats = RepeatFilter()
            texts, on_request = repeats.new_parts(texts), repeats.new_parts(on_request)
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
            queues = [self._queue(self._scope(folder)) for folder in self._folders_above(real)]
            due = [(depth, source) for depth, queue in enumerate(queues) for source in queue.take(real)]
            if real.endswith((".md", ".mdc")) or any(source.file.real == real for _, source in due):
                digests = (queue.digests[real] for queue in queues if real in queue.digests)
                self._given.note_read(real, next(digests, None))
            return self._give(due, queues) if due else ()

    def forget(self) -> None:
        with self._lock:
            self._given.on_read.clear()
            self._queues.clear()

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
            explainer = Explainer(self._workspace, self._given, self._start_sources(outermost), real, refusal)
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
            self._queues.clear()

    def _folders_above(self, real: str) -> list[str]:
        root = self._workspace.root
        if not is_within(real, root):
            return []
        folders, end = self._start_scope_folders, len(root)
        while (end := real.find("/", end + 1)) > 0:
            folders.append(real[:end])
        return folders

    def _scope(self, folder: str, *, thorough: bool = False) -> ProjectScope:
        """Return the scope as it is now. `thorough` also reads again what cannot be watched."""
        scope = self._scopes.get(folder)
        if scope is None or scope.reader.watch.changed() or (thorough and scope.reader.saw_unwatched):
            if scope:
                self._queues.pop(scope, None)
                del self._scopes[folder]  # If the loading is interrupted, the next call must try again.
            scope = self._scopes[folder] = self._new_scope(folder)
        return scope

    def _new_scope(self, folder: str) -> ProjectScope:
        folders, home = self._project_folders(), self._workspace.paths.home
        if home and folder == _USER:
            return UserScope(Reader(self._workspace, self._hidden_by, self._warn, top=None), home, folders)
        return ProjectScope(Reader(self._workspace, self._hidden_by, self._warn, top=folders[0]), folder, folders)

    def _start_scopes(self, *, thorough: bool = False) -> list[ProjectScope]:
        return [self._scope(folder, thorough=thorough) for folder in self._start_scope_folders]

    def _known_scopes(self) -> list[ProjectScope]:
        """List the scopes that reads have reached, also before the state was saved."""
        earlier = [folder for real in self._given.on_read for folder in self._folders_above(real)]
        return [self._scope(folder) for folder in dict.fromkeys([*self._start_scope_folders, *self._scopes, *earlier])]

    def _queue(self, scope: ProjectScope) -> PendingFiles:
        queue = self._queues.get(scope)
        if queue is None:
            queue = self._queues[scope] = PendingFiles(scope)
            self._given.fill_digests(queue.digests)
            self._open_skills(scope)
        return queue

    def _give(self, due: Iterable[tuple[int, InstructionFile]], queues: Sequence[PendingFiles]) -> list[Instruction]:
        # Start text follows a read only if it has changed since the host took it.
        untaken = self._start_sources(self._start_scopes()) if self._given.at_start is None else ()
        withheld = {source.file.real for source in untaken}
        new = [(depth, each) for depth, each in due if not (each.file.real in withheld or self._given.has(each))]
        if not new:
            return []
        # The same text in a folder beside this one speaks of other files, so only the scopes above count.
        sources = (source for queue in queues for source in queue.scope.sources)
        repeats = RepeatFilter(source for source in sources if source.file.real in withheld or self._given.has(source))
        instructions = []
        for depth, source in new:
            if not (source.is_blank or self._given.has(source)) and self._may_give(source):
                self._given.on_read[source.file.real] = source.digest
                if part := repeats.new_part(source):
                    instructions.append(Instruction(source.file.path, part.text, depth))
        return instructions

    def _sources(self, scopes: Sequence[ProjectScope], when: str) -> list[InstructionFile]:
        return [each for scope in scopes for each in scope.sources if each.when == when and self._may_give(each)]

    def _start_sources(self, scopes: Sequence[ProjectScope]) -> list[InstructionFile]:
        return unique(self._sources(scopes, "always"), lambda source: source.file.real)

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
        if isinstance(scope, UserScope) or self._project_folders()[0] != self._workspace.root:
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
