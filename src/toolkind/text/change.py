"""The one form in which patch hunks and string edits reach the matching ladder."""

from collections.abc import Iterator
from typing import NamedTuple

KEPT, REMOVED, ADDED = " ", "-", "+"

# Comparing two lists of lines takes a bit of memory for each pair. Past this, only their common ends count as kept.
_MAX_LINE_PAIRS = 400_000_000


class Edited(NamedTuple):
    """The text after an edit, the number of places changed, and what the model should be told about the match."""

    text: str
    places: int
    notes: tuple[str, ...] = ()


class Change(NamedTuple):
    """Lines, each with a tag in `tags`. A string edit has open ends: it may start and end inside a line."""

    tags: str
    lines: list[str]
    open_start: bool = False
    open_end: bool = False

    @classmethod
    def between(cls, old: str, new: str) -> "Change":
        """The string edit from `old` to `new`, whose lines end with LF. The lines that they share are kept."""
        before, after = old.split("\n"), new.split("\n")
        tags: list[str] = []
        lines: list[str] = []
        i = j = 0
        for next_i, next_j, size in _shared_runs(before, after):
            tags += REMOVED * (next_i - i), ADDED * (next_j - j), KEPT * size
            lines += before[i:next_i] + after[j : next_j + size]
            i, j = next_i + size, next_j + size
        return cls("".join(tags), lines, open_start=True, open_end=True)

    @property
    def old(self) -> list[str]:
        return [line for tag, line in zip(self.tags, self.lines, strict=True) if tag != ADDED]

    @property
    def new(self) -> list[str]:
        return [line for tag, line in zip(self.tags, self.lines, strict=True) if tag != REMOVED]

    def runs(self) -> Iterator[range]:
        """The stretches of `lines` that are removed or added."""
        start = 0
        for run in self.tags.split(KEPT):
            if run:
                yield range(start, start + len(run))
            start += len(run) + 1


def _shared_runs(before: list[str], after: list[str]) -> Iterator[tuple[int, int, int]]:
    """Runs of equal lines, as their start in each list and their size. The last run ends both lists."""
    limit = min(len(before), len(after))
    # What follows a final newline is no line, and pairs only with its like.
    tail = int(not before[-1].strip() and before[-1] == after[-1])
    head = next((n for n in range(limit - tail) if before[n] != after[n]), limit - tail)
    tail = next((n for n in range(limit - head) if before[~n] != after[~n]), limit - head)
    yield 0, 0, head
    removed, added = before[head : len(before) - tail], after[head : len(after) - tail]
    if len(removed) * len(added) <= _MAX_LINE_PAIRS and not set(removed).isdisjoint(added):
        from rapidfuzz.distance import LCSseq

        for block in LCSseq.editops(removed, added).as_matching_blocks()[:-1]:
            yield head + block.a, head + block.b, block.size
    yield len(before) - tail, len(after) - tail, tail
