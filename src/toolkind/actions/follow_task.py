"""Look at, wait for, type to and stop the commands that went on in the background."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.errors import Failure
from toolkind.shell import analyse

if TYPE_CHECKING:
    from toolkind.actions.context import Context
    from toolkind.commands.command import CommandResult
    from toolkind.commands.task import Task
    from toolkind.workspace.paths import Place, Target

_INTERRUPT = "\x03"
_END_OF_INPUT = "\x04"


def _waiting_for(tasks: Iterable[Task]) -> Effects:
    running = (task for task in tasks if task.status is None)
    return Effects(awaits_writer=any(not task.initial.command.analysis.read_only for task in running))


class AwaitTasks(NamedTuple):
    """Gives each task by its id, or None for an unknown one. That is a failure only if it is alone."""

    ids: Sequence[str]
    wait: float = 0
    for_any: bool = False

    def targets(self) -> Sequence[Target]:
        return []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[dict[str, CommandResult | None]]:
        tasks = context.commands.shell().tasks
        found = {name: tasks.find(name) if len(self.ids) > 1 else tasks.get(name) for name in self.ids}

        def run() -> dict[str, CommandResult | None]:
            if known := [task for task in found.values() if task]:
                for task in known:
                    task.watcher = context.call.output
                tasks.wait(known, self.wait, any if self.for_any else all)
            return {name: tasks.report(task) if task else None for name, task in found.items()}

        return Plan(_waiting_for(filter(None, found.values())) if self.wait else Effects(), run)


class ListTasks(NamedTuple):
    """Gives the commands that went to the background, the oldest first."""

    def targets(self) -> Sequence[Target]:
        return []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[list[CommandResult]]:
        tasks = context.commands.shell().tasks
        return Plan(Effects(), lambda: [tasks.report(task) for task in tasks.listed()])


class Stopped(NamedTuple):
    result: CommandResult
    was_running: bool


class StopTask(NamedTuple):
    id: str

    def targets(self) -> Sequence[Target]:
        return []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Stopped]:
        tasks = context.commands.shell().tasks
        task = tasks.get(self.id)

        def run() -> Stopped:
            was_running = task.stop("cancelled")
            return Stopped(tasks.report(task), was_running)

        return Plan(Effects(), run)


class TypeInto(NamedTuple):
    """Type on a task's terminal, wait, and give the output that is new. Once its end is told, the id is spent."""

    id: str
    text: str
    wait: float

    def targets(self) -> Sequence[Target]:
        return []

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[CommandResult]:
        tasks = context.commands.shell().tasks
        task = tasks.get(self.id)
        if not task.has_terminal and self.text not in ("", _INTERRUPT):
            problem = "This command has no terminal, so its input is closed."
            raise Failure("bad_arguments", problem, "Start it again with tty set to true.")

        def run() -> CommandResult:
            began = time.monotonic()
            task.watcher = context.call.output
            if task.has_terminal:
                task.process.write(self.text.encode(errors="replace"))
            elif self.text:
                task.process.interrupt()
            tasks.wait([task], self.wait, all)
            result = tasks.report(task, only_unread=True)
            if result.status is not None:
                task.drop_output()
            return result._replace(seconds=time.monotonic() - began)

        if not self.text.strip(_INTERRUPT + _END_OF_INPUT):
            return Plan(_waiting_for([task]), run)
        # A shell may be listening, so the text is judged as a command, confined as that task is.
        analysis = analyse(self.text)._replace(read_only=False)
        command = task.initial.command._replace(line=self.text, analysis=analysis, questions=())
        return Plan(Effects(commands=(command,)), run)
