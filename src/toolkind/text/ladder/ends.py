"""The open ends of a string edit: where in their lines a loose match starts and ends."""

from toolkind.text.change import KEPT, LineChange
from toolkind.text.ladder.candidates import reach
from toolkind.text.rungs import BLANKS, UNLIKE, UNSHOWN, indentation, likeness, skeleton

_NO_FIT = UNLIKE, 0, 0


class Ends:
    """Each method compares an end of the change with a line of the file, and gives the rung and the part taken."""

    def __init__(self, change: LineChange) -> None:
        old = change.old
        self._change, self._first, self._last = change, old[0], old[-1]
        # Trailing blanks go with the last line, unless the edit may be about a mere part of one line.
        self._takes_blanks = len(old) > 1 or not change.open_start or KEPT in change.tags

    def within(self, line: str, first: int) -> tuple[int, int, int]:
        """Compares an edit of one line, whose first character would be `line[first]`."""
        left = self._start(line, first)
        right = self._end(line, reach(line, first, len(line), len(skeleton(self._first))))
        if left is None or right is None:
            return _NO_FIT
        return likeness(line[:left] + self._first + line[right:], line), left, right

    def first(self, line: str) -> tuple[int, int, int]:
        """Compares the first of several lines, which would be the end of `line`."""
        asked = self._first
        surplus = len(skeleton(line)) - len(skeleton(asked))
        if surplus >= 0 and (left := self._start(line, reach(line, 0, len(line), surplus + 1) - 1)) is not None:
            # Indentation that was left off the front is no drift.
            blanks, claimed = indentation(line), indentation(asked)
            before = line[:left] or (blanks.removesuffix(claimed) if blanks.endswith(claimed) else "")
            return likeness(before + asked, line), left, len(line)
        return _NO_FIT

    def last(self, line: str) -> tuple[int, int, int]:
        """Compares the last of several lines, which would be the start of `line`."""
        asked = self._last
        end = reach(line, 0, len(line), len(skeleton(asked)))
        if (right := self._end(line, end)) is None:
            return _NO_FIT
        return likeness(asked if right == len(line) else asked.rstrip(BLANKS) + line[end:], line), 0, right

    def _start(self, line: str, first: int) -> int | None:
        """Where a match starts whose first character is `line[first]`. None if it cannot start there."""
        before = line[:first].rstrip(BLANKS)
        if not before:
            return 0
        claimed, blanks = indentation(self._first), line[len(before) : first]
        if not self._change.open_start or (self._change.tags[0] != KEPT and _splits_token(line, first)):
            return None
        if blanks.endswith(claimed):
            return first - len(claimed)
        # More than one blank claims an indentation, which the middle of a line does not have.
        return len(before) if blanks and len(claimed) == 1 else None

    def _end(self, line: str, end: int) -> int | None:
        """Where a match ends whose last character is `line[end - 1]`. None if it cannot end there."""
        while line.startswith(UNSHOWN, end):
            end += 1
        claimed, blanks = self._last[len(self._last.rstrip(BLANKS)) :], indentation(line[end:])
        if end + len(blanks) == len(line) and (claimed or self._takes_blanks):
            return len(line)
        if self._change.tags[-1] == KEPT:
            return end
        if _splits_token(line, end) or (claimed and not blanks):
            return None
        if blanks.startswith(claimed):
            return end + len(claimed)
        return end + len(blanks) if "\n".join(self._change.new).endswith(tuple(BLANKS)) else end


def _splits_token(line: str, at: int) -> bool:
    """Whether a cut there splits a name, a number or an operator: `x = 1` is no loose match for `x = 10`."""
    pair = line[max(at - 1, 0) : at + 1].replace("_", "a")
    return len(pair) == 2 and ((pair.isascii() and pair.isalnum()) or not pair.strip("+-*/%<>=!&|"))
