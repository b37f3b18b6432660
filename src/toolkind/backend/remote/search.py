"""Search on the far side, by its ripgrep. Each operation is one round trip."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import chain

from toolkind.backend.files import FileType
from toolkind.backend.remote.call_cache import CallCache
from toolkind.backend.remote.path_query import LETTERS, PathQuery, parse_stat
from toolkind.backend.remote.scripts import before_mark, decode, encode, read_until
from toolkind.backend.remote.searches import line_quota, lists_files, search_command, tree_command
from toolkind.backend.search import ripgrep_output
from toolkind.backend.search.base import Line, Scope, SearchQuery, Stream, timed_out
from toolkind.backend.search.ripgrep import Ripgrep, check_exit
from toolkind.errors import Failure

_IGNORED = re.compile(r" ignoring \./(.*): Ignore\(")


class _QuotaSpent(Exception):
    pass


class RemoteRipgrep(Ripgrep):
    """It serves one call, and keeps the times of the files that it listed for that call."""

    def __init__(self, cache: CallCache) -> None:
        self._cache = cache
        self._times: dict[str, int] = {}

    def run(self, scope: Scope, query: SearchQuery | None) -> Stream[bytes]:
        with closing(self._search(scope, search_command(scope, query, 0))) as output:
            if not lists_files(query):
                yield from output
                return
            for records in _records(output, encode(self._cache.mark + "S")):
                found = dict(map(parse_stat, records))
                self._times |= {path[2:]: each.stat.mtime_ns for path, each in found.items()}
                yield b"".join(encode(path) + b"\0" for path in found)

    def lines(self, scope: Scope, query: SearchQuery) -> Stream[tuple[str, list[Line]]]:
        quota, given = line_quota(scope, query), set[str]()
        if not quota:
            yield from super().lines(scope, query)
        while quota:
            try:
                with closing(self._with_files(scope, query, quota)) as output:
                    for path, lines in ripgrep_output.lines(output, scope.wanted, query):
                        if path not in given:
                            given.add(path)
                            yield path, lines
                return
            except _QuotaSpent:  # on files that were not wanted
                quota *= 16

    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        if unknown := {path: f"{folder}/{path}" for path in paths if path not in self._times}:
            facts = self._cache.ask(PathQuery(stats=list(unknown.values())))
            for path, absolute in unknown.items():
                self._times[path] = found.stat.mtime_ns if (found := facts.found[absolute]) else 0
        return [self._times[path] for path in paths]

    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        ignored: set[str] = set()
        given: set[str] = set()
        others: list[str] = []

        def take_log(errors: str) -> str:
            ignored.update(_IGNORED.findall(errors))
            return "\n".join(each for each in errors.split("\n") if "(os error" in each)

        with closing(self._search(scope, tree_command(scope, depth), take_log)) as output:
            for record in map(decode, chain.from_iterable(_records(output, b"\0"))):
                if record[0] == ".":
                    yield from _with_folders(record[2:], "file", given)
                else:
                    others.append(record)
        for record in others:
            if ignored.isdisjoint(_lineage(path := record[3:])):
                yield from _with_folders(path, LETTERS.get(record[0], "special"), given)

    def _with_files(self, scope: Scope, query: SearchQuery, quota: int) -> Stream[bytes]:
        """Ripgrep's output. The cache learns the files that it names."""
        mark = self._cache.mark
        with closing(self._search(scope, search_command(scope, query, quota))) as output:
            looks, rest = read_until(output, encode(mark + "B"))
            self._cache.facts.update(PathQuery(mark=mark).read(looks))
            for block in filter(None, chain([rest], output)):
                yield block
                if (quota := quota - block.count(b"\n")) <= 0:
                    raise _QuotaSpent

    def _search(self, scope: Scope, command: str, on_errors: Callable[[str], str] = str) -> Stream[bytes]:
        """The command's output. `on_errors` may take its own lines out of the errors before they are judged."""
        ending, data = encode(self._cache.mark + "E"), b""
        try:
            with closing(self._cache.search(scope, command)) as output:
                for block in output:
                    data += block
                    if size := data.index(ending) if ending in data else before_mark(data, ending):
                        yield data[:size]
                        data = data[size:]
        except TimeoutError:
            raise timed_out() from None
        report = data.split(ending)
        if len(report) != 3:
            raise Failure("too_large", "The search gave too much to fetch.", "Search fewer files, or for less.")
        check_exit(int(report[2]), on_errors(decode(report[1])), scope)


def _records(blocks: Iterator[bytes], separator: bytes) -> Iterator[list[bytes]]:
    """Yield the records that are not empty, some at a time."""
    rest = b""
    for block in chain(blocks, [separator]):
        *whole, rest = (rest + block).split(separator)
        yield [*filter(None, whole)]


def _lineage(path: str) -> list[str]:
    """The folders that lead to a relative path, and then the path."""
    return [*(path[: slash.start()] for slash in re.finditer("/", path)), path]


def _with_folders(path: str, file_type: FileType, given: set[str]) -> Iterator[tuple[str, FileType]]:
    for each in _lineage(path):
        if each not in given:
            given.add(each)
            yield each, file_type if each == path else "folder"
