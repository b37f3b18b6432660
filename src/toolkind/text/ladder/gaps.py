"""Makes a request's blank lines agree with the file's.

A miscounted gap stays as the file has it, unless lines are inserted there or both its neighbours change. Beside
inserted lines, blank lines that the file lacks go in, and a gap that is too long on one side is shortened. A string
edit does not mark its unchanged lines, so the earliest and the latest way to pair them must agree, and it must not
be a possible attempt to give the gap its usual size. The rest is refused.
"""

import re
from itertools import pairwise, takewhile

from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.rungs import BLANKS, is_blank
from toolkind.text.style import usual_gap

Row = tuple[str, str]
_EDGE = ""  # This tags what lies beyond the request.
_MOVED = "M"  # This tags a line that a string edit removes here and adds elsewhere, perhaps with its gap.
_NEW_TEXT = "T"  # A gap's shape has the tag of each blank line, and this for each solid added one.


def blank_gaps(lines: list[str]) -> list[int]:
    """The numbers of blank lines before, between and after the others."""
    gaps = [0]
    for line in lines:
        if line.strip(BLANKS):
            gaps.append(0)
        else:
            gaps[-1] += 1
    return gaps


def with_gaps(change: LineChange, sizes: list[int]) -> LineChange | None:
    """The change with the file's `sizes` for the gaps of its old lines, or None if its meaning is in doubt."""
    if not change.open_end:
        return _with_sizes(change, sizes)
    earliest, latest = (_with_sizes(_paired(change, direction), sizes) for direction in (1, -1))
    if not earliest or not latest or earliest.new != latest.new or earliest.new in (earliest.old, []):
        return None
    sent_old, old = dict(_inner_gaps(change.old)), dict(_inner_gaps(earliest.old))
    for (lines, sent), (_, size) in zip(_inner_gaps(change.new), _inner_gaps(earliest.new), strict=True):
        # The model may have meant the size that it sent, or to change the gap by as much as it did.
        other = sent if sent != size else size + old.get(lines, 0) - sent_old.get(lines, 0)
        is_copied = size == sent_old.get(lines) != old.get(lines)  # The miscount went into a copy of these lines.
        if size not in (0, other) and (is_copied or other == usual_gap(*lines)):
            return None
    return earliest if max(blank_gaps(earliest.new)) <= max(*sizes, *blank_gaps(change.new)) else None


def _inner_gaps(lines: list[str]) -> list[tuple[tuple[str, str], int]]:
    return list(zip(pairwise(line for line in lines if not is_blank(line)), blank_gaps(lines)[1:], strict=False))


def _paired(change: LineChange, direction: int) -> LineChange:
    """The string edit with its kept lines as early as they can be, or for a `direction` of -1 as late."""
    sides = change.old, change.new
    # What follows a last line break is the start of the next line, and no blank line.
    ending = [(KEPT, sides[0].pop())] if is_blank(sides[0][-1]) and sides[0][-1] == sides[1][-1] else []
    old, new = iter(sides[0][::direction]), iter(sides[1][: len(sides[1]) - len(ending)][::direction])
    kept = [line for tag, line in change.rows() if tag == KEPT and not is_blank(line)]
    parts: list[list[Row]] = []
    for line in kept[::direction]:
        removed, added = ([*takewhile(line.__ne__, side)][::direction] for side in (old, new))
        parts += _run(removed, added, direction), [(KEPT, line)]
    parts.append(_run([*old][::direction], [*new][::direction], direction))
    return change.with_rows([row for part in parts[::direction] for row in part] + ending)


def _run(old: list[str], new: list[str], direction: int) -> list[Row]:
    """The rows between two kept solid lines. Blank lines that both sides have at an end are kept too."""
    ends = (zip(old[::step], new[::step], strict=False) for step in (1, -1))
    head, tail = (sum(takewhile(bool, (one == other and is_blank(one) for one, other in end))) for end in ends)
    room = min(len(old), len(new))
    head, tail = (head, min(tail, room - head)) if direction > 0 else (min(head, room - tail), tail)
    middle = [(REMOVED, line) for line in old[head : len(old) - tail]]
    added = [(ADDED, line) for line in new[head : len(new) - tail]]
    kept, lead = [(KEPT, line) for line in old], blank_gaps(new)[0] - head
    return kept[:head] + added[:lead] + middle + added[lead:] + kept[len(old) - tail :]


def _with_sizes(change: LineChange, sizes: list[int]) -> LineChange | None:
    rows: list[Row] = []
    gap: list[Row] = []
    above, wanted, new = _EDGE, iter(sizes), set(change.new if change.open_end else ())
    for tag, line in (*change.rows(), (_EDGE, "the end")):
        if tag == ADDED or is_blank(line):
            gap.append((tag, line))
            continue
        below = _MOVED if tag == REMOVED and line in new else tag
        if (resized := _resized(gap, next(wanted), above, below, is_string=change.open_end)) is None:
            return None
        rows += *resized, (tag, line)
        gap, above = [], below
    return change.with_rows(rows[:-1])


def _resized(gap: list[Row], size: int, above: str, below: str, *, is_string: bool) -> list[Row] | None:
    """The rows between two solid old lines, of which the first has the tag `above`, with `size` old blank lines."""
    shape = "".join(tag if is_blank(line) else _NEW_TEXT for tag, line in gap)
    surplus = shape.count(KEPT) + shape.count(REMOVED) - size
    if not surplus or _MOVED in (above, below):
        return None if surplus else gap
    is_between_kept = REMOVED not in (above, below) and _NEW_TEXT not in shape
    if is_string and is_between_kept and len(shape) - shape.count(REMOVED) == size:
        # Only the old text seems wrong, unless the change may be meant to narrow a wide gap.
        return None if surplus > 0 and size > 1 else [(KEPT, "")] * size
    # At its ends, a request quotes as many blank lines as it likes, so the outermost ones are the spare ones.
    if above == _EDGE and re.fullmatch(rf" {{{surplus},}}(?:[T+]*T[T+]*)?", shape):
        return gap[surplus:]
    if below == _EDGE and re.fullmatch(rf"(?: ?[T+]*T[T+]*)? {{{surplus},}}", shape):
        return None if is_string and _NEW_TEXT in shape else gap[:-surplus]
    # New lines straight after a removed one replace it, and so are no part of the gap.
    replacing = shape.rfind(_NEW_TEXT) + 1 if above == REMOVED and re.fullmatch(r"[T+]*T *", shape) else 0
    if not shape[replacing:].strip(KEPT):
        return gap[:replacing] + [(KEPT, "")] * size if KEPT in above + below + shape else None
    if surplus < 0 or REMOVED in shape or _NEW_TEXT not in shape:
        return None
    if not size or re.fullmatch(rf" {{{size}}}T(?:[T+]*T)? {{{size}}}", shape):
        return gap[:size] + [(ADDED, line) for _, line in gap[size:]]
    if shape.startswith(KEPT * (size + surplus)):
        return gap[surplus:]
    return gap[:-surplus] if shape.endswith(KEPT * (size + surplus)) and not is_string else None
