"""Searching and listing."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import Annotated

from pydantic import Field

from toolkind.actions.search.grep import Search, SearchResult
from toolkind.actions.search.list_tree import ListTree
from toolkind.actions.search.scope import Filters
from toolkind.backend.search.base import SearchMode
from toolkind.kinds import ToolKind
from toolkind.namespaces.grok_build.tree import render_tree
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.tools.schema import Hidden, Nullable, Parameters
from toolkind.tools.tool import Names, Tool

_LINES, _MAX_LINES = 200, 2000
_FILES, _MAX_FILES = 500, 10_000
_MAX_WIDTH = 1000
_MAX_BYTES = 40_000

_Row = tuple[str, int]
"""A line of the reply, and how many matches it stands for."""


class ListParameters(Parameters):
    target_directory: str


LIST_DIR = Tool(
    "list_dir",
    ToolKind.LIST,
    "Show a directory as a tree, without dot files and git-ignored entries. A subdirectory that does not fit is summed "
    "up by file type; list it to see more. " + IN_WORKSPACE,
    ListParameters,
    lambda arguments: ListTree(arguments.target_directory),
    lambda _, tree, __: render_tree(tree),
    needs="search",
)


class GrepParameters(Parameters):
    pattern: str
    path: Annotated[Nullable[str], Field(description="File or directory. Default: the workspace.")] = None
    glob: Annotated[Nullable[str], Field(description="Such as *.{ts,tsx}.")] = None
    before: int | None = Field(None, alias="-B", ge=0, description="Lines before.")
    after: int | None = Field(None, alias="-A", ge=0, description="Lines after.")
    around: int | None = Field(None, alias="-C", ge=0, description="Lines on both sides.")
    ignore_case: bool = Field(False, alias="-i", description="Ignore case.")
    type: Annotated[Nullable[str], Field(description="Such as py or rust.")] = None
    head_limit: int | None = Field(None, ge=0, description=f"Output lines: {_LINES} by default, {_MAX_LINES} at most.")
    multiline: bool = Field(False, description="Let . and \\n match line breaks.")
    output_mode: Hidden[SearchMode] = "content"


def _limit(arguments: GrepParameters) -> int:
    usual, most = (_LINES, _MAX_LINES) if arguments.output_mode == "content" else (_FILES, _MAX_FILES)
    return min(arguments.head_limit or usual, most)


def grep_action(arguments: GrepParameters) -> Search:
    around = arguments.around or 0
    return Search(
        arguments.pattern,
        arguments.path or ".",
        arguments.output_mode,
        _limit(arguments),
        filters=Filters((arguments.glob or "",), arguments.type),
        ignore_case=arguments.ignore_case,
        multiline=arguments.multiline,
        before=around if arguments.before is None else arguments.before,
        after=around if arguments.after is None else arguments.after,
        width=_MAX_WIDTH,
    )


def _content_rows(found: SearchResult) -> Iterator[_Row]:
    for hit in found.hits:
        if hit is not found.hits[0]:
            yield "", 0
        yield hit.path, 0
        for index, line in enumerate(hit.lines):
            if index and found.has_context and line.number > hit.lines[index - 1].number + 1:
                yield "--", 0
            start = f"{hit.anchors[index] if hit.anchors else line.number}{':' if line.matches else '-'}"
            length = len(start) + line.length
            mark = f" [... truncated ({length} chars total)]" if length > _MAX_WIDTH else ""
            yield (start + line.text)[:_MAX_WIDTH] + mark, line.matches


def _body(arguments: GrepParameters, found: SearchResult) -> list[str]:
    limit, mode = _limit(arguments), arguments.output_mode
    if mode == "content":
        rows = list(islice(_content_rows(found), limit + 1))
    else:
        rows = [(f"{hit.path}:{hit.matches}", hit.matches) if mode == "count" else (hit.path, 1) for hit in found.hits]
    at_least = "at least " if found.more or len(rows) > limit else ""
    rows = rows[:limit]
    unit = {"content": "matching lines", "files_with_matches": "files", "count": f"across {len(rows)} files"}[mode]
    return [f"Found {at_least}{sum(matches for _, matches in rows)} {unit}", *_within_budget(rows)]


def _within_budget(rows: list[_Row]) -> list[str]:
    texts = [text for text, _ in rows]
    fitting = bisect_right(list(accumulate(len(text.encode(errors="replace")) for text in texts)), _MAX_BYTES)
    if fitting < len(rows):
        texts[fitting:] = [f"... [{sum(1 for _, matches in rows[fitting:] if matches)} lines truncated] ..."]
    return texts


def _render_grep(arguments: GrepParameters, found: SearchResult, _: Names) -> str:
    body = "\n".join(_body(arguments, found)) if found.hits else "No matches found"
    return f'<workspace_result workspace_path="{found.workspace}">\n{body}\n</workspace_result>{found.remark}'


GREP = Tool(
    "grep",
    ToolKind.SEARCH,
    "Search files with a ripgrep regex (no look-around; escape ( [ {{ to match them). Gives each file's path, then "
    "`N:match` and `N-context` lines. Skips binary files, and dot and git-ignored files unless {path} or {glob} names "
    "them. `at least` in the header means that the output was cut. " + IN_WORKSPACE,
    GrepParameters,
    grep_action,
    _render_grep,
    needs="search",
)

TOOLS = (LIST_DIR, GREP)
