"""The changes of the hunks that have been placed so far."""

from bisect import bisect_left, insort

from toolkind.text.change import ADDED, Change
from toolkind.text.lines import Splice, join_lines


class Splices:
    """They are kept in file order, and never overlap. Hunks may share context, but not what one of them changes."""

    def __init__(self) -> None:
        self.all: list[Splice] = []
        self.in_order = True

    def is_free(self, start: int, end: int) -> bool:
        """Whether nothing changes between these offsets."""
        if not self.all or self.all[-1].end <= start:
            return True
        above = bisect_left(self.all, end, key=lambda splice: splice.start)
        return not above or self.all[above - 1].end <= start

    def add(self, change: Change, offset: int) -> int:
        """Add a change whose old lines are the text's from `offset` on, and return where they end."""
        tags, lines = change.tags, change.lines
        done = 0
        for run in change.runs():
            start = offset = offset + sum(map(len, lines[done : run.start])) + run.start - done
            added = []
            for row in run:
                if tags[row] == ADDED:
                    added.append(lines[row])
                else:
                    offset += len(lines[row]) + 1
            self._insert(Splice(start, offset, join_lines(added)))
            done = run.stop
        return offset + sum(map(len, lines[done:])) + len(lines) - done

    def _insert(self, splice: Splice) -> None:
        if not self.all or self.all[-1].end <= splice.start:
            self.all.append(splice)
        else:
            self.in_order = False
            insort(self.all, splice, key=lambda other: other[:2])
