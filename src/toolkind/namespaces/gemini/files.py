"""Reading, changing, listing and finding files."""

import re

from pydantic import Field

from toolkind.actions.edit import Replaced, ReplaceText, Written
from toolkind.actions.media.pdf import Pages
from toolkind.actions.media.pictures import Picture, PictureLimits
from toolkind.actions.read import Content, ReadFile, Text
from toolkind.actions.search.find import FindFiles, Paths
from toolkind.actions.search.grep import FileMatches, Search, SearchResult, SelectMatches
from toolkind.actions.search.list_tree import ListFolder, SizedListing
from toolkind.actions.search.scope import Filters
from toolkind.errors import Failure
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import MAX_BYTES, within_budget
from toolkind.namespaces.shared.files import WRITING, WriteParameters, edit_action, editing, page_range
from toolkind.namespaces.shared.wording import IN_WORKSPACE, NARROW, REGEX
from toolkind.text.diff import changed_lines
from toolkind.text.lines import Lines, flatten
from toolkind.tools.schema import Expected, Hidden, Parameters
from toolkind.tools.tool import Names, Reply, ToolClass, declare

_MAX_WIDTH = 2000
_DEFAULT_LINES = 2000
_SNIPPET_CONTEXT = 5
_MAX_FILES = 2000
_CONTEXT_BY_COUNT = (50, 15, 15)
_NOT_GLOBBED = ("node_modules/", "bower_components/", ".svn/", ".hg/")
_NOT_SEARCHED = (*_NOT_GLOBBED, "dist/", "build/", "coverage/", "__pycache__/", "*.log", "*.tmp")


@declare(
    "read_file",
    ToolKind.READ,
    f"Read a file, without line numbers. You get {_DEFAULT_LINES} lines unless you set {{end_line}}, each cut at "
    f"{_MAX_WIDTH} characters, and at most {MAX_BYTES >> 10} KB. A header tells you if anything was left out. "
    "Also shows images and PDFs, where {start_line} and {end_line} count pages. " + IN_WORKSPACE,
    spells={ReadFile: lambda read: {"end_line": read.first + read.limit - 1 if read.limit else None}},
)
class Read(ToolClass):
    file_path: str
    start_line: int | None = Field(None, ge=1, description="First line, from 1.")
    end_line: int | None = Field(None, ge=1, description="Last line, which is included.")
    limit: Hidden[int | None] = Field(None, ge=1)  # Other namespaces have a tool of this name, which counts lines.

    def action(self) -> ReadFile:
        first = self.start_line or 1
        asked = self.end_line - first + 1 if self.end_line else self.limit
        if asked is not None and asked < 1:
            advice = "Make {end_line} {start_line} or more."
            raise Failure("bad_arguments", "The first line comes after the last.", advice)
        return ReadFile(
            self.file_path,
            first,
            asked or _DEFAULT_LINES,
            budget=MAX_BYTES,
            width=_MAX_WIDTH,
            past_end="fail",
            wants_total=True,
            pictures=PictureLimits(),
            pages=page_range(first, asked),
        )

    def render(self, content: Content, names: Names) -> str | Reply:
        if isinstance(content, Picture):
            return Reply("Binary content provided (1 item(s)).", media=[content.media])
        if isinstance(content, Pages):
            pages = f"pages {content.numbers[0]}-{content.numbers[-1]} of {content.total}"
            return Reply(f"Binary content provided ({len(content.pictures)} item(s)): {pages}.", media=content.pictures)
        assert isinstance(content, Text)
        window = content.window
        lines = [line[:_MAX_WIDTH] + "... [truncated]" if len(line) > _MAX_WIDTH else line for line in window.lines]
        if window.first == 1 and not window.more and lines == window.lines:
            return "\n".join(window.with_empty_last_line())
        total = window.total or f"more than {window.last}"
        advice = f"To read on, use {names['start_line']}: {window.last + 1}." if window.more else "The file ends here."
        return (
            "\nIMPORTANT: The file content has been truncated.\n"
            f"Status: Showing lines {window.first}-{window.last} of {total} total lines.\n"
            f"Action: {advice}\n\n--- FILE CONTENT (truncated) ---\n" + "\n".join(lines)
        )


@declare(
    "replace",
    ToolKind.EDIT,
    editing("with no escapes and nothing left out"),
    spells={ReplaceText: lambda _: {"instruction": "Replace the quoted text."}},
)
class Replace(ToolClass):
    file_path: str
    instruction: Expected[str] = Field("", description="What the change is for, as a note to the user.")
    old_string: str
    new_string: str
    replace_all: bool = Field(False, alias="allow_multiple")

    action = edit_action

    def render(self, replaced: Replaced, _: Names) -> str:
        path = replaced.place.path
        if replaced.places:
            return _report(f"Successfully modified file: {path} ({replaced.places} replacements).", replaced)
        return _report(f"Created new file: {path} with provided content.", replaced)


@declare("write_file", ToolKind.WRITE, WRITING)
class Write(WriteParameters):
    def render(self, written: Written, _: Names) -> str:
        done = "created and wrote to new file" if written.created else "overwrote file"
        return _report(f"Successfully {done}: {written.place.path}.", written)


def _report(summary: str, change: Written | Replaced) -> str:
    texts = change.texts()
    if texts is None:
        return summary
    return within_budget(f"{summary} Here is the updated code:\n{_snippet(*texts)}", "The whole change was made.")


def _snippet(old: bytes, new: bytes) -> str:
    """The changed lines of the new text with some lines around them, and `...` for each gap."""
    if not old or old == new:
        return flatten(new.decode(errors="surrogateescape"))
    lines = Lines(new.decode("latin-1"), undecoded=True)
    shown: list[str] = []
    passed = growth = 0
    for start, end, added in changed_lines(old, new):
        first = max(start + growth - _SNIPPET_CONTEXT, passed)
        if first > passed:
            shown.append("...")
        passed = start + growth + added + _SNIPPET_CONTEXT
        shown += (lines[index] for index in range(first, min(passed, len(lines))))
        growth += added - (end - start)
    return "\n".join([*shown, "..."] if passed < len(lines) else shown)


class Filtering(Parameters):
    respect_git_ignore: bool = True
    respect_gemini_ignore: Hidden[bool] = True  # That file is the user's restriction, which a model cannot lift.


@declare(
    "list_directory",
    ToolKind.LIST_DIR,
    "List a directory's own entries: subdirectories first, then files with their sizes. " + IN_WORKSPACE,
)
class ListDirectory(ToolClass):
    dir_path: str
    ignore: list[str] | None = Field(None, description="Globs for names to leave out.")
    file_filtering_options: Filtering | None = None

    def action(self) -> ListFolder:
        filtering = self.file_filtering_options or Filtering()
        return ListFolder(self.dir_path, self.ignore or (), ignored=not filtering.respect_git_ignore)

    def render(self, listing: SizedListing, _: Names) -> str:
        rows = [f"[DIR] {name}" for name in sorted(listing.folders, key=str.lower)]
        rows += [f"{name} ({listing.sizes[name]} bytes)" for name in sorted(listing.sizes, key=str.lower)]
        if listing.ignored:
            rows.append(f"\n({listing.ignored} ignored)")
        if not rows:
            return f"Directory {listing.path} is empty."
        return within_budget("\n".join([f"Directory listing for {listing.path}:", *rows]), "Search it with a pattern.")


@declare(
    "glob",
    ToolKind.LIST,
    "Find files by a glob, such as src/**/*.{{ts,tsx}}, newest first. It starts at {dir_path}, so *.py matches one "
    "level and **/*.py all of them. " + IN_WORKSPACE,
)
class Glob(Filtering, ToolClass):
    pattern: str
    dir_path: str | None = Field(None, description="Directory. Default: the workspace.")
    case_sensitive: bool = False

    def action(self) -> FindFiles:
        pattern = self.pattern.strip()
        return FindFiles(
            f"./{pattern}" if pattern and "/" not in pattern else pattern,
            self.dir_path or ".",
            _MAX_FILES,
            "newest",
            hidden=True,
            ignored=not self.respect_git_ignore,
            ignore_case=not self.case_sensitive,
            excluded=_exclusions(_NOT_GLOBBED, pattern),
            obeys_ignores=self.respect_git_ignore,
        )

    def render(self, found: Paths, _: Names) -> str:
        subject = f'"{self.pattern}" within {found.folder}'
        if found.ignored:
            subject += f" ({found.ignored} {'additional ' if found.paths else ''}files were ignored)"
        if not found.paths:
            return f"No files found matching pattern {subject}{found.remark}"
        heading = f"Found {found.total} file(s) matching {subject}, sorted by modification time (newest first):"
        rows = [heading, *found.paths]
        if found.total > _MAX_FILES:
            rows.append(f"\n... [Only {_MAX_FILES} are listed. {NARROW}]")
        return within_budget("\n".join(rows), NARROW) + found.remark


def _exclusions(skipped: tuple[str, ...], glob: str) -> tuple[str, ...]:
    """Give globs that leave these out, but for those that the model's own glob names."""
    words = re.findall(r"\w+", glob)
    return tuple(f"!{each}" for each in skipped if each.strip("*./") not in words)


def _spell_grep(search: Search) -> dict[str, object]:
    return {
        "case_sensitive": not search.ignore_case or None,
        "names_only": search.mode == "files_with_matches" or None,
        "before": search.before or None,
        "after": search.after or None,
    }


@declare(
    "grep_search",
    ToolKind.SEARCH,
    f"Search files with a {REGEX}, ignoring case by default. Gives `L12: match` and `L13- context` lines by file. "
    "Skips binary, hidden and git-ignored files, and unless you name them, logs and build folders. " + IN_WORKSPACE,
    spells={Search: _spell_grep},
)
class Grep(ToolClass):
    pattern: str
    dir_path: str | None = Field(None, description="File or directory. Default: the workspace.")
    include_pattern: str | None = Field(None, description="A glob for files, such as *.{ts,tsx}.")
    exclude_pattern: str | None = Field(None, description="A regex for matching lines to drop.")
    names_only: bool = False
    case_sensitive: bool = False
    fixed_strings: bool = Field(False, description="Take the pattern literally.")
    context: int | None = Field(None, ge=0, description="Lines on both sides. Up to three matches get some unasked.")
    after: int | None = Field(None, ge=0, description="Lines after.")
    before: int | None = Field(None, ge=0, description="Lines before.")
    no_ignore: bool = Field(False, description="Also search git-ignored files, logs and build folders.")
    max_matches_per_file: int | None = Field(None, ge=1)
    total_max_matches: int = Field(100, ge=1)

    def action(self) -> Search | SelectMatches:
        include, excluded = self.include_pattern or "", self.exclude_pattern or ""
        skipped = () if self.no_ignore else _exclusions(_NOT_SEARCHED, include)
        search = Search(
            re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", self.pattern) if self.fixed_strings else self.pattern,
            self.dir_path or ".",
            "content",
            self.total_max_matches,
            filters=Filters((include, *skipped), ignored=self.no_ignore),
            ignore_case=not self.case_sensitive,
            width=_MAX_WIDTH,
        )
        if self.names_only:
            return SelectMatches(search, 1, excluded) if excluded else search._replace(mode="files_with_matches")
        if (self.context, self.before, self.after) == (None, None, None):
            return SelectMatches(search, self.max_matches_per_file, excluded, _CONTEXT_BY_COUNT)
        around = self.context or 0
        before = around if self.before is None else self.before
        after = around if self.after is None else self.after
        return SelectMatches(search._replace(before=before, after=after), self.max_matches_per_file, excluded)

    def render(self, found: SearchResult, _: Names) -> str:
        subject = f'for pattern "{self.pattern}" in path "{self.dir_path or "."}"'
        if self.include_pattern:
            subject += f' (filter: "{self.include_pattern}")'
        if not found.hits:
            return f"No matches found {subject}.{found.remark}"
        if found.more:
            subject += f" (results limited to {self.total_max_matches} matches for performance)"
        if self.names_only:
            paths = sorted(hit.relative for hit in found.hits)
            rows = [f"Found {len(paths)} files with matches {subject}:", *paths]
        else:
            count = sum(line.matches for hit in found.hits for line in hit.lines)
            rows = [f"Found {count} {'match' if count == 1 else 'matches'} {subject}:", "---", *map(_block, found.hits)]
        return within_budget("\n".join(rows), NARROW) + found.remark


def _block(hit: FileMatches) -> str:
    rows = [f"File: {hit.relative}"]
    for line in hit.lines:
        cut = "... [truncated]" if line.length > _MAX_WIDTH else ""
        rows.append(f"L{line.number}{':' if line.matches else '-'} {line.text.rstrip()}{cut}")
    return "\n".join([*rows, "---"])


TOOLS = (Read.tool, Replace.tool, Write.tool, ListDirectory.tool, Grep.tool, Glob.tool)
