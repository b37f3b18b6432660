"""Listing folders, and finding files by name and by content."""

import re

from pydantic import Field

from toolkind.actions.search.find import FindFiles, Paths
from toolkind.actions.search.grep import FileMatches, Search, SearchResult
from toolkind.actions.search.list_folder import ListFolder, SizedListing
from toolkind.actions.search.scope import Filters
from toolkind.actions.search.select import SelectMatches
from toolkind.kinds import ToolKind
from toolkind.namespaces.gemini.answers import within_budget
from toolkind.namespaces.gemini.files import MAX_WIDTH
from toolkind.namespaces.shared.files import IN_WORKSPACE
from toolkind.tools.schema import Hidden, Parameters
from toolkind.tools.tool import Names, Tool

_MAX_FILES = 2000
_DEFAULT_MATCHES = 100
_CONTEXT_BY_COUNT = (50, 15, 15)
_NOT_GLOBBED = ("node_modules/", "bower_components/", ".svn/", ".hg/")
_NOT_SEARCHED = (*_NOT_GLOBBED, "dist/", "build/", "coverage/", "__pycache__/", "*.log", "*.tmp")
_NARROW = "Narrow the path or the pattern."


class Filtering(Parameters):
    respect_git_ignore: bool = True
    respect_gemini_ignore: Hidden[bool] = True  # That file is the user's restriction, which a model cannot lift.


class ListParameters(Parameters):
    dir_path: str
    ignore: list[str] | None = Field(None, description="Globs for names to leave out.")
    file_filtering_options: Filtering | None = None


def _list_action(arguments: ListParameters) -> ListFolder:
    filtering = arguments.file_filtering_options or Filtering()
    return ListFolder(arguments.dir_path, arguments.ignore or (), ignored=not filtering.respect_git_ignore)


def _render_list(_: ListParameters, listing: SizedListing, __: Names) -> str:
    rows = [f"[DIR] {name}" for name in sorted(listing.folders, key=str.lower)]
    rows += [f"{name} ({listing.sizes[name]} bytes)" for name in sorted(listing.sizes, key=str.lower)]
    if listing.ignored:
        rows.append(f"\n({listing.ignored} ignored)")
    if not rows:
        return f"Directory {listing.path} is empty."
    return within_budget("\n".join([f"Directory listing for {listing.path}:", *rows]), "Search it with a pattern.")


LIST_DIRECTORY = Tool(
    "list_directory",
    ToolKind.LIST_DIR,
    "List a directory's own entries: subdirectories first, then files with their sizes. " + IN_WORKSPACE,
    ListParameters,
    _list_action,
    _render_list,
    needs="search",
)


class GlobParameters(Filtering):
    pattern: str
    dir_path: str | None = Field(None, description="Directory. Default: the workspace.")
    case_sensitive: bool = False


def _glob_action(arguments: GlobParameters) -> FindFiles:
    pattern = arguments.pattern.strip()
    return FindFiles(
        f"./{pattern}" if pattern and "/" not in pattern else pattern,
        arguments.dir_path or ".",
        _MAX_FILES,
        "newest",
        hidden=True,
        ignored=not arguments.respect_git_ignore,
        ignore_case=not arguments.case_sensitive,
        excluded=_exclusions(_NOT_GLOBBED, pattern),
        obeys_ignores=arguments.respect_git_ignore,
    )


def _exclusions(skipped: tuple[str, ...], glob: str) -> tuple[str, ...]:
    """Give globs that leave these out, but for those that the model's own glob names."""
    words = re.findall(r"\w+", glob)
    return tuple(f"!{each}" for each in skipped if each.strip("*./") not in words)


def _render_glob(arguments: GlobParameters, found: Paths, _: Names) -> str:
    if not found.paths:
        ignored = f" ({found.ignored} files were ignored)" if found.ignored else ""
        return f'No files found matching pattern "{arguments.pattern}" within {found.folder}{ignored}{found.remark}'
    ignored = f" ({found.ignored} additional files were ignored)" if found.ignored else ""
    rows = [
        f'Found {found.total} file(s) matching "{arguments.pattern}" within {found.folder}{ignored}, '
        "sorted by modification time (newest first):",
        *found.paths,
    ]
    if found.total > _MAX_FILES:
        rows.append(f"\n... [Only {_MAX_FILES} are listed. {_NARROW}]")
    return within_budget("\n".join(rows), _NARROW) + found.remark


GLOB = Tool(
    "glob",
    ToolKind.LIST,
    "Find files by a glob, such as src/**/*.{{ts,tsx}}, newest first. It starts at {dir_path}, so *.py matches one "
    "level and **/*.py all of them. " + IN_WORKSPACE,
    GlobParameters,
    _glob_action,
    _render_glob,
    needs="search",
)


class GrepParameters(Parameters):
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
    total_max_matches: int = Field(_DEFAULT_MATCHES, ge=1)


def _grep_action(arguments: GrepParameters) -> Search | SelectMatches:
    pattern, include = arguments.pattern, arguments.include_pattern or ""
    skipped = () if arguments.no_ignore else _exclusions(_NOT_SEARCHED, include)
    search = Search(
        re.sub(r"[][\\.+*?(){}|^$]", r"\\\g<0>", pattern) if arguments.fixed_strings else pattern,
        arguments.dir_path or ".",
        "content",
        arguments.total_max_matches,
        filters=Filters((include, *skipped), ignored=arguments.no_ignore),
        ignore_case=not arguments.case_sensitive,
        width=MAX_WIDTH,
    )
    excluded = arguments.exclude_pattern or ""
    if arguments.names_only:
        return SelectMatches(search, 1, excluded) if excluded else search._replace(mode="files_with_matches")
    if (arguments.context, arguments.before, arguments.after) == (None, None, None):
        return SelectMatches(search, arguments.max_matches_per_file, excluded, _CONTEXT_BY_COUNT)
    around = arguments.context or 0
    search = search._replace(
        before=around if arguments.before is None else arguments.before,
        after=around if arguments.after is None else arguments.after,
    )
    return SelectMatches(search, arguments.max_matches_per_file, excluded)


def _render_grep(arguments: GrepParameters, found: SearchResult, _: Names) -> str:
    subject = f'for pattern "{arguments.pattern}" in path "{arguments.dir_path or "."}"'
    if arguments.include_pattern:
        subject += f' (filter: "{arguments.include_pattern}")'
    if not found.hits:
        return f"No matches found {subject}.{found.remark}"
    if found.more:
        subject += f" (results limited to {arguments.total_max_matches} matches for performance)"
    if arguments.names_only:
        rows = [f"Found {len(found.hits)} files with matches {subject}:", *sorted(hit.relative for hit in found.hits)]
    else:
        count = sum(line.matches for hit in found.hits for line in hit.lines)
        rows = [f"Found {count} {'match' if count == 1 else 'matches'} {subject}:", "---", *map(_block, found.hits)]
    return within_budget("\n".join(rows), _NARROW) + found.remark


def _block(hit: FileMatches) -> str:
    rows = [f"File: {hit.relative}"]
    for line in hit.lines:
        cut = "... [truncated]" if line.length > MAX_WIDTH else ""
        rows.append(f"L{line.number}{':' if line.matches else '-'} {line.text.rstrip()}{cut}")
    return "\n".join([*rows, "---"])


def _spell_grep(search: Search) -> dict[str, object]:
    return {
        "case_sensitive": not search.ignore_case or None,
        "names_only": search.mode == "files_with_matches" or None,
        "before": search.before or None,
        "after": search.after or None,
    }


GREP_SEARCH = Tool(
    "grep_search",
    ToolKind.SEARCH,
    "Search files with a ripgrep regex (no look-around; escape ( [ {{ to match them), ignoring case by default. "
    "Gives `L12: match` and `L13- context` lines by file. Skips binary, hidden and git-ignored files, and unless you "
    "name them, logs and build folders. " + IN_WORKSPACE,
    GrepParameters,
    _grep_action,
    _render_grep,
    needs="search",
    spells={Search: _spell_grep},
)

TOOLS = (LIST_DIRECTORY, GREP_SEARCH, GLOB)
