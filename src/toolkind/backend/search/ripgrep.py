"""Ripgrep's command lines, apart from how and where the program is started."""

import re
from abc import abstractmethod
from contextlib import closing

from toolkind.backend.search import ripgrep_output
from toolkind.backend.search.base import Engine, Line, Scope, SearchQuery, Stream
from toolkind.backend.search.pattern import ANY_RUN, SearchPattern, bad_pattern
from toolkind.errors import Failure

_ALWAYS = ("--no-config", "--no-ignore-global", "--no-ignore-messages", "--null", "--color=never")
_LINES = ("--heading", "--with-filename", "--line-number", "--no-context-separator")
_UNREADABLE = re.compile(r"^(?:rg: )?\./(.*?): .*\(os error \d+\)$", re.MULTILINE)


class Ripgrep(Engine):
    """A backend supplies `run`, and the two operations that ripgrep cannot do: `tree` and `modified`.

    It reads files without a byte order mark as UTF-8. Given another encoding, ripgrep overlooks UTF-8's mark.
    """

    @abstractmethod
    def run(self, scope: Scope, query: SearchQuery | None) -> Stream[bytes]:
        """Run ripgrep in the scope's folder with no input, give its output as it comes, and then call `check_exit`.

        Its arguments are the `options` and then `./` or `./FILE`. It must be ended when the stream is closed, the
        deadline passes or the call is cancelled.
        """

    def files(self, scope: Scope) -> Stream[str]:
        with closing(self.run(scope, None)) as output:
            yield from ripgrep_output.paths(output, scope.wanted)

    def matching_files(self, scope: Scope, pattern: SearchPattern) -> Stream[str]:
        with closing(self.run(scope, SearchQuery(pattern, mode="files_with_matches"))) as output:
            yield from ripgrep_output.paths(output, scope.wanted)

    def counts(self, scope: Scope, pattern: SearchPattern) -> Stream[tuple[str, int]]:
        with closing(self.run(scope, SearchQuery(pattern, mode="count"))) as output:
            yield from ripgrep_output.counts(output, scope.wanted)

    def lines(self, scope: Scope, query: SearchQuery) -> Stream[tuple[str, list[Line]]]:
        with closing(self.run(scope, query)) as output:
            yield from ripgrep_output.lines(output, scope.wanted, query)


def options(scope: Scope, query: SearchQuery | None) -> list[str]:
    """Build the arguments of a search. Without a query, ripgrep lists the files."""
    what = [*_output(query), *_matching(query)] if query else ["--files"]
    where = filter_options(scope) if scope.file is None else ["--text", "--no-mmap", "--no-ignore"]
    return [*_ALWAYS, *what, *where]


def _output(query: SearchQuery) -> list[str]:
    if query.mode == "files_with_matches":
        return ["--files-with-matches"]
    if query.mode == "count":
        return ["--count-matches" if query.pattern.spans_lines else "--count", "--with-filename"]
    arguments = [*_LINES, f"--before-context={query.before}", f"--after-context={query.after}"]
    arguments.append(f"--max-count={query.max_lines}")  # Ripgrep holds a file's whole output in memory.
    if query.only_matching:
        arguments.append("--only-matching")
    if query.needs_columns:
        arguments.append("--column")
    return arguments


def _matching(query: SearchQuery) -> list[str]:
    pattern = query.pattern
    text = pattern.text.replace(ANY_RUN, "(?-u:.*")
    if query.needs_columns and not pattern.spans_lines:
        text = f"(?:{text})(?-u:.*)"  # To give a column, ripgrep collects a line's matches. This makes them one.
    arguments = [f"--regexp={text}"]
    if pattern.spans_lines:
        arguments.append("--multiline")
    # Decoding costs up to a quarter more time, so files are searched as bytes where that finds the same.
    if pattern.matches_undecodable:
        arguments.append("--encoding=utf-8")
    return arguments


def filter_options(scope: Scope) -> list[str]:
    filters = [f"--glob={glob}" for glob in scope.globs]
    if scope.hidden:
        filters.append("--hidden")
    if scope.ignored:
        filters.append("--no-ignore")
    if scope.names:
        filters += [*(f"--type-add=chosen:{glob}" for glob in scope.names), "--type=chosen"]
    return filters


def check_exit(status: int, errors: str, scope: Scope) -> None:
    """Tell a search that failed from one that only had trouble with some files."""
    for path in _UNREADABLE.findall(errors):
        scope.on_unreadable(path)
    message = errors.removeprefix("rg: ").strip()
    if status in (0, 1) or (status == 2 and message.startswith(("./", "/"))):
        return
    if status == 2 and "regex" in message:
        raise bad_pattern(message.rpartition("error: ")[2].partition("\n")[0].rstrip("."))
    raise Failure("io", f"ripgrep failed with status {status}. {message[:500]}".strip())
