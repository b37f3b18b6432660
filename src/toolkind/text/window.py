"""Getting at some lines of a large text without paying for the rest."""

import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, chain
from typing import NamedTuple

from toolkind.text.lines import flatten


class Window(NamedTuple):
    """The run of a file's lines that a read shows."""

    first: int
    """The number of the first line, from 1."""
    lines: list[str]
    """The lines without their endings. One that is too wide keeps one character too many, to show that."""
    more: bool
    """Whether the file has lines after these."""
    total: int | None
    """The number of the file's lines, unless counting them would cost too much."""
    terminated: bool = False
    """Whether the window reaches the end of a file that ends in a newline."""
    over_budget: bool = False
    """Whether the budget of bytes cut the window short."""

    @property
    def last(self) -> int:
        """The number of the last line shown."""
        return self.first + len(self.lines) - 1

    def with_empty_last_line(self, limit: int | None = None) -> list[str]:
        """Give the lines, within a `limit`, as programs show them for which a final newline opens one more."""
        reaches = self.terminated and self.first <= (self.total or 0) + 1 and len(self.lines) != limit
        return [*self.lines, ""] if reaches else self.lines


def count_lines(blocks: Iterable[str]) -> int:
    count, last = 0, "\n"
    for last in filter(None, blocks):
        count += last.count("\n")
    return count + (not last.endswith("\n"))


def _skip(blocks: Iterator[str], wanted: int) -> tuple[int, str]:
    """Pass over lines by counting newlines. Gives the number passed, and the rest of the block that was reached."""
    passed, block = 0, ""
    for block in blocks:
        here = block.count("\n")
        if passed + here >= wanted:
            return wanted, block.split("\n", wanted - passed)[-1]
        passed += here
    return passed, block


def _size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def take_window(
    blocks: Iterable[str], first: int, limit: int | None, *, budget: int, width: int | None = None, count: bool = False
) -> Window:
    """Take at most `limit` lines from `first` on, and as many as fit in `budget` bytes, but at least one.

    `count` has the rest of the stream read for the total.
    """
    stream = filter(None, blocks)
    passed, rest = _skip(stream, first - 1) if first > 1 else (0, "")
    if passed < first - 1:
        terminated = rest.endswith("\n")
        return Window(first, [], False, passed + (bool(rest) and not terminated), terminated)

    limit = sys.maxsize if limit is None else limit
    keep = (width or budget) + 1
    lines: list[str] = []
    size, partial, ended = 0, "", False
    for block in chain([rest], stream):
        if "\n" in block:
            *whole, partial = flatten(partial + block).split("\n")
            if max(map(len, whole)) > keep:
                whole = [line[:keep] for line in whole]
            lines += whole
            size += _size("\n".join(whole)) + 1
        elif len(partial) <= keep:
            partial += block
        if len(lines) + bool(partial) > limit or size > budget + 1 or (width is None and len(partial) > budget):
            break
    else:
        ended = True

    total = passed + len(lines) + count_lines(chain([partial], stream)) if ended or count else None
    terminated = ended and not partial and bool(total)
    if partial and (ended or (width is None and len(partial) > budget)):
        lines.append(partial[:keep])
        size, partial = size + _size(lines[-1]) + 1, ""

    shown = lines[:limit]
    over_budget = size > budget + 1 and _size("\n".join(shown)) > budget
    if over_budget:
        fitting = bisect_right(list(accumulate(_size(line) + 1 for line in shown)), budget + 1)
        shown = shown[: max(fitting, 1)]
    more = passed + len(shown) < total if total is not None else True
    return Window(first, shown, more, total, terminated and not more, over_budget)
