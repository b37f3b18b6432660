"""Lays a request over one place in the file, line by line, and says how well it fits."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, Change
from toolkind.text.gaps import with_gaps
from toolkind.text.readings import Reading
from toolkind.text.rungs import (
    BLANK_LINES,
    BLANKS,
    EXACT,
    MAX_SLIP,
    SLIP,
    SPACING,
    UNLIKE,
    indentation,
    is_blank,
    is_slip,
    likeness,
    skeleton,
)
from toolkind.text.sieve import reach


class Fit(NamedTuple):
    """A place that fits. `found` is the file's text there: one line, or part of one, for each old line of the reading."""

    rung: int
    start: int
    found: list[str]
    reading: Reading
    verbatim: bool = True  # once read in that way, the request is the file's text
    mid_line: bool = False  # it starts after other text
    slip: int | None = None  # which of the found lines was misquoted

    @property
    def end(self) -> int:
        return self.start + sum(map(len, self.found)) + len(self.found) - self.reading.change.open_end


class Pattern:
    """One reading of a request, ready to be tried at many places of a text whose lines all end with LF."""

    def __init__(self, text: str, reading: Reading) -> None:
        self._text = text
        self._reading = reading
        self._change = change = reading.change
        self.old = change.old
        self._tags = change.tags.replace(ADDED, "")
        self.solid = [index for index, line in enumerate(self.old) if not is_blank(line)]
        self._gaps = _gaps(self.old)

    def halves(self) -> list[range]:
        """Two stretches of `solid`, of which one fits without a slip if the whole fits with one."""
        count = len(self.solid)
        removed = [n for n, index in enumerate(self.solid) if self._tags[index] != KEPT]
        if count < 2 or len(removed) == count:
            return []
        if removed:
            pivot = max(removed, key=lambda n: len(self.old[self.solid[n]]))
            return [range(pivot + 1), range(pivot, count)]
        sizes = [len(self.old[index].strip()) for index in self.solid]
        half, pivot = sum(sizes) / 2, 1
        while pivot < count - 1 and (half := half - sizes[pivot - 1]) > sizes[pivot] / 2:
            pivot += 1
        return [range(pivot), range(pivot, count)]

    def fit(self, offset: int, nth: int = 0, *, slips: bool = False) -> Fit | None:
        """The fit, if any, in which the `nth` old line that is not blank has its first character at `offset`."""
        if len(self.old) == 1 and self._change.open_end:
            return self._fit_in_line(offset)
        window = self._window(offset, nth)
        if not window:
            return None
        start, lines = window
        reading, gaps = self._reading, _gaps(lines)
        if gaps != self._gaps:
            change = with_gaps(self._change, gaps)
            if not change:
                return None
            reading = reading._replace(change=change, rung=BLANK_LINES)
        return _compare(reading, start, lines, slips)

    def _window(self, offset: int, nth: int) -> tuple[int, list[str]] | None:
        """The start and the lines of the place, with no more blank lines around it than the request has."""
        text, change = self._text, self._change
        start = text.rfind("\n", 0, offset) + 1
        above = _take(_lines_above(text, start), nth, self._gaps[0], change.open_start)
        below = _take(
            _lines_below(text, start, change.open_end), len(self.solid) - nth, self._gaps[-1], change.open_end
        )
        if above is None or below is None:
            return None
        lines = above[::-1] + below
        start -= sum(map(len, above)) + len(above)
        # An open end that is blank stands for a line break, whatever lies beyond.
        if change.open_start and self._gaps[0] and len(above) > 0 and (len(above) > nth or is_blank(lines[0])):
            start, lines[0] = _only_break_before(start, lines[0], self.old[0])
        if change.open_end and self._gaps[-1]:
            lines[-1] = indentation(lines[-1]) if self.old[-1] else ""
        return start, lines

    def _fit_in_line(self, offset: int) -> Fit | None:
        text, asked = self._text, self.old[0]
        start, end = text.rfind("\n", 0, offset) + 1, text.find("\n", offset)
        line = text[start:end]
        left = _widen_start(line, offset - start, self._change)
        right = _widen_end(line, reach(line, offset - start, len(line), len(skeleton(asked))), self._change)
        if left is None or right is None:
            return None
        rung = likeness(line[:left] + asked + line[right:], line)
        if rung == UNLIKE:
            return None
        return Fit(
            max(rung, self._reading.rung), start + left, [line[left:right]], self._reading, rung == EXACT, left > 0
        )


def _gaps(lines: list[str]) -> list[int]:
    """The numbers of blank lines before, between and after the others."""
    gaps = [0]
    for line in lines:
        if line.strip(BLANKS):
            gaps.append(0)
        else:
            gaps[-1] += 1
    return gaps


def _lines_above(text: str, start: int) -> Iterator[str]:
    while start:
        end, start = start - 1, text.rfind("\n", 0, start - 1) + 1
        yield text[start:end]


def _lines_below(text: str, start: int, open_end: bool) -> Iterator[str]:
    while (end := text.find("\n", start)) >= 0:
        yield text[start:end]
        start = end + 1
    if open_end:
        yield ""


def _take(lines: Iterator[str], solid: int, margin: int, open_ended: bool) -> list[str] | None:
    """Lines until `solid` of them have text, then up to `margin` blank ones; at an open end the last may be any line."""
    taken = []
    while solid:
        line = next(lines, None)
        if line is None:
            return None
        taken.append(line)
        solid -= not is_blank(line)
    beyond = list(islice(lines, margin))
    return taken + beyond[: len(list(takewhile(is_blank, beyond))) + open_ended]


def _only_break_before(start: int, line: str, asked: str) -> tuple[int, str]:
    blanks = line[len(line.rstrip(BLANKS)) :] if asked else ""
    return start + len(line) - len(blanks), blanks


def _compare(reading: Reading, start: int, lines: list[str], slips: bool) -> Fit | None:
    change = reading.change
    tags, last = change.tags.replace(ADDED, ""), len(lines) - 1
    worst, slip, left = EXACT, None, 0
    for index, (asked, line) in enumerate(zip(change.old, lines, strict=True)):
        if asked == line:
            continue
        may_slip = slips and slip is None and tags[index] == KEPT
        if index == 0 and change.open_start and not is_blank(asked):
            rung, left = _compare_tail(asked, line, change, may_slip)
            lines[0] = line[left:]
        elif index == last and change.open_end:
            rung, right = _compare_head(asked, line, change, may_slip)
            lines[-1] = line[:right]
        else:
            rung = likeness(asked, line)
            if rung == UNLIKE and may_slip and is_slip(asked, line):
                rung = SLIP
        if rung == UNLIKE:
            return None
        if rung == SLIP:
            slip = index
        worst = max(worst, rung)
    verbatim = worst == EXACT and reading.rung < BLANK_LINES
    return Fit(max(worst, reading.rung), start + left, lines, reading, verbatim, left > 0, slip)


def _compare_tail(asked: str, line: str, change: Change, may_slip: bool) -> tuple[int, int]:
    """The rung on which a string edit's first line is the end of `line`, and where in it the match starts."""
    surplus = len(skeleton(line)) - len(skeleton(asked))
    if surplus >= 0:
        left = _widen_start(line, reach(line, 0, len(line), surplus + 1) - 1, change)
        if left is not None:
            # Indentation that was left off the front is no drift.
            omitted = (
                indentation(line).removesuffix(indentation(asked))
                if indentation(line).endswith(indentation(asked))
                else ""
            )
            rung = likeness((line[:left] or omitted) + asked, line)
            if rung <= SPACING:
                return rung, left
    if may_slip and is_slip(asked, line):
        return SLIP, 0
    if may_slip and change.tags[0] == KEPT:
        for passed in range(max(surplus - MAX_SLIP, 1), surplus + MAX_SLIP + 1):
            if is_slip(asked, line[(left := reach(line, 0, len(line), passed)) :]):
                return SLIP, left
    return UNLIKE, 0


def _compare_head(asked: str, line: str, change: Change, may_slip: bool) -> tuple[int, int]:
    """The rung on which a string edit's last line is the start of `line`, and where in it the match ends."""
    if is_blank(asked):
        return EXACT, len(line)
    size = len(skeleton(asked))
    right = _widen_end(line, reach(line, 0, len(line), size), change)
    if right is not None:
        rung = likeness(
            asked.rstrip(BLANKS) + line[len(line[:right].rstrip(BLANKS)) :] if right < len(line) else asked, line
        )
        if rung <= SPACING:
            return rung, right
    if may_slip and is_slip(asked, line):
        return SLIP, len(line)
    if may_slip and change.tags[-1] == KEPT:
        for passed in range(max(size - MAX_SLIP, 1), size + MAX_SLIP + 1):
            if is_slip(asked, line[: (right := reach(line, 0, len(line), passed))]):
                return SLIP, right
    return UNLIKE, 0


def _widen_start(line: str, first: int, change: Change) -> int | None:
    """Where a match starts whose first character is `line[first]`. None if it cannot start there."""
    before = line[:first].rstrip(BLANKS)
    if not before:
        return 0
    claimed, blanks = indentation(change.old[0]), line[len(before) : first]
    if not change.open_start or (change.tags[0] != KEPT and not claimed and _inside_word(line, first)):
        return None
    if blanks.endswith(claimed):
        return first - len(claimed)
    # More than one blank claims an indentation, which a line's middle does not have.
    return len(before) if blanks and len(claimed) == 1 else None


def _widen_end(line: str, end: int, change: Change) -> int | None:
    """Where a match ends whose last character is `line[end - 1]`. None if it cannot end there."""
    old = change.old
    claimed, blanks = old[-1][len(old[-1].rstrip(BLANKS)) :], indentation(line[end:])
    if end + len(blanks) == len(line) and (claimed or len(old) > 1 or KEPT in change.tags):
        return len(line)
    if change.tags[-1] == KEPT:
        return end
    if _inside_word(line, end) or (claimed and not blanks):
        return None
    if blanks.startswith(claimed):
        return end + len(claimed)
    return end + len(blanks) if change.new[-1].endswith(tuple(BLANKS)) else end


def _inside_word(line: str, at: int) -> bool:
    """Whether a cut there splits a name, a number or an operator: `x = 1` is no loose match for `x = 10`."""
    pair = line[max(at - 1, 0) : at + 1].replace("_", "a")
    return len(pair) == 2 and ((pair.isascii() and pair.isalnum()) or not pair.strip("+-*/%<>=!&|"))
