"""Decides how far each new line moves, where the old lines are off by different amounts.

A reading gives each new line the shift of the removed lines that it resembles, or else of the lines that it stands
among. It must be well nested, and its shift may change only at the margin or after a line that fits exactly. Just one
reading must be left.
"""

from collections.abc import Callable
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.nesting import can_follow, closes_block, depth, ends_continuation, is_likely_after, opens_block
from toolkind.text.rungs import is_blank

_MAX_READINGS, _MAX_COMPARISONS = 8, 100_000
_MIN_SIMILARITY, _NEAR_TIE = 60, 15
_OUTSIDE = -1  # This is the row of the file's line above the request.


class _Line(NamedTuple):
    """A row of the new text, as it was sent and as one reading writes it. `above` leads back through that reading."""

    row: int
    sent: str
    text: str
    shift: int
    is_sure: bool = True  # The file, or a line like this one, shows the shift.
    above: "_Line | None" = None


class UnevenShift(NamedTuple):
    """`real` and `shifts` give each old row's line in the file, and by how many columns the request's is off."""

    change: LineChange
    real: dict[int, str]
    shifts: dict[int, int]
    shifted: Callable[[str, int], str]  # This moves a line as far as an old row is off.

    def added_lines(self, top: str) -> dict[int, str] | None:
        """The solid added rows as they should be written below the line `top`, or None unless they have one reading."""
        tags, lines = self.change.tags, self.change.lines
        kept = [_Line(row, lines[row], text, self.shifts[row]) for row, text in self.real.items() if tags[row] == KEPT]
        last = _Line(_OUTSIDE, top, top, 0)
        for below in (*kept, None):
            readings = self._readings(last, below)
            if len(readings) != 1:
                return None
            last = below._replace(above=readings[0]) if below else readings[0]
        written = {}
        while last.above:
            written[last.row], last = last.text, last.above
        return {row: text for row, text in written.items() if tags[row] == ADDED}

    def _readings(self, above: _Line, below: _Line | None) -> list[_Line]:
        """The last line of each reading of the rows between two kept lines."""
        tags, lines = self.change.tags, self.change.lines
        rows = range(above.row + 1, below.row if below else len(tags))
        added = [row for row in rows if tags[row] == ADDED and not is_blank(lines[row])]
        removed = [row for row in rows if row in self.real]
        if len(added) * len(removed) > _MAX_COMPARISONS:
            return []
        near = [row for row in (above.row, *removed, rows.stop) if row in self.real]
        if above.row == _OUTSIDE and depth(above.text) and not removed:
            near = list(self.real)  # The line above is indented, and nothing shows how far it would be off.
        readings = [above]
        for row in added:
            alike = self._lookalikes(row, removed, is_first=row == added[0])
            longer = self._extended(readings, row, alike or near, is_sure=bool(alike))
            # A body that was sent flat has lost a level, as some old line has.
            openers = [last for last in readings if opens_block(last.text)]
            readings = longer or self._extended(openers, row, list(self.real), is_sure=False)
            if len(readings) > _MAX_READINGS:
                return []
        # Where the file itself is nested oddly, the line below shows nothing.
        if below and added + removed and all(is_likely_after(self.real[row], below.text) for row in removed[-1:]):
            return [last for last in readings if self._can_join(last, below)]
        return readings

    def _lookalikes(self, row: int, removed: list[int], *, is_first: bool) -> list[int]:
        """The removed rows at this row's depth that are most like it, or else the one whose place it takes."""
        from rapidfuzz import fuzz

        lines = self.change.lines
        level = [old for old in removed if depth(lines[old]) == depth(lines[row])]
        scores = {old: fuzz.ratio(lines[old].strip(), lines[row].strip()) for old in level}
        least = max(_MIN_SIMILARITY, max(scores.values(), default=0) - _NEAR_TIE)
        alike = [old for old in level if scores[old] >= least and not closes_block(lines[old])]
        takes_place = is_first and level and level[0] == removed[0] and not self._has_gap(level[0], row)
        return alike or (level[:1] if takes_place else [])

    def _extended(self, readings: list[_Line], row: int, guides: list[int], *, is_sure: bool) -> list[_Line]:
        """The readings that go on with this row, shifted as one of the old rows `guides` is."""
        sent = self.change.lines[row]
        shifts = {self.shifted(sent, guide): self.shifts[guide] for guide in guides}
        lines = [_Line(row, sent, text, shift, is_sure) for text, shift in shifts.items()]
        return [line._replace(above=last) for line in lines for last in readings if self._can_join(last, line)]

    def _can_join(self, above: _Line, line: _Line) -> bool:
        """Whether a reading that ends with `above` can go on with this line."""
        is_likely = is_likely_after(above.text, line.text)
        if above.row == _OUTSIDE:
            return is_likely or (line.is_sure and can_follow(above.text, line.text))
        if above.shift == line.shift:
            return self._can_keep_shift(above, line)
        if above.shift > 0 and not depth(line.text):
            return is_likely and self._can_return_to_margin(above, line)
        if above.shift:
            is_level = line.sent == line.text and depth(line.text) == depth(above.text)
            return is_likely and self.change.tags[above.row] == KEPT and (line.is_sure or is_level)
        if not depth(above.text) and above.text.endswith((":", "{")) and depth(line.sent) == line.shift:
            # An inserted body that is one level in already needs no more.
            return is_likely and REMOVED in self.change.tags[: line.row].rpartition(KEPT)[2]
        return is_likely and (above.is_sure or not depth(above.text))

    def _can_keep_shift(self, above: _Line, line: _Line) -> bool:
        if closes_block(line.sent) and depth(line.sent):
            return True  # Some styles leave a closing bracket at the depth of what it closes.
        if not depth(above.text) or KEPT == self.change.tags[above.row] == self.change.tags[line.row]:
            return is_likely_after(above.text, line.text)
        follows_exact_first = above.row == min(self.real) and not above.shift
        if follows_exact_first and not line.is_sure and depth(line.sent) < depth(above.sent):
            return False  # A first line that fits exactly does not show how far the rest is off.
        return can_follow(above.text, line.text)

    def _can_return_to_margin(self, above: _Line, line: _Line) -> bool:
        if self._has_gap(above.row, line.row):
            return True
        top = above
        while top.above and depth(top.sent):
            top = top.above
        if top is not above and top.shift and opens_block(top.text) and self.change.tags[line.row] == ADDED:
            return False  # The line ends a block that was itself sent at the margin, and moved in.
        ends_block = not can_follow(above.text, " " * depth(above.text) + line.sent)
        precedes_margin = not depth(self.real.get(line.row + 1, " "))
        return line.is_sure or precedes_margin or ends_block or ends_continuation(above.text)

    def _has_gap(self, first: int, last: int) -> bool:
        return any(self.change.tags[row] != REMOVED and is_blank(self.change.lines[row]) for row in range(first, last))
