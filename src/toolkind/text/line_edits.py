"""A batch of edits by line anchors: finding their lines, and checking that they go together."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from toolkind.errors import Failure
from toolkind.text.anchors import Anchors, Shown
from toolkind.text.lines import split_lines

TOP, END = "0:", "EOF"

_ANCHOR = re.compile(r"(?:([0-9]{1,12}):)?([a-z]+(?::[a-z]+)?)(?:\s*(?:→|-|:).*)?", re.DOTALL)
_PASTED = re.compile(r"^[ \t]*([0-9]+:[a-z]{3}:[a-z]{3})(?:→|->)", re.MULTILINE)
_ANCHOR_END = r":[a-z]{3}:[a-z]{3}(?:→|->)"
"""A pattern that starts with a literal is much quicker to look for."""
_AROUND_STALE = 5
_SEARCHED_FOR_MOVED = 15
_AGAIN = "Use current anchors, from the lines above or from a new {read}."


class LineEdit(NamedTuple):
    anchor: str
    text: str
    inserts: bool = False
    """Whether the text goes after the anchor's line, rather than in its place."""
    end_anchor: str | None = None


class Placed(NamedTuple):
    """An edit whose lines are found. It means `lines[start:stop] = new`."""

    start: int
    stop: int
    new: Sequence[str]


def refuse_pasted_anchors(text: str, read_old: Callable[[], str]) -> None:
    """Anchors that the file itself has at the start of a line, as a test of this format would, may be written."""
    pasted = _PASTED.findall(text) if re.search(_ANCHOR_END, text) else []
    own = set(_PASTED.findall(read_old())) if pasted else ()
    for anchor in pasted:
        if anchor not in own:
            problem = f"The new text holds the anchor {anchor} with its arrow, which is no part of the file."
            raise Failure("bad_arguments", problem, "Send the lines without their anchors.")


class Locator:
    """`changed` says whether another program has changed the file since the model last saw any of it."""

    def __init__(self, current: Anchors, shown: Shown, *, changed: bool) -> None:
        self._current = current
        self._shown = shown
        self._changed = changed
        self._real_lines = current.last - (current.line(current.last) == "")

    def place_all(self, edits: Sequence[LineEdit]) -> list[Placed]:
        """The edits in the file's order. Insertions at one point keep the order of the request."""
        placed = []
        for number, edit in enumerate(edits, 1):
            try:
                placed.append(self._place(edit))
            except Failure as failure:
                which = f"Edit {number} of {len(edits)} failed, so none was applied. " if len(edits) > 1 else ""
                raise Failure(failure.code, which + failure.problem, failure.advice, failure.excerpt) from None
        placed.sort(key=lambda edit: edit[:2])
        for earlier, later in pairwise(placed):
            if later.start < earlier.stop:
                problem = f"Two edits overlap, within lines {earlier.start + 1}-{earlier.stop}."
                raise Failure("bad_arguments", problem, "Merge them into one.")
        return placed

    def _place(self, edit: LineEdit) -> Placed:
        # The empty line after a final newline has an anchor, but is only a way to name the end.
        real = self._real_lines
        if edit.inserts:
            ends = {TOP: 0, "0": 0, END: real}
            after = ends.get(edit.anchor.strip().upper())
            after = min(self._find(edit.anchor), real) if after is None else after
            return Placed(after, after, split_lines(edit.text) or [""])
        first = self._find(edit.anchor)
        last = self._find(edit.end_anchor) if edit.end_anchor else first
        if last < first:
            raise Failure("bad_arguments", f"The range ends at line {last}, before its start at line {first}.")
        self._check_between(first, last)
        return Placed(min(first - 1, real), min(last, real), split_lines(edit.text))

    def _find(self, given: str) -> int:
        parsed = _ANCHOR.fullmatch(given.strip())
        if not parsed or not (parsed[1] or ":" in parsed[2]):
            raise Failure(
                "bad_arguments", f"{given[:80]!r} is not an anchor.", "Copy one such as 12:abc:def from {read}."
            )
        if parsed[1] is None:
            return self._find_by_letters(parsed[2])
        current, number, letters = self._current, int(parsed[1]), parsed[2]
        anchor = f"{number}:{letters}"
        if followed := self._shown.follow(anchor, current):
            return followed
        if not 1 <= number <= current.last:
            raise Failure("stale", f"There is no line {number}: the file has {self._real_lines} lines.", "Use {read}.")
        remembered = self._shown.anchors.get(anchor)
        if current.letters(number) != letters or remembered not in (None, number):
            raise self._stale(anchor, number, letters)
        if remembered and self._shown.differs(current, number):
            raise self._changed_at(number)
        return number

    def _find_by_letters(self, letters: str) -> int:
        fits = self._by_letters.get(letters, [])
        if len(fits) != 1:
            raise Failure(
                "stale", f"The anchor {letters} has no line number, and fits {len(fits)} lines.", "Use {read}."
            )
        return self._find(self._current.of(fits[0]))

    @cached_property
    def _by_letters(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number in range(1, self._current.last + 1):
            numbers.setdefault(self._current.letters(number), []).append(number)
        return numbers

    def _check_between(self, first: int, last: int) -> None:
        """Anchors vouch only for their own chunks. For the lines between, what was shown must still be there."""
        current, shown = self._current, self._shown
        fresh = [current.chunk(end) for end in (first, last) if current.of(end) not in shown.anchors]
        vouched = {*current.chunk(first), *current.chunk(last)}
        for number in range(first + 1, last):
            if number in shown.lines:
                is_stale = shown.differs(current, number) and not any(number in chunk for chunk in fresh)
            else:
                is_stale = self._changed and number not in vouched
            if is_stale:
                raise self._changed_at(number)

    def _changed_at(self, number: int) -> Failure:
        problem = f"This edit is stale: another program has changed the file, at or near line {number}."
        return Failure(
            "stale", problem, "Read all the lines that you replace again, with {read}.", self._around(number)
        )

    def _stale(self, anchor: str, number: int, letters: str) -> Failure:
        current = self._current
        nearby = range(max(number - _SEARCHED_FOR_MOVED, 1), min(number + _SEARCHED_FOR_MOVED, current.last) + 1)
        moved = [current.of(other) for other in nearby if other != number and current.letters(other) == letters]
        hint = f"The line may now be {' or '.join(moved)}.\n" if moved else ""
        problem = f"The anchor {anchor} is stale: that line, or one near it, is not what it was."
        return Failure("stale", problem, _AGAIN, hint + self._around(number))

    def _around(self, number: int) -> str:
        return "\n".join(self._current.tagged(number - _AROUND_STALE, number + _AROUND_STALE))
