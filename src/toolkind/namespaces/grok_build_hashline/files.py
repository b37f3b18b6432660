"""Reading with an anchor on each line, and editing by those anchors."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from toolkind.actions.edit_lines import EditLines, LinesEdited, LinesRewritten, RewriteLines
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.grok_build import files
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.text.line_edits import END, TOP, LineEdit
from toolkind.tools.schema import Nullable, Parameters
from toolkind.tools.tool import Names, Tool

_SIZEABLE_RANGE = 6
_LARGE_RANGE = 21

READ = replace(
    files.READ,
    name="hashline_read",
    description="Read a file, by a relative or absolute path. Each line comes as `ANCHOR→text`, such as "
    "`12:abc:def→x = 1`. {edit} takes these anchors. "
    f"Gives up to {files.MAX_LINES} lines and {files.MAX_TOKENS:,} tokens; page with {{offset}} and {{limit}}. "
    "Also shows images, PDFs and .pptx text. " + IN_WORKSPACE,
    action=lambda arguments: files.read_action(arguments)._replace(anchored=True),
)


class Replace(Parameters):
    anchor: str
    end_anchor: Nullable[str] = None
    content: str
    op: Literal["replace"]


class InsertAfter(Parameters):
    anchor: str
    content: str
    op: Literal["insert_after"]


class Write(Parameters):
    content: str
    op: Literal["write"]


class EditParameters(Parameters):
    file_path: str
    edits: list[Annotated[Replace | InsertAfter | Write, Field(discriminator="op")]] = Field(min_length=1)


def _edit_action(arguments: EditParameters) -> EditLines | RewriteLines:
    edits = []
    for edit in arguments.edits:
        if isinstance(edit, Replace):
            edits.append(LineEdit(edit.anchor, edit.content, end_anchor=edit.end_anchor))
        elif isinstance(edit, InsertAfter):
            edits.append(LineEdit(edit.anchor, edit.content, inserts=True))
        elif len(arguments.edits) == 1:
            return RewriteLines(arguments.file_path, edit.content)
        else:
            raise Failure("bad_arguments", "A write replaces the whole file, so it must be the only edit of its call.")
    return EditLines(arguments.file_path, edits)


def _render_edit(_: EditParameters, outcome: LinesEdited | LinesRewritten, __: Names) -> str:
    edited = outcome.top if isinstance(outcome, LinesRewritten) else outcome
    remarks = [_remark(start + 1, end) for start, end, _ in edited.spans if end - start >= _SIZEABLE_RANGE]
    lines = [*remarks, ""] if remarks else []
    passed = 0

    def skip_to(number: int) -> None:
        if edited.is_broken_up and number > passed + 1:
            lines.append(f"... {number - passed - 1} lines not shown ...")

    for window in edited.shown:
        skip_to(window.start)
        lines += edited.anchors.tagged(window.start, window.stop - 1)
        passed = window.stop - 1
    skip_to(edited.anchors.last + 1)
    return "\n".join(lines)


def _remark(first: int, last: int) -> str:
    count = last - first + 1
    if count >= _LARGE_RANGE:
        return f"Caution: this replaced {count} lines ({first}-{last}). Make sure that nothing needed went with them."
    return f"Note: this replaced {count} lines ({first}-{last})."


def _spell_edit(lines: EditLines) -> dict[str, object]:
    edits: list[dict[str, object]] = []
    for edit in lines.edits:
        op = "insert_after" if edit.inserts else "replace"
        edits.append({"op": op, "anchor": edit.anchor, "end_anchor": edit.end_anchor, "content": edit.text})
    return {"file_path": lines.path, "edits": edits}


EDIT: Tool[EditParameters, LinesEdited | LinesRewritten] = Tool(
    "hashline_edit",
    ToolKind.EDIT,
    "Change a file by the anchors of its lines, such as `12:abc:def`. Each of {edits} has an op:\n"
    "- replace: `content` takes the place of the line at `anchor`, or of the lines from there to `end_anchor` "
    "inclusive. Empty content deletes them.\n"
    f"- insert_after: `content` goes below the line at `anchor`. `{TOP}` is the top of the file and `{END}` its end. "
    "Empty content is one blank line.\n"
    "- write: `content` is the whole file, which must be new or read in full. It must be the only edit.\n"
    "Content is plain lines with their indentation, never with anchors. All anchors mean the file as it was before "
    "the call, edits must not overlap, and if one fails none is applied. The reply shows the changed lines with new "
    "anchors. Anchors of lines that you have not changed stay good across your own edits. " + IN_WORKSPACE,
    EditParameters,
    _edit_action,
    _render_edit,
    spells={EditLines: _spell_edit},
)

WRITE = replace(
    files.WRITE,
    action=lambda arguments: RewriteLines(arguments.file_path, arguments.content),
    render=lambda _, rewritten, __: files.report_write(rewritten.written),
)

TOOLS = (READ, EDIT, WRITE)
