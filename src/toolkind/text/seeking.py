"""Finds lines in a text whose lines all end with LF: by `str.find`, and through an index once that is cheaper."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice

from toolkind.text.rungs import BLANKS, fold, skeleton

PLAIN_WORD = r"[!#-&(-,/-~]+"
"""A stretch of ASCII that no rung up to SPACING alters: it has no blank, quote, dash or dot."""

_SCANS_BEFORE_INDEX = 64  # Building the index costs about this many scans.
_MAX_LOOKED_UP = 50


def occurrences(
    text: str, part: str, start: int = 0, stop: int | None = None, *, once_a_line: bool = False
) -> Iterator[int]:
    """The offsets of `part` in the text. They do not overlap."""
    while (start := text.find(part, start, stop)) >= 0:
        yield start
        start = text.index("\n", start) + 1 if once_a_line else start + len(part)


class Seeker:
    def __init__(self, text: str) -> None:
        self.text = text
        self.scanned = 0  # This counts the characters searched so far.
        self._found: dict[str, list[int]] = {}  # A finished search is kept, with an offset for each line found.

    @property
    def is_indexed(self) -> bool:
        return self.scanned > _SCANS_BEFORE_INDEX * len(self.text)

    def best_probes(self, parts: Iterable[str]) -> list[str]:
        """The parts in the order in which to search for them: those that cost no scan, and then the longest."""
        probes = sorted([part for part in dict.fromkeys(parts) if part.strip(BLANKS)], key=len, reverse=True)
        return [part for part in probes if part in self._found] + [part for part in probes if part not in self._found]

    def first_lines_with(self, part: str, start: int, limit: int) -> list[int]:
        """The offset of `part` in each of the first `limit` lines that hold it, from the line start `start` on."""
        if part in self._found:
            return [hit for hit in self._found[part] if hit >= start][:limit]
        self.scanned += len(self.text) - start
        hits = list(islice(occurrences(self.text, part, start, once_a_line=True), limit))
        if not start and len(hits) < limit:
            self._found[part] = hits
        return hits

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def span(self, offset: int, above: int, count: int) -> tuple[int, int]:
        """Where `count` lines from the one at `offset` on start and end, with `above` more, as far as they exist."""
        text, start, end = self.text, offset, offset
        for _ in range(above + 1):
            if (start := text.rfind("\n", 0, start)) < 0:
                break
        for _ in range(count):
            end = text.find("\n", end) + 1 or end
        return start + 1, end

    def next_line(self, offset: int) -> int:
        return self.text.index("\n", offset) + 1

    def line_at(self, offset: int) -> str:
        return self.text[self.line_start(offset) : self.next_line(offset) - 1]

    def has_lines_at(self, block: str, start: int) -> bool:
        return start >= 0 and self.text.startswith(block, start) and (not start or self.text[start - 1] == "\n")

    def exact(self, block: str, start: int, stop: int | None = None) -> Iterator[int]:
        """The line starts, from the line start `start` on and before `stop`, at which the text has these lines."""
        stop = len(self.text) if stop is None else stop
        if self.is_indexed:
            lines = block.split("\n")[:-1]
            if indexed := self.look_up(lines, start):
                nth, offsets = indexed
                above = sum(map(len, lines[:nth])) + nth
                starts = (offset - above for offset in offsets)
                yield from (at for at in starts if start <= at < stop and self.has_lines_at(block, at))
                return
        if start < stop and self.text.startswith(block, start):
            yield start
        needle = "\n" + block
        while found := self.text.find(needle, start, stop - 1 + len(block)) + 1:
            self.scanned += found - start
            yield (start := found)
        self.scanned += stop - start

    def stripped(self, line: str, start: int) -> Iterator[int]:
        """The starts of the lines, from `start` on, that are `line` but for the blanks around them."""
        wanted = line.strip(" \t")
        indexed = self.look_up([line], start)
        self.scanned += 0 if indexed else len(self.text) - start
        hits = indexed[1] if indexed else occurrences(self.text, wanted, start, once_a_line=True)
        return (self.line_start(hit) for hit in hits if self.line_at(hit).strip(" \t") == wanted)

    def look_up(self, lines: list[str], start: int) -> tuple[int, list[int]] | None:
        """The index of the rarest of these lines, and the starts of the lines from `start` on that have its skeleton.

        It gives None while scanning is cheaper, and if all the lines are common.
        """
        if not self.is_indexed:
            return None
        places = [self._index.get(skeleton(line), []) for line in lines]
        count, nth = min((len(offsets) - bisect_left(offsets, start), n) for n, offsets in enumerate(places))
        return (nth, places[nth][len(places[nth]) - count :]) if count <= _MAX_LOOKED_UP else None

    @cached_property
    def _index(self) -> dict[bytes, list[int]]:
        skeletons = fold(self.text).encode().translate(None, b" \t").split(b"\n")[:-1]
        starts = accumulate((len(line) + 1 for line in self.text.split("\n")), initial=0)
        index: dict[bytes, list[int]] = {}
        for line, start in zip(skeletons, starts, strict=False):
            index.setdefault(line, []).append(start)
        return index
