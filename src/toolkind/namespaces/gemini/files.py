"""Reading and changing files."""

from dataclasses import replace

from pydantic import Field

from toolkind.actions.media.pdf import Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Content, ReadFile, Text
from toolkind.actions.replace import Replaced, ReplaceText
from toolkind.actions.write import Written
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import MAX_BYTES, within_budget
from toolkind.namespaces.shared import files as shared
from toolkind.text.diff import changed_spans
from toolkind.text.lines import flatten
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import Names, Reply, Tool

MAX_WIDTH = 2000
_DEFAULT_LINES = 2000
_SNIPPET_CONTEXT = 5


class ReadParameters(Parameters):
    file_path: str
    start_line: int | None = Field(None, ge=1, description="First line, from 1.")
    end_line: int | None = Field(None, ge=1, description="Last line, which is included.")
    limit: Hidden[int | None] = Field(None, ge=1)  # Other namespaces have a tool of this name, which counts lines.


def _read_action(arguments: ReadParameters) -> ReadFile:
    first = arguments.start_line or 1
    asked = arguments.end_line - first + 1 if arguments.end_line else arguments.limit
    if asked is not None and asked < 1:
        raise Failure("bad_arguments", "The first line comes after the last.", "Make {end_line} {start_line} or more.")
    return ReadFile(
        arguments.file_path,
        first,
        asked or _DEFAULT_LINES,
        budget=MAX_BYTES,
        width=MAX_WIDTH,
        past_end="fail",
        wants_total=True,
        pictures=PictureLimits(),
        pages=shared.page_range(first, asked),
    )


def _render_read(_: ReadParameters, content: Content, names: Names) -> str | Reply:
    if isinstance(content, Picture):
        return Reply("Binary content provided (1 item(s)).", media=[content.media])
    if isinstance(content, Pages):
        first, last = content.numbers[0], content.numbers[-1]
        text = f"Binary content provided ({len(content.pictures)} item(s)): pages {first}-{last} of {content.total}."
        return Reply(text, media=content.pictures)
    assert isinstance(content, Text)
    window = content.window
    lines = [line[:MAX_WIDTH] + "... [truncated]" if len(line) > MAX_WIDTH else line for line in window.lines]
    if window.first == 1 and not window.more and lines == window.lines:
        return "\n".join(window.with_empty_last_line())
    total = window.total or f"more than {window.last}"
    action = f"To read on, use {names['start_line']}: {window.last + 1}." if window.more else "The file ends here."
    return (
        "\nIMPORTANT: The file content has been truncated.\n"
        f"Status: Showing lines {window.first}-{window.last} of {total} total lines.\n"
        f"Action: {action}\n\n--- FILE CONTENT (truncated) ---\n" + "\n".join(lines)
    )


READ_FILE = Tool(
    "read_file",
    ToolKind.READ,
    f"Read a file, without line numbers. You get {_DEFAULT_LINES} lines unless you set {{end_line}}, each cut at "
    f"{MAX_WIDTH} characters, and at most {MAX_BYTES >> 10} KB. A header tells you if anything was left out. "
    "Also shows images and PDFs, where {start_line} and {end_line} count pages. " + shared.IN_WORKSPACE,
    ReadParameters,
    _read_action,
    _render_read,
    spells={ReadFile: lambda read: {"end_line": read.first + read.limit - 1 if read.limit else None}},
)


def _snippet(old: str, new: str) -> str:
    """The changed lines of the new text with some lines around them, and `...` for each gap."""
    if not old or old == new:
        return new
    lines = new.split("\n")
    shown: list[str] = []
    passed = growth = 0
    for start, end, added in changed_spans(old.split("\n"), lines):
        first = max(start + growth - _SNIPPET_CONTEXT, passed)
        if first > passed:
            shown.append("...")
        passed = start + growth + added + _SNIPPET_CONTEXT
        shown += lines[first:passed]
        growth += added - (end - start)
    return "\n".join([*shown, "..."] if passed < len(lines) else shown)


def _report(summary: str, change: Written | Replaced) -> str:
    texts = change.texts()
    if texts is None:
        return summary
    snippet = _snippet(*map(flatten, texts))
    return within_budget(f"{summary} Here is the updated code:\n{snippet}", "The whole change was made.")


class ReplaceParameters(Parameters):
    file_path: str
    instruction: Expected[str] = Field("", description="What the change is for, as a note to the user.")
    old_string: str
    new_string: str
    replace_all: bool = Field(False, alias="allow_multiple")


def _render_replace(_: ReplaceParameters, replaced: Replaced, __: Names) -> str:
    path = replaced.place.path
    if replaced.places:
        return _report(f"Successfully modified file: {path} ({replaced.places} replacements).", replaced)
    return _report(f"Created new file: {path} with provided content.", replaced)


REPLACE = replace(
    shared.edit_tool("replace", ReplaceParameters, "with no escapes and nothing left out", _render_replace),
    spells={ReplaceText: lambda _: {"instruction": "Replace the quoted text."}},
)


def _render_write(_: shared.WriteParameters, written: Written, __: Names) -> str:
    done = "created and wrote to new file" if written.created else "overwrote file"
    return _report(f"Successfully {done}: {written.place.path}.", written)


WRITE_FILE = shared.write_tool("write_file", shared.WriteParameters, _render_write)

TOOLS = (READ_FILE, REPLACE, WRITE_FILE)
