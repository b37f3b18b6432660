"""Reading ripgrep's output as it comes, in bounded memory. A path begins with `./` and ends with a NUL."""

import re
from collections.abc import Callable, Iterable, Iterator
from os import fsdecode

from toolkind.backend.search.base import Line, SearchQuery, text_near

Wanted = Callable[[str], bool] | None

_COUNT = re.compile("\\./([^\0]*)\0(\\d+)\n")
_NUMBER = re.compile(rb"(?P<number>\d+)(?:-|(?P<matches>:))(?P<column>)")
_NUMBER_AND_COLUMN = re.compile(rb"(?P<number>\d+)(?:-|(?P<matches>:)(?:(?P<column>\d+):)?)")
_MAX_PREFIX_BYTES = 48
_BINARY_WARNING = re.compile(rb"around offset \d+\)\n\n(?=\./)")
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


def paths(blocks: Iterable[bytes], wanted: Wanted) -> Iterator[str]:
    rest = b""
    for block in blocks:
        whole, _, rest = (rest + block).rpartition(b"\0")
        if whole:
            found = fsdecode(whole[2:]).split("\0./")
            yield from filter(wanted, found)


def counts(blocks: Iterable[bytes], wanted: Wanted) -> Iterator[tuple[str, int]]:
    rest = b""
    for block in blocks:
        data = rest + block
        # A name may hold a line feed, so only one that follows a NUL ends a record.
        last = data.rfind(b"\0", 0, data.rfind(b"\n") + 1)
        end = 0 if last < 0 else data.find(b"\n", last) + 1
        rest = data[end:]
        for path, count in _COUNT.findall(fsdecode(data[:end])):
            if wanted is None or wanted(path):
                yield path, int(count)


def lines(blocks: Iterable[bytes], wanted: Wanted, query: SearchQuery) -> Iterator[tuple[str, list[Line]]]:
    """Each file has its path, its numbered lines, and then a blank line."""
    reader = _OutputReader(blocks)
    while heading := reader.until(b"\0"):
        if b"\n" in heading:  # It may be the tail of a warning that holds an odd name.
            heading = _BINARY_WARNING.split(heading)[-1]
        path = fsdecode(heading[2:])
        if (wanted is None or wanted(path)) and (found := _file_lines(reader, query)):
            yield path, found
        reader.skip_file()


def _file_lines(reader: "_OutputReader", query: SearchQuery) -> list[Line]:
    found: list[Line] = []
    width_bytes = 4 * query.width + 32
    shape = _NUMBER_AND_COLUMN if query.needs_columns else _NUMBER
    while len(found) < query.max_lines and (prefix := reader.line_prefix(shape)):
        number, matches = int(prefix["number"]), bool(prefix["matches"])
        # Where matches may span lines, ripgrep gives a run of matching lines the column of the first.
        continues = query.pattern.spans_lines and found and found[-1].matches and found[-1].number == number - 1
        column = 0 if continues else int(prefix["column"] or 1) - 1
        skipped_bytes, skipped = reader.skip(column - width_bytes) if column > width_bytes else (0, 0)
        data, dropped = reader.line(2 * width_bytes)
        text = data.decode(errors="replace")
        if text or not (matches and query.only_matching):
            match = len(data[: column - skipped_bytes].decode(errors="replace"))
            shown = text_near(match, text, query.width, skipped)
            found.append(Line(number, matches, shown, skipped + len(text) + dropped))
    return found


class _OutputReader:
    """Its position is on the last byte that it has read."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._data = b" "
        self._at = 0

    def _refill(self, keep_from: int) -> bool:
        block = next(self._blocks, b"")
        self._data, self._at = self._data[keep_from:] + block, 0
        return bool(block)

    def until(self, mark: bytes) -> bytes:
        """Read the bytes before the next `mark`, or none at the end of the output."""
        while (end := self._data.find(mark, self._at + 1)) < 0:
            if not self._refill(self._at):
                return b""
        found, self._at = self._data[self._at + 1 : end], end
        return found

    def line_prefix(self, shape: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Read the numbers that open a line, if it has any."""
        while len(self._data) - self._at < _MAX_PREFIX_BYTES and self._data.find(b"\n", self._at + 1) < 0:
            if not self._refill(self._at):
                break
        if prefix := shape.match(self._data, self._at + 1):
            self._at = prefix.end() - 1
        return prefix

    def skip(self, size: int) -> tuple[int, int]:
        """Pass over about so many bytes of a line, and say how many bytes and characters they were."""
        skipped = characters = 0
        while skipped < size and (len(self._data) - self._at > 8 or self._refill(self._at)):
            start = self._at + 1
            end = self._boundary(max(min(start + size - skipped, len(self._data) - 4), start))
            skipped += end - start
            characters += len(self._data[start:end].decode(errors="replace"))
            self._at = end - 1
        return skipped, characters

    def line(self, keep: int) -> tuple[bytes, int]:
        """Read the rest of the line without its ending. Past about `keep` bytes, only count its characters."""
        dropped = 0
        while (end := self._data.find(b"\n", self._at + 1)) < 0:
            cut = self._at + keep
            if len(self._data) > cut + 4 * keep:
                # Cut between characters, and keep the last few bytes, which may be a CR or half a character.
                cut, tail = self._boundary(cut), self._boundary(len(self._data) - 4)
                dropped += len(self._data[cut:tail].decode(errors="replace"))
                self._data = self._data[:cut] + self._data[tail:]
            if not self._refill(self._at):
                return b"", 0
        found, self._at = self._data[self._at + 1 : end], end
        return found.removesuffix(b"\r"), dropped

    def _boundary(self, at: int) -> int:
        near = self._data[at : at + 3]
        return at + len(near) - len(near.lstrip(_CONTINUATION_BYTES))

    def skip_file(self) -> None:
        if self._at + 1 == len(self._data):
            self._refill(self._at)
        if self._data.startswith(b"\0\n", self._at):  # It has no lines, as when the only match is a line break.
            self._at += 1
            return
        while (end := self._data.find(b"\n\n", self._at)) < 0:
            if not self._refill(len(self._data) - 1):
                return
        self._at = end + 1
