"""Finding files by name and by content."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pydantic import Field

from toolkind.actions.search.find import FindFiles, Paths
from toolkind.actions.search.globs import split_globs
from toolkind.actions.search.grep import Search, SearchResult
from toolkind.actions.search.overflow import RenderedSearch, SearchAndSave
from toolkind.actions.search.scope import MAX_RESULTS, Filters
from toolkind.backend.search.base import SearchMode
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.claude.persisted import persisted_output
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.namespaces.shared.numbering import counted
from toolkind.tools.schema import Amount, Parameters
from toolkind.tools.tool import Names, Tool

_FILES_LISTED_WHOLE = 500
_FILES_LISTED_OF_MORE = 100
_DEFAULT_LINES = 250
_MAX_WIDTH = 500
_MAX_CHARS = 20_000
_PREVIEW_KB = 2


class GlobParameters(Parameters):
    pattern: str
    path: str | None = Field(None, description="Directory. Default: the current one.")


def _glob_action(arguments: GlobParameters) -> FindFiles:
    return FindFiles(
        arguments.pattern,
        arguments.path or ".",
        _FILES_LISTED_WHOLE,
        "oldest",
        hidden=True,
        ignored=True,
        from_shell=True,
    )


def _render_glob(_: GlobParameters, found: Paths, __: Names) -> str:
    rows = found.names
    if found.total > _FILES_LISTED_WHOLE:
        left_out = found.total - _FILES_LISTED_OF_MORE
        note = f"({found.total} files match, and {left_out} are not listed. Narrow the path or the pattern.)"
        rows = [*rows[:_FILES_LISTED_OF_MORE], note]
    return ("\n".join(rows) or "No files found") + found.remark


GLOB = Tool(
    "Glob",
    ToolKind.LIST,
    "Find files by a glob, such as src/**/*.{{ts,tsx}}, oldest first. One without a slash matches at any depth. "
    "Lists hidden and git-ignored files too. " + IN_WORKSPACE,
    GlobParameters,
    _glob_action,
    _render_glob,
    needs="search",
    from_shell=True,
)


class GrepParameters(Parameters):
    pattern: str
    path: str | None = Field(None, description="File or directory. Default: the current one.")
    glob: str | None = Field(None, description="Such as *.{ts,tsx}. Separate several by spaces or commas.")
    output_mode: SearchMode = "files_with_matches"
    before: Amount | None = Field(None, alias="-B", description="Lines before.")
    after: Amount | None = Field(None, alias="-A", description="Lines after.")
    around: Amount | None = Field(None, alias="-C", description="Lines on both sides.")
    context: Amount | None = Field(None, description="The same as -C.")
    numbers: bool = Field(True, alias="-n", description="Show line numbers.")
    ignore_case: bool = Field(False, alias="-i", description="Ignore case.")
    only_matching: bool = Field(False, alias="-o", description="Show each match alone.")
    type: str | None = Field(None, description="Such as py or rust.")
    head_limit: Amount = Field(_DEFAULT_LINES, description="Output lines. 0 for all.")
    offset: Amount = Field(0, description="Output lines to skip.")
    multiline: bool = Field(False, description="Let . and \\n match line breaks.")


@dataclass(frozen=True)
class _Renderer:
    """Renders a search's result. It is not a closure, because the parts of an action must compare equal."""

    mode: SearchMode
    numbers: bool
    offset: int
    limit: int

    def __call__(self, found: SearchResult) -> str:
        rows = list(self._rows(found))
        shown = rows[self.offset : self.offset + self.limit]
        if found.more and not shown:
            raise Failure("too_large", f"Only the first {MAX_RESULTS:,} results can be paged.", "Narrow the search.")
        paging = []
        if found.more or len(rows) > self.offset + self.limit:
            paging.append(f"limit: {len(shown)}")
        if rows and self.offset:
            paging.append(f"offset: {self.offset}")
        return self._framed(found, shown, ", ".join(paging)) + found.remark

    def _framed(self, found: SearchResult, shown: list[str], paging: str) -> str:
        if self.mode == "files_with_matches" and not found.hits:
            return "No files found"
        nothing = "No entries at this offset" if found.hits else "No matches found"
        body = "\n".join(shown) or nothing
        if self.mode == "count":
            totals = f"{counted(found.total_matches, 'total occurrence')} across {counted(found.total_files, 'file')}"
            return f"{body}\n\nFound {totals}." + (f" with pagination = {paging}" if paging else "")
        if self.mode == "files_with_matches" and shown:
            return f"Found {counted(len(shown), 'file')} {paging}".rstrip() + f"\n{body}"
        return f"{body}\n\n[Showing results with pagination = {paging}]" if paging else body

    def _rows(self, found: SearchResult) -> Iterable[str]:
        if self.mode == "content":
            return self._content_rows(found)
        return (f"{hit.name}:{hit.matches}" if self.mode == "count" else hit.name for hit in found.hits)

    def _content_rows(self, found: SearchResult) -> Iterator[str]:
        next_line: tuple[str, int] | None = None
        for hit in found.hits:
            for number, matches, text, length in hit.lines:
                if found.has_context and next_line and (next_line[0] != hit.name or number > next_line[1]):
                    yield "--"
                next_line = hit.name, number + 1
                mark = ":" if matches else "-"
                if length > _MAX_WIDTH:
                    text = f"[Omitted long {'matching' if matches else 'context'} line]"
                if self.numbers:
                    text = f"{number}{mark}{text}"
                yield text if found.one_file else f"{hit.name}{mark}{text}"


def _grep_action(arguments: GrepParameters) -> SearchAndSave:
    mode, limit = arguments.output_mode, arguments.head_limit or MAX_RESULTS
    around = arguments.context or arguments.around or 0
    search = Search(
        arguments.pattern,
        arguments.path or ".",
        mode,
        arguments.offset + limit,
        "newest" if mode == "files_with_matches" else "path",
        Filters(tuple(split_globs(arguments.glob or "")), arguments.type, hidden=True),
        ignore_case=arguments.ignore_case,
        multiline=arguments.multiline,
        before=around or arguments.before or 0,
        after=around or arguments.after or 0,
        only_matching=arguments.only_matching,
        width=_MAX_WIDTH,
        omits_long_lines=True,
        from_shell=True,
    )
    return SearchAndSave(search, _Renderer(mode, arguments.numbers, arguments.offset, limit), _MAX_CHARS)


def _render_grep(_: GrepParameters, rendered: RenderedSearch, __: Names) -> str:
    if rendered.saved is None:
        return rendered.text
    preview = rendered.text[: _PREVIEW_KB << 10].rpartition("\n")[0] + "\n..."
    return persisted_output(len(rendered.text.encode()), rendered.saved, f"first {_PREVIEW_KB} KB", preview)


GREP = Tool(
    "Grep",
    ToolKind.SEARCH,
    "Search files with a ripgrep regex (no look-around; escape ( [ {{ to match them). Prefer it to grep in {execute}. "
    "By default it lists the matching files, newest first; {output_mode} content gives `path:N:text` lines, and is "
    "needed for -A, -B, -C, -n and -o. Skips binary files, and git-ignored ones unless {path} or {glob} names them. "
    f"A line over {_MAX_WIDTH} characters is omitted, and a result over {_MAX_CHARS:,} is saved to a file. "
    f"{IN_WORKSPACE}",
    GrepParameters,
    _grep_action,
    _render_grep,
    needs="search",
    from_shell=True,
)

TOOLS = (GLOB, GREP)
