"""Makes a string edit's blank lines agree with the file's.

If a gap has the wrong size in the old text, its twin in the new text usually has too. A string edit does not say which
lines it leaves unchanged, so the twin is recognised by the lines above it, or by those below.
"""

from heapq import nlargest
from typing import NamedTuple

from rapidfuzz import fuzz

from toolkind.text.change import Change
from toolkind.text.ladder.gaps import blank_gaps
from toolkind.text.rungs import BLANKS, is_blank

_SIDES = _ABOVE, _BELOW = 0, 1
_SURE = 16  # so many equal lines on a side count as much as all of them
_TWINS_TRIED = 4
_MIN_SIMILARITY = 60
_MAX_PAIRS_COMPARED = 300_000
_DEFINITIONS = ("class ", "def ", "async def ", "@")


class _Gap(NamedTuple):
    number: int
    size: int
    sides: tuple[tuple[str, ...], tuple[str, ...]]  # the solid lines above and below, nearest first

    def shared(self, other: "_Gap", side: int) -> int:
        return next((n for n in range(_SURE) if self.sides[side][n] != other.sides[side][n]), _SURE)

    def similarity(self, other: "_Gap", side: int) -> float:
        return fuzz.ratio(self.sides[side][0][:200], other.sides[side][0][:200])


class _Gaps:
    def __init__(self, lines: list[str]) -> None:
        solid = (*[""] * _SURE, *filter(None, (line.rstrip(BLANKS) for line in lines)), *[""] * _SURE)
        self.all = [
            _Gap(n, size, (solid[n : n + _SURE][::-1], solid[n + _SURE : n + 2 * _SURE]))
            for n, size in enumerate(blank_gaps(lines))
        ]
        self._beside: dict[tuple[int, str], list[_Gap]] = {}
        for gap in self.all:
            for side in _SIDES:
                self._beside.setdefault((side, gap.sides[side][0]), []).append(gap)

    def like(self, gap: _Gap, side: int) -> list[_Gap]:
        """Those that have the same neighbour on that side."""
        return self._beside.get((side, gap.sides[side][0]), [])


def string_with_gaps(change: Change, sizes: list[int]) -> Change | None:
    """The change with the file's `sizes` for its old gaps and their twins. None if a twin is missing or in doubt."""
    old_lines, new_lines = change.old, change.new
    # What follows a last line break is the start of the next line, and no blank line.
    ended = is_blank(old_lines[-1]) and is_blank(new_lines[-1])
    old_end, new_end = ([lines.pop()] if ended else [] for lines in (old_lines, new_lines))
    old, new, sizes = _Gaps(old_lines), _Gaps(new_lines), [*sizes[:-1], sizes[-1] - ended]
    wrong = [gap for gap in old.all if gap.size != sizes[gap.number]]
    pairs = sum(
        len(old.like(gap, side)) + (len(new.like(gap, side)) or len(new.all) // 20) for gap in wrong for side in _SIDES
    )
    if len(new.all) == 1 or pairs > _MAX_PAIRS_COMPARED:
        return None
    new_sizes = [gap.size for gap in new.all]
    for gap in wrong:
        if not (twin := _twin(gap, sizes[gap.number], old, new)):
            return None
        new_sizes[twin.number] = sizes[gap.number]
    texts = _resized(old_lines, sizes) + old_end, _resized(new_lines, new_sizes) + new_end
    return Change.between(*map("\n".join, texts))._replace(open_start=change.open_start)


def _resized(lines: list[str], sizes: list[int]) -> list[str]:
    result, start = [], 0
    for sent, size in zip(blank_gaps(lines), sizes, strict=True):
        result += (
            *lines[start : start + min(sent, size)],
            *[""] * (size - sent),
            *lines[start + sent : start + sent + 1],
        )
        start += sent + 1
    return result


def _twin(gap: _Gap, size: int, old: _Gaps, new: _Gaps) -> _Gap | None:
    """The new gap that repeats the old one's mistake, or else one that has the file's `size` already."""
    twins = {twin for side in _SIDES for twin in _closest(gap, side, old, new)}
    partly_kept = gap.size and size
    if partly_kept and not twins:  # Both neighbours change, around an unchanged blank line.
        similar = (max((gap.similarity(twin, side), twin) for twin in new.all) for side in _SIDES)
        twins = {twin for score, twin in similar if score >= _MIN_SIMILARITY}
    mistaken, right = ({twin for twin in twins if twin.size == n} for n in (gap.size, size))
    shared = {twin: [gap.shared(twin, side) for side in _SIDES] for twin in twins}
    sure = {twin for twin in twins if _SURE in shared[twin]}
    on_both_sides = {twin for twin in twins if all(shared[twin])}

    def copies(twin: _Gap, text: _Gaps) -> list[_Gap]:
        return text.like(gap, _ABOVE if shared[twin][_ABOVE] else _BELOW)

    if not mistaken:  # A chance copy of a repeated line, such as `}`, is not enough to show that.
        unique = {twin for twin in right if any(shared[twin]) and len(copies(twin, old) + copies(twin, new)) == 2}
        return min(right & (sure | on_both_sides | unique), default=None)
    if partly_kept:
        if len(mistaken) > 1 and gap.size < size:  # Around new lines, the wide gap is the one above a definition.
            mistaken = {twin for twin in mistaken if twin.sides[_BELOW][0].startswith(_DEFINITIONS)}
    elif best := mistaken & sure & on_both_sides:
        mistaken = best
    elif right & on_both_sides or (right & sure and mistaken & sure):
        return None  # Lines are inserted here, and the new text may well be right as it is.
    elif any(
        sum(shared[twin]) < 2 and [copy.size for copy in copies(twin, new)].count(twin.size) > 1 for twin in mistaken
    ):
        return None
    return mistaken.pop() if len(mistaken) == 1 else None


def _closest(gap: _Gap, side: int, old: _Gaps, new: _Gaps) -> list[_Gap]:
    """The new gaps that share most lines with the old one on that side, unless they share more with another."""

    def score(one: _Gap, twin: _Gap) -> tuple[int, int]:
        return one.shared(twin, side), one.shared(twin, 1 - side)

    ranked = nlargest(
        _TWINS_TRIED, ((score(gap, twin), gap.similarity(twin, 1 - side), twin) for twin in new.like(gap, side))
    )
    own = [entry for entry in ranked if all(score(rival, entry[2]) <= entry[0] for rival in old.like(gap, side))]
    return [entry[2] for entry in own if entry[:2] == own[0][:2]]
