"""The shell, which has no background."""

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.run_command import RunCommand
from toolkind.commands.task import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.shell import SANDBOX_RULE, log_of, remarks
from toolkind.tools.schema import Hidden, Parameters
from toolkind.tools.tool import Names, Reply, Tool

_DEFAULT_TIMEOUT_MS = 120_000
_MAX_TIMEOUT_MS = 2**53 - 1
_MAX_LINES = 2000
_MAX_KB = 50


class BashParameters(Parameters):
    command: str
    timeout: int = Field(_DEFAULT_TIMEOUT_MS, gt=0, le=_MAX_TIMEOUT_MS, description="In milliseconds.")
    workdir: str | None = Field(None, description="Where to run, in place of a cd. Default: the workspace's root.")
    description: Hidden[str] = ""


def _action(arguments: BashParameters) -> Action[CommandResult]:
    # As few bytes as that can be too many lines.
    run = RunCommand(arguments.command, arguments.workdir, limit=arguments.timeout / 1000, keep_log_over=_MAX_LINES)
    return run._replace(label=arguments.description).action()


def _render(arguments: BashParameters, ran: CommandResult, names: Names) -> Reply:
    text, tail, omitted = ran.output.last_lines(_MAX_LINES, _MAX_KB << 10)
    if omitted:
        text = f"...output truncated...\n\nFull output saved to: {log_of(ran)}\n\n{tail}"
    about = f"Exit code: {ran.exit_code}" if ran.status else ""
    if ran.stopped == "timeout":
        about = (
            f"The command was killed at its limit of {arguments.timeout} ms. A larger {names['timeout']} gives more."
        )
    metadata = f"\n\n<shell_metadata>\n{about}\n</shell_metadata>" if about else ""
    return Reply(f"{text or '(no output)'}{metadata}{remarks(ran)}", is_error=bool(ran.stopped))


BASH = Tool(
    "bash",
    ToolKind.EXECUTE,
    "Run a bash command. Each call is a new shell with no input and no terminal: cd and variables do not last. "
    "To read files, prefer {read}. To search them, prefer {search}. To edit them, prefer {edit}.\n"
    "- At {timeout} the command is killed, with all that it started. Start a server with `&` and its output "
    "redirected to a file; it then runs until the session ends.\n"
    f"- stdout and stderr come together, then the exit code unless it is 0. Over {_MAX_LINES:,} lines or {_MAX_KB} KB "
    "you get the end, and a file with the rest, so there is no need for head or tail.\n"
    f"- {SANDBOX_RULE}\n"
    "- Commit, push or rewrite history only when the user asks.",
    BashParameters,
    _action,
    _render,
)

TOOLS = (BASH,)
