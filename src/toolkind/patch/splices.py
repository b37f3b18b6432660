"""The changes of the hunks that have been placed so far."""

from bisect import bisect_left, insort

from toolkind.text.change import ADDED, REMOVED, LineChange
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

    def add(self, change: LineChange, offset: int) -> int:
        """Add a change whose old lines are the text's from `offset` on, and return where they end."""
        start, added = offset, []
        for tag, line in change.rows():
            if tag == ADDED:
                added.append(line)
            elif tag == REMOVED:
                offset += len(line) + 1
            else:
                if added or start < offset:
                    self._insert(Splice(start, offset, join_lines(added)))
                    added = []
                start = offset = offset + len(line) + 1
        if added or start < offset:
            self._insert(Splice(start, offset, join_lines(added)))
        return offset

    def _insert(self, splice: Splice) -> None:
        if not self.all or self.all[-1].end <= splice.start:
            self.all.append(splice)
        else:
            self.in_order = False
            insort(self.all, splice, key=lambda other: other[:2])
