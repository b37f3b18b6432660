"""Finds where the new text of a string edit repeats a gap of the old text, when that gap has the wrong size.

A gap is the run of blank lines, which may be empty, between two solid lines. A string edit does not say which of
several equal lines, such as `}`, it leaves unchanged, so a gap is recognised by the lines around it.
"""

from functools import cached_property

from toolkind.text.change import Change
from toolkind.text.rungs import BLANKS, is_blank

# A reach is how many solid lines are compared above a gap, and how many below.
Reach = tuple[int, int]
_BOTH_SIDES = ((1, 1), (2, 1), (1, 2), (4, 1), (1, 4), (16, 1), (1, 16))
_ABOVE = ((16, 0), (4, 0), (2, 0), (1, 0))
_BELOW = ((0, 16), (0, 4), (0, 2), (0, 1))


class _Layout:
    """A text as its solid lines, and the gaps before, between and after them."""

    def __init__(self, lines: list[str]) -> None:
        self.solid: list[str] = []
        self.gaps: list[list[str]] = [[]]
        for line in lines:
            if is_blank(line):
                self.gaps[-1].append(line)
            else:
                self.solid.append(line)
                self.gaps.append([])
        self._bare = [line.rstrip(BLANKS) for line in self.solid]
        self.neighbours = {self.surroundings(gap, (1, 1)) for gap in range(len(self.gaps))}
        self._indexes: dict[Reach, dict[tuple[object, ...], list[int]]] = {}

    def surroundings(self, gap: int, reach: Reach) -> tuple[object, ...]:
        return *self._bare[max(gap - reach[0], 0) : gap], None, *self._bare[gap : gap + reach[1]]

    def find(self, surroundings: tuple[object, ...], reach: Reach, size: int) -> list[int]:
        if reach not in self._indexes:
            index = self._indexes[reach] = {}
            for gap, blanks in enumerate(self.gaps[1:-1], 1):
                index.setdefault((len(blanks), self.surroundings(gap, reach)), []).append(gap)
        return self._indexes[reach].get((size, surroundings), [])

    def text(self, sizes: dict[int, int]) -> str:
        """The text, with some gaps at another size."""
        lines: list[str] = []
        for gap, blanks in enumerate(self.gaps):
            size = sizes.get(gap, len(blanks))
            # The text's first and last lines may be parts of lines, so they stay at its ends.
            kept = blanks[max(len(blanks) - size, 0) :] if gap else blanks[:size]
            lines += *[""] * (size - len(kept)), *kept, *self.solid[gap : gap + 1]
        return "\n".join(lines)


class Twins:
    def __init__(self, change: Change) -> None:
        self._change = change

    @cached_property
    def _layouts(self) -> tuple[_Layout, _Layout]:
        return _Layout(self._change.old), _Layout(self._change.new)

    def resized(self, sizes: list[int]) -> Change | None:
        """The change with the file's `sizes` for the old gaps that have a twin, and for their twins. None in doubt."""
        old, new = self._layouts
        old_sizes, new_sizes = {}, {}
        for gap, size in enumerate(sizes):
            if size == len(old.gaps[gap]):
                continue
            if (twins := self._likely_twins(gap, size)) is None:
                return None
            if twins:
                old_sizes[gap] = size
                new_sizes.update(dict.fromkeys(twins, size))
        if not old_sizes:
            return self._change
        return Change.between(old.text(old_sizes), new.text(new_sizes))._replace(open_start=self._change.open_start)

    def _likely_twins(self, gap: int, size: int) -> set[int] | None:
        """The new gap that repeats the old one's mistake, or those that have the file's size already. None in doubt."""
        old, new = self._layouts
        sent = len(old.gaps[gap])
        if gap in (0, len(old.solid)):
            edge = len(new.solid) if gap else 0
            return {edge} if new.solid and len(new.gaps[edge]) == size else set()
        if len(whole := self._twins(gap, _BOTH_SIDES, sent)) == 1:
            return whole
        neighbours = old.surroundings(gap, (1, 1))
        if new.find(neighbours, (1, 1), sent):
            return None
        mistaken, right = self._one_sided_twins(gap, size)
        right |= (right_whole := self._twins(gap, _BOTH_SIDES, size))
        # The sides on which the new text may repeat the mistake, though it is not known where.
        suspects = sum(bool(new.find(old.surroundings(gap, side), side, sent)) for side in ((1, 0), (0, 1)))
        if not mistaken:
            if not suspects:
                return right or set(new.find(neighbours, (1, 1), size)[:1])
            return right if right_whole else None
        # Beside another blank line, the mistake lies among the unchanged lines, which is the likelier reading.
        if not (sent and size) and (right or suspects > 1):
            return None
        if len(mistaken) == 1 and (right or neighbours not in new.neighbours):
            return mistaken
        return None if right else set()

    def _one_sided_twins(self, gap: int, size: int) -> tuple[set[int], set[int]]:
        """Those of the size sent, and those of the file's. On each side, the longest reach with a twin decides."""
        sent = len(self._layouts[0].gaps[gap])
        mistaken: set[int] = set()
        right: set[int] = set()
        for side in (_ABOVE, _BELOW):
            found = ((self._twins(gap, (reach,), sent), self._twins(gap, (reach,), size)) for reach in side)
            as_sent, as_in_file = next(filter(any, found), (set(), set()))
            mistaken |= as_sent
            right |= as_in_file
        return mistaken, right

    def _twins(self, gap: int, reaches: tuple[Reach, ...], size: int) -> set[int]:
        """The new gaps of that size whose surroundings, at some reach, are those of the old gap and of no other."""
        old, new = self._layouts
        twins = set()
        for reach in reaches:
            around = old.surroundings(gap, reach)
            rivals = {*old.find(around, reach, len(old.gaps[gap]))[:2], *old.find(around, reach, size)[:1]}
            if rivals == {gap} and len(found := new.find(around, reach, size)) == 1:
                twins.add(found[0])
        # One side is not enough for a gap that both sides show to be another's twin.
        own = old.surroundings(gap, (1, 1))
        arounds = {twin: new.surroundings(twin, (1, 1)) for twin in twins}
        return {twin for twin, around in arounds.items() if around == own or not old.find(around, (1, 1), size)}
