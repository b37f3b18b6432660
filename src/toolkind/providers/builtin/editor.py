"""Anthropic's text editor. Each of its commands is a tool, under the names that rules and hooks know it by."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field

from toolkind.actions.edit import InsertLines
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Content, FolderListing, ReadFile, Text
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared.files import EditParameters, WriteParameters, edit_action, write_action
from toolkind.namespaces.shared.wording import numbered
from toolkind.providers.base import Builtin
from toolkind.tools.schema import Parameters
from toolkind.tools.tool import AnyTool, Names, Reply, Tool

NAME = "str_replace_based_edit_tool"
MAX_VIEW_BYTES = 100_000
MAX_ENTRIES = 1000

_WIRE_NAMES = {"file_path": "path", "content": "file_text", "old_string": "old_str", "new_string": "new_str"}
_PEERS = dict.fromkeys((ToolKind.READ, ToolKind.EDIT, ToolKind.WRITE), NAME)


class EditorView(Parameters):
    file_path: str
    view_range: Annotated[list[int], Field(min_length=2, max_length=2)] | None = None


def _view(arguments: EditorView) -> ReadFile:
    first, last = arguments.view_range or (1, -1)
    first = first or 1
    if first < 0 or (last != -1 and last < first):
        raise Failure("bad_arguments", "view_range is [first, last]. Lines count from 1, and -1 as last means the end.")
    return ReadFile(
        arguments.file_path,
        first,
        None if last == -1 else last - first + 1,
        budget=MAX_VIEW_BYTES,
        pictures=PictureLimits(),
        pdf_as_text=True,
        folders=True,
    )


def _render_view(_: EditorView, content: Content, __: Names) -> str | Reply:
    if isinstance(content, Picture):
        return Reply("", media=[content.media])
    if isinstance(content, FolderListing):
        lines = content.names[:MAX_ENTRIES]
        if left_out := len(content.names) - len(lines):
            lines.append(f"[{left_out} more entries]")
        return "\n".join(lines) or "The directory is empty."
    assert isinstance(content, Text)
    window = content.window
    if not window.lines and window.first > 1:
        raise Failure("bad_arguments", f"view_range starts past the end: the file has {window.total} lines.")
    text = numbered(window.lines, window.first, "%6d\t%s", MAX_VIEW_BYTES, "... [line cut]")
    if window.over_budget and window.more:
        text += f"\n\n[The view stopped at its size limit. Go on with view_range [{window.last + 1}, -1].]"
    return text or "The file is empty."


class Insert(Parameters):
    file_path: str
    insert_line: int = Field(ge=0)
    insert_text: str


def _command(name: str, kind: ToolKind, parameters: Any, action: Callable[[Any], Any], render: Any) -> AnyTool:
    renamed = {own: shown for own, shown in _WIRE_NAMES.items() if own in parameters.model_fields}
    return Tool(name, kind, "", parameters, action, render, wire_name=NAME, wire_parameters=renamed, peers=_PEERS)


def _render_change(arguments: WriteParameters | EditParameters | Insert, outcome: object, _: Names) -> str:
    return f"The file {arguments.file_path} has been {'created' if getattr(outcome, 'created', False) else 'edited'}."


_COMMANDS = {
    "view": _command("Read", ToolKind.READ, EditorView, _view, _render_view),
    "create": _command("Write", ToolKind.WRITE, WriteParameters, write_action, _render_change),
    "str_replace": _command("Edit", ToolKind.EDIT, EditParameters, edit_action, _render_change),
    "insert": _command(
        NAME, ToolKind.EDIT, Insert, lambda a: InsertLines(a.file_path, a.insert_line, a.insert_text), _render_change
    ),
}


def _choose(arguments: object) -> tuple[AnyTool, object]:
    fields = dict(arguments) if isinstance(arguments, Mapping) else {}
    command = str(fields.pop("command", None))
    if command not in _COMMANDS:
        raise Failure("bad_arguments", f"command must be one of {', '.join(_COMMANDS)}, not {command[:80]!r}.")
    if command == "insert" and fields.get("insert_text") is None and "new_str" in fields:
        fields["insert_text"] = fields.pop("new_str")  # Earlier versions of the tool used that name.
    return _COMMANDS[command], fields


EDITOR = Builtin(NAME, {"type": "text_editor_20250728", "name": NAME}, list(_COMMANDS.values()), _choose)
