"""The shell, whose commands live on as sessions."""

from math import ceil
from secrets import token_hex
from typing import Literal

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.follow_task import TypeInto
from toolkind.actions.run_command import RunCommand
from toolkind.commands.command import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import log_of, remarks
from toolkind.text.truncate import END_BYTES, Output
from toolkind.tools.schema import Amount, Count, Hidden
from toolkind.tools.tool import Names, ToolClass, declare

TOKEN_BYTES = 4
DEFAULT_TOKENS = 10_000
ESCALATION = "sandbox_permissions=require_escalated"
_MAX_TOKENS = 2 * END_BYTES // TOKEN_BYTES
_DEFAULT_YIELD_MS = 10_000
_YIELD_MS = (250, 30_000)
_POLL_MS = (5_000, 300_000)


class SessionTool(ToolClass):
    """A tool that answers with a session's new output."""

    max_output_tokens: Amount | None = Field(None, description=f"Default {DEFAULT_TOKENS}. The middle is cut.")

    @property
    def budget(self) -> int:
        """The most bytes of output to show."""
        return min(self.max_output_tokens or DEFAULT_TOKENS, _MAX_TOKENS) * TOKEN_BYTES

    def render(self, result: CommandResult, _: Names) -> str:
        output = within_budget(result.output, self.budget)
        if result.was_patch:
            return f"Wall time: 0.0000 seconds\nOutput:\nExit code: 0\nWall time: 0 seconds\nOutput:\n{output}"
        # Output within the default budget is cut only because the model asked for that, and has no log.
        if result.output.size > max(self.budget, DEFAULT_TOKENS * TOKEN_BYTES):
            output += f"\n\n[Full output saved to: {log_of(result)}]"
        is_running = result.status is None
        state = f"running with session ID {result.number}" if is_running else f"exited with code {result.exit_code}"
        return (
            f"Chunk ID: {token_hex(3)}\nWall time: {result.seconds:.4f} seconds\nProcess {state}\n"
            f"Original token count: {tokens(result.output.size)}\nOutput:\n{output}{remarks(result, ESCALATION)}"
        )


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


def _seconds(milliseconds: int, bounds: tuple[int, int]) -> float:
    return min(max(milliseconds, bounds[0]), bounds[1]) / 1000


def _spell_exec(run: RunCommand) -> dict[str, object]:
    return {
        "yield_time_ms": None if run.wait is None else round(run.wait * 1000),
        "tty": run.terminal or None,
        "shell": run.program,
        "sandbox_permissions": "require_escalated" if run.leaves_sandbox else None,
    }


@declare(
    "exec_command",
    ToolKind.EXECUTE,
    "Run a shell command. Gives its output, and a session ID if it is still running. {sandbox_limits}",
    spells={RunCommand: _spell_exec},
)
class ExecCommand(SessionTool):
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

    def action(self) -> Action[CommandResult]:
        wait = _DEFAULT_YIELD_MS if self.yield_time_ms is None else self.yield_time_ms
        return RunCommand(
            self.cmd,
            self.workdir,
            wait=_seconds(wait, _YIELD_MS),
            terminal=self.tty,
            profile=self.login,
            program=self.shell or None,
            leaves_sandbox=self.sandbox_permissions == "require_escalated",
            reason=self.justification or "",
            keep_log_over=DEFAULT_TOKENS * TOKEN_BYTES,
        ).action()


@declare(
    "write_stdin",
    ToolKind.BACKGROUND_TASK_ACTION,
    "Type to a running session, or wait for it, and get the output that is new.",
)
class WriteStdin(SessionTool):
    session_id: Count
    chars: str = Field("", description="Needs a tty, but for \\u0003, which interrupts. Empty only waits.")
    yield_time_ms: Amount | None = Field(
        None, description=f"How long to wait: {_YIELD_MS[0]} after typing, else {_POLL_MS[0]} to {_POLL_MS[1]}."
    )

    def action(self) -> TypeInto:
        wait = _seconds(self.yield_time_ms or 0, _YIELD_MS if self.chars else _POLL_MS)
        return TypeInto(str(self.session_id), self.chars, wait)


TOOLS = (ExecCommand.tool, WriteStdin.tool)
