"""The commands that search on the far side. `search.sh` is their other half."""

from toolkind.backend.remote.path_query import HEAD_BYTES
from toolkind.backend.remote.scripts import library, line, quote
from toolkind.backend.search.base import Scope, SearchQuery
from toolkind.backend.search.ripgrep import filter_options, options

_MAX_FETCHED_BYTES = 16 << 20


def lists_files(query: SearchQuery | None) -> bool:
    return query is None or query.mode == "files_with_matches"


def line_quota(scope: Scope, query: SearchQuery | None) -> int:
    """Of a search whose files come with it: the lines of output at which it is cut, one of them blank for each file."""
    return 2 * query.max_lines + 1 if query and query.opens and query.mode == "content" and not scope.file else 0


def search_command(scope: Scope, query: SearchQuery | None, quota: int) -> str:
    command = f'stoppable rg {quote(*options(scope, query))} "./$file"'
    if quota:
        return f"{command} | with_files {quota} {HEAD_BYTES} {_MAX_FETCHED_BYTES}"
    return f"{command} | with_stats" if lists_files(query) else command


def tree_command(scope: Scope, depth: int | None) -> str:
    """Ripgrep lists only files. Find lists the rest, and ripgrep's log tells which of those are ignored."""
    filters = [*filter_options(scope), *[f"--max-depth={depth}"] * (depth is not None)]
    limits = [*["-maxdepth", str(depth)] * (depth is not None), "-name", "."]
    limits += [] if scope.hidden else ["-o", "-name", ".*", "-prune"]
    files = line("stoppable rg --no-config --no-ignore-global --null --files --debug", *filters, "./")
    return files + line("others", *limits)


def search_script(scope: Scope, command: str, mark: str) -> str:
    place = f"folder={quote(scope.folder)} file={quote(scope.file or '')}"
    return f"{library('look', 'search')}mark={mark} {place}\n{line('search', command)}"
