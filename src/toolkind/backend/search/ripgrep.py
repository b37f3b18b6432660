"""Ripgrep's command lines, apart from how and where the program is started."""

import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing

from toolkind.backend.search import ripgrep_output
from toolkind.backend.search.base import Engine, Line, Query, Scope, Stream
from toolkind.backend.search.pattern import ANY_RUN, Pattern, bad_pattern
from toolkind.errors import Failure

_ALWAYS = ("--no-config", "--no-ignore-global", "--no-ignore-messages", "--null", "--color=never")
_LINES = ("--heading", "--with-filename", "--line-number", "--no-context-separator")
_UNREADABLE = re.compile(r"^(?:rg: )?\./(.*?): .*\(os error \d+\)$", re.MULTILINE)


class Ripgrep(Engine):
    """A backend supplies `run`, and the two operations that ripgrep cannot do: `tree` and `modified`.

    It reads files without a byte order mark as UTF-8. Given another encoding, ripgrep overlooks UTF-8's mark.
    """

    @abstractmethod
    def run(self, arguments: Sequence[str], scope: Scope) -> Stream[bytes]:
        """Ripgrep's output as it comes, run in the scope's folder with no input. Call `check_exit` at its end.

        The program must be ended when the stream is closed, the deadline passes or the call is cancelled.
        """

    def files(self, scope: Scope) -> Stream[str]:
        with self._started(scope, "--files") as output:
            yield from ripgrep_output.paths(output, scope.wanted)

    def matching_files(self, scope: Scope, pattern: Pattern) -> Stream[str]:
        with self._started(scope, "--files-with-matches", *_matching(pattern)) as output:
            yield from ripgrep_output.paths(output, scope.wanted)

    def counts(self, scope: Scope, pattern: Pattern) -> Stream[tuple[str, int]]:
        unit = "--count-matches" if pattern.spans_lines else "--count"
        with self._started(scope, unit, "--with-filename", *_matching(pattern)) as output:
            yield from ripgrep_output.counts(output, scope.wanted)

    def lines(self, scope: Scope, query: Query) -> Stream[tuple[str, list[Line]]]:
        options = [*_LINES, f"--before-context={query.before}", f"--after-context={query.after}"]
        # Ripgrep holds a file's whole output in memory, so it is told where to stop.
        options += [f"--max-count={query.max_lines}", *["--only-matching"] * query.only_matching]
        with self._started(scope, *options, *_matching(query.pattern)) as output:
            yield from ripgrep_output.lines(output, scope.wanted, query)

    def _started(self, scope: Scope, *options: str) -> "closing[Stream[bytes]]":
        where = _filters(scope) if scope.file is None else ["--text", "--no-mmap", "--no-ignore"]
        return closing(self.run([*_ALWAYS, *options, *where, f"./{scope.file or ''}"], scope))


def _matching(pattern: Pattern) -> list[str]:
    # Decoding costs up to a quarter more time, so files are searched as bytes where that finds the same.
    return [
        "--regexp=" + pattern.text.replace(ANY_RUN, "(?-u:.*"),
        *["--multiline"] * pattern.spans_lines,
        *["--encoding=utf-8"] * pattern.matches_undecodable,
    ]


def _filters(scope: Scope) -> list[str]:
    options = [*["--hidden"] * scope.hidden, *["--no-ignore"] * scope.ignored]
    options += [f"--glob={glob}" for glob in scope.globs]
    if scope.names:
        options += [*(f"--type-add=chosen:{glob}" for glob in scope.names), "--type=chosen"]
    return options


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
