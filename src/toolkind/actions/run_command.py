"""Run a command line."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from toolkind.actions.base import Action, Effects, Plan
from toolkind.commands.command import Carry, Command, CommandResult, StartOptions
from toolkind.concurrency import Cancelled
from toolkind.errors import Failure
from toolkind.shell import analyse, patch_invocation
from toolkind.text.truncate import Output
from toolkind.workspace.paths import Place, Target

if TYPE_CHECKING:
    from toolkind.actions.context import Context
    from toolkind.actions.patch import ApplyPatch
    from toolkind.commands.shell import Shell
    from toolkind.commands.task import Task
    from toolkind.workspace.workspace import Workspace

MAX_LINE_CHARS = 4 << 20
MAX_LIFE_SECONDS = 36_000

_BASH_NAMES = ("bash", "/bin/bash", "/usr/bin/bash")


class RunCommand(NamedTuple):
    """Run a command line in a shell."""

    line: str
    """The command line."""
    folder: str | None = None
    """The folder to run it in, if not the usual one."""
    wait: float | None = None
    """The seconds after which the call answers and the command goes on as a task. None waits for its end."""
    limit: float | None = MAX_LIFE_SECONDS
    """The seconds after which it is killed."""
    label: str = ""
    """The model's description of it."""
    carry: Carry = "nothing"
    """What it takes over from the last command that carried, and leaves for the next."""
    terminal: bool = False
    """Whether it runs on a terminal that later calls can type on."""
    split: bool = False
    """Whether stderr is kept apart."""
    monitor: bool = False
    """Whether its lines become notices."""
    profile: bool = True
    """Whether the user's shell profile applies, in a session that has a home."""
    program: str | None = None
    """The shell to use in place of bash."""
    leaves_sandbox: bool = False
    """Whether the model asks to run it unconfined."""
    reason: str = ""
    """Why it should leave the sandbox, for the person who is asked."""
    keep_log_over: int = 0
    """Output of no more bytes than this is shown whole, so its log goes when the command ends."""
    quiet_limit: float | None = None
    """The seconds without output after which it is killed, while the call waits for its end."""
    tells_pid: bool = False
    """Whether the result's number is its process id."""

    def action(self) -> Action[CommandResult]:
        """What a tool should run: this, or the patch engine if the line only hands a patch to `apply_patch`."""
        if "\0" in f"{self.line}{self.program}" or len(self.line) > MAX_LINE_CHARS:
            problem = f"The command holds a NUL character, or more than {MAX_LINE_CHARS:,} characters."
            raise Failure("bad_arguments", problem)
        if self.line.lstrip().startswith("*** Begin Patch"):
            advice = "Send it to the patch tool, or as apply_patch <<'EOF', the patch, and a last line EOF."
            raise Failure("bad_arguments", "This is a patch, not a command.", advice)
        found = patch_invocation(self.line)
        if found is None:
            return self
        from toolkind.actions.patch import ApplyPatch

        folder, text = found
        folder = posixpath.normpath(posixpath.join(self.folder or ".", folder))
        return PatchCommand(self.line, ApplyPatch.parse(text, "" if folder == "." else folder))

    def targets(self) -> Sequence[Target]:
        """Name the folder that it runs in."""
        return [Target(self.folder, "enter")] if self.folder else []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[CommandResult]:
        """Analyse the line, and work out how it would be confined."""
        workspace, shell = context.workspace, context.commands.shell()
        cwd = workspace.root if self.carry == "nothing" else shell.current_directory()
        if places:
            cwd, found = places[0].real, workspace.backend.stat(places[0].real)
            if found is None or found.type != "folder":
                raise Failure("not_found", f"The working directory {places[0].given} is not an existing folder.")
        # The policy must see another program, since it could do anything with the line.
        line = self.line if self.program in (None, *_BASH_NAMES) else shlex.join([str(self.program), "-c", self.line])
        command = shell.plan(line, cwd, self.leaves_sandbox)
        shown = () if self.wait == 0 else tuple(_shown(workspace, command))
        effects = Effects(commands=(command,), detail=self.reason, shown=shown)
        return Plan(effects, partial(self._run, context, command))

    def _run(self, context: Context, command: Command) -> CommandResult:
        shell = context.commands.shell()
        if self.wait == 0:
            shell.tasks.check_room()
        carry = "nothing" if self.wait == 0 else self.carry
        options = StartOptions(self.label, carry, self.terminal, self.split, self.monitor, self.profile, self.tells_pid)
        task = shell.start(options, command, context.call.output, context.call.ask)
        if not self._await(shell, task):
            return self._hand_over(shell, task)
        result = shell.carry_over(options, task, shell.tasks.report(task))
        if task.size > self.keep_log_over:
            task.drop_output()
            shell.tasks.keep(task)
        else:
            task.process.remove_log()
        return result

    def _await(self, shell: Shell, task: Task) -> bool:
        """Wait for the task as long as the call may, and say whether it is over."""
        kills = self.limit is not None and (self.wait is None or self.limit < self.wait)
        try:
            if self.quiet_limit is None:
                shell.tasks.wait([task], self.limit if kills else self.wait, all)
            else:
                shell.tasks.wait_while_active(task, self.quiet_limit, self.limit or MAX_LIFE_SECONDS)
        except BaseException as error:
            task.stop("cancelled")
            task.process.remove_log()
            if isinstance(error, Cancelled):
                error.output = task.output_so_far()
            raise
        task.is_overdue = task.status is None and self.wait != 0 and not self.terminal
        if kills and task.status is None:
            task.stop("timeout")
        task.process.wait(0)  # This raises if the backend was lost meanwhile.
        return self.wait != 0 and task.status is not None

    def _hand_over(self, shell: Shell, task: Task) -> CommandResult:
        others = tuple(other.view() for other in shell.tasks.running())
        shell.tasks.keep(task)
        if self.limit is not None:
            task.stop_after(self.limit, "timeout")
        # Should it end just now, the next look at it will tell.
        return task.view(only_unread=self.wait != 0)._replace(status=None, stopped=None, others=others)


def _shown(workspace: Workspace, command: Command) -> Iterator[Place]:
    """The workspace's files that the command is seen to print."""
    names = command.analysis.shown_files
    paths = [posixpath.join(command.cwd, name) for name in names]
    for name, path, real in zip(names, paths, workspace.backend.resolve(paths) if paths else (), strict=True):
        with suppress(OSError):  # The command will say so itself.
            found = workspace.paths.holds(real) and workspace.backend.stat(real)
            if found and found.type == "file":
                yield Place(name, posixpath.normpath(path), real, "read")


class PatchCommand(NamedTuple):
    """A patch that came as a command, and gets the diff, policy and undo of any other."""

    line: str
    patch: ApplyPatch

    def targets(self) -> Sequence[Target]:
        return self.patch.targets()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[CommandResult]:
        root = context.workspace.root
        plan = self.patch.prepare(context, places)
        command = Command(self.line, root, analyse(""), confined=True)
        return Plan(
            plan.effects,
            lambda: CommandResult(command, 0, Output.of(plan.run().summary()), was_patch=True, root=root),
            plan.notes,
        )


class RunCommands(NamedTuple):
    """Several command lines in turn, under one decision. One that runs out of time is the last."""

    requests: Sequence[RunCommand]

    def targets(self) -> Sequence[Target]:
        return [target for action in self._actions() for target in action.targets()]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[list[CommandResult]]:
        remaining = iter(places)
        plans = [action.prepare(context, [next(remaining) for _ in action.targets()]) for action in self._actions()]

        def run() -> list[CommandResult]:
            results: list[CommandResult] = []
            for plan in plans:
                results.append(plan.run())
                if results[-1].stopped:
                    break
            return results

        effects = Effects(
            changes=tuple(change for plan in plans for change in plan.effects.changes),
            commands=tuple(command for plan in plans for command in plan.effects.commands),
            shown=tuple(place for plan in plans for place in plan.effects.shown),
        )
        return Plan(effects, run, tuple(note for plan in plans for note in plan.notes))

    def _actions(self) -> Sequence[Action[CommandResult]]:
        """Changes are made before anything runs, so among other lines a patch is left to the shell."""
        actions = [request.action() for request in self.requests]
        return actions if len(actions) == 1 else self.requests


class RestartShell(NamedTuple):
    """Forget the directory and variables that carry over."""

    def targets(self) -> Sequence[Target]:
        return []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[None]:
        return Plan(Effects(), context.commands.shell().restart)
