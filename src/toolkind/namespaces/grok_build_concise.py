"""The tools of Grok Build, with shorter descriptions and replies."""

from dataclasses import replace

from pydantic import Field

from toolkind.actions.edit import Replaced
from toolkind.kinds import Namespace, ToolKind
from toolkind.namespaces.grok_build import files, services, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.namespaces.shared.wording import IN_WORKSPACE
from toolkind.tools.tool import Names, Surface, declare

_READ = replace(
    files.Read.tool,
    description=f"Read a text file (up to {files.MAX_LINES} lines, {files.MAX_TOKENS:,} tokens), image, PDF or "
    ".pptx. `N→` on the first and every tenth line is its number, not content. " + IN_WORKSPACE,
)


@declare(
    "search_replace",
    ToolKind.EDIT,
    "Replace {old_string}, quoted exactly, by {new_string}. It must match once, unless {replace_all}. "
    "An empty one creates a file. " + IN_WORKSPACE,
)
class Replace(files.Replace):
    def render(self, replaced: Replaced, _: Names) -> str:
        several = " All occurrences were replaced." if replaced.places > 1 else ""
        return f"The file {self.file_path} has been {'updated' if replaced.places else 'created'}.{several}"


@declare(
    "run_terminal_cmd",
    ToolKind.EXECUTE,
    "Run a command in a new bash at the workspace's root, with no input. "
    f"After {{timeout}} or {shell.FOREGROUND_SECONDS} s it goes on as a background task. "
    "With {is_background} it starts as one, and a given {timeout} kills it. "
    f"Output over {shell.MAX_CHARS:,} characters is cut and saved. {{sandbox_limits}}",
    spells=shell.Run.tool.spells,
)
class Run(shell.Run):
    background: bool = Field(False, alias="is_background")

    def report(self, status: str, output: str, root: str) -> str:
        return (
            f"Exit code: {status}\n\nCommand output:\n\n```\n{output}\n```\n\n"
            f"Command completed.\n\nThe next call gets a new shell.\n\nIt will start in {root}."
        )


_GET_OUTPUT = replace(
    shell.GetOutput.tool, description="Get background tasks' status and output. {timeout_ms} waits for their end."
)
_KILL = replace(shell.Kill.tool, description="End a background task.")

_FILE_TOOLS = (_READ, Replace.tool, files.Write.tool, files.ListDir.tool, files.Grep.tool)
_SHELL_TOOLS = (Run.tool, _GET_OUTPUT, _KILL, shell.Monitor.tool)
SURFACE = Surface(Namespace.GROK_BUILD_CONCISE, (*_FILE_TOOLS, *_SHELL_TOOLS, *services.CONCISE_TOOLS), as_list)
