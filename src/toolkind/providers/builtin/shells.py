"""Anthropic's `bash` keeps its directory and variables. The Responses API's `shell` starts anew each time."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.run_command import RestartShell, RunCommand, RunCommands
from toolkind.commands.task import CommandResult
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import log_of, remarks, size
from toolkind.providers.base import Builtin, Json, get, present, text_of
from toolkind.text.truncate import Output
from toolkind.tools.result import Result
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Reply, Tool

DEFAULT_SECONDS = 120
MAX_SECONDS = 600
DEFAULT_CHARS = 30_000
MAX_CHARS = 64_000


def _shown(run: CommandResult, output: Output, chars: int) -> str:
    """Give all of the output, or its two ends and a mark that says where the rest is."""
    whole, _, omitted = output.by_chars(chars, 0)
    if not omitted:
        return whole
    mark = f"\n[... cut. All {size(output.size)} are in {log_of(run)} ...]\n"
    room = max(chars - len(mark), 0) // 2
    head, tail, _ = output.by_chars(room, room)
    return head + mark + tail


class BashParameters(Parameters):
    command: str | None = None
    restart: bool = False


def _bash_action(arguments: BashParameters) -> Action[CommandResult | None]:
    if arguments.restart == bool(arguments.command):
        raise Failure("bad_arguments", "Give either a command, or restart: true alone.")
    if not arguments.command:
        return RestartShell()
    run = RunCommand(arguments.command, limit=DEFAULT_SECONDS, carry="everything", keep_log_over=DEFAULT_CHARS)
    return run.action()


def _render_bash(_: BashParameters, run: CommandResult | None, __: Names) -> str | Reply:
    if run is None:
        return "The shell has been restarted."
    parts = [_shown(run, run.output, DEFAULT_CHARS).rstrip("\n")]
    if run.stopped == "timeout":
        parts.append(f"It was killed after {DEFAULT_SECONDS} seconds. Run long jobs with `> FILE 2>&1 &`.")
    elif run.status:
        parts.append(f"Exit code {run.exit_code}")
    if run.left_workspace:
        parts.append(f"The shell is back in {run.root}, since it cannot stay outside the workspace.")
    return Reply("\n".join(filter(None, parts)) + remarks(run), bool(run.stopped or run.status))


_BASH = Tool(
    "Bash", ToolKind.EXECUTE, "", BashParameters, _bash_action, _render_bash, from_shell=True, wire_name="bash"
)


BASH = Builtin(
    "bash",
    {"type": "bash_20250124", "name": "bash"},
    [_BASH],
    lambda arguments: (_BASH, arguments),
    lambda arguments: isinstance(arguments, Mapping) and arguments.keys() <= BashParameters.model_fields.keys(),
)


class ShellParameters(Parameters):
    commands: Annotated[list[str], Field(min_length=1)]
    timeout_ms: int = Field(0, ge=0)
    max_output_length: int = Field(0, ge=0)

    @property
    def chars(self) -> int:
        return min(self.max_output_length or DEFAULT_CHARS, MAX_CHARS)


def _shell_action(arguments: ShellParameters) -> RunCommands:
    limit = min(arguments.timeout_ms / 1000 or DEFAULT_SECONDS, MAX_SECONDS)
    return RunCommands(
        [RunCommand(line, limit=limit, split=True, keep_log_over=arguments.chars) for line in arguments.commands]
    )


def _render_shell(arguments: ShellParameters, runs: list[CommandResult], _: Names) -> Reply:
    return Reply(shell_text(_entries(arguments, runs)), any(run.stopped or run.status for run in runs))


def _entries(arguments: ShellParameters, runs: list[CommandResult]) -> list[Json]:
    entries = []
    for run in runs:
        stderr = _shown(run, run.errors, max(arguments.chars // 2, arguments.chars - run.output.size))
        stdout = _shown(run, run.output, max(arguments.chars - len(stderr), 0))
        entries.append(_entry(stdout, stderr + remarks(run), None if run.stopped == "timeout" else run.exit_code))
    return entries


def _entry(stdout: str, stderr: str, exit_code: int | None) -> Json:
    outcome = {"type": "timeout"} if exit_code is None else {"type": "exit", "exit_code": exit_code}
    return {"stdout": stdout, "stderr": stderr, "outcome": outcome}


def shell_text(entries: Iterable[Json]) -> str:
    """Word the entries of a `shell_call_output` as one text, for hooks, events and other APIs."""
    pieces = []
    for entry in entries:
        pieces += [entry.get("stdout"), entry.get("stderr")]
        if get(entry, "outcome", "type") == "timeout":
            pieces.append("The command ran out of time.")
        elif exit_code := get(entry, "outcome", "exit_code"):
            pieces.append(f"Exit code {exit_code}")
    return "\n".join(piece.removesuffix("\n") for piece in pieces if piece)


def shell_output(action: object, result: Result) -> Json:
    """Give the fields of a `shell_call_output`, which has an entry for each command, whether or not it ran."""
    runs = result.outcome if isinstance(result.outcome, list) else []
    entries = _entries(_SHELL.decode(action).arguments, runs) if runs else []
    text = shell_text(entries)
    if entries and result.text.startswith(text):
        entries[-1]["stderr"] += result.text.removeprefix(text)  # These are rule files and the remarks of hooks.
        filler = _entry("", "Error: This command was not run.", 1)
    else:  # The call was refused, or its text was changed, and then only that text may be sent.
        entries = [_entry("", text_of(result), 1) if result.is_error else _entry(result.text, "", 0)]
        filler = _entry("", "(See the output of the first command.)", int(result.is_error))
    if isinstance(commands := get(action, "commands"), list):
        entries += [dict(filler) for _ in commands[len(entries) :]]
    return {"output": entries, **present(max_output_length=get(action, "max_output_length"))}


# Like Codex's shell, and unlike Claude's, it has parameters that a hook's input for Bash cannot stand in for.
_SHELL = Tool("exec_command", ToolKind.EXECUTE, "", ShellParameters, _shell_action, _render_shell, wire_name="shell")

_LOCAL_SHELL = {"type": "shell", "environment": {"type": "local"}}
SHELL = Builtin("shell_call", _LOCAL_SHELL, [_SHELL], lambda sent: (_SHELL, sent))
