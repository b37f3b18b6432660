"""The shell, and its background tasks."""

from dataclasses import replace

from toolkind.commands.task import CommandResult
from toolkind.kinds import ToolKind
from toolkind.namespaces.grok_build import shell
from toolkind.namespaces.shared.shell import SANDBOX_RULE, remarks
from toolkind.tools.tool import Names, Reply, Tool


class RunParameters(shell.ShellParameters):
    is_background: bool = False


def _render_run(arguments: RunParameters, result: CommandResult, names: Names) -> str | Reply:
    if result.status is None:
        return shell.task_notice(result, arguments.is_background, names)
    output, note = shell.shown_output(result)
    text = (
        f"Exit code: {shell.exit_status(result)}{note}\n\nCommand output:\n\n```\n{output}\n```\n\n"
        f"Command completed.\n\nThe next call gets a new shell.\n\nIt will start in {result.root}.{remarks(result)}"
    )
    return Reply(text, shell.is_killed(result))


RUN_TERMINAL_CMD = Tool(
    "run_terminal_cmd",
    ToolKind.EXECUTE,
    "Run a command in a new bash at the workspace's root, with no input. "
    f"After {{timeout}} or {shell.FOREGROUND_SECONDS} s it goes on as a background task. "
    "With {is_background} it starts as one, and a given {timeout} kills it. "
    f"Output over {shell.MAX_CHARS:,} characters is cut and saved. {SANDBOX_RULE}",
    RunParameters,
    lambda arguments: shell.shell_action(arguments, arguments.is_background),
    _render_run,
    spells=shell.RUN_TERMINAL_COMMAND.spells,
)

TOOLS = (
    RUN_TERMINAL_CMD,
    replace(shell.GET_OUTPUT, description="Get background tasks' status and output. {timeout_ms} waits for their end."),
    replace(shell.KILL, description="End a background task."),
    shell.MONITOR,
)
