"""What one session's confined commands may touch."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from toolkind.backend.local.scratch import scratch_parents
from toolkind.backend.process import Runner, Sandbox, SandboxRules
from toolkind.commands import pnpm
from toolkind.commands.command import Command
from toolkind.commands.options import CommandOptions
from toolkind.commands.sandbox.credentials import Credentials
from toolkind.commands.sandbox.denied import MAX_FOLDERS, MAX_HIDDEN, Denied, DeniedFiles, ReadDenials
from toolkind.commands.sandbox.git import ask_git, fetches, git_commands, needed_files
from toolkind.commands.sandbox.guard import Guard, Masks
from toolkind.commands.sandbox.hints import Limits
from toolkind.commands.sandbox.places import Guarded, find_guarded
from toolkind.shell import UNKNOWN, Analysis
from toolkind.web.options import HostPolicy
from toolkind.workspace.paths import is_within, is_within_any
from toolkind.workspace.preview import some_names
from toolkind.workspace.workspace import Workspace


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
    """Turns a session's options and policy into the rules of each command, for a sandbox on this machine."""

    def __init__(
        self,
        workspace: Workspace,
        runner: Runner,
        sandbox: Sandbox,
        options: CommandOptions,
        restrictions: Restrictions,
    ) -> None:
        self._workspace = workspace
        self._runner = runner
        self._sandbox = sandbox
        self._options = options
        self._restrictions = restrictions
        self._roots = workspace.paths.given_roots
        self._variables = {**runner.environment(), **options.env}
        shared = [self._variables.get("TMPDIR") or "/tmp", "/tmp", "/dev/shm"]
        self._temporary = self._resolved(shared) if options.readable is None else []
        """The shared temporary folders. The one that programs would use comes first."""
        self._named_writable = self._resolved(options.writable)
        self._writable = [*self._roots, *self._temporary, *self._named_writable]
        self._readable = self._resolved(options.readable or ())
        self._passed = self._resolved(options.pass_files)
        # A place that the host names in `env` is meant for commands, so it does not count as a credential's.
        variables = {**runner.environment(), "HOME": self._variables.get("HOME", "")}
        named = [*self._roots, *self._named_writable, *self._readable, *self._passed]
        self._credentials = Credentials(workspace, variables, named)
        self._private = [*workspace.paths.private, *scratch_parents()]
        """Toolkind's own folders, with other sessions' logs."""
        for folder in workspace.paths.private:
            if is_within_any(folder, self._writable):  # Only what exists can be hidden, and a command could make it.
                with suppress(OSError):
                    os.makedirs(folder, 0o700, exist_ok=True)
        self._denied_files: DeniedFiles | None = None
        self.guard = Guard(workspace, runner, sandbox, self._find_guarded)

    def plan(self, line: str, cwd: str, analysis: Analysis) -> Command:
        """Work out how well a line would be confined, and what the user must open for it."""
        denied = self._denied()
        gap = self._gap(denied)
        hides_denied = self._sandbox.masks and denied.is_complete and self._searches_inside(analysis, cwd)
        asks = {} if analysis.read_only else self._questions(analysis, cwd, denied)
        return Command(
            line, cwd, analysis, not gap, hides_denied, gap=gap, questions=tuple(asks.values()), opened=tuple(asks)
        )

    def set_up(self, command: Command, may_write: bool) -> SandboxSetup:
        """Call this when the command starts, which may be long after it was planned, and `on_end` in any case."""
        if command.leaves_sandbox:
            return SandboxSetup(on_end=self.guard.begin_unconfined()) if may_write else SandboxSetup()
        sandbox, credentials = self._sandbox, self._credentials.find()
        rules = profile_rules = self._rules(self.guard.check().without(command.opened), command.opened)
        variables: dict[str, str] = {}
        replaced = dict(credentials.copies)
        if not sandbox.replaces:
            rules = rules._replace(hidden=(*rules.hidden, *credentials.copies))
            variables |= credentials.variables
        if rules.readable is not None:
            variables["TMPDIR"] = replaced["/tmp"] = self._own_temporary_folder()
        elif not sandbox.masks and any(is_within(path, self._temporary[0]) for path in rules.hidden):
            variables["TMPDIR"] = self._own_temporary_folder()  # Nothing can be made beside a hidden path.
        if store := pnpm.find_store(command, self._workspace.paths.roots):
            variables |= dict.fromkeys(pnpm.STORE_VARIABLES, store)
            replaced |= pnpm.stand_in(store, rules.writable, self._workspace.scratch())
        if sandbox.replaces:
            rules = rules._replace(replaced=(*rules.replaced, *replaced.items()))
        setup = SandboxSetup(rules, profile_rules, variables, Limits(self._workspace.root, sandbox.masks, rules))
        return setup._replace(on_end=self.guard.begin(command.opened)) if may_write else setup

    def problems(self) -> list[str]:
        """What the sandbox cannot do here, and what it has put back."""
        gap = self._gap(self._denied())
        found = [f"Commands that are not read-only need approval, since {gap}."] if gap else []
        return found + self.guard.reports

    def _gap(self, denied: Denied) -> str:
        """The promise that the sandbox cannot keep in this workspace, if there is one."""
        if not denied.is_complete:
            return f"the sandbox hides at most {MAX_HIDDEN:,} denied paths in {MAX_FOLDERS:,} folders"
        for path in () if self._sandbox.masks else self._hidden(denied):
            if is_within_any(path, self._roots):
                return f"{self._sandbox.name} cannot hide {self._workspace.paths.name(path)} inside the workspace"
        return ""

    def _hidden(self, denied: Denied) -> list[str]:
        return [*denied.paths, *self._credentials.find().hidden, *self._private]

    def _rules(self, masks: Masks, opened: Sequence[str] = ()) -> SandboxRules:
        hidden = [path for path in (*self._hidden(self._denied()), *masks.hidden) if path not in opened]
        if not self._sandbox.masks:  # Nothing new could be made beside them. The plan has told the policy.
            hidden = [path for path in hidden if not is_within_any(path, self._roots)]
        git_folders = [folder for folder in masks.guarded.own_git_folders if not is_within_any(folder, self._roots)]
        rules = SandboxRules(
            writable=(*self._writable, *git_folders, self._workspace.scratch()),
            network=self._options.network is True,
            read_only=(*self._passed, *masks.read_only),
            hidden=tuple(hidden),
            readable=None if self._options.readable is None else (*self._readable, *self._workspace.paths.readable),
            replaced=tuple(masks.replaced.items()),
        )
        return _with_write_limits(rules, self._restrictions.write_limits()) if self._sandbox.masks else rules

    def _find_guarded(self) -> Guarded:
        writable = [*self._writable, self._workspace.scratch()]
        return find_guarded(self._workspace.root, self._restrictions.guarded_paths(), writable, self._named_writable)

    def _denied(self) -> Denied:
        denials = self._restrictions.read_denials()
        if denials is None:
            return Denied()
        if self._denied_files is None or self._denied_files.denials is not denials:
            self._denied_files = DeniedFiles(self._workspace.backend, self._roots, denials)
        return self._denied_files.find()

    def _questions(self, analysis: Analysis, cwd: str, denied: Denied) -> dict[str, str]:
        """The question about each guarded or hidden path that the command is seen to need."""
        written, commands = _written_paths(analysis, cwd), git_commands(analysis)
        if not written and not commands:
            return {}
        root, name, masks = self._workspace.root, self._workspace.paths.name, self.guard.check()
        guarded = [*masks.guarded.paths, *masks.guarded.git_configs]
        questions = {
            path: f"{name(min(path, each, key=len))} is a protected path"
            for path in guarded
            for each in written
            if _covers(each, path, root)
        }
        hidden = denied.paths if self._sandbox.masks else ()
        git = partial(ask_git, self._runner, self._rules(masks), root)
        needed = needed_files(git, commands, cwd, root, guarded, hidden)
        changed, read = _holding(guarded, needed), _holding(hidden, needed)
        changing = f"git may change the protected {some_names(map(name, changed))}"
        if fetches(commands):
            changing += " (to know whether it does, fetch in a call of its own)"
        reading = f"git would need {some_names(map(name, read))}, which a deny rule hides"
        reading += " (name the other files instead)"
        return questions | dict.fromkeys(changed, changing) | dict.fromkeys(read, reading)

    def _searches_inside(self, analysis: Analysis, cwd: str) -> bool:
        """Only in the workspace is every denied file sure to be hidden."""
        paths = [use.path for use in analysis.uses if use.reach != "itself"]
        if any(path.startswith("~") or UNKNOWN in path or "\0" in path for path in paths):
            return False
        return all(self._workspace.paths.holds(os.path.realpath(os.path.join(cwd, path)), "write") for path in paths)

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


def _holding(places: Iterable[str], files: Iterable[str]) -> list[str]:
    """The places that are or hold one of the files."""
    return [place for place in places if any(is_within(file, place) for file in files)]


def _with_write_limits(rules: SandboxRules, limits: Mapping[str, bool]) -> SandboxRules:
    """Close what the settings deny. An exception reopens only what would have been writable without them."""
    if not limits:
        return rules
    sealed = (*rules.read_only, *rules.hidden, *(path for path, _ in rules.replaced))
    unsealed = [path for path in limits if os.path.exists(path) and not is_within_any(path, sealed)]
    inside = [path for path in unsealed if is_within_any(path, rules.writable)]
    closed = [path for path in inside if not limits[path]]
    reopened = [path for path in inside if limits[path] and is_within_any(path, closed)]
    writable = [path for path in (*rules.writable, *reopened) if path not in closed]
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
