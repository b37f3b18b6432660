"""The commands that search on the far side. `search.sh` is their other half."""

from toolkind.backend.remote.path_query import HEAD_BYTES
from toolkind.backend.remote.scripts import library, line, quote
from toolkind.backend.search.base import Scope, SearchQuery
from toolkind.backend.search.ripgrep import filter_options, options

_MAX_FETCHED_BYTES = 16 << 20


def lists_files(query: SearchQuery | None) -> bool:
    return query is None or query.mode == "files_with_matches"


def line_quota(scope: Scope, query: SearchQuery | None) -> int:
    """Say after how many lines of output a search is cut if its files are fetched with it, or 0 if they are not."""
    if query and query.opens_files and query.mode == "content" and not scope.file:
        return 2 * query.max_lines + 1  # Each file adds a blank line.
    return 0


def search_command(scope: Scope, query: SearchQuery | None, quota: int) -> str:
    command = f'stoppable rg $no_ignore {quote(*options(scope, query))} "./$file"'
    if quota:
        return f"{command} | with_files {quota} {HEAD_BYTES} {_MAX_FETCHED_BYTES}"
    return f"{command} | with_stats" if lists_files(query) else command


def tree_command(scope: Scope, depth: int | None) -> str:
    """Ripgrep lists only files. Find lists the rest, and ripgrep's log tells which of those are ignored."""
    filters, limits = filter_options(scope), ["-name", "."]
    if depth is not None:
        filters.append(f"--max-depth={depth}")
        limits = ["-maxdepth", str(depth), *limits]
    if not scope.hidden:
        limits += ["-o", "-name", ".*", "-prune"]
    files = line("stoppable rg $no_ignore --no-config --no-ignore-global --null --files --debug", *filters, "./")
    return files + line("others", *limits)


def search_script(scope: Scope, command: str, mark: str) -> str:
    place = f"folder={quote(scope.folder)} file={quote(scope.file or '')}"
    script = f"{library('look', 'search')}mark={mark} {place} no_ignore=\n"
    if scope.named and not scope.ignored:
        script += f"all_ignored {quote(*scope.named)} 2>/dev/null && no_ignore=--no-ignore\n"
    return script + line("search", command)
