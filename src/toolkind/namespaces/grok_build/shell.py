"""The shell, and its background tasks."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.follow_task import AwaitTasks, Stopped, StopTask
from toolkind.actions.run_command import MAX_LIFE_SECONDS, RunCommand
from toolkind.commands.command import CommandResult
from toolkind.commands.monitor import FLOOD_SECONDS, LINE_BYTES
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import PREFER_FILE_TOOLS, log_of, remarks, size
from toolkind.text.tags import reminder
from toolkind.text.truncate import without_controls, wrapped
from toolkind.tools.schema import Expected, Hidden, Nullable
from toolkind.tools.tool import Names, Reply, ToolClass, declare

MAX_CHARS = 20_000
FOREGROUND_SECONDS = 15
_DEFAULT_TIMEOUT_MS = 120_000
_MAX_LIFE_MS = MAX_LIFE_SECONDS * 1000
_MAX_WAIT_MS = 3_600_000
_DEFAULT_WAIT_MS = 30_000
_MAX_IDS = 20
_WIDTH = 2000

Milliseconds = Nullable[Annotated[int, Field(ge=0)]]
Found = Mapping[str, CommandResult | None]


@declare(
    "run_terminal_command",
    ToolKind.EXECUTE,
    "Run a bash command. Each call is a new shell in the workspace's root, with no input and no terminal: "
    f"cd and variables do not last. {PREFER_FILE_TOOLS}\n"
    f"- A command that still runs after {{timeout}} or {FOREGROUND_SECONDS} s, whichever is sooner, is not killed. "
    "It goes on as a background task. Wait for it with {background_task_action}. End it with {kill_task_action}.\n"
    "- Set {background} for a server or a long job, with no `&`. A {timeout} that you give then kills it; "
    f"otherwise it may run for {MAX_LIFE_SECONDS // 3600} hours.\n"
    f"- stdout and stderr come together. Over {MAX_CHARS:,} characters you get both ends, and a file with the rest.\n"
    "- {sandbox_limits}",
    spells={RunCommand: lambda run: {"description": run.label or "Run a command"}},
)
class Run(ToolClass):
    command: str
    timeout: Milliseconds = Field(_DEFAULT_TIMEOUT_MS, description="In milliseconds.")
    description: Expected[str] = Field("", description="What it is for, in a few words.")
    workdir: Hidden[str | None] = None  # Other shells have it. Ignoring it would run the command in a wrong folder.
    background: bool = False

    def action(self) -> Action[CommandResult]:
        run = RunCommand(self.command, self.workdir, label=self.description, keep_log_over=MAX_CHARS)
        if not self.background:
            wait = min(self.timeout or _DEFAULT_TIMEOUT_MS, FOREGROUND_SECONDS * 1000)
            return run._replace(wait=wait / 1000).action()
        given = self.timeout if "timeout" in self.model_fields_set else None
        return run._replace(wait=0, limit=min(given or _MAX_LIFE_MS, _MAX_LIFE_MS) / 1000).action()

    def render(self, result: CommandResult, names: Names) -> str | Reply:
        if result.status is None:
            return self._task_notice(result, names)
        output, note = _shown_output(result)
        is_killed = bool(result.stopped) or result.status < 0
        cause = result.stopped or f"signal {-result.status}"
        status = f"killed ({cause})" if is_killed else result.status
        return Reply(self.report(f"{status}{note}", output, result.root) + remarks(result), is_killed)

    def report(self, status: str, output: str, root: str) -> str:
        """Word a command that has ended. The concise namespace has other words."""
        return f"exit: {status}\n{wrapped(output, _WIDTH)}"

    def _task_notice(self, result: CommandResult, names: Names) -> str:
        summary = f'Command "{result.label}" moved to the background after {result.seconds:.1f}s and is still running'
        if self.background:
            summary = f"Background task {result.id} started"
        text = (
            f"<task-id>{result.id}</task-id>\n<task-type>bash</task-type>\n<output-file>{result.log}</output-file>\n"
            f"<status>running</status>\n<summary>{summary}</summary>\n"
            f'Use {names["background_task_action"]} with task_ids=["{result.id}"] when you need the output.'
        )
        others = "".join(f"\n- {other.id} ({other.seconds:.0f}s): {other.label}" for other in result.others)
        return f"{text}\n\n{reminder('Also running:' + others)}" if others else text


def _shown_output(result: CommandResult) -> tuple[str, str]:
    """The output, and the note that says how it was cut."""
    head, tail, omitted = result.output.by_chars(MAX_CHARS // 2, MAX_CHARS // 2)
    if not omitted:
        return without_controls(head), ""
    sizes = f"{size(result.output.size - omitted)} of {size(result.output.size)}"
    text = f"{head.rstrip()}\n\n... (output truncated) ...\n\n{tail.lstrip()}"
    return without_controls(text), f" [truncated: showing first/last {sizes} - full output at: {log_of(result)}]"


@declare(
    "get_command_or_subagent_output",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Get the status of background tasks, and their output from the start. It answers at once, or with {timeout_ms} "
    "waits until all have ended: prefer that to polling. A wait that runs out kills nothing.",
    read_only=True,
)
class GetOutput(ToolClass):
    task_ids: list[str] = Field([], description=f"1 to {_MAX_IDS} ids.")
    timeout_ms: Milliseconds = Field(None, description=f"Wait up to this long, at most {_MAX_WAIT_MS}.")

    def action(self) -> AwaitTasks:
        return _await(self.task_ids, self.timeout_ms or 0)

    def render(self, found: Found, names: Names) -> str:
        result, *others = found.values()
        if result is None or others:
            return _several_tasks(found, "wait_all" if self.timeout_ms else "poll", names)
        output = _task_output(result, names)
        if result.status is None:
            waited = f" after a wait of {min(self.timeout_ms, _MAX_WAIT_MS) / 1000:g}s" if self.timeout_ms else ""
            output += f"\n\nThe task is still running{waited}. To wait for its end, pass a {names['timeout_ms']}."
        return (
            f"=== Task {result.id} ===\n{_task_command(result)}\nStatus: {_task_status(result)}\n"
            f"{_task_ending(result)}\nOutput File: {log_of(result)}\n\n=== Output ===\n{output or '(no output)'}"
        )


@declare(
    "wait_commands_or_subagents",
    ToolKind.WAIT_TASKS_ACTION,
    "Wait until all, or any one, of some background tasks have ended, and get the status and output of each.",
    read_only=True,
)
class Wait(ToolClass):
    task_ids: list[str] = Field(description=f"1 to {_MAX_IDS} ids.")
    mode: Expected[Literal["wait_all", "wait_any"]] = "wait_all"
    timeout_ms: Milliseconds = _DEFAULT_WAIT_MS

    def action(self) -> AwaitTasks:
        return _await(self.task_ids, self.timeout_ms or _DEFAULT_WAIT_MS, self.mode == "wait_any")

    def render(self, found: Found, names: Names) -> str:
        return _several_tasks(found, self.mode, names)


def _await(given: Sequence[str], milliseconds: int, for_any: bool = False) -> AwaitTasks:
    ids = list(dict.fromkeys(filter(None, map(str.strip, given))))
    if not 1 <= len(ids) <= _MAX_IDS:
        raise Failure("bad_arguments", f"{len(ids)} ids were given.", f"Give 1 to {_MAX_IDS} in {{task_ids}}.")
    return AwaitTasks(ids, min(milliseconds, _MAX_WAIT_MS) / 1000, for_any)


def _several_tasks(found: Found, mode: str, names: Names) -> str:
    parts = [f"=== Multi-wait ({mode}) ==="]
    for name, result in found.items():
        if result is None:
            parts.append(f"--- Task {name} [not_found] ---\nCommand: \nDuration: 0.00s\nTask {name} not found.")
        else:
            parts += [f"--- Task {name} [{_task_status(result)}] ---", _task_command(result), _task_ending(result)]
            if output := _task_output(result, names):
                parts.append(output)
    ended = sum(result is not None and result.status is not None for result in found.values())
    return "\n".join([*parts, f"\n{ended}/{len(found)} tasks completed ({mode})"])


def _task_status(result: CommandResult) -> str:
    if result.stopped:
        return "timed_out" if result.stopped == "timeout" else "cancelled"
    if result.status is None:
        return "running"
    return "failed" if result.status else "completed"


def _task_command(result: CommandResult) -> str:
    return f"Command: [monitor] {result.label}" if result.is_monitor else f"Command: {result.command.line}"


def _task_ending(result: CommandResult) -> str:
    duration = f"Duration: {result.seconds:.2f}s"
    if result.status is None or result.stopped:
        return duration
    return f"{duration}\nExit Code: {result.exit_code}"


def _task_output(result: CommandResult, names: Names) -> str:
    output, note = _shown_output(result)
    cut = names.fill("\n[truncated - use {read} on output_file for full content]") if note else ""
    return wrapped(output, _WIDTH) + cut + remarks(result)


@declare(
    "kill_command_or_subagent",
    ToolKind.KILL_TASK_ACTION,
    "End a background task and all that it started. Its output can still be fetched.",
)
class Kill(ToolClass):
    task_id: str

    def action(self) -> StopTask:
        return StopTask(self.task_id.strip())

    def render(self, stopped: Stopped, _: Names) -> str:
        if stopped.was_running:
            return "killed: Task was terminated successfully"
        return "already_exited: Task had already completed"


@declare(
    "monitor",
    ToolKind.MONITOR,
    "Run a command in the background, and get each line that it prints as an event between your calls. "
    f"Print only what matters (`grep --line-buffered`): lines are cut at {LINE_BYTES} bytes, and a flood of "
    f"{FLOOD_SECONDS} s kills it. End it with {{kill_task_action}}.",
)
class Monitor(ToolClass):
    command: str
    description: Expected[str] = ""
    timeout_ms: Milliseconds = _MAX_LIFE_MS
    persistent: bool = Field(False, description="No time limit.")

    def action(self) -> Action[CommandResult]:
        milliseconds = self.timeout_ms or _MAX_LIFE_MS
        if milliseconds > _MAX_LIFE_MS and not self.persistent:
            problem = f"A monitor may run for at most {_MAX_LIFE_MS} ms."
            raise Failure("bad_arguments", problem, "Lower {timeout_ms}, or set {persistent}.")
        limit = None if self.persistent else milliseconds / 1000
        return RunCommand(self.command, wait=0, limit=limit, label=self.description, monitor=True).action()

    def render(self, result: CommandResult, names: Names) -> str:
        if result.was_patch:
            return _shown_output(result)[0]
        life = "persistent" if self.persistent else f"timeout {self.timeout_ms or _MAX_LIFE_MS}ms"
        advice = names.fill("Its lines will come to you as events, so do not poll. End it with {kill_task_action}.")
        return f"Monitor started (task {result.id}, {life}).\n{advice}"


TOOLS = (Run.tool, GetOutput.tool, Wait.tool, Kill.tool, Monitor.tool)
