"""The descriptions, parameters and actions that the namespaces' file tools share."""

from typing import Any

from toolkind.actions.edit import ReplaceText, WriteFile
from toolkind.actions.media.pdf import MAX_PAGES, MAX_PAGES_UNASKED
from toolkind.namespaces.shared.wording import IN_WORKSPACE
from toolkind.tools.tool import ToolClass

WRITING = (
    "Create a file and its folders, or replace the whole of one that you have read in full. "
    f"For a partial change, use {{edit}}. {IN_WORKSPACE}"
)


def editing(pitfall: str) -> str:
    """Describe a tool for string edits. The `pitfall` says what a quotation must not take over from a read."""
    return (
        f"Replace {{old_string}} by {{new_string}} in a file. Quote the file exactly, {pitfall}, and with enough lines "
        f"to match one place only, or set {{replace_all}}. An empty {{old_string}} creates a new file. {IN_WORKSPACE}"
    )


def edit_action(arguments: Any) -> ReplaceText:
    """Take any model with the fields of `EditParameters`, whatever their names on the wire."""
    return ReplaceText(arguments.file_path, arguments.old_string, arguments.new_string, bool(arguments.replace_all))


def write_action(arguments: Any) -> WriteFile:
    return WriteFile(arguments.file_path, arguments.content)


class EditParameters(ToolClass):
    file_path: str
    old_string: str
    new_string: str
    replace_all: bool = False

    action = edit_action


class WriteParameters(ToolClass):
    file_path: str
    content: str

    action = write_action


def page_range(first: int, count: int | None) -> str:
    """Give the pages of a PDF for a tool whose line numbers also count pages."""
    return f"{first}-{first + min(count or MAX_PAGES_UNASKED, MAX_PAGES) - 1}"
