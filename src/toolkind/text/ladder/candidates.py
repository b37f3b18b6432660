"""Names the few places where a loose match can be, in time linear in the text.

Lines that agree on any rung up to SPACING have the same skeleton, and the same plain words. So it is enough to search
the text for one rare word of the request, or failing that, the text's skeleton for the request's.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from toolkind.text.rungs import skeleton
from toolkind.text.seeking import PLAIN_WORD, Seeker

MAX_CANDIDATES = 1000
MAX_LINES_COMPARED = 100_000
_TRIED_OF_TOO_MANY = 10
_WORDS_TRIED = 3
_BLOCK = 2048
# An undecoded text does not show which bytes are typography, so its skeleton lacks all that may be.
_MAYBE_TYPOGRAPHY = b" \t\n'\"-." + bytes(range(0x80, 0x100))


class Candidates(NamedTuple):
    """Each place is an offset in a line of the text, and the index of the request's line that would be there."""

    places: list[tuple[int, int]]
    complete: bool = True  # False if there are too many, and these are the first


class CandidateFinder:
    def __init__(self, seeker: Seeker, *, undecoded: bool) -> None:
        self._skeleton_of = _undecoded_skeleton if undecoded else skeleton
        self._seeker, self._text = seeker, seeker.text

    def find(self, lines: list[str], start: int, *, fragment: bool, whole_lines: bool) -> Candidates:
        """The candidates for lines that are not blank. For a `fragment` of a line, the offset is where it starts."""
        if whole_lines and (indexed := self._seeker.look_up(lines, start)) is not None:
            nth, offsets = indexed
            return Candidates([(offset, nth) for offset in offsets])
        found = self._by_word(lines, start)
        return found if found and not (fragment and found.places) else self._by_skeleton(lines, start)

    def _by_word(self, lines: list[str], start: int) -> Candidates | None:
        affordable = 16 + len(self._text) // 4000
        for word in self._seeker.best_probes(re.findall(PLAIN_WORD, "\n".join(lines)))[:_WORDS_TRIED]:
            if len(hits := self._seeker.first_lines_with(word, start, affordable + 1)) <= affordable:
                nth = next(n for n, line in enumerate(lines) if word in line)
                if len(hits) > 1:
                    wanted = self._skeleton_of(lines[nth])
                    hits = [hit for hit in hits if wanted in self._skeleton_of(self._seeker.line_at(hit))]
                return Candidates([(hit, nth) for hit in hits]) if len(hits) <= _TRIED_OF_TOO_MANY else None
        return None

    def _by_skeleton(self, lines: list[str], start: int) -> Candidates:
        limit = min(MAX_CANDIDATES, MAX_LINES_COMPARED // len(lines) + 2)
        hits = list(islice(self._skeleton_hits(self._skeleton_of("".join(lines)), start), limit + 1))
        nth = next((n for n, line in enumerate(lines) if self._skeleton_of(line)), 0)
        tried = hits if len(hits) <= limit else hits[:_TRIED_OF_TOO_MANY]
        return Candidates([(self._offset(hit), nth) for hit in tried], len(hits) <= limit)

    @cached_property
    def _skeleton(self) -> tuple[bytearray, list[int]]:
        """The text's skeleton, and where in it each block of the text starts."""
        whole, starts = bytearray(), [0]
        for start in range(0, len(self._text), _BLOCK):
            whole += self._skeleton_of(self._text[start : start + _BLOCK])
            starts.append(len(whole))
        return whole, starts

    def _skeleton_hits(self, needle: bytes, start: int) -> Iterator[int]:
        whole, block_starts = self._skeleton
        block = start // _BLOCK
        hit = block_starts[block] + len(self._skeleton_of(self._text[block * _BLOCK : start])) - 1
        while (hit := whole.find(needle, hit + 1)) in range(len(whole)):
            yield hit

    def _offset(self, hit: int) -> int:
        block_starts = self._skeleton[1]
        block = bisect_right(block_starts, hit) - 1
        size = hit + 1 - block_starts[block]
        return reach(self._text, block * _BLOCK, (block + 1) * _BLOCK, size, self._skeleton_of) - 1


def _undecoded_skeleton(text: str) -> bytes:
    return text.encode("latin-1", "ignore").translate(None, _MAYBE_TYPOGRAPHY)


def reach(text: str, start: int, end: int, size: int, skeleton_of: Callable[[str], bytes] = skeleton) -> int:
    """Where the shortest stretch from `start` ends whose skeleton has that size. It is at most `end`."""
    if size <= 0:
        return start
    while end - start > 1:
        middle = (start + end) // 2
        passed = len(skeleton_of(text[start:middle]))
        if passed < size:
            start, size = middle, size - passed
        else:
            end = middle
    return end
