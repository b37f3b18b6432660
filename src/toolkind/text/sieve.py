"""Finds the few places where a loose match can be, by searching the text's skeleton in linear time."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from toolkind.text.rungs import skeleton

_BLOCK = 2048


class Sieve:
    def __init__(self, text: str) -> None:
        self._text = text
        blocks = [skeleton(text[start : start + _BLOCK]) for start in range(0, len(text), _BLOCK)]
        self._skeleton = b"".join(blocks)
        self._block_starts = list(accumulate(map(len, blocks), initial=0))

    def find(self, lines: list[str], start: int = 0) -> Iterator[int]:
        """The offsets, from `start` on, of the first character of whatever has the skeleton of these lines."""
        needle = skeleton("".join(lines))
        block = start // _BLOCK
        hit = self._block_starts[block] + len(skeleton(self._text[block * _BLOCK : start])) - 1
        while (hit := self._skeleton.find(needle, hit + 1)) >= 0:
            block = bisect_right(self._block_starts, hit) - 1
            yield reach(self._text, block * _BLOCK, (block + 1) * _BLOCK, hit + 1 - self._block_starts[block]) - 1


def reach(text: str, start: int, end: int, size: int) -> int:
    """Where the shortest stretch from `start` ends whose skeleton has that size. It is at most `end`."""
    if size <= 0:
        return start
    while end - start > 1:
        middle = (start + end) // 2
        passed = len(skeleton(text[start:middle]))
        if passed < size:
            start, size = middle, size - passed
        else:
            end = middle
    return end
