"""The shell, whose background commands go by their process ids."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.follow_task import AwaitTasks, ListTasks
from toolkind.actions.run_command import RunCommand
from toolkind.commands.task import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import MAX_BYTES, untrusted
from toolkind.namespaces.shared.shell import PREFER_FILE_TOOLS, SANDBOX_RULE, log_of, remarks
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Reply, Tool

_QUIET_SECONDS = 300
_HEAD_CHARS, _TAIL_CHARS = 8000, 32_000
_DEFAULT_DELAY_MS = 200
_MAX_DELAY_MS = 600_000


def _seconds(delay_ms: int) -> float:
    return min(max(delay_ms, 0), _MAX_DELAY_MS) / 1000


class ShellParameters(Parameters):
    command: str
    description: str | None = Field(None, description="What it does, in a few words.")
    dir_path: str | None = Field(None, description="Where to run, inside the workspace. Default: its root.")
    is_background: bool = False
    delay_ms: int = Field(_DEFAULT_DELAY_MS, description="How long to watch a background command before answering.")


def _shell_action(arguments: ShellParameters) -> Action[CommandResult]:
    label = arguments.description or ""
    run = RunCommand(arguments.command, arguments.dir_path, label=label, keep_log_over=_HEAD_CHARS + _TAIL_CHARS)
    if arguments.is_background:
        return run._replace(wait=_seconds(arguments.delay_ms), tells_pid=True).action()
    return run._replace(quiet_limit=_QUIET_SECONDS).action()


def _render_shell(_: ShellParameters, result: CommandResult, names: Names) -> Reply:
    if result.status is None:
        hint = names.fill(" See its output with {background_task_action}.")
        return Reply(untrusted(f"Command moved to background (PID: {result.pid}).{hint}"))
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


RUN_SHELL_COMMAND = Tool(
    "run_shell_command",
    ToolKind.EXECUTE,
    "Run a bash command. Each call is a new shell with no input and no terminal: cd and variables do not last. "
    f"{PREFER_FILE_TOOLS}\n"
    f"- A command that prints nothing for {_QUIET_SECONDS} seconds is killed.\n"
    "- Set {is_background} for a server or a long job, with no `&`. You get its PID; end it with `kill -- -PID`.\n"
    f"- stdout and stderr come together, then the exit code unless it is 0. Over {_HEAD_CHARS + _TAIL_CHARS:,} "
    "characters you get both ends, and a file with the rest.\n"
    f"- {SANDBOX_RULE}",
    ShellParameters,
    _shell_action,
    _render_shell,
    spells={RunCommand: lambda run: {"dir_path": run.folder}},
)


class OutputParameters(Parameters):
    pid: int
    lines: int = Field(100, ge=1, description="How many of the last lines.")
    delay_ms: int = Field(0, description="How long to wait first, unless it ends sooner.")


def _render_output(arguments: OutputParameters, found: Mapping[str, CommandResult | None], _: Names) -> str:
    (result,) = filter(None, found.values())
    whole, tail, omitted = result.output.last_lines(arguments.lines, MAX_BYTES)
    text = (tail if omitted else whole).removesuffix("\n")
    if omitted:
        shown = text.count("\n") + 1
        return f"Showing last {shown} of {result.output.lines} lines:\n{text}{remarks(result)}"
    return f"Full Log Output:\n{text}{remarks(result)}" if text else "Log is empty."


READ_BACKGROUND_OUTPUT = Tool(
    "read_background_output",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Show the last lines that a background command has printed.",
    OutputParameters,
    lambda arguments: AwaitTasks([str(arguments.pid)], _seconds(arguments.delay_ms)),
    _render_output,
    read_only=True,
)


def _process_line(result: CommandResult) -> str:
    pid = result.pid or result.number  # One that another namespace started has no process id on record.
    if result.status is None:
        return f"- [PID {pid}] RUNNING: `{result.command.line}`"
    return f"- [PID {pid}] EXITED: `{result.command.line}` (Exit Code: {result.exit_code})"


def _render_processes(_: Parameters, results: Sequence[CommandResult], __: Names) -> str:
    return "\n".join(map(_process_line, results)) or "No background processes found."


LIST_BACKGROUND_PROCESSES = Tool(
    "list_background_processes",
    ToolKind.BACKGROUND_TASK_ACTION,
    "List the background commands, each with its PID and whether it still runs.",
    Parameters,
    lambda _: ListTasks(),
    _render_processes,
    read_only=True,
)

TOOLS = (RUN_SHELL_COMMAND, READ_BACKGROUND_OUTPUT, LIST_BACKGROUND_PROCESSES)
