"""What one session's confined commands may touch."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

from toolkind.backend.process import Runner, SandboxRules
from toolkind.commands.denied import Denied, DeniedFiles
from toolkind.commands.git import git_folders
from toolkind.shell import UNKNOWN, Analysis
from toolkind.web.options import HostPolicy

if TYPE_CHECKING:
    from toolkind.commands.options import CommandOptions
    from toolkind.workspace.workspace import Workspace

_GIT_SETTINGS = ("hooks", "config", "config.worktree", "commondir", "gitdir")


class SandboxPlan(NamedTuple):
    """How one command is to be held."""

    confined: bool = False
    confines: Callable[[], SandboxRules | None] = lambda: None
    """Asked when the command starts, which may be long after it was prepared."""
    hides_denied: bool = False


class SandboxPlanner:
    def __init__(
        self, workspace: Workspace, runner: Runner, options: CommandOptions, restrictions: Restrictions
    ) -> None:
        self._workspace = workspace
        self._runner = runner
        self._options = options
        self._restrictions = restrictions
        self._denied_files = DeniedFiles(workspace.backend)

    def hold(self, analysis: Analysis, cwd: str, leaves_sandbox: bool) -> SandboxPlan:
        if self._workspace.backend.is_sandbox:
            return SandboxPlan(confined=True)
        if leaves_sandbox or self._restrictions.mode == "full-access" or not (sandbox := self._runner.sandbox()):
            return SandboxPlan()
        if not sandbox.masks:
            return SandboxPlan(True, self._plain)
        hides_denied = self._denied().is_complete and self._searches_inside(analysis, cwd)
        return SandboxPlan(True, self._masked, hides_denied)

    def _plain(self) -> SandboxRules:
        self._workspace.scratch()  # which joins the roots
        return SandboxRules((*self._workspace.paths.roots, *self._git, *self._others), self._options.network is True)

    def _masked(self) -> SandboxRules:
        protected = self._restrictions.protected_files()
        of_git = [f"{folder}/{name}" for folder in self._git for name in _GIT_SETTINGS]
        found = self._workspace.backend.stat(marker := f"{self._workspace.root}/.git")
        pointer = [marker] if found and found.type == "file" else []
        plain = self._plain()
        # A mount cannot be renamed, so a folder such as `.claude` cannot be swapped for one with other settings.
        folders = map(posixpath.dirname, protected)
        parents = [path for path in folders if posixpath.basename(path).startswith(".") and self._is_inside(path)]
        writable = tuple(dict.fromkeys((*plain.writable, *parents)))
        opened = {*self._git, marker}.intersection(self._others)  # by the host, by name
        guarded = [path for path in dict.fromkeys((*protected, *of_git)) if posixpath.dirname(path) not in opened]
        read_only = (*guarded, *pointer)
        return plain._replace(writable=writable, read_only=read_only, hidden=self._denied().paths)

    def _denied(self) -> Denied:
        readable = self._restrictions.read_test()
        if readable is None:
            return Denied()
        roots = [root for root in self._workspace.paths.roots if not self._workspace.in_scratch(f"{root}/")]
        settings = [path for path in self._restrictions.protected_files() if "/.git/" not in path]
        return self._denied_files.find(roots, readable, settings)

    def _searches_inside(self, analysis: Analysis, cwd: str) -> bool:
        """Only what lies in the workspace is hidden."""
        paths = [use.path for use in analysis.uses if use.reach != "itself"]
        if any(path.startswith("~") or UNKNOWN in path or "\0" in path for path in paths):
            return False
        resolved = self._workspace.backend.resolve([posixpath.join(cwd, path) for path in paths]) if paths else ()
        return all(map(self._is_inside, resolved))

    def _is_inside(self, path: str) -> bool:
        return self._workspace.paths.holds(path, "write")

    @cached_property
    def _git(self) -> list[str]:
        return git_folders(self._workspace.backend, self._workspace.root)

    @cached_property
    def _others(self) -> list[str]:
        variables = {**self._runner.environment(), **self._options.env}
        home = self._workspace.paths.home or variables.get("HOME", "~")
        named = [home + path[1:] if path.startswith("~/") else path for path in map(str, self._options.writable)]
        paths = ["/tmp", "/dev/shm", variables.get("TMPDIR") or "/tmp", *named]
        resolved = self._workspace.backend.resolve([posixpath.join(self._workspace.root, path) for path in paths])
        return list(dict.fromkeys(resolved))


class Restrictions(HostPolicy, Protocol):
    """What commands need to know of the policy."""

    @property
    def mode(self) -> str: ...

    def protected_files(self) -> Sequence[str]: ...

    def read_test(self) -> Callable[[str], bool] | None:
        """Whether the rules let a path be read, or None if they deny no reading."""
