"""Output of any length in bounded memory, and the ways to cut it for a model. No cut falls inside a character."""

from __future__ import annotations

import re
from codecs import utf_8_decode
from typing import NamedTuple

END_BYTES = 128 << 10
"""How much is kept of each end."""

_CONTINUATIONS = bytes(range(0x80, 0xC0))
_CONTROLS = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-~])|[\x00-\x08\x0b-\x1f\x7f-\x9f]"
)


class Cut(NamedTuple):
    """Text to show. If nothing is `omitted`, all of it is in `head`."""

    head: str
    tail: str = ""
    omitted: int = 0
    """In bytes."""


class Output(NamedTuple):
    """UTF-8 output, of which only the ends may be left. Where it is short, `head` is all of it."""

    head: bytes = b""
    tail: bytes = b""
    size: int = 0
    lines: int = 0

    @classmethod
    def of(cls, text: str) -> Output:
        recorder = Recorder()
        recorder.add(text.encode(errors="replace"))
        return recorder.output()

    def by_bytes(self, head: int, tail: int) -> Cut:
        if self.size <= head + tail and self.size == len(self.head):
            return Cut(self.head.decode(errors="replace"))
        start, used = utf_8_decode(self.head[:head], "replace", False)
        end = _from_boundary(self.tail[max(len(self.tail) - tail, 0) :])
        return Cut(start, end.decode(errors="replace"), self.size - used - len(end))

    def by_chars(self, head: int, tail: int) -> Cut:
        start = self.head.decode(errors="surrogateescape")
        if len(start) <= head + tail and self.size == len(self.head):
            return Cut(self.head.decode(errors="replace"))
        end = self.tail.decode(errors="surrogateescape")
        ends = start[: min(head, END_BYTES // 4)], end[max(len(end) - min(tail, END_BYTES // 4), 0) :]
        return self.by_bytes(*(len(part.encode(errors="surrogateescape")) for part in ends))

    def last_lines(self, lines: int, size: int) -> Cut:
        """Whole lines from the end, or the end of the last line if that alone is too long."""
        if self.lines <= lines and self.size <= size:
            return self.by_bytes(size, 0)
        window = self.tail[-size - 1 :]
        parts = window.removesuffix(b"\n").rsplit(b"\n", lines)
        return self.by_bytes(0, len(window) - len(parts[0]) - 1 if len(parts) > 1 else size)


def _from_boundary(data: bytes) -> bytes:
    return data[:3].lstrip(_CONTINUATIONS) + data[3:]


class Recorder:
    """Keeps the true ends of all that it is given."""

    def __init__(self) -> None:
        self._clear()

    def _clear(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self._newlines = 0
        self.size = 0

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._newlines += data.count(b"\n")
        self._head += data[: 2 * END_BYTES - len(self._head)]
        self._tail += data
        del self._tail[:-END_BYTES]

    def output(self) -> Output:
        is_unfinished = bool(self._tail) and not self._tail.endswith(b"\n")
        return Output(bytes(self._head), bytes(self._tail), self.size, self._newlines + is_unfinished)

    def take(self, *, final: bool) -> Output:
        """All since the last take. Unless it is `final`, half a character is left for the next."""
        last = bytes(self._tail[-3:])
        held = last[utf_8_decode(last, "replace", final)[1] :]
        self.size -= len(held)
        del self._head[self.size :], self._tail[len(self._tail) - len(held) :]
        output = self.output()
        self._clear()
        self.add(held)
        return output


def without_controls(text: str) -> str:
    """Without terminal escapes, and without control characters other than newline and tab."""
    return _CONTROLS.sub("", text)


def wrapped(text: str, width: int) -> str:
    """With a newline after every `width` characters of a longer line."""
    if len(text) <= width:
        return text
    return "\n".join(line[at : at + width] for line in text.split("\n") for at in range(0, len(line) or 1, width))
