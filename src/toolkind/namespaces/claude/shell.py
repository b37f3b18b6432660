"""The shell, whose directory carries over, and stopping its tasks."""

import re

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.follow_task import Stopped, StopTask
from toolkind.actions.run_command import RunCommand
from toolkind.commands.command import CommandResult
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import log_of, remarks, size
from toolkind.tools.schema import Hidden
from toolkind.tools.tool import Names, Reply, ToolClass, declare

_DEFAULT_TIMEOUT_MS = 120_000
_MAX_TIMEOUT_MS = 600_000
_MAX_CHARS = 30_000
_MAX_FAILURE_CHARS = 10_000
_PREVIEW_BYTES = 2048
# These programs exit with 1 to give an answer, such as "no match", and not because they failed.
_ONE_IS_AN_ANSWER = {("grep",), ("rg",), ("diff",), ("find",), ("test",), ("[",), ("git", "diff"), ("git", "grep")}


@declare(
    "Bash",
    ToolKind.EXECUTE,
    "Run a bash command, with no input and no terminal. The directory carries over to the next call if the command "
    "succeeds inside the workspace; variables do not. To read files, prefer {read}. To edit them, prefer {edit}.\n"
    "- At {timeout} the command is not killed. It moves to the background, and you get its id and output file.\n"
    "- Set {run_in_background} for a server or a long job, with no `&`. See its output with {read}. End it with "
    "{kill_task_action}.\n"
    f"- stdout and stderr come together. Over {_MAX_CHARS:,} characters ({_MAX_FAILURE_CHARS:,} after a failure) you "
    "get both ends, and a file with the rest.\n"
    "- {sandbox_limits} Set {dangerouslyDisableSandbox} only after it has refused a command.\n"
    "- Commit, push or rewrite history only when the user asks.",
    from_shell=True,
    spells={RunCommand: lambda run: {"dangerouslyDisableSandbox": run.leaves_sandbox or None}},
)
class Bash(ToolClass):
    command: str
    timeout: float | None = Field(
        None, ge=0, description=f"In milliseconds: default {_DEFAULT_TIMEOUT_MS}, at most {_MAX_TIMEOUT_MS}."
    )
    description: str | None = Field(None, description="What it does, in a few words.")
    run_in_background: bool = False
    leaves_sandbox: bool = Field(
        False, alias="dangerouslyDisableSandbox", description="Ask the user to run it outside the sandbox."
    )
    workdir: Hidden[str | None] = None  # Other shells have it. Ignoring it would run the command in a wrong folder.

    def action(self) -> Action[CommandResult]:
        wait = min(self.timeout or _DEFAULT_TIMEOUT_MS, _MAX_TIMEOUT_MS) / 1000
        return RunCommand(
            self.command,
            self.workdir,
            wait=0 if self.run_in_background else wait,
            label=self.description or "",
            carry="directory",
            leaves_sandbox=self.leaves_sandbox,
            keep_log_over=_MAX_FAILURE_CHARS,
        ).action()

    def render(self, result: CommandResult, names: Names) -> Reply:
        has_failed = _has_failed(result)
        task = f"with ID: {result.id}. Output is being written to: {result.log}"
        if result.status is None and self.run_in_background:
            parts = [f"Command running in background {task}"]
        elif result.status is None:
            moved = f"Command still running after {result.seconds:.0f}s, moved to the background {task}"
            parts = [_both_ends(result), moved]
        elif has_failed:
            parts = [f"Exit code {result.exit_code}", _both_ends(result)]
        else:
            parts = [_whole_or_saved(result)]
        if result.left_workspace:
            parts.append(f"Shell cwd was reset to {result.root}")
        text = "\n".join(filter(None, parts)) or f"({names['execute']} completed with no output)"
        return Reply(text + remarks(result, names["dangerouslyDisableSandbox"]), has_failed)


def _has_failed(result: CommandResult) -> bool:
    program = result.command.analysis.last_program
    is_answer = result.status == 1 and not _ONE_IS_AN_ANSWER.isdisjoint([program[:1], program[:2]])
    return bool(result.stopped or (result.status and not is_answer))


def _trimmed(text: str) -> str:
    return re.sub(r"\A\s*\n", "", text.rstrip())


def _both_ends(result: CommandResult) -> str:
    head, tail, omitted = result.output.by_chars(_MAX_FAILURE_CHARS // 2, _MAX_FAILURE_CHARS // 2)
    if not omitted:
        return _trimmed(head)
    ends = _trimmed(f"{head}\n\n... [{omitted} characters truncated] ...\n\n{tail}")
    return f"{ends}\n\nFull output saved to: {log_of(result)}"


def _whole_or_saved(result: CommandResult) -> str:
    text, _, omitted = result.output.by_chars(_MAX_CHARS, 0)
    if not omitted:
        return _trimmed(text)
    head, tail, _ = result.output.by_bytes(_PREVIEW_BYTES, _PREVIEW_BYTES)
    extent = f"first and last {_PREVIEW_BYTES >> 10} KB"
    return persisted_output(result.output.size, log_of(result), extent, f"{head}\n...\n{tail.rstrip()}")


def persisted_output(total_bytes: int, path: str, extent: str, preview: str) -> str:
    """The notice that stands in for an output that was saved. `extent` says which part of it the preview is."""
    return (
        f"<persisted-output>\nOutput too large ({size(total_bytes)}). Full output saved to: {path}\n\n"
        f"Preview ({extent}):\n{preview}\n</persisted-output>"
    )


@declare("TaskStop", ToolKind.KILL_TASK_ACTION, "End a background command and all that it started.")
class TaskStop(ToolClass):
    task_id: str | None = None
    shell_id: str | None = Field(None, description="An older name for task_id.")

    def action(self) -> StopTask:
        name = (self.task_id or self.shell_id or "").strip()
        if not name:
            raise Failure("bad_arguments", "No task was named.", "Give its id as {task_id}.")
        return StopTask(name)

    def render(self, stopped: Stopped, _: Names) -> str:
        result = stopped.result
        if stopped.was_running:
            return f"Successfully stopped task: {result.id} ({result.label})"
        return f"Task {result.id} ({result.label}) had already ended, with exit code {result.exit_code}."


TOOLS = (Bash.tool, TaskStop.tool)
