"""Reading, changing, listing and searching files."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice

from pydantic import Field

from toolkind.actions.edit import Replaced, Written
from toolkind.actions.media.pdf import MAX_PAGES, Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Content, ReadFile, Text
from toolkind.actions.search.grep import Search, SearchResult
from toolkind.actions.search.list_tree import ListTree, Tree
from toolkind.actions.search.scope import Filters
from toolkind.backend.search.base import SearchMode
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.grok_build.tree import render_tree
from toolkind.namespaces.shared.files import EditParameters, WriteParameters, editing
from toolkind.namespaces.shared.wording import IN_WORKSPACE, REGEX
from toolkind.tools.schema import Hidden, Nullable
from toolkind.tools.tool import Names, Reply, ToolClass, declare

MAX_LINES = 1000
MAX_TOKENS = 25_000
_PICTURES = PictureLimits(side=2000, pixels=1 << 20, base64_bytes=768 << 10, smallest_side=8)
_ROWS, _MAX_ROWS = 200, 2000
_FILES, _MAX_FILES = 500, 10_000
_MAX_ROW_WIDTH = 1000
_MAX_SEARCH_BYTES = 40_000

_Row = tuple[str, int]
"""A line of a search's reply, and how many matches it stands for."""


@declare(
    "read_file",
    ToolKind.READ,
    f"Read a file, by a relative or absolute path. Gives up to {MAX_LINES} lines and {MAX_TOKENS:,} tokens; page with "
    "{offset} and {limit}. The first line and every tenth start with `N→`, which is not part of the file. "
    f"Also shows images, PDFs ({MAX_PAGES} pages at a time) and .pptx text. " + IN_WORKSPACE,
)
class Read(ToolClass):
    target_file: str
    offset: int = Field(1, description="First line, from 1. Negative counts from the end.")
    limit: int | None = Field(None, ge=0, description="Number of lines.")
    pages: Nullable[str] = Field(None, coerce_numbers_to_str=True, description='PDF: "3", "1-5" or "10-".')
    format: Nullable[str] = Field(None, description='PDF: "image" (default) or "text".')

    @property
    def line_limit(self) -> int:
        return MAX_LINES if self.limit is None else min(self.limit, MAX_LINES)

    def action(self) -> ReadFile:
        form = (self.format or "image").strip().lower()
        if form not in ("image", "text") and self.target_file.lower().endswith(".pdf"):
            raise Failure("bad_arguments", f"The format {form[:40]!r} is neither image nor text.")
        return ReadFile(
            self.target_file,
            self.offset or 1,
            self.line_limit,
            budget=4 * MAX_TOKENS,
            over_budget="fail",
            wants_total=self.line_limit == MAX_LINES,
            pictures=_PICTURES,
            pages=self.pages,
            pdf_as_text=form == "text",
            embedded=True,
        )

    def render(self, content: Content, names: Names) -> str | Reply:
        path = self.target_file
        if isinstance(content, Picture):
            if _PICTURES.is_too_small(content):
                return f"The image {path} has only {content.width}x{content.height} pixels, too small to show."
            return Reply(f"Read image file: {path}", media=[content.media])
        if isinstance(content, Pages):
            text = f"Read PDF file: {path} ({len(content.pictures)} pages rendered, {content.total} total)"
            return Reply(text, media=content.pictures)
        assert isinstance(content, Text)
        return Reply(self._numbered(content, names), media=content.pictures)

    def _numbered(self, text: Text, names: Names) -> str:
        window = text.window
        lines = window.with_empty_last_line(self.line_limit)
        if window.total == 0:
            return "File is empty."
        if not lines:
            return "No lines were returned." + (f" The file has {window.total} lines." if window.total else "")
        if text.anchors:
            lines = [f"{anchor}→{line}" for anchor, line in zip(text.anchors, lines, strict=False)]
        else:
            lines = lines.copy()
            tenths = range(-window.first % 10, len(lines), 10)
            numbered = range(len(lines)) if text.extracted else {0, *tenths}
            for index in numbered:
                lines[index] = f"{window.first + index}→{lines[index]}"
        if window.more and self.line_limit == MAX_LINES:
            size = f"The file has {window.total} lines" if window.total else "More lines follow"
            lines.append(f"\n[{size}. Continue with {names['offset']}={window.last + 1}.]")
        return "\n".join(lines)


@declare("search_replace", ToolKind.EDIT, editing("without `N→` prefixes"))
class Replace(EditParameters):
    def render(self, replaced: Replaced, _: Names) -> str:
        if replaced.places > 1:
            return f"The file {self.file_path} has been updated. All occurrences were successfully replaced."
        return f"The file {self.file_path} has been {'updated' if replaced.places else 'created'} successfully."


@declare(
    "write", ToolKind.WRITE, "Create a file, or replace the whole of one that you have read in full. " + IN_WORKSPACE
)
class Write(WriteParameters):
    def render(self, written: Written, _: Names) -> str:
        path = written.place.path
        return f"The file {path} has been created." if written.created else f"Wrote file successfully to {path}."


@declare(
    "list_dir",
    ToolKind.LIST,
    "Show a directory as a tree, without dot files and git-ignored entries. A subdirectory that does not fit is summed "
    "up by file type; list it to see more. " + IN_WORKSPACE,
)
class ListDir(ToolClass):
    target_directory: str

    def action(self) -> ListTree:
        return ListTree(self.target_directory)

    def render(self, tree: Tree, _: Names) -> str:
        return render_tree(tree)


@declare(
    "grep",
    ToolKind.SEARCH,
    f"Search files with a {REGEX}. Gives each file's path, then "
    "`N:match` and `N-context` lines. Skips binary files, and dot and git-ignored files unless {path} or {glob} names "
    "them. `at least` in the header means that the output was cut. " + IN_WORKSPACE,
)
class Grep(ToolClass):
    pattern: str
    path: Nullable[str] = Field(None, description="File or directory. Default: the workspace.")
    glob: Nullable[str] = Field(None, description="Such as *.{ts,tsx}.")
    before: int | None = Field(None, alias="-B", ge=0, description="Lines before.")
    after: int | None = Field(None, alias="-A", ge=0, description="Lines after.")
    around: int | None = Field(None, alias="-C", ge=0, description="Lines on both sides.")
    ignore_case: bool = Field(False, alias="-i", description="Ignore case.")
    type: Nullable[str] = Field(None, description="Such as py or rust.")
    head_limit: int | None = Field(None, ge=0, description=f"Output lines: {_ROWS} by default, {_MAX_ROWS} at most.")
    multiline: bool = Field(False, description="Let . and \\n match line breaks.")
    output_mode: Hidden[SearchMode] = "content"

    @property
    def row_limit(self) -> int:
        usual, most = (_ROWS, _MAX_ROWS) if self.output_mode == "content" else (_FILES, _MAX_FILES)
        return min(self.head_limit or usual, most)

    def action(self) -> Search:
        around = self.around or 0
        return Search(
            self.pattern,
            self.path or ".",
            self.output_mode,
            self.row_limit,
            filters=Filters((self.glob or "",), self.type),
            ignore_case=self.ignore_case,
            multiline=self.multiline,
            before=around if self.before is None else self.before,
            after=around if self.after is None else self.after,
            width=_MAX_ROW_WIDTH,
        )

    def render(self, found: SearchResult, _: Names) -> str:
        body = "\n".join(self._body(found)) if found.hits else "No matches found"
        return f'<workspace_result workspace_path="{found.workspace}">\n{body}\n</workspace_result>{found.remark}'

    def _body(self, found: SearchResult) -> list[str]:
        if self.output_mode == "content":
            rows = list(islice(_content_rows(found), self.row_limit + 1))
            unit = "matching lines"
        elif self.output_mode == "count":
            rows = [(f"{hit.path}:{hit.matches}", hit.matches) for hit in found.hits]
            unit = f"across {min(len(rows), self.row_limit)} files"
        else:
            rows = [(hit.path, 1) for hit in found.hits]
            unit = "files"
        at_least = "at least " if found.more or len(rows) > self.row_limit else ""
        rows = rows[: self.row_limit]
        return [f"Found {at_least}{sum(matches for _, matches in rows)} {unit}", *_within_budget(rows)]


def _content_rows(found: SearchResult) -> Iterator[_Row]:
    for hit in found.hits:
        if hit is not found.hits[0]:
            yield "", 0
        yield hit.path, 0
        for index, line in enumerate(hit.lines):
            if index and found.has_context and line.number > hit.lines[index - 1].number + 1:
                yield "--", 0
            label = hit.anchors[index] if hit.anchors else line.number
            start = f"{label}:" if line.matches else f"{label}-"
            length = len(start) + line.length
            mark = f" [... truncated ({length} chars total)]" if length > _MAX_ROW_WIDTH else ""
            yield (start + line.text)[:_MAX_ROW_WIDTH] + mark, line.matches


def _within_budget(rows: list[_Row]) -> list[str]:
    texts = [text for text, _ in rows]
    sizes = [len(text.encode(errors="replace")) for text in texts]
    fitting = bisect_right(list(accumulate(sizes)), _MAX_SEARCH_BYTES)
    if fitting < len(rows):
        left_out = sum(1 for _, matches in rows[fitting:] if matches)
        texts[fitting:] = [f"... [{left_out} lines truncated] ..."]
    return texts


TOOLS = (Read.tool, Replace.tool, Write.tool, ListDir.tool, Grep.tool)
