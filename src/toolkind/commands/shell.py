"""Starts a session's commands, and holds what carries over between them."""

import posixpath
import random
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import count
from uuid import uuid4

from toolkind.backend.base import Conflict
from toolkind.backend.files import Change, File
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.process import Sandbox, SandboxRules, Spec
from toolkind.commands import script
from toolkind.commands.command import Command, CommandResult, StartOptions
from toolkind.commands.environment import QUIET, cache_variables, inheritable, installed_in_cache, proxy_variables
from toolkind.commands.network import CommandNetwork
from toolkind.commands.options import CommandOptions, Notice
from toolkind.commands.profile import ShellProfile, read_profile
from toolkind.commands.sandbox.plan import Restrictions, SandboxPlanner, SandboxSetup
from toolkind.commands.task import Task, Watcher
from toolkind.commands.tasks import Tasks
from toolkind.shell import analyse
from toolkind.text.tags import reminder
from toolkind.web.gate import Ask
from toolkind.web.options import Web
from toolkind.workspace.secrets import Secrets
from toolkind.workspace.workspace import Workspace

_MAX_STATE_BYTES = 4 << 20


class Shell:
    def __init__(
        self,
        workspace: Workspace,
        options: CommandOptions,
        restrictions: Restrictions,
        web: Web,
        secrets: Secrets,
        directory: str,
    ) -> None:
        self._workspace = workspace
        self._options = options
        self.runner = workspace.backend.runner(options.sandbox)
        self._restrictions = restrictions
        self._planner: SandboxPlanner | None = None
        self.network = CommandNetwork(self.runner, options, restrictions, web)
        self._secrets = secrets
        self.tasks = Tasks(self._take_reports)
        self.directory = directory
        """Where the next command that carries it starts, relative to the root where it lies inside."""
        self._carried = ""
        self._profile: ShellProfile | None = None
        self._numbers = count(random.SystemRandom().randrange(10_000, 90_000))
        """They start at random, so that a resumed session does not repeat the earlier one's."""
        self._lock = threading.Lock()

    @cached_property
    def _dialect(self) -> script.ShellDialect:
        return script.BASH if self.runner.has_bash() else script.SH

    def sandbox(self) -> Sandbox | None:
        """The sandbox that this session applies, if it applies one."""
        backend = self._workspace.backend
        if not isinstance(backend, LocalBackend) or backend.is_sandbox or self._restrictions.mode == "full-access":
            return None
        return self.runner.sandbox()

    def _current_planner(self) -> SandboxPlanner | None:
        if not (sandbox := self.sandbox()):
            return None
        with self._lock:
            if self._planner is None:
                self._planner = SandboxPlanner(self._workspace, self.runner, sandbox, self._options, self._restrictions)
            return self._planner

    def _take_reports(self) -> list[str]:
        return self._planner.guard.take_reports() if self._planner else []

    def problems(self) -> list[str]:
        found = [f"The sandbox {name} is not used: {why}." for name, why in self.runner.passed_over().items()]
        planner = self._current_planner()
        return found + planner.problems() if planner else found

    def plan(self, line: str, cwd: str, leaves_sandbox: bool) -> Command:
        """Analyse a line, and work out how it would be confined."""
        analysis = analyse(line)
        if self._dialect is script.SH and script.sh_reads_otherwise(line):
            analysis = analysis._replace(understood=False, read_only=False, shown_files=())
        if not leaves_sandbox and (planner := self._current_planner()):
            return planner.plan(line, cwd, analysis)
        is_sandbox = self._workspace.backend.is_sandbox
        if is_sandbox and self._options.readable is None:
            return Command(line, cwd, analysis, confined=True)
        gap = "nothing here can limit what commands read" if is_sandbox else "no sandbox confines commands here"
        return Command(line, cwd, analysis, confined=False, leaves_sandbox=leaves_sandbox, gap=gap)

    def current_directory(self) -> str:
        """Return the carried directory, or the root if that is no longer a folder of the workspace."""
        workspace = self._workspace
        if self.directory != ".":
            [path] = workspace.backend.resolve([posixpath.join(workspace.root, self.directory)])
            found = workspace.paths.holds(path, "enter") and workspace.backend.stat(path)
            if found and found.type == "folder":
                return path
        return workspace.root

    def start(self, start: StartOptions, command: Command, watcher: Watcher | None, ask: Ask) -> Task:
        number = next(self._numbers)
        log = f"{self._workspace.scratch()}/command-{number}.log"
        label = " ".join((start.label or command.line)[:200].split())
        initial = CommandResult(command, id=str(uuid4()), number=number, label=label, log=log)
        initial = initial._replace(root=self._workspace.root, is_monitor=start.monitor)
        planner, may_write = self._current_planner(), start.terminal or not command.analysis.read_only
        sandbox = planner.set_up(command, may_write) if planner else SandboxSetup()
        task = Task(initial, sandbox, self._secrets, self.tasks.changed, self._options.on_output)
        task.watcher = watcher
        try:
            rules, variables = sandbox.rules, dict(sandbox.variables)
            if rules and not rules.network:
                port = self.network.proxy_port(task, ask)
                rules = rules._replace(ports=(port, *self.network.host_ports))
                variables |= proxy_variables(port)
            spec = self._spec(start, initial, sandbox._replace(variables=variables))
            self._secrets.refresh(command.line)
            task.start(self.runner, spec, rules)
            if start.tells_pid:
                task.initial = initial._replace(number=task.process.pid)
        except BaseException:
            if hasattr(task, "process"):
                task.stop("cancelled")
            sandbox.on_end()
            raise
        return task

    def _spec(self, start: StartOptions, initial: CommandResult, sandbox: SandboxSetup) -> Spec:
        command = initial.command
        profile = self._read_profile(sandbox.profile_rules) if start.profile else ShellProfile()
        variables = self._variables(profile, sandbox)
        restores = start.carry == "everything" and self._carried
        setup = self._dialect.saving(start.carry, command.line, f"{initial.log}.state")
        setup += script.restoring(self._carried, variables) if restores else profile.definitions
        argv, stdin = self._dialect.invocation(command.line, setup, start.terminal)
        return Spec(argv, command.cwd, variables, False, stdin, start.terminal, start.split)

    def carry_over(self, start: StartOptions, task: Task, result: CommandResult) -> CommandResult:
        """Take up what an ended command's shell left, and say so if any of it is lost."""
        path = f"{result.log}.state"
        if not self._dialect.saving(start.carry, result.command.line, path):
            return result
        saved = self._take(path).split("\0")
        if result.stopped or (result.status and start.carry == "directory"):
            return result
        is_saved = len(saved) == 3
        directory = saved[0].removesuffix("\n") if is_saved else task.printed_directory
        if directory is None:
            before = self.current_directory()
            return result.with_note(f"The shell did not tell where it ended, so the next command starts in {before}.")
        if start.carry == "everything" and is_saved:
            self._carried = saved[1]
        elif start.carry == "everything":
            result = result.with_note("The temporary folder is full, so this command's variables do not carry over.")
        is_inside = self._workspace.paths.holds(directory, "enter")
        self.directory = self._workspace.paths.name(directory) if is_inside else "."
        return result._replace(left_workspace=not is_inside)

    def notices(self, check_events: Callable[[Command, str], str]) -> list[Notice]:
        notices = list(self.tasks.notices(check_events))
        news = [*self.network.news(), *self._take_reports()]
        return notices + [Notice("", "sandbox", reminder(sentence)) for sentence in news]

    def restart(self) -> None:
        self.directory, self._carried = ".", ""

    def close(self) -> None:
        for task in self.tasks.running():
            task.expect_end("cancelled")
        self.runner.close()
        self.network.close()
        self._take_reports()  # This puts back what the last processes changed.

    def _take(self, path: str) -> str:
        file = None
        with suppress(OSError, Conflict):
            if file := self._workspace.backend.load(path, _MAX_STATE_BYTES):
                self._workspace.backend.commit([Change(path, path, file, None)])
        return file.data.decode(errors="surrogateescape") if file else ""

    def _read_profile(self, rules: SandboxRules | None) -> ShellProfile:
        home = self._workspace.paths.home
        with self._lock:
            if home and self._profile is None:
                inherited = inheritable(self.runner.environment(), self._options.pass_env)
                self._profile = read_profile(lambda spec: self.runner.spawn(spec, rules), home, inherited | QUIET)
            return self._profile or ShellProfile()

    def _variables(self, profile: ShellProfile, sandbox: SandboxSetup) -> dict[str, str]:
        variables = inheritable(profile.beneath(self.runner.environment()), self._options.pass_env)
        for name in self._restrictions.withheld_variables():
            variables.pop(name, None)
        variables |= QUIET
        if sandbox.rules:
            variables = self._installed | variables | cache_variables(variables, f"{self._workspace.scratch()}/cache")
        variables |= {**sandbox.variables, **self._options.env}
        if self._programs:
            variables["PATH"] = f"{variables.get('PATH', '/usr/local/bin:/usr/bin:/bin')}:{self._programs}"
        return variables

    @cached_property
    def _installed(self) -> dict[str, str]:
        return installed_in_cache(self.runner.environment())

    @cached_property
    def _programs(self) -> str | None:
        """A folder that holds only `apply_patch`: the rest of our installation does not belong on PATH."""
        program = self.runner.own_program("apply_patch")
        if program is None:
            return None
        folder = f"{self._workspace.scratch()}/bin"
        link = File(program.encode(errors="surrogateescape"), is_link=True)
        with suppress(Conflict):  # Another thread was first.
            self._workspace.backend.commit([Change(f"{folder}/apply_patch", "apply_patch", None, link)])
        return folder
