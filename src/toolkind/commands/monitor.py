"""Turning a command's lines into events, at a rate that a conversation can bear."""

import time
from collections import deque

from toolkind.text.screen import as_shown
from toolkind.text.truncate import without_controls

LINE_BYTES = 500
BURST_BYTES = 30_000
BYTES_PER_SECOND = 1_500
FLOOD_SECONDS = 30
_MAX_WAITING = 500
_CALM_SECONDS = 2


class Events:
    def __init__(self) -> None:
        self._partial = b""
        self._waiting: deque[str] = deque(maxlen=_MAX_WAITING)
        self._count = 0
        self._room = float(BURST_BYTES)
        self._last_line = time.monotonic()
        self._flood_began = self._last_drop = float("-inf")

    @property
    def is_flooded(self) -> bool:
        return self._last_drop - self._flood_began >= FLOOD_SECONDS

    def add(self, data: bytes) -> None:
        *lines, partial = (self._partial + data).split(b"\n")
        self._partial = _last_drawn(partial)
        now = time.monotonic()
        self._room = min(self._room + (now - self._last_line) * BYTES_PER_SECOND, BURST_BYTES)
        self._last_line = now
        for line in filter(bytes.strip, lines):
            self._admit(_last_drawn(line), now)

    def take(self) -> tuple[list[str], int]:
        """The lines since the last take, and how many more were dropped."""
        lines, count = list(self._waiting), self._count
        self._waiting.clear()
        self._count = 0
        return lines, count - len(lines)

    def _admit(self, line: bytes, now: float) -> None:
        self._count += 1
        if len(line) <= self._room:
            self._room -= len(line)
            self._waiting.append(without_controls(as_shown(line.decode(errors="replace"))))
            return
        if now - self._last_drop > _CALM_SECONDS:
            self._flood_began = now
        self._last_drop = now


def _last_drawn(line: bytes) -> bytes:
    """The start of a line, as a progress bar last drew it."""
    start = line.rstrip(b"\r").rfind(b"\r") + 1
    return line[start : start + LINE_BYTES]
