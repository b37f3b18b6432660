"""Anthropic's `bash`, whose directory and variables last, and the Responses API's `shell`, a new one each time."""

import json
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.run_command import RestartShell, RunCommand, RunCommands
from toolkind.commands.task import CommandResult
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import log_of, remarks, size
from toolkind.providers.base import Builtin, Json, get, text_of
from toolkind.text.truncate import Output
from toolkind.tools.result import Result
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import Names, Reply, Tool

DEFAULT_SECONDS = 120
MAX_SECONDS = 600
DEFAULT_CHARS = 30_000
MAX_CHARS = 64_000


def _shown(ran: CommandResult, output: Output, chars: int) -> str:
    """All of the output, or its two ends and a mark that says where the rest is."""
    whole, _, omitted = output.by_chars(chars, 0)
    if not omitted:
        return whole
    mark = f"\n[... cut. All {size(output.size)} are in {log_of(ran)} ...]\n"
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
    return RunCommand(
        arguments.command, limit=DEFAULT_SECONDS, carry="everything", keep_log_over=DEFAULT_CHARS
    ).action()


def _render_bash(_: BashParameters, ran: CommandResult | None, __: Names) -> str | Reply:
    if ran is None:
        return "The shell has been restarted."
    parts = [_shown(ran, ran.output, DEFAULT_CHARS).rstrip("\n")]
    if ran.stopped == "timeout":
        parts.append(f"It was killed after {DEFAULT_SECONDS} seconds. Run long jobs with `> FILE 2>&1 &`.")
    elif ran.status:
        parts.append(f"Exit code {ran.exit_code}")
    if ran.left_workspace:
        parts.append(f"The shell is back in {ran.root}, since it cannot stay outside the workspace.")
    return Reply("\n".join(filter(None, parts)) + remarks(ran), bool(ran.stopped or ran.status))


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
    """JSON, which `shell_output` reads back."""
    entries = []
    for ran in runs:
        stderr = _shown(ran, ran.errors, max(arguments.chars // 2, arguments.chars - ran.output.size))
        stdout = _shown(ran, ran.output, max(arguments.chars - len(stderr), 0))
        entries.append(_entry(stdout, stderr + remarks(ran), None if ran.stopped == "timeout" else ran.exit_code))
    return Reply(json.dumps(entries, ensure_ascii=False), any(ran.stopped or ran.status for ran in runs))


def _entry(stdout: str, stderr: str, exit_code: int | None) -> Json:
    outcome = {"type": "timeout"} if exit_code is None else {"type": "exit", "exit_code": exit_code}
    return {"stdout": stdout, "stderr": stderr, "outcome": outcome}


def shell_output(action: object, result: Result) -> Json:
    """The fields of a `shell_call_output`: one entry for each command, whether or not it ran."""
    if isinstance(result.outcome, list):
        entries, end = json.JSONDecoder().raw_decode(result.text)
        entries[-1]["stderr"] += result.text[end:]  # rule files and hooks' remarks
    else:  # it was refused, or a hook made another call of it
        entries = [_entry("", text_of(result), 1) if result.is_error else _entry(result.text, "", 0)]
    if result.is_error and isinstance(commands := get(action, "commands"), list):
        entries += [_entry("", "Error: This command was not run.", 1) for _ in commands[len(entries) :]]
    limit = get(action, "max_output_length")
    return {"output": entries} | ({"max_output_length": limit} if limit else {})


# Like Codex's shell, and unlike Claude's, it has parameters that a hook's input for Bash cannot stand in for.
_SHELL = Tool(
    "exec_command",
    ToolKind.EXECUTE,
    "",
    ShellParameters,
    _shell_action,
    _render_shell,
    wire_name="shell",
)

SHELL = Builtin(
    "shell_call",
    {"type": "shell", "environment": {"type": "local"}},
    [_SHELL],
    lambda action: (_SHELL, {field: get(action, field) for field in ShellParameters.model_fields}),
)
