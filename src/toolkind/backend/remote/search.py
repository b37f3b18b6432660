"""Search on the far side, by its ripgrep. Each operation is one round trip. `search.sh` is its other half."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain

from toolkind.backend.block_reader import BlockReader
from toolkind.backend.files import FileType
from toolkind.backend.remote.call_cache import CallCache
from toolkind.backend.remote.path_query import HEAD_BYTES, LETTERS, PathQuery, parse_stat
from toolkind.backend.remote.scripts import assignments, decode, encode, library, line, new_mark, quote
from toolkind.backend.remote.transport import Transport
from toolkind.backend.search.base import Scope, SearchQuery, Stream
from toolkind.backend.search.ripgrep import Ripgrep, check_exit, filter_options, options
from toolkind.errors import Failure

_IGNORED = re.compile(r" ignoring \./(.*): Ignore\(")
_MAX_FETCHED_BYTES = 16 << 20


class RemoteRipgrep(Ripgrep):
    """Serves one call, and keeps the times of the files that it listed for that call."""

    def __init__(self, transport: Transport, cache: CallCache) -> None:
        self._transport = transport
        self._cache = cache
        self._mark = new_mark()
        self._times: dict[str, int] = {}

    def run(self, scope: Scope, query: SearchQuery | None) -> Stream[bytes]:
        command = f'stoppable rg $no_ignore {quote(*options(scope, query))} "./$file"'
        if query is None or query.mode == "files_with_matches":
            return self._with_times(scope, command)
        if query.opens_files and query.mode == "content" and not scope.file:
            return self._with_files(scope, command, 2 * query.max_lines + 1)  # Each file adds a blank line.
        return self._search(scope, command)

    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        if unknown := {path: f"{folder}/{path}" for path in paths if path not in self._times}:
            facts = self._cache.ask(PathQuery(stats=list(unknown.values())))
            for path, absolute in unknown.items():
                self._times[path] = found.stat.mtime_ns if (found := facts.found[absolute]) else 0
        return [self._times[path] for path in paths]

    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        """Ripgrep lists only files. Find lists the rest, and ripgrep's log tells which of those are ignored."""
        ignored: set[str] = set()
        given: set[str] = set()
        others: list[str] = []

        def take_log(errors: str) -> str:
            ignored.update(_IGNORED.findall(errors))
            return "\n".join(each for each in errors.split("\n") if "(os error" in each)

        with closing(self._search(scope, _tree_command(scope, depth), take_log)) as output:
            for record in map(decode, chain.from_iterable(_records(output, b"\0"))):
                if record[0] == ".":
                    yield from _with_folders(record[2:], "file", given)
                else:
                    others.append(record)
        for record in others:
            if ignored.isdisjoint(_lineage(path := record[3:])):
                yield from _with_folders(path, LETTERS.get(record[0], "special"), given)

    def _with_times(self, scope: Scope, command: str) -> Stream[bytes]:
        """Give the paths that the command lists, and keep their times."""
        with closing(self._search(scope, f"{command} | with_stats")) as output:
            for records in _records(output, encode(self._mark + "S")):
                found = dict(map(parse_stat, records))
                self._times |= {path[2:]: each.stat.mtime_ns for path, each in found.items()}
                yield b"".join(encode(path) + b"\0" for path in found)

    def _with_files(self, scope: Scope, command: str, lines: int) -> Stream[bytes]:
        """Give the command's output. The cache learns the files that so many of its first lines name."""
        command += f" | with_files {lines} {HEAD_BYTES} {_MAX_FETCHED_BYTES}"
        with closing(self._search(scope, command)) as blocks, suppress(EOFError):  # The folder may be unreadable.
            output = BlockReader(blocks)
            looks = b"".join(output.stream_to(encode(self._mark + "B")))
            self._cache.facts.update(PathQuery(mark=self._mark).read(looks))
            yield from output.rest()

    def _search(self, scope: Scope, command: str, on_errors: Callable[[str], str] = str) -> Stream[bytes]:
        """Give the command's output. `on_errors` may take its own lines out of the errors before they are judged."""
        script = library("look", "search")
        script += assignments(mark=self._mark, folder=scope.folder, file=scope.file or "", no_ignore="")
        if scope.named and not scope.ignored:
            script += f"all_ignored {quote(*scope.named)} 2>/dev/null && no_ignore=--no-ignore\n"
        ending = encode(self._mark + "E")
        with closing(self._transport.stream(script + line("search", command), scope.seconds_left)) as blocks:
            reply = BlockReader(blocks)
            try:
                yield from reply.stream_to(ending)
                errors, status = b"".join(reply.stream_to(ending)), b"".join(reply.rest())
            except EOFError:
                advice = "Search fewer files, or for less."
                raise Failure("too_large", "The search gave too much to fetch.", advice) from None
        check_exit(int(status), on_errors(decode(errors)), scope)


def _tree_command(scope: Scope, depth: int | None) -> str:
    filters, limits = filter_options(scope), ["-name", "."]
    if depth is not None:
        filters.append(f"--max-depth={depth}")
        limits = ["-maxdepth", str(depth), *limits]
    if not scope.hidden:
        limits += ["-o", "-name", ".*", "-prune"]
    files = line("stoppable rg $no_ignore --no-config --no-ignore-global --null --files --debug", *filters, "./")
    return files + line("others", *limits)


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
