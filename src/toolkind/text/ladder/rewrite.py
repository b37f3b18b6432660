"""Turns a loose fit into the change that the model would have sent, had it quoted the file exactly."""

import re

from toolkind.text.change import ADDED, REMOVED, LineChange
from toolkind.text.ladder.align import Fit
from toolkind.text.ladder.gaps import with_gaps
from toolkind.text.ladder.indent import Indenter
from toolkind.text.lines import EditBuffer
from toolkind.text.nesting import depth, opens_block
from toolkind.text.refusals import in_doubt
from toolkind.text.rungs import BLANKS, NUMBERS, TRAILING, indentation, is_blank, skeleton
from toolkind.text.undecodable import with_original_bytes

_AROUND = 2000


def rewrite(fit: Fit, source: EditBuffer, subject: str) -> LineChange:
    """The change whose old lines are the text's at the fit."""
    if fit.reading.over_escaped:
        problem = f"{subject} fits only with one level of escapes taken off, and the new text is over-escaped too."
        advice = "Send both as they should stand in the file, with real line breaks and without the extra backslashes."
        raise in_doubt(source, fit.start, fit.end, problem, advice)
    change = with_gaps(fit.reading.change, fit.gaps) if fit.gaps else fit.reading.change
    if change is None:
        problem = f"{subject} has other blank lines than the file, and it is unclear which stay or where new lines go."
        raise in_doubt(source, fit.start, fit.end, problem, "Send it again with the file's own blank lines.")
    found = iter(source.flat[fit.start : fit.end].split("\n"))
    if fit.rung == TRAILING and not change.open_end:
        return LineChange(change.tags, [line if tag == ADDED else next(found) for tag, line in change.rows()])
    real = {row: next(found) for row, tag in enumerate(change.tags) if tag != ADDED}
    written = _indented(change, real, fit, source, subject)
    result = change._replace(lines=[written.get(row, line) for row, line in enumerate(change.lines)])
    return with_original_bytes(_with_moved_lines(result, change) if change.open_end else result)


def _indented(change: LineChange, real: dict[int, str], fit: Fit, source: EditBuffer, subject: str) -> dict[int, str]:
    """The old rows as the file has them, and the added rows that need another indentation."""
    text, mid_line = source.flat, source.flat[fit.start - 1] != "\n"
    evidence = {row: line for row, line in real.items() if not is_blank(line)}
    first, omitted = min(real), ""
    rest = {row: line for row, line in evidence.items() if row != first}
    if change.open_start and not mid_line and first in evidence:
        omitted = _omitted_indentation(change, change.lines[first], real[first], rest, pasted=fit.rung == NUMBERS)
    evidence = rest if mid_line or omitted else evidence
    indenter = Indenter(change, evidence)
    below = text[fit.end - 1 : fit.end + _AROUND].partition("\n")[2]
    above = text[max(fit.start - _AROUND, 0) : fit.start]
    first_line = above.rpartition("\n")[2] + real[first]
    if (mid_line or omitted) and change.new:
        above += omitted + change.new[0]
    moved = indenter.added_lines(above, below)
    if moved is None or _is_unguided(fit, change, rest, first_line, below):
        guide = max(evidence, key=lambda row: depth(evidence[row]) != depth(change.lines[row]), default=None)
        sent = [line for tag, line in change.rows() if tag == ADDED]
        problem = f"{subject} fits only with other indentation, and that leaves its meaning in doubt."
        advice = "Send it again with the file's own indentation in both texts, and leave out no closing line."
        readings = sent, [indenter.shifted(line, guide) if line and guide is not None else line for line in sent]
        raise in_doubt(source, fit.start, fit.end, problem, advice, readings)
    written = real | moved
    if mid_line or omitted:
        # The edit starts after something, from which its first new line carries on as it was sent.
        first_new = len(change.tags) - len(change.tags.lstrip(REMOVED))
        written[first] = real[first] = real[first].removeprefix(omitted)
        written[first_new] = omitted + real.get(first_new, change.lines[first_new])
    return written


def _is_unguided(fit: Fit, change: LineChange, rest: dict[int, str], first_line: str, below: str) -> bool:
    """Whether the edit starts inside the only old line that shows a depth, and the next new line does not suit that."""
    second = next((line for line in change.new[1:] if not is_blank(line)), "")
    has_guide = any(depth(change.lines[row]) + depth(line) for row, line in rest.items())
    if not change.open_start or not second or second in change.old or has_guide:
        return False
    if not rest and re.match(r" *L?\d+(?::|→|\t)", second) and fit.reading.rung != NUMBERS:
        return True  # The first line may have lost its line number along with its start.
    is_apart = not rest and is_blank(change.new[1])
    is_mid_line = len(skeleton(first_line)) > len(skeleton(change.old[0]))
    if not (is_mid_line or fit.reading.rung == NUMBERS or (is_apart and not depth(change.old[0]))):
        return False
    if is_apart and depth(second) != depth(below.lstrip("\n")):
        return True  # A new paragraph could belong to any of the blocks that end here.
    if opens_block(first_line):
        return not 0 < depth(second) - depth(first_line) <= 4
    return indentation(second) != indentation(first_line) and change.new[1:4] != ["", "", second.lstrip()]


def _omitted_indentation(change: LineChange, asked: str, real: str, rest: dict[int, str], *, pasted: bool) -> str:
    """The blanks before a string edit's first line, if it starts after them rather than being shifted as a whole."""
    claimed, blanks = indentation(asked), indentation(real)
    if claimed == blanks or not blanks.endswith(claimed):
        return ""
    if rest:
        if claimed and any(indentation(change.lines[row]) != indentation(line) for row, line in rest.items()):
            return ""
        return "" if Indenter(change, rest).explains(asked, real) else blanks.removesuffix(claimed)
    # One old line cannot tell. The new ones can: written from the margin, they are too shallow for this place.
    first, *others = [line for line in change.new if not is_blank(line)] or [""]
    offsets = [depth(line) - depth(blanks) for line in others] or [1]
    is_too_shallow = min(offsets) < 0 or (offsets[0] == 0 and (opens_block(first) or first.endswith(":")))
    return "" if claimed or (is_too_shallow and not pasted) else blanks


def _with_moved_lines(result: LineChange, asked: LineChange) -> LineChange:
    """A line that a string edit only moves is not new text, so it keeps the file's own characters."""
    rows = list(zip(asked.tags, asked.lines, result.lines, strict=True))
    # Blanks that were sent for an empty line are padding, wherever they stand.
    moved = {sent: real for tag, sent, real in rows if sent and (tag == REMOVED or (tag != ADDED and not real))}
    lines = list(result.lines)
    for row, (tag, sent, line) in enumerate(rows):
        if tag == ADDED and sent in moved:
            lines[row] = moved[sent] if is_blank(sent) else indentation(line) + moved[sent].lstrip(BLANKS)
    return result._replace(lines=lines)
