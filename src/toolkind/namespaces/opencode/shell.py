"""The shell, which has no background."""

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.run_command import RunCommand
from toolkind.commands.command import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import FRESH_SHELL, log_of, remarks
from toolkind.tools.schema import Hidden
from toolkind.tools.tool import Names, Reply, ToolClass, declare

_MAX_LINES = 2000
_MAX_KB = 50


@declare(
    "bash",
    ToolKind.EXECUTE,
    f"{FRESH_SHELL}\n"
    "- At {timeout} the command is killed, with all that it started. Start a server with `&` and its output "
    "redirected to a file; it then runs until the session ends.\n"
    f"- stdout and stderr come together, then the exit code unless it is 0. Over {_MAX_LINES:,} lines or {_MAX_KB} KB "
    "you get the end, and a file with the rest, so there is no need for head or tail.\n"
    "- {sandbox_limits}\n"
    "- Commit, push or rewrite history only when the user asks.",
)
class Bash(ToolClass):
    command: str
    timeout: int = Field(120_000, gt=0, le=2**53 - 1, description="In milliseconds.")
    workdir: str | None = Field(None, description="Where to run, in place of a cd. Default: the workspace's root.")
    description: Hidden[str] = ""

    def action(self) -> Action[CommandResult]:
        return RunCommand(
            self.command,
            self.workdir,
            limit=self.timeout / 1000,
            label=self.description,
            keep_log_over=_MAX_LINES,  # A line may be one byte long, so this many bytes may already be too many lines.
        ).action()

    def render(self, result: CommandResult, names: Names) -> Reply:
        text, tail, omitted = result.output.last_lines(_MAX_LINES, _MAX_KB << 10)
        if omitted:
            text = f"...output truncated...\n\nFull output saved to: {log_of(result)}\n\n{tail}"
        metadata = f"Exit code: {result.exit_code}" if result.status else ""
        if result.stopped == "timeout":
            advice = f"A larger {names['timeout']} gives more."
            metadata = f"The command was killed at its limit of {self.timeout} ms. {advice}"
        footer = f"\n\n<shell_metadata>\n{metadata}\n</shell_metadata>" if metadata else ""
        return Reply(f"{text or '(no output)'}{footer}{remarks(result)}", is_error=bool(result.stopped))


TOOLS = (Bash.tool,)
