"""The shell, whose commands live on as sessions."""

from math import ceil
from secrets import token_hex
from typing import Literal

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.follow_task import TypeInto
from toolkind.actions.run_command import RunCommand
from toolkind.commands.task import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import SANDBOX_RULE, log_of, remarks
from toolkind.text.truncate import END_BYTES, Output
from toolkind.tools.schema import Amount, Count, Hidden, Parameters
from toolkind.tools.tool import Names, Tool

TOKEN_BYTES = 4
DEFAULT_TOKENS = 10_000
_MAX_TOKENS = 2 * END_BYTES // TOKEN_BYTES
_DEFAULT_YIELD_MS = 10_000
_YIELD_MS = (250, 30_000)
_POLL_MS = (5_000, 300_000)
ESCALATION = "sandbox_permissions=require_escalated"


class OutputParameters(Parameters):
    max_output_tokens: Amount | None = Field(None, description=f"Default {DEFAULT_TOKENS}. The middle is cut.")

    @property
    def budget(self) -> int:
        """The most bytes of output to show."""
        return min(self.max_output_tokens or DEFAULT_TOKENS, _MAX_TOKENS) * TOKEN_BYTES


class ExecParameters(OutputParameters):
    cmd: str = Field(description="Each call is a new shell.")
    workdir: str | None = Field(None, description="Default: the workspace.")
    tty: bool = Field(False, description="Give it a terminal to type on. Otherwise its input is closed.")
    yield_time_ms: Amount | None = Field(
        None, description=f"How long to wait: default {_DEFAULT_YIELD_MS}, at most {_YIELD_MS[1]}. It kills nothing."
    )
    shell: str | None = Field(None, description="Default: bash.")
    login: bool = Field(True, description="Use the user's profile, if the host allows.")
    sandbox_permissions: Literal["use_default", "require_escalated"] = Field(
        "use_default", description="require_escalated asks the user to run it outside the sandbox."
    )
    justification: str | None = Field(None, description="Why, for that user.")
    prefix_rule: Hidden[list[str] | None] = None


def _seconds(milliseconds: int, bounds: tuple[int, int]) -> float:
    return min(max(milliseconds, bounds[0]), bounds[1]) / 1000


def _exec_action(arguments: ExecParameters) -> Action[CommandResult]:
    wait = _DEFAULT_YIELD_MS if arguments.yield_time_ms is None else arguments.yield_time_ms
    return RunCommand(
        arguments.cmd,
        arguments.workdir,
        wait=_seconds(wait, _YIELD_MS),
        terminal=arguments.tty,
        profile=arguments.login,
        program=arguments.shell or None,
        leaves_sandbox=arguments.sandbox_permissions == "require_escalated",
        reason=arguments.justification or "",
        keep_log_over=DEFAULT_TOKENS * TOKEN_BYTES,
    ).action()


def tokens(size: int) -> int:
    return ceil(size / TOKEN_BYTES)


def within_budget(output: Output, budget: int) -> str:
    """The output, without its middle if it has more bytes than the budget."""
    head, tail, omitted = output.by_bytes(budget // 2, budget // 2)
    if not omitted:
        return head
    return (
        f"Warning: truncated output (original token count: {tokens(output.size)})\n"
        f"Total output lines: {output.lines}\n\n{head}…{tokens(omitted)} tokens truncated…{tail}"
    )


def _render(arguments: OutputParameters, result: CommandResult, _: Names) -> str:
    output = within_budget(result.output, arguments.budget)
    if result.was_patch:
        return f"Wall time: 0.0000 seconds\nOutput:\nExit code: 0\nWall time: 0 seconds\nOutput:\n{output}"
    # Output within the default budget is cut only because the model asked for that, and has no log.
    if result.output.size > max(arguments.budget, DEFAULT_TOKENS * TOKEN_BYTES):
        output += f"\n\n[Full output saved to: {log_of(result)}]"
    is_running = result.status is None
    state = f"running with session ID {result.number}" if is_running else f"exited with code {result.exit_code}"
    return (
        f"Chunk ID: {token_hex(3)}\nWall time: {result.seconds:.4f} seconds\nProcess {state}\n"
        f"Original token count: {tokens(result.output.size)}\nOutput:\n{output}{remarks(result, ESCALATION)}"
    )


def _spell_exec(run: RunCommand) -> dict[str, object]:
    return {
        "yield_time_ms": None if run.wait is None else round(run.wait * 1000),
        "tty": run.terminal or None,
        "shell": run.program,
        "sandbox_permissions": "require_escalated" if run.leaves_sandbox else None,
    }


EXEC_COMMAND = Tool(
    "exec_command",
    ToolKind.EXECUTE,
    f"Run a shell command. Gives its output, and a session ID if it is still running. {SANDBOX_RULE}",
    ExecParameters,
    _exec_action,
    _render,
    spells={RunCommand: _spell_exec},
)


class StdinParameters(OutputParameters):
    session_id: Count
    chars: str = Field("", description="Needs a tty, but for \\u0003, which interrupts. Empty only waits.")
    yield_time_ms: Amount | None = Field(
        None, description=f"How long to wait: {_YIELD_MS[0]} after typing, else {_POLL_MS[0]} to {_POLL_MS[1]}."
    )


def _stdin_action(arguments: StdinParameters) -> TypeInto:
    wait = _seconds(arguments.yield_time_ms or 0, _YIELD_MS if arguments.chars else _POLL_MS)
    return TypeInto(str(arguments.session_id), arguments.chars, wait)


WRITE_STDIN = Tool(
    "write_stdin",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Type to a running session, or wait for it, and get the output that is new.",
    StdinParameters,
    _stdin_action,
    _render,
)

TOOLS = (EXEC_COMMAND, WRITE_STDIN)
