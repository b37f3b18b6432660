"""Output of any length in bounded memory, and the ways to cut it for a model. No cut falls inside a character."""

from __future__ import annotations

import re
from codecs import utf_8_decode
from encodings.utf_8 import IncrementalDecoder
from typing import NamedTuple

from toolkind.text.screen import Screen

END_BYTES = 128 << 10
"""How much is kept of each end."""

_CONTINUATIONS = bytes(range(0x80, 0xC0))
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Cut(NamedTuple):
    """Text to show. If nothing is `omitted`, all of it is in `head`."""

    head: str
    """What to show before the gap."""
    tail: str = ""
    """What to show after the gap, if there is one."""
    omitted: int = 0
    """The number of bytes between the two."""


class Output(NamedTuple):
    """UTF-8 output, of which only the ends may be left. Where it is short, `head` is all of it."""

    head: bytes = b""
    """The bytes kept from the start."""
    tail: bytes = b""
    """The bytes kept from the end."""
    size: int = 0
    """How many bytes there were, kept or not."""
    lines: int = 0
    """How many lines there were, kept or not."""

    @classmethod
    def of(cls, text: str) -> Output:
        """Make the output that this `text` would be."""
        return cls().followed_by(text.encode(errors="replace"))

    def followed_by(self, data: bytes) -> Output:
        """Give this output with more `data` at its end."""
        if not data:
            return self
        ended_lines = self.lines - _is_unfinished(self.tail) + data.count(b"\n")
        head = self.head + data[: 2 * END_BYTES - len(self.head)]
        tail = (self.tail + data)[-END_BYTES:]
        return Output(head, tail, self.size + len(data), ended_lines + _is_unfinished(data))

    def by_bytes(self, head: int, tail: int) -> Cut:
        """Keep the first `head` and the last `tail` bytes, in whole characters."""
        if self.size <= head + tail and self.size == len(self.head):
            return Cut(self.head.decode(errors="replace"))
        start, used = utf_8_decode(self.head[:head], "replace", False)
        end = _from_boundary(self.tail[max(len(self.tail) - tail, 0) :])
        return Cut(start, end.decode(errors="replace"), self.size - used - len(end))

    def by_chars(self, head: int, tail: int) -> Cut:
        """Keep the first `head` and the last `tail` characters."""
        start = self.head.decode(errors="surrogateescape")
        if len(start) <= head + tail and self.size == len(self.head):
            return Cut(self.head.decode(errors="replace"))
        end = self.tail.decode(errors="surrogateescape")
        ends = start[: min(head, END_BYTES // 4)], end[max(len(end) - min(tail, END_BYTES // 4), 0) :]
        return self.by_bytes(*(len(part.encode(errors="surrogateescape")) for part in ends))

    def last_lines(self, lines: int, size: int) -> Cut:
        """Keep up to so many whole `lines` from the end in `size` bytes, or else the end of the last line."""
        if self.lines <= lines and self.size <= size:
            return self.by_bytes(size, 0)
        window = self.tail[-size - 1 :]
        parts = window.removesuffix(b"\n").rsplit(b"\n", lines)
        return self.by_bytes(0, len(window) - len(parts[0]) - 1 if len(parts) > 1 else size)


def _is_unfinished(data: bytes) -> bool:
    return bool(data) and not data.endswith(b"\n")


def _from_boundary(data: bytes) -> bytes:
    return data[:3].lstrip(_CONTINUATIONS) + data[3:]


class Recorder:
    """Keeps the two ends of what a terminal would show of the output that it is given."""

    def __init__(self) -> None:
        self._decoder = IncrementalDecoder("surrogateescape")
        self._screen = Screen()
        self._scrolled = Output()

    def add(self, data: bytes) -> None:
        if scrolled := self._screen.add(self._decoder.decode(data)):
            self._scrolled = self._scrolled.followed_by(_encoded(scrolled))

    def output(self) -> Output:
        half_character, _ = self._decoder.getstate()
        return self._scrolled.followed_by(_encoded(self._screen.shown()) + half_character)

    def take(self, *, final: bool) -> Output:
        """The output since the last take. Unless it is `final`, half a character is left for the next."""
        rest = self._screen.take() + self._decoder.decode(b"", final)
        scrolled, self._scrolled = self._scrolled, Output()
        return scrolled.followed_by(_encoded(rest))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def without_controls(text: str) -> str:
    """Remove the control characters other than newline and tab."""
    return _CONTROLS.sub("", text)


def wrapped(text: str, width: int) -> str:
    """Put a newline after every `width` characters of a longer line."""
    if len(text) <= width:
        return text
    return "\n".join(line[at : at + width] for line in text.split("\n") for at in range(0, len(line) or 1, width))
