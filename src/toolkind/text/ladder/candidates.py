"""Names the few places where a loose match can be, in time linear in the text.

Lines that agree on any rung up to SPACING have the same skeleton, and the same plain words. So it is enough to search
the text for one rare word of the request, or failing that, the text's skeleton for the request's.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice
from typing import NamedTuple

from toolkind.text.rungs import skeleton
from toolkind.text.seeking import Seeker, occurrences

MAX_CANDIDATES = 1000
MAX_LINES_COMPARED = 100_000
_TRIED_OF_TOO_MANY = 10
_WORDS_TRIED = 3
_BLOCK = 2048

# A stretch of ASCII that no rung up to SPACING alters: it has no blank, quote, dash or dot.
_PLAIN_WORD = re.compile(r"[!#-&(-,/-~]+")


class Candidates(NamedTuple):
    """Each place is an offset in a line of the text, and the index of the request's line that would be there."""

    places: list[tuple[int, int]]
    complete: bool = True  # False if there are too many, and these are the first


class CandidateFinder:
    def __init__(self, seeker: Seeker) -> None:
        self._seeker = seeker
        self._text = seeker.text

    def find(self, lines: list[str], start: int, *, fragment: bool, whole_lines: bool) -> Candidates:
        """The candidates for lines that are not blank. For a `fragment` of a line, the offset is where it starts."""
        if whole_lines and (indexed := self._seeker.look_up(lines, start)) is not None:
            nth, offsets = indexed
            return Candidates([(offset, nth) for offset in offsets])
        return (None if fragment else self._by_word(lines, start)) or self._by_skeleton(lines, start)

    def _by_word(self, lines: list[str], start: int) -> Candidates | None:
        text = self._text
        self._seeker.scanned += len(text) - start
        affordable = 16 + len(text) // 4000
        for word in sorted(dict.fromkeys(_PLAIN_WORD.findall("\n".join(lines))), key=len, reverse=True)[:_WORDS_TRIED]:
            hits = list(islice(occurrences(text, word, start, once_a_line=True), affordable + 1))
            if len(hits) <= affordable:
                nth = next(n for n, line in enumerate(lines) if word in line)
                if len(hits) > 1:
                    wanted = skeleton(lines[nth])
                    hits = [hit for hit in hits if wanted in skeleton(self._seeker.line_at(hit))]
                return Candidates([(hit, nth) for hit in hits]) if len(hits) <= _TRIED_OF_TOO_MANY else None
        return None

    def _by_skeleton(self, lines: list[str], start: int) -> Candidates:
        limit = min(MAX_CANDIDATES, MAX_LINES_COMPARED // len(lines) + 2)
        hits = list(islice(self._skeleton_hits(skeleton("".join(lines)), start), limit + 1))
        complete = len(hits) <= limit
        return Candidates(
            [(self._offset(hit), 0) for hit in (hits if complete else hits[:_TRIED_OF_TOO_MANY])], complete
        )

    @cached_property
    def _skeleton(self) -> tuple[bytes, list[int]]:
        """The text's skeleton, and where in it each block of the text starts."""
        blocks = [skeleton(self._text[start : start + _BLOCK]) for start in range(0, len(self._text), _BLOCK)]
        return b"".join(blocks), list(accumulate(map(len, blocks), initial=0))

    def _skeleton_hits(self, needle: bytes, start: int) -> Iterator[int]:
        whole, block_starts = self._skeleton
        block = start // _BLOCK
        hit = block_starts[block] + len(skeleton(self._text[block * _BLOCK : start])) - 1
        while (hit := whole.find(needle, hit + 1)) >= 0:
            yield hit

    def _offset(self, hit: int) -> int:
        block_starts = self._skeleton[1]
        block = bisect_right(block_starts, hit) - 1
        return reach(self._text, block * _BLOCK, (block + 1) * _BLOCK, hit + 1 - block_starts[block]) - 1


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
