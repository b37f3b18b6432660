"""The commands that search on the far side, and a search that is sent ahead. `search.sh` is their other half."""

from contextlib import closing

from toolkind.backend.remote.path_query import HEAD_BYTES
from toolkind.backend.remote.scripts import decode, encode, library, line, quote, read_until
from toolkind.backend.remote.transport import Output, Transport
from toolkind.backend.search.base import Forecast, Scope, SearchQuery, timed_out
from toolkind.backend.search.ripgrep import filter_options, options
from toolkind.errors import BackendLost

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


class Ahead:
    """A search that starts right behind a survey, before the guard has had its answers.

    The far side resolves the path and sees whether it is a file. The output is only used by a call that has passed the
    guard and asks for that very search in that very place.
    """

    def __init__(self, transport: Transport, survey: str, path: str, forecast: Forecast, mark: str) -> None:
        self._for_folder, self._for_file = _commands(forecast)
        script = [
            f"{survey}{library('search')}mark={mark}\n{line('aim', path)}",
            """printf '%s\\0' "$mark$folder" "$file"; printf %s "${mark}B"\n""",
            f'if [ -n "$file" ]; then {line("search", self._for_file)}',
            f'elif [ -n "$folder" ]; then {line("search", self._for_folder)}fi',
        ]
        self._output = transport.stream("".join(script), forecast.scope.deadline)
        try:
            head, rest = read_until(self._output, encode(f"\0{mark}B"))
        except TimeoutError:
            raise timed_out() from None
        if rest is None:
            raise BackendLost("The far side's reply did not come whole.")
        self.survey_reply, _, place = head.partition(encode(mark))
        self._place, self._rest = decode(place).split("\0"), rest

    def is_for(self, scope: Scope, command: str) -> bool:
        sent = self._for_file if scope.file else self._for_folder
        return self._place == [scope.folder, scope.file or ""] and command == sent

    def output(self) -> Output:
        with closing(self._output):
            yield self._rest
            yield from self._output

    def close(self) -> None:
        self._output.close()


def _commands(forecast: Forecast) -> tuple[str, str]:
    """For a folder, and for a file."""
    scope, query = forecast.scope, forecast.query
    if forecast.is_tree:
        return tree_command(scope, forecast.depth), ""
    for_file = search_command(scope._replace(file="any"), query, 0) if query else ""
    return search_command(scope, query, line_quota(scope, query)), for_file
