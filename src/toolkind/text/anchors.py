"""Line anchors, bit-compatible with Grok's: `LINE:LOCAL:CHUNK`, hashes of the line and of its run of eight."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from zlib import crc32

from toolkind.text.lines import Lines

CHUNK_LINES = 8
_MAX_SHOWN_CHARS = 10_000

_PRIME = 16777619
_LINE_SEED = 2166136261
_CHUNK_SEED = 0x80BF3DC2
# Unicode's White_Space. Python's own strip() would also take U+001C to U+001F.
_WHITE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_BLANKS = re.compile(rb"[ \t\n\f\r]{2,}|[\t\n\f\r]")  # One plain space needs no change.


def _mix(state: int, values: Sequence[int]) -> int:
    for value in values:
        state = (state ^ value) * _PRIME & 0xFFFFFFFF
    return state


def _letters(value: int) -> str:
    return chr(97 + value % 26) + chr(97 + (value >> 8) % 26) + chr(97 + (value >> 16) % 26)


def as_shown(line: str) -> str:
    """A line with its undecodable bytes as a read shows them."""
    return line if line.isascii() else line.encode(errors="surrogateescape").decode(errors="replace")


def chunk_start(number: int) -> int:
    """The number of the first line of the chunk that holds this one."""
    return number - (number - 1) % CHUNK_LINES


class Anchors:
    """The anchors of a run of lines that begins and ends with a chunk. Each chunk is hashed only when it is needed."""

    def __init__(self, lines: Sequence[str] | Lines, first: int = 1, *, utf8_bom: bool = False) -> None:
        self._lines = lines
        self._first = first
        self._utf8_bom = utf8_bom
        self._chunks: dict[int, list[str]] = {}
        self.last = first + len(lines) - 1

    def line(self, number: int) -> str:
        return as_shown(self._lines[number - self._first])

    def chunk(self, number: int) -> range:
        return range(chunk_start(number), min(chunk_start(number) + CHUNK_LINES, self.last + 1))

    def letters(self, number: int) -> str:
        """The `LOCAL:CHUNK` part of a line's anchor."""
        start = chunk_start(number)
        if start not in self._chunks:
            hashes = [self._hash(each) for each in self.chunk(number)]
            chunk = _letters(_mix(_CHUNK_SEED, hashes))
            self._chunks[start] = [f"{_letters(value)}:{chunk}" for value in hashes]
        return self._chunks[start][number - start]

    def of(self, number: int) -> str:
        return f"{number}:{self.letters(number)}"

    def tagged(self, first: int, last: int) -> list[str]:
        """The lines from `first` to `last` that exist, each behind its anchor. A huge one is cut."""
        numbers = range(max(first, self._first), min(last, self.last) + 1)
        return [f"{self.of(number)}→{_cut(self.line(number))}" for number in numbers]

    def _hash(self, number: int) -> int:
        line = "\ufeff" + self.line(1) if self._utf8_bom and number == 1 else self.line(number)
        return _mix(_LINE_SEED, _BLANKS.sub(b" ", line.strip(_WHITE).encode()))


def _cut(line: str) -> str:
    return line if len(line) <= _MAX_SHOWN_CHARS else f"{line[:_MAX_SHOWN_CHARS]}... [line cut]"


def checksum(line: str) -> int:
    return crc32(line.encode())


class Shown(NamedTuple):
    """What the model knows of one file."""

    anchors: dict[str, int]
    """Where the line of each anchor is by now."""
    lines: dict[int, int]
    """A checksum of each line, which unlike an anchor takes in the indentation."""
    version: str | None = None
    """The file's version when anchors were last shown, unless the session has changed it since."""

    def differs(self, current: Anchors, number: int) -> bool:
        known = self.lines.get(number)
        return known is not None and (number > current.last or known != checksum(current.line(number)))

    def follow(self, anchor: str, current: Anchors) -> int | None:
        """The line that an anchor has come to, if no other program has changed anything around it."""
        number = self.anchors.get(anchor)
        if number is None or any(
            self.differs(current, near) for near in range(number - CHUNK_LINES, number + CHUNK_LINES)
        ):
            return None
        return number
