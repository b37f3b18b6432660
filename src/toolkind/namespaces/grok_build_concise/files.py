"""The standard file tools, with shorter descriptions and replies."""

from dataclasses import replace

from toolkind.actions.replace import Replaced
from toolkind.namespaces.grok_build import files
from toolkind.namespaces.shared.files import IN_WORKSPACE, EditParameters
from toolkind.tools.tool import Names


def _render_replace(arguments: EditParameters, replaced: Replaced, _: Names) -> str:
    several = " All occurrences were replaced." if replaced.places > 1 else ""
    return f"The file {arguments.file_path} has been {'updated' if replaced.places else 'created'}.{several}"


TOOLS = (
    replace(
        files.READ,
        description=f"Read a text file (up to {files.MAX_LINES} lines, {files.MAX_TOKENS:,} tokens), image, PDF or "
        ".pptx. `N→` on the first and every tenth line is its number, not content. " + IN_WORKSPACE,
    ),
    replace(
        files.REPLACE,
        description="Replace {old_string}, quoted exactly, by {new_string}. It must match once, unless {replace_all}. "
        "An empty one creates a file. " + IN_WORKSPACE,
        render=_render_replace,
    ),
    files.WRITE,
)
