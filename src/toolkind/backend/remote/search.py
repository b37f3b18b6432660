"""Search on the far side, by its ripgrep. Each operation is one round trip."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from toolkind.backend.base import FileType
from toolkind.backend.remote.scripts import before_mark, decode, encode, library, line, new_mark, quote
from toolkind.backend.remote.survey import LETTERS, Survey, nanoseconds
from toolkind.backend.remote.visit import Visit
from toolkind.backend.search.base import Line, Query, Scope, Stream, timed_out
from toolkind.backend.search.ripgrep import Ripgrep, check_exit
from toolkind.errors import Failure

_TIMED = re.compile(rb"\n?(-?\d+) \S+ [\d:]+\.?(\d*) (?:[+-]\d+ )?(.*)", re.DOTALL)
_IGNORED = re.compile(r" ignoring \./(.*): Ignore\(")
_LISTS_FILES = {"--files", "--files-with-matches"}


class RemoteRipgrep(Ripgrep):
    """It serves one call, and keeps the times of the files that it listed for that call."""

    def __init__(self, visit: Callable[[], Visit]) -> None:
        self._visit = visit
        self._times: dict[str, int] = {}

    def run(self, arguments: Sequence[str], scope: Scope) -> Stream[bytes]:
        if _LISTS_FILES.isdisjoint(arguments):
            yield from self._search(scope, line("stoppable rg", *arguments))
            return
        separator, rest = new_mark(), b""
        with closing(self._search(scope, f"stoppable rg {quote(*arguments)} | with_times {separator}")) as output:
            for block in output:
                *records, rest = (rest + block).split(encode(separator))
                if records:
                    yield b"".join(map(self._note_time, records))

    def lines(self, scope: Scope, query: Query) -> Stream[tuple[str, list[Line]]]:
        hits = self._visit().hits
        with closing(super().lines(scope, query)) as found:
            for path, lines in found:
                hits.append(f"{scope.folder}/{path}")
                yield path, lines

    def modified(self, folder: str, paths: Sequence[str]) -> list[int]:
        if unknown := {path: f"{folder}/{path}" for path in paths if path not in self._times}:
            visit = self._visit()
            visit.ask(Survey(stats=list(unknown.values())))
            for path, absolute in unknown.items():
                self._times[path] = found.stat.mtime_ns if (found := visit.facts.found[absolute]) else 0
        return [self._times[path] for path in paths]

    def tree(self, scope: Scope, depth: int | None) -> Stream[tuple[str, FileType]]:
        """Ripgrep lists only files. Find lists the rest, less what ripgrep's log says that it ignored."""
        options = [*["--hidden"] * scope.hidden, *["--no-ignore"] * scope.ignored]
        options += [*(f"--glob={glob}" for glob in scope.globs), *[f"--max-depth={depth}"] * (depth is not None)]
        limits = [*["-maxdepth", str(depth)] * (depth is not None), "-name", "/" if scope.hidden else ".*", "-prune"]
        files = line("stoppable rg --no-config --no-ignore-global --null --files --debug", *options, "./")
        ignored: set[str] = set()
        given: set[str] = set()
        others: list[str] = []

        def take_log(errors: str) -> str:
            ignored.update(_IGNORED.findall(errors))
            return "\n".join(each for each in errors.split("\n") if "(os error" in each)

        with closing(self._search(scope, files + line("others", *limits), take_log)) as output:
            for record in _records(output):
                if record[0] == ".":
                    yield from _with_folders(record[2:], "file", given)
                else:
                    others.append(record)
        for record in others:
            if ignored.isdisjoint(_lineage(path := record[3:])):
                yield from _with_folders(path, LETTERS.get(record[0], "special"), given)

    def _note_time(self, record: bytes) -> bytes:
        fields = _TIMED.fullmatch(record)
        assert fields, record
        self._times[decode(fields[3][2:])] = nanoseconds(fields[1], fields[2])
        return fields[3] + b"\0"

    def _search(self, scope: Scope, command: str, on_errors: Callable[[str], str] = str) -> Stream[bytes]:
        """The command's output. `on_errors` may take its own lines out of the errors before they are judged."""
        mark = new_mark()
        script = f"{library('search')}mark={mark}\n{line('search', scope.folder, scope.file or '', command)}"
        ending, data = encode(mark), b""
        try:
            with closing(self._visit().stream(script, scope.deadline)) as output:
                for block in output:
                    data += block
                    if size := data.index(ending) if ending in data else before_mark(data, ending):
                        yield data[:size]
                        data = data[size:]
        except TimeoutError:
            raise timed_out() from None
        report = decode(data).split(mark)
        if len(report) != 3:
            raise Failure("too_large", "The search gave too much to fetch.", "Search fewer files, or for less.")
        check_exit(int(report[2]), on_errors(report[1]), scope)


def _records(blocks: Iterator[bytes]) -> Iterator[str]:
    rest = b""
    for block in blocks:
        *whole, rest = (rest + block).split(b"\0")
        yield from map(decode, whole)


def _lineage(path: str) -> list[str]:
    """The folders that lead to a relative path, and then the path."""
    return [*(path[: slash.start()] for slash in re.finditer("/", path)), path]


def _with_folders(path: str, file_type: FileType, given: set[str]) -> Iterator[tuple[str, FileType]]:
    for each in _lineage(path):
        if each not in given:
            given.add(each)
            yield each, file_type if each == path else "folder"
