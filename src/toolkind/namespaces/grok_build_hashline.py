"""The tools of Grok Build with an anchor on each line, by which edits go in place of quoted text."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from toolkind.actions.base import Action
from toolkind.actions.edit_lines import EditLines, LinesEdited, LinesRewritten, RewriteLines
from toolkind.errors import Failure
from toolkind.kinds import Namespace, ToolKind
from toolkind.namespaces.grok_build import files, services, shell
from toolkind.namespaces.shared.rule_wrappers import as_list
from toolkind.namespaces.shared.wording import IN_WORKSPACE
from toolkind.text.line_edits import END, TOP, LineEdit
from toolkind.tools.schema import Nullable, Parameters
from toolkind.tools.tool import Names, Surface, ToolClass, declare

_SIZEABLE_RANGE = 6
_LARGE_RANGE = 21

_READ = replace(
    files.Read.tool,
    name="hashline_read",
    description="Read a file, by a relative or absolute path. Each line comes as `ANCHOR→text`, such as "
    "`12:abc:def→x = 1`. {edit} takes these anchors. "
    f"Gives up to {files.MAX_LINES} lines and {files.MAX_TOKENS:,} tokens; page with {{offset}} and {{limit}}. "
    "Also shows images, PDFs and .pptx text. " + IN_WORKSPACE,
    action=lambda read: read.action()._replace(anchored=True),
)

_GREP = replace(
    files.Grep.tool,
    name="hashline_grep",
    description=files.Grep.tool.description.replace("`N", "`ANCHOR")
    + " An anchor, such as `12:abc:def`, can go straight to {edit}.",
    action=lambda grep: grep.action()._replace(anchored=True),
)

_WRITE = replace(
    files.Write.tool,
    action=lambda write: RewriteLines(write.file_path, write.content),
    render=lambda write, rewritten, names: write.render(rewritten.written, names),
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


def _spell_edit(lines: EditLines) -> dict[str, object]:
    edits: list[dict[str, object]] = []
    for edit in lines.edits:
        op = "insert_after" if edit.inserts else "replace"
        edits.append({"op": op, "anchor": edit.anchor, "end_anchor": edit.end_anchor, "content": edit.text})
    return {"file_path": lines.path, "edits": edits}


@declare(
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
    spells={EditLines: _spell_edit},
)
class Edit(ToolClass):
    file_path: str
    edits: list[Annotated[Replace | InsertAfter | Write, Field(discriminator="op")]] = Field(min_length=1)

    def action(self) -> Action[LinesEdited | LinesRewritten]:
        edits = []
        for edit in self.edits:
            if isinstance(edit, Replace):
                edits.append(LineEdit(edit.anchor, edit.content, end_anchor=edit.end_anchor))
            elif isinstance(edit, InsertAfter):
                edits.append(LineEdit(edit.anchor, edit.content, inserts=True))
            elif len(self.edits) == 1:
                return RewriteLines(self.file_path, edit.content)
            else:
                problem = "A write replaces the whole file, so it must be the only edit of its call."
                raise Failure("bad_arguments", problem)
        return EditLines(self.file_path, edits)

    def render(self, outcome: LinesEdited | LinesRewritten, _: Names) -> str:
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


_FILE_TOOLS = (_READ, Edit.tool, _WRITE, files.ListDir.tool, _GREP)
SURFACE = Surface(Namespace.GROK_BUILD_HASHLINE, (*_FILE_TOOLS, *shell.TOOLS, *services.TOOLS), as_list)
