"""Makes a hunk's blank lines agree with the file's, where one is missing or added among the kept lines."""

from itertools import takewhile

from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.rungs import BLANKS, is_blank

Row = tuple[str, str]


def blank_gaps(lines: list[str]) -> list[int]:
    """The numbers of blank lines before, between and after the others."""
    gaps = [0]
    for line in lines:
        if line.strip(BLANKS):
            gaps.append(0)
        else:
            gaps[-1] += 1
    return gaps


def hunk_with_gaps(change: LineChange, gaps: list[int]) -> LineChange | None:
    """The change with that many old blank lines before, between and after its other old lines.

    None if that would take a change to what is removed, or leave in doubt where new lines go.
    """
    rows: list[Row] = []
    gap: list[Row] = []
    above = KEPT
    sizes = iter(gaps)
    for tag, line in (*change.rows(), (KEPT, "a line that closes the last gap")):
        if tag == ADDED or is_blank(line):
            gap.append((tag, line))
            continue
        resized = _resized(gap, next(sizes), above, tag)
        if resized is None:
            return None
        rows += *resized, (tag, line)
        gap, above = [], tag
    return LineChange("".join(tag for tag, _ in rows[:-1]), [line for _, line in rows[:-1]])


def _resized(gap: list[Row], size: int, above: str, below: str) -> list[Row] | None:
    """`gap` holds the rows between two old lines with text, whose tags are `above` and `below`."""
    tags = "".join(tag for tag, _ in gap)
    missing = size - (len(tags) - tags.count(ADDED))
    if not missing:
        return gap
    options = (_widened if missing > 0 else _narrowed)(gap, abs(missing), above + tags + below)
    if len({_margins(option) for option in options}) < 2:
        return options[0] if options else None
    # New lines could go on either side. That is clear only if one way leaves the file's spacing above and below them.
    return next((option for option in options if _margins(option) == (size, size)), None)


def _widened(gap: list[Row], count: int, tags: str) -> list[list[Row]]:
    """The gap with more blank lines, at the first and at the last likely place. `tags` include its neighbours'."""
    sides = [tags[at : at + 2] for at in range(len(gap) + 1)]
    # A removal straight after an addition suggests that a kept line stood between them.
    likeliest_first = ({ADDED + REMOVED}, {KEPT + KEPT}, {pair for pair in sides if KEPT in pair})
    slots = next(filter(None, ([at for at, pair in enumerate(sides) if pair in kind] for kind in likeliest_first)), [])
    return [[*gap[:at], *[(KEPT, "")] * count, *gap[at:]] for at in {*slots[:1], *slots[-1:]}]


def _narrowed(gap: list[Row], count: int, tags: str) -> list[list[Row]]:
    """The gap without its first, and without its last, kept blank lines. Those between kept lines go sooner."""
    kept = [at for at, (tag, _) in enumerate(gap) if tag == KEPT]
    among_kept = [at for at in kept if tags[at : at + 3] == KEPT * 3]
    spare = among_kept if len(among_kept) >= count else kept
    choices = (set(spare[:count]), set(spare[-count:])) if len(spare) >= count else ()
    return [[row for at, row in enumerate(gap) if at not in dropped] for dropped in choices]


def _margins(gap: list[Row]) -> tuple[int, int]:
    """How many blank lines the gap will start and end with."""
    new = [line for tag, line in gap if tag in (KEPT, ADDED)]
    return len(list(takewhile(is_blank, new))), len(list(takewhile(is_blank, reversed(new))))
