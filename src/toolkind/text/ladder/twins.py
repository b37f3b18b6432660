"""Makes a string edit's blank lines agree with the file's.

If a gap has the wrong size in the old text, its twin in the new text usually has too. A string edit does not say which
lines it leaves unchanged, so the twin is recognised by the lines above it, or by those below.
"""

from heapq import nlargest
from typing import NamedTuple

from rapidfuzz import fuzz

from toolkind.text.change import LineChange
from toolkind.text.ladder.gaps import blank_gaps
from toolkind.text.rungs import BLANKS, is_blank

_SIDES = _ABOVE, _BELOW = 0, 1
_SURE = 16  # so many equal lines on a side count as much as all of them
_TWINS_TRIED = 4
_NEAR = 200
_MIN_SIMILARITY = 60
_MIN_WIDTH_COMPARED, _MAX_WIDTH_COMPARED = 16, 200
_MAX_PAIRS_COMPARED = 300_000


class _Gap(NamedTuple):
    number: int
    size: int
    sides: tuple[tuple[str, ...], tuple[str, ...]]  # the solid lines above and below, nearest first

    @property
    def leads_definition(self) -> bool:
        return self.sides[_BELOW][0].startswith(("class ", "def ", "async def ", "@"))

    def shared(self, other: "_Gap", side: int) -> int:
        return next((n for n in range(_SURE) if self.sides[side][n] != other.sides[side][n]), _SURE)

    def similarity(self, other: "_Gap", side: int) -> float:
        lines = [gap.sides[side][0][:_MAX_WIDTH_COMPARED].strip() for gap in (self, other)]
        width = max(min(map(len, lines)), _MIN_WIDTH_COMPARED)  # A changed line often only grows at its end.
        return max(fuzz.ratio(*lines), fuzz.ratio(*(line[:width] for line in lines)))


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


def string_with_gaps(change: LineChange, sizes: list[int]) -> LineChange | None:
    """The change with the file's `sizes` for its old gaps and their twins. None if a twin is missing or in doubt."""
    old_lines, new_lines = change.old, change.new
    # What follows a last line break is the start of the next line, and no blank line.
    ended = is_blank(old_lines[-1]) and is_blank(new_lines[-1])
    old_end, new_end = ([lines.pop()] if ended else [] for lines in (old_lines, new_lines))
    old, new, sizes = _Gaps(old_lines), _Gaps(new_lines), [*sizes[:-1], sizes[-1] - ended]
    wrong = [gap for gap in old.all if gap.size != sizes[gap.number]]
    pairs = sum(len(text.like(gap, side)) or _NEAR for gap in wrong for side in _SIDES for text in (old, new))
    if len(new.all) == 1 or pairs > _MAX_PAIRS_COMPARED:
        return None
    new_sizes = [gap.size for gap in new.all]
    for gap in wrong:
        if not (twin := _twin(gap, sizes[gap.number], old, new)):
            return None
        new_sizes[twin.number] = sizes[gap.number]
    texts = _resized(old_lines, sizes) + old_end, _resized(new_lines, new_sizes) + new_end
    return LineChange.between(*map("\n".join, texts))._replace(open_start=change.open_start)


def _resized(lines: list[str], sizes: list[int]) -> list[str]:
    result: list[str] = []
    start = 0
    for sent, size in zip(blank_gaps(lines), sizes, strict=True):
        blanks = lines[start : start + sent] + [""] * size
        result += blanks[:size] + lines[start + sent : start + sent + 1]
        start += sent + 1
    return result


def _twin(gap: _Gap, size: int, old: _Gaps, new: _Gaps) -> _Gap | None:
    """The new gap that repeats the old one's mistake, or else one that has the file's `size` already."""
    partly_kept = gap.size and size  # so it can be unchanged though both its neighbours change
    twins = {twin for side in _SIDES for twin in _closest(gap, side, old, new)}
    twins = twins or (_most_similar(gap, old, new) if partly_kept else set())
    mistaken, right = ({twin for twin in twins if twin.size == n} for n in (gap.size, size))
    shared = {twin: [gap.shared(twin, side) for side in _SIDES] for twin in twins}
    sure = {twin for twin in twins if _SURE in shared[twin]}
    on_both_sides = {twin for twin in twins if all(shared[twin])}

    def copies(twin: _Gap, text: _Gaps) -> list[_Gap]:
        return text.like(gap, _ABOVE if shared[twin][_ABOVE] else _BELOW)

    def is_doubtful(twin: _Gap) -> bool:
        """Whether one line alone, of which there are more copies, speaks for it."""
        is_alone = sum(shared[twin]) < 2 and min(gap.similarity(twin, side) for side in _SIDES) < _MIN_SIMILARITY
        return is_alone and [copy.size for copy in copies(twin, new)].count(twin.size) > 1

    if not mistaken:  # A chance copy of a repeated line, such as `}`, does not show that the new text is right.
        unique = {twin for twin in right if any(shared[twin]) and len(copies(twin, old) + copies(twin, new)) == 2}
        return min(right & (sure | on_both_sides | unique), default=None)
    if partly_kept:
        # Lines inserted above a definition leave its wide gap where it is.
        if gap.size < size and max(mistaken).leads_definition:
            mistaken = {twin for twin in mistaken if twin.leads_definition}
    elif best := mistaken & on_both_sides & (twins if gap.size or len(mistaken) == 1 else sure):
        mistaken = best
    elif right & on_both_sides or (right & sure and mistaken & sure):
        return None  # Lines are inserted here, and the new text may well be right as it is.
    elif any(map(is_doubtful, mistaken)):
        return None
    return mistaken.pop() if len(mistaken) == 1 else None


def _closest(gap: _Gap, side: int, old: _Gaps, new: _Gaps) -> list[_Gap]:
    """The new gaps that share most lines with the old one on that side, unless they share more with another."""

    def score(one: _Gap, twin: _Gap) -> tuple[int, int]:
        return one.shared(twin, side), one.shared(twin, 1 - side)

    scored = ((score(gap, twin), gap.similarity(twin, 1 - side), twin) for twin in new.like(gap, side))
    own = [
        ((shared, similarity), twin)
        for shared, similarity, twin in nlargest(
            _TWINS_TRIED, scored, key=lambda one: (one[:2], one[2].size == gap.size)
        )
        if all(score(rival, twin) <= shared for rival in old.like(gap, side))
    ]
    return [twin for rank, twin in own if rank == own[0][0]]


def _most_similar(gap: _Gap, old: _Gaps, new: _Gaps) -> set[_Gap]:
    """Among the new gaps of its size that no old one accounts for: the only one, or those with similar neighbours."""
    near = new.all[max(gap.number - _NEAR, 0) : gap.number + _NEAR] or new.all[-_NEAR:]
    spare = [
        twin
        for twin in near
        if (twin.size, twin.leads_definition) == (gap.size, gap.leads_definition)
        and all(rival.size != gap.size for side in _SIDES for rival in old.like(twin, side)[:_NEAR])
    ]
    if len(spare) < 2:
        return set(spare)
    best = (max((gap.similarity(twin, side), twin) for twin in spare) for side in _SIDES)
    return {twin for similarity, twin in best if similarity >= _MIN_SIMILARITY}
