"""Decides how far each new line moves, where the old lines are off by different amounts.

A new line may move as any old line is off, so a request has many readings. Each has a cost: for its odd nesting, for
each change of shift, and for each line that stands unlike its lookalikes. The cheapest is taken if it leads clearly and
has no fault. The costs are fitted to the `development` set of the accuracy run.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from rapidfuzz import fuzz

from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.nesting import closes_block, depth
from toolkind.text.outline import Placement, best_layouts

_CLEAR_LEAD, _MAX_ROWS, _MIN_SIMILARITY = 3, 1000, 70
_OTHER_SHIFT, _FAR_SHIFT, _TO_MARGIN, _UNSHIFTED_BODY = 5, 11, 1, 2
_UNLIKE_REPLACED, _UNLIKE_OTHERS, _KEPT_LINE_MOVES = 4, 4, 5


class _Choice(NamedTuple):
    row: int
    shift: int
    is_far: bool = False  # No old line beside it has this shift.
    is_guided: bool = False  # A line that it replaces has this shift.


class UnevenShift(NamedTuple):
    """`real` and `shifts` give each old row's line in the file, and by how many columns the request's is off."""

    change: LineChange
    real: dict[int, str]
    shifts: dict[int, int]
    shifted: Callable[[str, int], str]  # This moves a line as far as an old row is off.

    def new_lines(self, above: str, below: str) -> dict[int, str] | None:
        """The solid new rows as they should be written between these texts, or None without one best reading."""
        tags = self.change.tags
        if len(tags) > _MAX_ROWS:
            return None
        rows = [row for row, tag in enumerate(tags) if tag != REMOVED]
        if above.rpartition("\n")[2]:
            del rows[:1]  # The edit starts inside a line, with which the text above ends.
        if self.change.open_end and not self.change.lines[-1]:
            del rows[-1:]  # What follows a last line break is the start of the text below.
        before, after = above.removesuffix("\n").split("\n"), below.rpartition("\n")[0].split("\n")
        old = [*before, *(self.real.get(row, "") for row, tag in enumerate(tags) if tag != ADDED), *after]
        options = [self._options(row, old) for row in rows]
        best, *rivals = best_layouts(before, options, after, old, self._shift_cost)
        written = {option.label.row: option.text for option in best.options if option.label}
        moves_kept_line = any(written[row] != self.real[row] for row in written.keys() & self.real)
        is_close = any(rival.cost < best.cost + _CLEAR_LEAD for rival in rivals)
        return None if best.has_fault or moves_kept_line or is_close else written

    def _shift_cost(self, upper: Placement[_Choice], lower: Placement[_Choice]) -> int:
        """A request's shift seldom changes but at the margin, or after a first line that was copied exactly."""
        above, line = upper.label, lower.label
        if not above or not line:
            return _FAR_SHIFT if line and line.is_far and depth(lower.text) else 0
        if not depth(lower.text):
            return _TO_MARGIN if line.is_far or above.shift != line.shift else 0
        if line.is_far and not (above.is_far and depth(upper.text)):
            return _FAR_SHIFT
        if not depth(upper.text):
            return _UNSHIFTED_BODY if not line.shift and line.row < max(self.real) else 0
        follows_exact_first = above.row == min(self.real) and not above.shift
        return 0 if above.shift == line.shift or line.is_guided or follows_exact_first else _OTHER_SHIFT

    def _options(self, row: int, old: list[str]) -> list[Placement[_Choice]]:
        tags, sent = self.change.tags, self.change.lines[row]
        if row in self.real:
            # Beside a change, a string edit's two texts may share a line that is meant to move to the margin.
            may_move = self.change.open_end and self.shifts[row] > 0 and not depth(sent)
            kept = Placement(self.real[row], _Choice(row, self.shifts[row]), needs_opener=may_move)
            if may_move and tags[max(row - 2, 0) : row + 3].strip(KEPT):
                return [kept, Placement(sent, _Choice(row, 0), _KEPT_LINE_MOVES)]
            return [kept]
        if tags[row] == KEPT or not sent.strip():
            return [Placement("", None)]
        low = max((other for other in self.real if tags[other] == KEPT and other < row), default=0)
        high = min((other for other in self.real if tags[other] == KEPT and other > row), default=len(tags))
        near = {self.shifts[other] for other in self.real if low <= other <= high}
        # So may a line that is removed and added as it was. Its old place then says nothing.
        is_new = (REMOVED, sent) not in self.change.rows()
        replaced = self._replaced(row, low, high) if is_new else set()
        options = {}
        for shift, guide in {shift: guide for guide, shift in self.shifts.items()}.items():
            text = self.shifted(sent, guide)
            cost = _unlikeness(text, old) if is_new and not depth(sent) and not closes_block(sent) else 0
            cost += _UNLIKE_REPLACED if replaced and shift not in replaced else 0
            choice = _Choice(row, shift, shift not in near, shift in replaced)
            options[text] = Placement(text, choice, cost, needs_opener=not depth(sent))
        return list(options.values())

    def _replaced(self, row: int, low: int, high: int) -> set[int]:
        """The shift of the removed line whose place this row takes, or else of those near it that it resembles."""
        tags, lines = self.change.tags, self.change.lines
        removed = (other for other in self.real if low <= other <= high and tags[other] == REMOVED)
        level = [other for other in removed if depth(lines[other]) == depth(lines[row])]
        if not any(tags[other] == ADDED and lines[other].strip() for other in range(low, row)):
            first = tags.find(REMOVED, low)
            return {self.shifts[first]} if first in level and all(map(str.strip, lines[row:first])) else set()
        alike = (other for other in level if fuzz.ratio(lines[other].strip(), lines[row].strip()) > _MIN_SIMILARITY)
        return {self.shifts[other] for other in alike} if depth(lines[row]) and not closes_block(lines[row]) else set()


def _unlikeness(line: str, others: list[str]) -> float:
    """The cost of a line's depth. It is less if a line at that depth resembles it, or starts with the same word."""
    level = [other.strip() for other in others if other.strip() and depth(other) == depth(line)]
    similarity = max((fuzz.ratio(line.strip(), other) for other in level), default=0)
    word = re.split(r"(?<=.)\W", line.strip())[0]
    has_word = any(other.startswith(word) for other in level)
    return _UNLIKE_OTHERS * min(2 - similarity / 50, 1) + (not has_word)
