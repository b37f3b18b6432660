"""Reading, changing and finding files and notebooks."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from toolkind.actions.edit import Replaced, ReplaceText, Written
from toolkind.actions.edit_cell import EditCell
from toolkind.actions.media.notebooks import Cell
from toolkind.actions.media.pdf import MAX_PAGES, MAX_PAGES_UNASKED, Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Cells, Content, ReadFile, Text
from toolkind.actions.search.find import FindFiles, Paths
from toolkind.actions.search.globs import split_globs
from toolkind.actions.search.grep import RenderedSearch, Search, SearchAndSave, SearchResult
from toolkind.actions.search.scope import MAX_RESULTS, Filters
from toolkind.backend.search.base import SearchMode
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.claude.shell import persisted_output
from toolkind.namespaces.shared.files import WRITING, EditParameters, WriteParameters, editing
from toolkind.namespaces.shared.wording import IN_WORKSPACE, NARROW, REGEX, counted, numbered
from toolkind.tools.schema import Amount
from toolkind.tools.tool import Names, Reply, ToolClass, declare
from toolkind.workspace.paths import Place

_MAX_TOKENS = 25_000
_MAX_WHOLE_KB = 256
_LARGE_MB = 4
_FILES_LISTED_WHOLE = 500
_FILES_LISTED_OF_MORE = 100
_MAX_MATCH_WIDTH = 500
_MAX_SEARCH_CHARS = 20_000
_PREVIEW_KB = 2


@declare(
    "Read",
    ToolKind.READ,
    "Read a file. Each line comes as its number, a tab and its text. "
    f"A read holds up to {_MAX_TOKENS:,} tokens, and a file over {_MAX_WHOLE_KB} KB needs {{offset}} and {{limit}}. "
    f"Also shows images, notebooks (as cells) and PDFs; above {MAX_PAGES_UNASKED} pages, "
    f"choose up to {MAX_PAGES} with {{pages}}. It does not list directories. " + IN_WORKSPACE,
    from_shell=True,
)
class Read(ToolClass):
    file_path: str
    offset: int | None = Field(None, description="First line, from 1.")
    limit: int | None = Field(None, description="Number of lines.")
    pages: str | None = Field(None, coerce_numbers_to_str=True, description='PDF pages, such as "1-5".')
    allow_large: bool | None = Field(None, description=f"Raise the size limits to {_LARGE_MB} MB.")

    def action(self) -> ReadFile:
        first = max(self.offset or 1, 1)
        limit = max(self.limit or 0, 0) or None
        is_whole = first == 1 and limit is None
        return ReadFile(
            self.file_path,
            first,
            limit,
            budget=_LARGE_MB << 20 if self.allow_large else 4 * _MAX_TOKENS,
            over_budget="fail" if limit else "cut",
            max_size=_MAX_WHOLE_KB << 10 if is_whole and not self.allow_large else None,
            pictures=PictureLimits(),
            pages=self.pages,
            notebooks=True,
        )

    def render(self, content: Content, names: Names) -> str | Reply:
        if isinstance(content, Picture):
            return Reply("", media=[content.media])
        if isinstance(content, Pages):
            pages = ", ".join(map(str, content.numbers))
            return Reply(f"{self.file_path}: pages {pages} of {content.total}.", media=content.pictures)
        if isinstance(content, Cells):
            cells = "\n".join(map(_cell_text, content.cells))
            return Reply(cells or _reminder("No cells."), media=content.pictures)
        assert isinstance(content, Text)
        action, window = self.action(), content.window
        lines = window.with_empty_last_line(action.limit)
        if window.total == 0:
            return _reminder("The file exists, but it is empty.")
        if not lines:
            return _reminder(f"The file has only {window.total} lines, so there is nothing at line {window.first}.")
        text = numbered(lines, window.first, "%d\t%s", action.budget, "... [line cut]")
        if window.over_budget and window.more:
            note = f"The read stopped at its size limit. Go on with {names['offset']}={window.last + 1}."
            text += "\n\n" + _reminder(note)
        return text


def _reminder(text: str) -> str:
    return f"<system-reminder>{text}</system-reminder>"


def _cell_text(cell: Cell) -> str:
    label = "" if cell.type == "code" else f"<cell_type>{cell.type}</cell_type>"
    return "\n\n".join([f'<cell id="{cell.id}">{label}{cell.source}</cell id="{cell.id}">', *cell.output_texts()])


@declare("Edit", ToolKind.EDIT, editing("without line numbers"), from_shell=True)
class Edit(EditParameters):
    def action(self) -> ReplaceText:
        if self.old_string and self.file_path.lower().endswith(".ipynb"):
            # A read showed its cells, and text quoted from those would break the JSON beneath.
            raise Failure("wrong_file_type", f"{self.file_path} is a notebook.", "Change it with {NotebookEdit}.")
        return super().action()

    def render(self, replaced: Replaced, _: Names) -> str:
        path = _path_to_report(self.file_path, replaced.place)
        if replaced.places > 1:
            return f"The file {path} has been updated. All {replaced.places} occurrences were replaced."
        return f"The file {path} has been {'updated' if replaced.places else 'created'} successfully."


@declare("Write", ToolKind.WRITE, WRITING, from_shell=True)
class Write(WriteParameters):
    def render(self, written: Written, _: Names) -> str:
        path = _path_to_report(self.file_path, written.place)
        if written.created:
            return f"File created successfully at: {path}"
        return f"The file {path} has been updated successfully."


def _path_to_report(given: str, place: Place) -> str:
    """After a `cd`, a relative path may lead elsewhere than the model thinks, so the whole path is given."""
    return given if given == place.given else place.path


@declare(
    "NotebookEdit",
    ToolKind.EDIT,
    "Change one cell of a Jupyter notebook, by its id: replace its source (the default, which clears its outputs), "
    "delete it, or insert a new cell after it. An insert needs {cell_type}, and without {cell_id} goes to the top. "
    "{read} shows the ids. " + IN_WORKSPACE,
    from_shell=True,
    general=False,
)
class NotebookEdit(ToolClass):
    notebook_path: str
    cell_id: str | None = Field(None, coerce_numbers_to_str=True)
    new_source: str
    cell_type: Literal["code", "markdown"] | None = None
    edit_mode: Literal["replace", "insert", "delete"] | None = None

    def action(self) -> EditCell:
        return EditCell(self.notebook_path, self.edit_mode or "replace", self.cell_id, self.new_source, self.cell_type)

    def render(self, cell_id: str, _: Names) -> str:
        verb = {"insert": "Inserted", "delete": "Deleted"}.get(self.edit_mode or "", "Updated")
        return f"{verb} cell {cell_id}"


@declare(
    "Glob",
    ToolKind.LIST,
    "Find files by a glob, such as src/**/*.{{ts,tsx}}, oldest first. One without a slash matches at any depth. "
    "Lists hidden and git-ignored files too. " + IN_WORKSPACE,
    from_shell=True,
)
class Glob(ToolClass):
    pattern: str
    path: str | None = Field(None, description="Directory. Default: the current one.")

    def action(self) -> FindFiles:
        return FindFiles(
            self.pattern,
            self.path or ".",
            _FILES_LISTED_WHOLE,
            "oldest",
            hidden=True,
            ignored=True,
            from_shell=True,
        )

    def render(self, found: Paths, _: Names) -> str:
        rows = found.names
        if found.total > _FILES_LISTED_WHOLE:
            left_out = found.total - _FILES_LISTED_OF_MORE
            note = f"({found.total} files match, and {left_out} are not listed. {NARROW})"
            rows = [*rows[:_FILES_LISTED_OF_MORE], note]
        return ("\n".join(rows) or "No files found") + found.remark


@declare(
    "Grep",
    ToolKind.SEARCH,
    f"Search files with a {REGEX}. Prefer it to grep in {{execute}}. "
    "By default it lists the matching files, newest first; {output_mode} content gives `path:N:text` lines, and is "
    "needed for -A, -B, -C, -n and -o. Skips binary files, and git-ignored ones unless {path} or {glob} names them. "
    f"A line over {_MAX_MATCH_WIDTH} characters is omitted, and a result over {_MAX_SEARCH_CHARS:,} is saved to a "
    f"file. {IN_WORKSPACE}",
    from_shell=True,
)
class Grep(ToolClass):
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
    head_limit: Amount = Field(250, description="Output lines. 0 for all.")
    offset: Amount = Field(0, description="Output lines to skip.")
    multiline: bool = Field(False, description="Let . and \\n match line breaks.")

    @property
    def page_end(self) -> int:
        return self.offset + (self.head_limit or MAX_RESULTS)

    def action(self) -> SearchAndSave:
        around = self.context or self.around
        search = Search(
            self.pattern,
            self.path or ".",
            self.output_mode,
            self.page_end,
            "newest" if self.output_mode == "files_with_matches" else "path",
            Filters(tuple(split_globs(self.glob or "")), self.type, hidden=True),
            ignore_case=self.ignore_case,
            multiline=self.multiline,
            before=around or self.before or 0,
            after=around or self.after or 0,
            only_matching=self.only_matching,
            width=_MAX_MATCH_WIDTH,
            omits_long_lines=True,
            from_shell=True,
        )
        return SearchAndSave(search, self._page, _MAX_SEARCH_CHARS)

    def render(self, rendered: RenderedSearch, _: Names) -> str:
        if rendered.saved is None:
            return rendered.text
        preview = rendered.text[: _PREVIEW_KB << 10].rpartition("\n")[0] + "\n..."
        return persisted_output(len(rendered.text.encode()), rendered.saved, f"first {_PREVIEW_KB} KB", preview)

    def _page(self, found: SearchResult) -> str:
        if self.output_mode == "content":
            rows = list(self._content_rows(found))
        elif self.output_mode == "count":
            rows = [f"{hit.name}:{hit.matches}" for hit in found.hits]
        else:
            rows = [hit.name for hit in found.hits]
        shown = rows[self.offset : self.page_end]
        if found.more and not shown:
            raise Failure("too_large", f"Only the first {MAX_RESULTS:,} results can be paged.", "Narrow the search.")
        paging = []
        if found.more or len(rows) > self.page_end:
            paging.append(f"limit: {len(shown)}")
        if rows and self.offset:
            paging.append(f"offset: {self.offset}")
        return self._framed(found, shown, ", ".join(paging)) + found.remark

    def _framed(self, found: SearchResult, shown: list[str], paging: str) -> str:
        if self.output_mode == "files_with_matches" and not found.hits:
            return "No files found"
        nothing = "No entries at this offset" if found.hits else "No matches found"
        body = "\n".join(shown) or nothing
        if self.output_mode == "count":
            matches = counted(found.total_matches, "total occurrence")
            files = counted(found.total_files, "file")
            suffix = f" with pagination = {paging}" if paging else ""
            return f"{body}\n\nFound {matches} across {files}.{suffix}"
        if self.output_mode == "files_with_matches" and shown:
            return f"Found {counted(len(shown), 'file')} {paging}".rstrip() + f"\n{body}"
        return f"{body}\n\n[Showing results with pagination = {paging}]" if paging else body

    def _content_rows(self, found: SearchResult) -> Iterator[str]:
        last_file, last_number = "", 0
        for hit in found.hits:
            for number, matches, text, length in hit.lines:
                is_apart = hit.name != last_file or number > last_number + 1
                if found.has_context and last_number and is_apart:
                    yield "--"
                last_file, last_number = hit.name, number
                mark = ":" if matches else "-"
                if length > _MAX_MATCH_WIDTH:
                    text = f"[Omitted long {'matching' if matches else 'context'} line]"
                if self.numbers:
                    text = f"{number}{mark}{text}"
                yield text if found.one_file else f"{hit.name}{mark}{text}"


TOOLS = (Read.tool, Edit.tool, Write.tool, NotebookEdit.tool, Glob.tool, Grep.tool)
