"""Reading and changing files."""

from typing import Annotated

from pydantic import Field

from toolkind.actions.media.pdf import MAX_PAGES, Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Content, ReadFile, Text
from toolkind.actions.replace import Replaced
from toolkind.actions.write import Written
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.shared import files as shared
from toolkind.tools.schema import Nullable, Parameters
from toolkind.tools.tool import AnyTool, Names, Reply, Tool

MAX_LINES = 1000
MAX_TOKENS = 25_000
_PICTURES = PictureLimits(side=2000, pixels=1 << 20, base64_bytes=768 << 10, smallest_side=8)


class ReadParameters(Parameters):
    target_file: str
    offset: int = Field(1, description="First line, from 1. Negative counts from the end.")
    limit: int | None = Field(None, ge=0, description="Number of lines.")
    pages: Annotated[Nullable[str], Field(coerce_numbers_to_str=True, description='PDF: "3", "1-5" or "10-".')] = None
    format: Annotated[Nullable[str], Field(description='PDF: "image" (default) or "text".')] = None


def _line_limit(arguments: ReadParameters) -> int:
    return MAX_LINES if arguments.limit is None else min(arguments.limit, MAX_LINES)


def read_action(arguments: ReadParameters) -> ReadFile:
    form = (arguments.format or "image").strip().lower()
    if form not in ("image", "text") and arguments.target_file.lower().endswith(".pdf"):
        raise Failure("bad_arguments", f"The format {form[:40]!r} is neither image nor text.")
    limit = _line_limit(arguments)
    return ReadFile(
        arguments.target_file,
        arguments.offset or 1,
        limit,
        budget=4 * MAX_TOKENS,
        over_budget="fail",
        wants_total=limit == MAX_LINES,
        pictures=_PICTURES,
        pages=arguments.pages,
        pdf_as_text=form == "text",
        embedded=True,
    )


def _render_read(arguments: ReadParameters, content: Content, names: Names) -> str | Reply:
    path = arguments.target_file
    if isinstance(content, Picture):
        if _PICTURES.is_too_small(content):
            return f"The image {path} has only {content.width}x{content.height} pixels, too small to show."
        return Reply(f"Read image file: {path}", media=[content.media])
    if isinstance(content, Pages):
        text = f"Read PDF file: {path} ({len(content.pictures)} pages rendered, {content.total} total)"
        return Reply(text, media=content.pictures)
    assert isinstance(content, Text)
    return Reply(_render_text(arguments, content, names), media=content.pictures)


def _render_text(arguments: ReadParameters, text: Text, names: Names) -> str:
    window = text.window
    lines = window.with_empty_last_line(_line_limit(arguments))
    if window.total == 0:
        return "File is empty."
    if not lines:
        return "No lines were returned." + (f" The file has {window.total} lines." if window.total else "")
    if text.anchors:
        lines = [f"{anchor}→{line}" for anchor, line in zip(text.anchors, lines, strict=False)]
    else:
        lines = lines.copy()
        numbered = range(len(lines)) if text.extracted else {0, *range(-window.first % 10, len(lines), 10)}
        for index in numbered:
            lines[index] = f"{window.first + index}→{lines[index]}"
    if window.more and _line_limit(arguments) == MAX_LINES:
        size = f"The file has {window.total} lines" if window.total else "More lines follow"
        lines.append(f"\n[{size}. Continue with {names['offset']}={window.last + 1}.]")
    return "\n".join(lines)


READ = Tool(
    "read_file",
    ToolKind.READ,
    f"Read a file, by a relative or absolute path. Gives up to {MAX_LINES} lines and {MAX_TOKENS:,} tokens; page with "
    "{offset} and {limit}. The first line and every tenth start with `N→`, which is not part of the file. "
    f"Also shows images, PDFs ({MAX_PAGES} pages at a time) and .pptx text. " + shared.IN_WORKSPACE,
    ReadParameters,
    read_action,
    _render_read,
)


def _render_replace(arguments: shared.EditParameters, replaced: Replaced, _: Names) -> str:
    if replaced.places > 1:
        return f"The file {arguments.file_path} has been updated. All occurrences were successfully replaced."
    return f"The file {arguments.file_path} has been {'updated' if replaced.places else 'created'} successfully."


REPLACE = shared.edit_tool("search_replace", shared.EditParameters, "without `N→` prefixes", _render_replace)


def report_write(written: Written) -> str:
    path = written.place.path
    return f"The file {path} has been created." if written.created else f"Wrote file successfully to {path}."


WRITE: AnyTool = Tool(
    "write",
    ToolKind.WRITE,
    "Create a file, or replace the whole of one that you have read in full. " + shared.IN_WORKSPACE,
    shared.WriteParameters,
    shared.write_action,
    lambda _, written, __: report_write(written),
)

TOOLS = (READ, REPLACE, WRITE)
