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


class LineChange(NamedTuple):
    """Lines, each with a tag in `tags`. A string edit has open ends: it may start and end inside a line."""

    tags: str
    lines: list[str]
    open_start: bool = False
    open_end: bool = False

    @classmethod
    def between(cls, old: str, new: str) -> "LineChange":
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

    def rows(self) -> Iterator[tuple[str, str]]:
        return zip(self.tags, self.lines)  # noqa: B905 - they have one length, and `strict` is slow

    def with_rows(self, rows: list[tuple[str, str]]) -> "LineChange":
        return self._replace(tags="".join(tag for tag, _ in rows), lines=[line for _, line in rows])

    @property
    def old(self) -> list[str]:
        return [line for tag, line in self.rows() if tag != ADDED]

    @property
    def new(self) -> list[str]:
        return [line for tag, line in self.rows() if tag != REMOVED]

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
    head = next((n for n in range(limit) if before[n] != after[n]), limit)
    tail = next((n for n in range(limit) if before[~n] != after[~n]), limit)
    if head + tail > limit:
        # Repeated lines could count at either end. Requests tend to have as much context above as below.
        head = min(head, max(limit - tail, (limit - (not before[-1])) // 2))
        tail = limit - head
    yield 0, 0, head
    ends = len(before) - tail, len(after) - tail
    # A blank line says little about a place, so no line with text gives way to blank ones.
    options = (
        _shared_lines(before, after, range(head, ends[0]), range(head, ends[1]), blanks) for blanks in (True, False)
    )
    pairs = max(options, key=lambda pairs: sum(bool(before[i].strip()) for i, _ in pairs))
    i = j = head
    for next_i, next_j in (*pairs, ends):
        if next_i > i and next_j > j:
            between = _shared_lines(before, after, range(i, next_i), range(j, next_j), blanks=True)
            yield from ((*pair, 1) for pair in between)
        yield next_i, next_j, tail if (next_i, next_j) == ends else 1
        i, j = next_i + 1, next_j + 1


def _shared_lines(
    before: list[str], after: list[str], left: range, right: range, blanks: bool
) -> list[tuple[int, int]]:
    """The indexes of a longest common subsequence of these parts of the lists."""
    common = {before[i] for i in left if blanks or before[i].strip()} & {after[j] for j in right}
    old, new = [i for i in left if before[i] in common], [j for j in right if after[j] in common]
    old_lines, new_lines = [before[i] for i in old], [after[j] for j in new]
    if old_lines == new_lines:
        return list(zip(old, new, strict=True))
    if len(old) * len(new) > _MAX_LINE_PAIRS:
        return []
    from rapidfuzz.distance import LCSseq

    blocks = LCSseq.editops(old_lines, new_lines).as_matching_blocks()
    return [(old[block.a + n], new[block.b + n]) for block in blocks for n in range(block.size)]
