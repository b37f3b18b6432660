"""The shell, whose background commands go by their process ids."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.follow_task import AwaitTasks, ListTasks
from toolkind.actions.run_command import RunCommand
from toolkind.commands.command import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import MAX_BYTES, untrusted
from toolkind.namespaces.shared.shell import FRESH_SHELL, log_of, remarks
from toolkind.tools.tool import Names, Reply, ToolClass, declare

_QUIET_SECONDS = 300
_HEAD_CHARS, _TAIL_CHARS = 8000, 32_000
_MAX_DELAY_MS = 600_000


def _seconds(delay_ms: int) -> float:
    return min(max(delay_ms, 0), _MAX_DELAY_MS) / 1000


@declare(
    "run_shell_command",
    ToolKind.EXECUTE,
    f"{FRESH_SHELL}\n"
    f"- A command that prints nothing for {_QUIET_SECONDS} seconds is killed.\n"
    "- Set {is_background} for a server or a long job, with no `&`. You get its PID; end it with `kill -- -PID`.\n"
    f"- stdout and stderr come together, then the exit code unless it is 0. Over {_HEAD_CHARS + _TAIL_CHARS:,} "
    "characters you get both ends, and a file with the rest.\n"
    "- {sandbox_limits}",
    spells={RunCommand: lambda run: {"dir_path": run.folder}},
)
class Run(ToolClass):
    command: str
    description: str | None = Field(None, description="What it does, in a few words.")
    dir_path: str | None = Field(None, description="Where to run, inside the workspace. Default: its root.")
    is_background: bool = False
    delay_ms: int = Field(200, description="How long to watch a background command before answering.")

    def action(self) -> Action[CommandResult]:
        label = self.description or ""
        run = RunCommand(self.command, self.dir_path, label=label, keep_log_over=_HEAD_CHARS + _TAIL_CHARS)
        if self.is_background:
            return run._replace(wait=_seconds(self.delay_ms), tells_pid=True).action()
        return run._replace(quiet_limit=_QUIET_SECONDS).action()

    def render(self, result: CommandResult, names: Names) -> Reply:
        if result.status is None:
            hint = names.fill(" See its output with {background_task_action}.")
            return Reply(untrusted(f"Command moved to background (PID: {result.number}).{hint}"))
        output, tail, omitted = result.output.by_chars(_HEAD_CHARS, _TAIL_CHARS)
        header = ""
        if omitted:
            output += f"\n\n... [{omitted:,} characters omitted] ...\n\n{tail}"
            header = (
                f"Output too large. Showing first {_HEAD_CHARS:,} and last {_TAIL_CHARS:,} characters. "
                f"For full output see: {log_of(result)}\n"
            )
        lines = [f"Output: {output.strip() or '(empty)'}"]
        if result.stopped == "timeout":
            lines.insert(0, f"The command was killed at its limit, which is {_QUIET_SECONDS} seconds without output.")
        elif result.status:
            lines.append(f"Exit Code: {result.status}" if result.status > 0 else f"Signal: {-result.status}")
        return Reply(header + untrusted("\n".join(lines)) + remarks(result), is_error=bool(result.stopped))


@declare(
    "read_background_output",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Show the last lines that a background command has printed.",
    read_only=True,
)
class ReadOutput(ToolClass):
    pid: int
    lines: int = Field(100, ge=1, description="How many of the last lines.")
    delay_ms: int = Field(0, description="How long to wait first, unless it ends sooner.")

    def action(self) -> AwaitTasks:
        return AwaitTasks([str(self.pid)], _seconds(self.delay_ms))

    def render(self, found: Mapping[str, CommandResult | None], _: Names) -> str:
        (result,) = filter(None, found.values())
        whole, tail, omitted = result.output.last_lines(self.lines, MAX_BYTES)
        text = (tail if omitted else whole).removesuffix("\n")
        if omitted:
            shown = text.count("\n") + 1
            return f"Showing last {shown} of {result.output.lines} lines:\n{text}{remarks(result)}"
        return f"Full Log Output:\n{text}{remarks(result)}" if text else "Log is empty."


@declare(
    "list_background_processes",
    ToolKind.BACKGROUND_TASK_ACTION,
    "List the background commands, each with its PID and whether it still runs.",
    read_only=True,
)
class ListProcesses(ToolClass):
    def action(self) -> ListTasks:
        return ListTasks()

    def render(self, results: Sequence[CommandResult], _: Names) -> str:
        return "\n".join(map(_process_line, results)) or "No background processes found."


def _process_line(result: CommandResult) -> str:
    if result.status is None:
        return f"- [PID {result.number}] RUNNING: `{result.command.line}`"
    return f"- [PID {result.number}] EXITED: `{result.command.line}` (Exit Code: {result.exit_code})"


TOOLS = (Run.tool, ReadOutput.tool, ListProcesses.tool)
