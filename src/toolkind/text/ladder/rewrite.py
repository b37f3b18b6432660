"""Turns a loose fit into the change that the model would have sent, had it quoted the file exactly."""

import re
from collections import Counter, deque

from toolkind.text.change import ADDED, REMOVED, LineChange
from toolkind.text.ladder.align import Fit
from toolkind.text.ladder.gaps import with_gaps
from toolkind.text.ladder.indent import Indenter
from toolkind.text.lines import EditBuffer
from toolkind.text.nesting import depth, opens_block
from toolkind.text.refusals import in_doubt
from toolkind.text.rungs import BLANKS, NUMBERS, TRAILING, fold, indentation, is_blank, mark_unshown

_AROUND = 2000
_UNDECODABLE = "[\ud800-\udfff\ufffd]+"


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
    return _with_original_bytes(_with_moved_lines(result, change) if change.open_end else result)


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
    moved = indenter.added_lines(above, below)
    is_flush = mid_line or not (rest or depth(change.lines[first]) or "".join(change.new[1:2]))
    is_cut = change.open_start and ((is_flush and fit.rung > TRAILING) or fit.reading.rung == NUMBERS)
    if moved is None or (is_cut and _is_unguided(change, rest, above.rpartition("\n")[2] + real[first])):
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


def _is_unguided(change: LineChange, rest: dict[int, str], first_line: str) -> bool:
    """Whether the edit starts inside the only old line that shows a depth, and the next new line does not suit that."""
    second = next((line for line in change.new[1:] if not is_blank(line)), "")
    if not second or second in change.old or any(depth(change.lines[row]) + depth(line) for row, line in rest.items()):
        return False
    step = depth(second) - depth(first_line)
    return not 0 < step <= 4 if opens_block(first_line) else indentation(second) != indentation(first_line)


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
    copies: dict[str, deque[str]] = {}
    for tag, sent, real in rows:
        if tag != ADDED and not is_blank(sent):
            copies.setdefault(sent, deque()).append(real.lstrip(BLANKS))
    old_counts, new_counts = Counter(asked.old), Counter(asked.new)
    removed = {sent: real.lstrip(BLANKS) for tag, sent, real in rows if tag == REMOVED and sent in copies}
    padding = {sent for tag, sent, real in rows if tag != ADDED and not real}  # This was sent for an empty line.
    lines = []
    for tag, sent, line in rows:
        if tag == ADDED and sent in padding:
            line = ""
        elif tag != REMOVED and sent in removed:
            # Equal lines that are all still there are taken to keep their order.
            own = copies[sent].popleft() if old_counts[sent] == new_counts[sent] else None
            line = indentation(line) + (own or removed[sent]) if own or tag == ADDED else line
        lines.append(line)
    return result._replace(lines=lines)


def _with_original_bytes(change: LineChange) -> LineChange:
    """Where new lines repeat the U+FFFD that stood for undecodable bytes in a removed line, put those bytes back."""
    if "\ufffd" not in "".join(change.lines):
        return change
    rows = list(change.rows())
    removed = "\n".join(line for tag, line in rows if tag == REMOVED)
    originals: dict[tuple[str, str, str], set[str]] = {}
    for found in re.finditer(_UNDECODABLE, mark_unshown(removed)):
        for key in _surroundings(found):
            originals.setdefault(key, set()).add(removed[found.start() : found.end()])

    def original(found: re.Match[str]) -> str:
        options = next((originals[key] for key in _surroundings(found) if key in originals), set())
        return next(iter(options)) if len(options) == 1 else found[0]

    return change._replace(lines=[re.sub("\ufffd+", original, line) if tag == ADDED else line for tag, line in rows])


def _surroundings(found: re.Match[str]) -> list[tuple[str, str, str]]:
    """Ways to recognise a run of undecodable bytes by the text beside it, surest first."""
    start, end = found.span()
    before = fold(found.string[max(start - 64, 0) : start]).rpartition("\n")[2]
    after = fold(found.string[end : end + 64]).partition("\n")[0]
    sides = ((before[-16:], after[:16]), (before[-2:], after[:2]), (before[-2:], "\n"), ("\n", after[:2]))
    return [(left, fold(found[0]), right) for left, right in sides]
