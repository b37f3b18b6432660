"""What one session's confined commands may touch."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.local.scratch import scratch_parents
from toolkind.backend.process import Runner, Sandbox, SandboxRules, Spec
from toolkind.commands.command import Command
from toolkind.commands.sandbox.credentials import Credentials
from toolkind.commands.sandbox.denied import MAX_FOLDERS, MAX_HIDDEN, Denied, DeniedFiles, ReadDenials
from toolkind.commands.sandbox.git import fetches, git_commands, needed_files
from toolkind.commands.sandbox.guard import Guard, Masks
from toolkind.commands.sandbox.hints import Limits
from toolkind.commands.sandbox.places import Guarded, find_guarded
from toolkind.shell import UNKNOWN, Analysis
from toolkind.web.options import HostPolicy
from toolkind.workspace.paths import is_within
from toolkind.workspace.preview import some_names

if TYPE_CHECKING:
    from toolkind.commands.options import CommandOptions
    from toolkind.workspace.workspace import Workspace

_NO_SANDBOX = "no sandbox confines commands here"
_CANNOT_LIMIT_READING = "nothing here can limit what commands read"


class Restrictions(HostPolicy, Protocol):
    """What commands need to know of the policy."""

    @property
    def mode(self) -> str: ...

    def guarded_paths(self) -> Sequence[str]:
        """The settings and hooks that commands may neither change nor make."""

    def read_denials(self) -> ReadDenials | None: ...

    def write_limits(self) -> Mapping[str, bool]: ...

    def withheld_variables(self) -> Iterable[str]: ...


class SandboxSetup(NamedTuple):
    """The sandbox of a command that is about to start."""

    rules: SandboxRules | None = None
    profile_rules: SandboxRules | None = None
    """The user's profile is read with its secrets, since `pass_env` may name them."""
    variables: Mapping[str, str] = {}
    limits: Limits | None = None
    on_end: Callable[[], None] = lambda: None


class SandboxPlanner:
    def __init__(
        self, workspace: Workspace, runner: Runner, options: CommandOptions, restrictions: Restrictions
    ) -> None:
        self._workspace = workspace
        self._runner = runner
        self._options = options
        self._restrictions = restrictions
        self._roots = [root for root in workspace.paths.roots if not workspace.in_scratch(f"{root}/")]
        self._denied_files: DeniedFiles | None = None
        self._lock = threading.Lock()
        self.guard: Guard | None = None
        """It exists once a command has been planned in a sandbox."""

    def sandbox(self) -> Sandbox | None:
        """The sandbox that this session applies, if it applies one."""
        backend = self._workspace.backend
        is_wanted = (
            isinstance(backend, LocalBackend) and not backend.is_sandbox and self._restrictions.mode != "full-access"
        )
        return self._runner.sandbox() if is_wanted else None

    def plan(self, line: str, analysis: Analysis, cwd: str, leaves_sandbox: bool) -> Command:
        """Work out how a line would be confined."""
        command = partial(Command, line, cwd, analysis)
        if self._workspace.backend.is_sandbox and self._options.readable is None:
            return command(confined=True)
        if self._workspace.backend.is_sandbox:
            return command(confined=False, leaves_sandbox=leaves_sandbox, gap=_CANNOT_LIMIT_READING)
        if leaves_sandbox or not (sandbox := self.sandbox()):
            return command(confined=False, leaves_sandbox=leaves_sandbox, gap=_NO_SANDBOX)
        denied = self._denied()
        gap = self._gap(sandbox, denied)
        hides_denied = sandbox.masks and denied.is_complete and self._searches_inside(analysis, cwd)
        questions = {} if analysis.read_only else self._questions(sandbox, analysis, cwd, denied)
        return command(not gap, hides_denied, gap=gap, questions=tuple(questions.values()), opened=tuple(questions))

    def _gap(self, sandbox: Sandbox, denied: Denied) -> str:
        """The promise that the sandbox cannot keep in this workspace, if there is one."""
        if not denied.is_complete:
            return f"the sandbox hides at most {MAX_HIDDEN:,} denied paths in {MAX_FOLDERS:,} folders"
        for path in () if sandbox.masks else (*denied.paths, *self._credentials.find().hidden, *self._private):
            if self._is_in_workspace(path):
                return f"{sandbox.name} cannot hide {self._workspace.paths.name(path)} inside the workspace"
        return ""

    def set_up(self, command: Command, may_write: bool) -> SandboxSetup:
        """Call this when the command starts, which may be long after it was planned, and `on_end` in any case."""
        if not (sandbox := self.sandbox()):
            return SandboxSetup()
        if command.leaves_sandbox:
            return SandboxSetup(on_end=self._guard(sandbox).begin_unconfined()) if may_write else SandboxSetup()
        guard, credentials = self._guard(sandbox), self._credentials.find()
        masks = guard.check()
        rules = profile_rules = self._rules(sandbox, masks, command.opened)
        variables: dict[str, str] = {}
        if sandbox.replaces:
            rules = rules._replace(replaced=(*rules.replaced, *credentials.copies.items()))
        else:
            rules = rules._replace(hidden=(*rules.hidden, *credentials.copies))
            variables |= credentials.variables
        # Unless the sandbox masks, nothing can be made in a folder that holds a hidden path.
        if rules.readable is not None or (
            not sandbox.masks and any(is_within(path, self._temporary[0]) for path in rules.hidden)
        ):
            variables["TMPDIR"] = self._own_temporary_folder()
        if self._options.readable is not None and sandbox.replaces:
            rules = rules._replace(replaced=(*rules.replaced, ("/tmp", variables["TMPDIR"])))
        limits = Limits(self._workspace.root, sandbox.masks, rules)
        setup = SandboxSetup(rules, profile_rules, variables, limits)
        return setup._replace(on_end=guard.begin(command.opened)) if may_write else setup

    def take_reports(self) -> list[str]:
        """Sentences about what has been put back, each given once."""
        return self.guard.take_reports() if self.guard else []

    def problems(self) -> list[str]:
        """Why a better sandbox was passed over, what this one cannot do here, and what it has put back."""
        found = [f"The sandbox {name} is not used: {why}." for name, why in self._runner.passed_over().items()]
        if (sandbox := self.sandbox()) and (gap := self._gap(sandbox, self._denied())):
            found.append(f"Commands that are not read-only need approval, since {gap}.")
        return [*found, *(self.guard.reports if self.guard else ())]

    def _rules(self, sandbox: Sandbox, masks: Masks, opened: Sequence[str]) -> SandboxRules:
        masks = masks.without(opened)
        hidden = [*self._denied().paths, *self._credentials.find().hidden, *self._private, *masks.hidden]
        if not sandbox.masks:  # Nothing new could be made beside them. The plan has told the policy.
            hidden = [path for path in hidden if not self._is_in_workspace(path)]
        rules = SandboxRules(
            writable=self._writable(masks.guarded.own_git_folders),
            network=self._options.network is True,
            read_only=(*self._passed, *masks.read_only),
            hidden=tuple(path for path in hidden if path not in opened),
            readable=None if self._options.readable is None else (*self._readable, *self._workspace.paths.readable),
            replaced=tuple(masks.replaced.items()),
        )
        return _with_write_limits(rules, self._restrictions.write_limits()) if sandbox.masks else rules

    def _writable(self, git_folders: Sequence[str]) -> tuple[str, ...]:
        outside = [folder for folder in git_folders if not self._is_in_workspace(folder)]
        paths = (*self._roots, *outside, *self._temporary, *self._named_writable, self._workspace.scratch())
        return tuple(dict.fromkeys(paths))

    def _guard(self, sandbox: Sandbox) -> Guard:
        with self._lock:
            if self.guard is None:
                self.guard = Guard(self._workspace, self._runner, sandbox, self._find_guarded)
            return self.guard

    def _find_guarded(self) -> Guarded:
        workspace, settings = self._workspace, self._restrictions.guarded_paths()
        return find_guarded(workspace.backend, workspace.root, settings, self._writable(()), self._named_writable)

    def _denied(self) -> Denied:
        denials = self._restrictions.read_denials()
        if denials is None:
            return Denied()
        if self._denied_files is None or self._denied_files.denials is not denials:
            self._denied_files = DeniedFiles(self._workspace.backend, self._roots, denials)
        return self._denied_files.find()

    def _questions(self, sandbox: Sandbox, analysis: Analysis, cwd: str, denied: Denied) -> dict[str, str]:
        """The question about each guarded or hidden path that the command is seen to need."""
        written, commands = _written_paths(analysis, cwd), git_commands(analysis)
        if not written and not commands:
            return {}
        workspace, masks = self._workspace, self._guard(sandbox).check()
        guarded = [*masks.guarded.paths, *masks.guarded.git_configs]
        hidden = denied.paths if sandbox.masks else ()
        rules, spec = self._rules(sandbox, masks, ()), Spec((), workspace.root, inherit=False)
        needed = needed_files(commands, cwd, lambda given: self._runner.spawn(given, rules), spec, guarded, hidden)
        changed, read = (
            [each for each in paths if any(is_within(path, each) for path in needed)] for paths in (guarded, hidden)
        )
        name = workspace.paths.name
        questions = {
            path: f"{name(min(path, each, key=len))} is a protected path"
            for path in guarded
            for each in written
            if _covers(each, path, workspace.root)
        }
        advice = " (to know whether it does, fetch in a call of its own)" if fetches(commands) else ""
        questions |= dict.fromkeys(changed, f"git may change the protected {some_names(map(name, changed))}{advice}")
        reading = (
            f"git would need {some_names(map(name, read))}, which a deny rule hides (name the other files instead)"
        )
        questions |= dict.fromkeys(read, reading)
        return questions

    def _searches_inside(self, analysis: Analysis, cwd: str) -> bool:
        """Only in the workspace is every denied file sure to be hidden."""
        paths = [use.path for use in analysis.uses if use.reach != "itself"]
        if any(path.startswith("~") or UNKNOWN in path or "\0" in path for path in paths):
            return False
        return all(self._workspace.paths.holds(os.path.realpath(os.path.join(cwd, path)), "write") for path in paths)

    def _is_in_workspace(self, path: str) -> bool:
        return any(is_within(path, root) for root in self._roots)

    def _own_temporary_folder(self) -> str:
        folder = f"{self._workspace.scratch()}/tmp"
        if os.path.islink(folder) or os.path.isfile(folder):
            os.unlink(folder)
        os.makedirs(folder, exist_ok=True)
        return folder

    def _resolved(self, paths: Iterable[str | os.PathLike[str]]) -> list[str]:
        home = self._workspace.paths.home or self._variables.get("HOME", "~")
        named = [home + path[1:] if path.partition("/")[0] == "~" else path for path in map(str, paths)]
        return [os.path.realpath(os.path.join(self._workspace.root, path)) for path in named]

    @cached_property
    def _variables(self) -> dict[str, str]:
        return {**self._runner.environment(), **self._options.env}

    @cached_property
    def _temporary(self) -> list[str]:
        """The shared temporary folders. The one that programs would use comes first."""
        shared = [self._variables.get("TMPDIR") or "/tmp", "/tmp", "/dev/shm"]
        return self._resolved(shared) if self._options.readable is None else []

    @cached_property
    def _named_writable(self) -> list[str]:
        return self._resolved(self._options.writable)

    @cached_property
    def _readable(self) -> list[str]:
        return self._resolved(self._options.readable or ())

    @cached_property
    def _passed(self) -> list[str]:
        return self._resolved(self._options.pass_files)

    @cached_property
    def _credentials(self) -> Credentials:
        named = [*self._roots, *self._named_writable, *self._readable, *self._passed]
        # A place that the host names in `env` is meant for commands.
        variables = {**self._runner.environment(), "HOME": self._variables.get("HOME", "")}
        return Credentials(self._workspace, variables, named)

    @cached_property
    def _private(self) -> list[str]:
        """Toolkind's own folders, with other sessions' logs. One that a command could make is made first."""
        for folder in self._workspace.paths.private:
            if any(is_within(folder, each) for each in self._writable(())):
                with suppress(OSError):
                    os.makedirs(folder, 0o700, exist_ok=True)
        return list(dict.fromkeys([*self._workspace.paths.private, *scratch_parents()]))


def _with_write_limits(rules: SandboxRules, limits: Mapping[str, bool]) -> SandboxRules:
    """Close what the settings deny. An exception reopens only what would have been writable without them."""
    if not limits:
        return rules
    sealed = (*rules.read_only, *rules.hidden, *(path for path, _ in rules.replaced))
    inside = [
        path
        for path in limits
        if any(is_within(path, folder) for folder in rules.writable)
        and not any(is_within(path, each) for each in sealed)
        and os.path.exists(path)
    ]
    closed = [path for path in inside if not limits[path]]
    reopened = [path for path in inside if limits[path] and any(is_within(path, each) for each in closed)]
    writable = dict.fromkeys(path for path in (*rules.writable, *reopened) if path not in closed)
    return rules._replace(writable=tuple(writable), read_only=(*rules.read_only, *closed))


def _written_paths(analysis: Analysis, cwd: str) -> list[str]:
    """The paths that a line is seen to write, with the links above them resolved and with all resolved."""
    paths = [use.path for use in analysis.uses if use.writes and use.access != "checkout" and not use.is_glob]
    known = [os.path.join(cwd, path).rstrip("/") for path in paths if UNKNOWN not in path and "\0" not in path]
    entries = [os.path.join(os.path.realpath(folder), name) for folder, name in map(os.path.split, known)]
    return [*entries, *map(os.path.realpath, known)]


def _covers(written: str, guarded: str, root: str) -> bool:
    """Of the folders above a guarded path, only one such as `.claude` stands for it. `cp -r x .` does not."""
    is_settings_folder = is_within(guarded, written) and written.startswith(f"{root}/.") and written != f"{root}/."
    return is_within(written, guarded) or is_settings_folder
