"""Lays a request over one place in the file, line by line, and says how well it fits."""

from collections.abc import Iterator
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, Change
from toolkind.text.ladder.ends import Ends
from toolkind.text.ladder.gaps import blank_gaps, with_gaps
from toolkind.text.ladder.readings import Reading
from toolkind.text.ladder.twins import Twins
from toolkind.text.rungs import (
    BLANK_LINES,
    BLANKS,
    EXACT,
    SLIP,
    UNLIKE,
    indentation,
    is_blank,
    is_slip,
    likeness,
    longest_fit,
)

_NEAR = 2000


class Fit(NamedTuple):
    """From `start` to `end` the text has one line, or part of one, for each old line of the reading."""

    rung: int
    start: int
    end: int
    reading: Reading
    verbatim: bool  # once read in that way, the request is the file's text
    slip: int | None = None  # which of the old lines was misquoted


class Pattern:
    """One reading of a request, ready to be tried at many places of a text whose lines all end with LF."""

    def __init__(self, text: str, reading: Reading) -> None:
        self._text = text
        self._reading = reading
        self._change = reading.change
        self._old = reading.change.old
        self._gaps = blank_gaps(self._old)
        self._twins = Twins(self._change)
        self.solid = [line for line in self._old if line.strip(BLANKS)]
        self.whole_lines = not self._change.open_end
        self.fragment = self._change.open_end and len(self._old) == 1

    def halves(self) -> list[range]:
        """Two stretches of the solid lines, of which one fits without a slip if the whole fits with one."""
        sizes = [len(line.strip()) for line in self.solid]
        stays = [stays for stays, line in zip(_unchanged(self._change), self._old, strict=True) if not is_blank(line)]
        changed = [n for n in range(len(stays)) if not stays[n]]
        count, total = len(sizes), sum(sizes)
        if count < 2 or len(changed) == count:
            return []
        if changed:
            pivot = max(changed, key=sizes.__getitem__)
            return [range(pivot + 1), range(pivot, count)]
        _, pivot = min((abs(total - 2 * above), n) for n, above in enumerate(accumulate(sizes[:-1]), 1))
        return [range(pivot), range(pivot, count)]

    def fits(self, places: list[tuple[int, int]], first: int, *, slips: bool) -> Iterator[Fit | None]:
        """The fit, if any, at each of the sieve's places for the solid lines from `first` on."""
        if self.fragment:
            return (self._fit_fragment(offset) for offset, _ in places)
        lines = dict.fromkeys((self._text.rfind("\n", 0, offset) + 1, first + nth) for offset, nth in places)
        return (self._fit_lines(start, nth, slips) for start, nth in lines)

    def _fit_fragment(self, offset: int) -> Fit | None:
        # What surrounds the match says whether it lies in a string. Of a very long line, the near part must do.
        text, reading = self._text, self._reading
        low, high = max(offset - _NEAR, 0), offset + 2 * len(self._old[0]) + _NEAR
        start = text.rfind("\n", low, offset) + 1 or low
        rung, left, right = Ends(self._change).within(text[start:high].partition("\n")[0], offset - start)
        return Fit(max(rung, reading.rung), start + left, start + right, reading, not rung) if rung != UNLIKE else None

    def _fit_lines(self, start: int, nth: int, slips: bool) -> Fit | None:
        if not (window := self._window(start, nth)):
            return None
        (start, lines), reading = window, self._reading
        if (gaps := blank_gaps(lines)) != self._gaps:
            change = self._twins.resized(gaps) if self._change.open_end else self._change
            if not (change := change and with_gaps(change, gaps)):
                return None
            reading = reading._replace(change=change, rung=BLANK_LINES)
        return _compare(reading, start, lines, slips)

    def _window(self, start: int, nth: int) -> tuple[int, list[str]] | None:
        """The start and the lines of the place, with no more blank lines around it than the request has."""
        text, change, gaps = self._text, self._change, self._gaps
        above = self._take(_lines_above(text, start), nth, gaps[0], change.open_start)
        rest = _lines_below(text, start, change.open_end)
        below = self._take(rest, len(self.solid) - nth, gaps[-1], change.open_end)
        if above is None or below is None:
            return None
        lines = above[::-1] + below
        start -= sum(map(len, above)) + len(above)
        # An open end that is blank stands for a line break, whatever text lies beyond.
        if change.open_start and gaps[0] and blank_gaps(above)[nth + 1 :]:
            outside = len(lines[0].rstrip(BLANKS) if self._old[0] else lines[0])
            start, lines[0] = start + outside, lines[0][outside:]
        if change.open_end and gaps[-1]:
            lines[-1] = indentation(lines[-1]) if self._old[-1] else ""
        return start, lines

    def _take(self, lines: Iterator[str], solid: int, margin: int, open_ended: bool) -> list[str] | None:
        """Lines until `solid` have text, then up to `margin` blank ones. At an open end the last may be any line."""
        taken = []
        for line in islice(lines, longest_fit(len(self._old)) if solid else 0):
            taken.append(line)
            if line.strip(BLANKS) and not (solid := solid - 1):
                break
        if solid or not margin:
            return None if solid else taken
        beyond = list(islice(lines, margin))
        return taken + beyond[: len(list(takewhile(is_blank, beyond))) + open_ended]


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


def _unchanged(change: Change) -> list[bool]:
    """For each old line, whether it is kept, or merely moved by a string edit."""
    rows = list(zip(change.tags, change.lines, strict=True))
    moved = {line for tag, line in rows if tag == ADDED and change.open_end}
    return [tag == KEPT or line in moved for tag, line in rows if tag != ADDED]


def _compare(reading: Reading, start: int, lines: list[str], slips: bool) -> Fit | None:
    """The fit of the reading's old lines to as many lines of the file, which start at `start`."""
    change = reading.change
    unchanged = _unchanged(change) if slips else ()
    end = start + sum(map(len, lines)) + len(lines) - change.open_end
    worst, slip = EXACT, None
    for index, (asked, line) in enumerate(zip(change.old, lines, strict=True)):
        if asked == line:
            continue
        may_slip = slips and slip is None and unchanged[index]
        if index == 0 and change.open_start and not is_blank(asked):
            rung, left = Ends(change).first(line, may_slip)
            start += left
        elif index == len(lines) - 1 and change.open_end and not is_blank(asked):
            rung, right = Ends(change).last(line, may_slip)
            end -= len(line) - right
        elif (rung := likeness(asked, line)) == UNLIKE and may_slip and is_slip(asked, line):
            rung = SLIP
        if rung == UNLIKE:
            return None
        if rung == SLIP:
            slip = index
        worst = max(worst, rung)
    return Fit(max(worst, reading.rung), start, end, reading, worst == EXACT and reading.rung < BLANK_LINES, slip)
