"""Makes a change's blank lines agree with the file's, where one is missing or added among the kept lines."""

from itertools import takewhile

from toolkind.text.change import ADDED, KEPT, REMOVED, Change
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


def with_gaps(change: Change, gaps: list[int]) -> Change | None:
    """The change with that many old blank lines before, between and after its other old lines.

    None if that would take a change to what is removed, or leave in doubt where new lines go.
    """
    rows: list[Row] = []
    gap: list[Row] = []
    above = KEPT
    sizes = iter(gaps)
    # A string edit that adds blank lines does not say which of them is the old one between two changed lines.
    unpaired = change.open_end and any(
        tag == ADDED and is_blank(line) for tag, line in zip(change.tags, change.lines, strict=True)
    )
    for tag, line in (*zip(change.tags, change.lines, strict=True), (KEPT, "a line that closes the last gap")):
        if tag == ADDED or is_blank(line):
            gap.append((tag, line))
            continue
        resized = _resized(gap, next(sizes), above, tag)
        if resized is None or (unpaired and above == tag == REMOVED and resized != gap):
            return None
        rows += *resized, (tag, line)
        gap, above = [], tag
    tags = "".join(tag for tag, _ in rows[:-1])
    if change.open_end and not tags.strip(REMOVED):
        return None  # Even an empty new text is one line, and that was the blank one.
    return change._replace(tags=tags, lines=[line for _, line in rows[:-1]])


def _resized(gap: list[Row], size: int, above: str, below: str) -> list[Row] | None:
    """`gap` holds the rows between two old lines with text, whose tags are `above` and `below`."""
    tags = "".join(tag for tag, _ in gap)
    missing = size - (len(tags) - tags.count(ADDED))
    if not missing:
        return gap
    options = (_widened if missing > 0 else _narrowed)(gap, abs(missing), above + tags + below)
    if len({_margins(option) for option in options}) < 2:
        return options[0] if options else None
    # New lines could go on either side. The side that keeps the file's spacing is meant, if there is just one, and if
    # it leaves them apart from their neighbours where the request does.
    one, other = (_margins(option).count(size) for option in options)
    best = options[other > one]
    margins = _margins(best)
    return best if one != other and {*margins} <= {0, size} and margins.count(0) <= _margins(gap).count(0) else None


def _widened(gap: list[Row], count: int, tags: str) -> list[list[Row]]:
    """The gap with more blank lines, at the first and at the last likely place. `tags` include its neighbours'."""
    sides = [tags[at : at + 2] for at in range(len(gap) + 1)]
    among_kept = [at for at, pair in enumerate(sides) if pair == KEPT + KEPT]
    # A removal straight after an addition suggests that a kept line stood between them.
    slots = among_kept or [at for at, pair in enumerate(sides) if KEPT in pair or pair == ADDED + REMOVED]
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
