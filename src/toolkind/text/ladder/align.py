"""Lays a request over one place in the file, line by line, and says how well it fits."""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice, takewhile
from typing import NamedTuple

from toolkind.text import rungs
from toolkind.text.change import ADDED, KEPT
from toolkind.text.ladder.ends import Ends
from toolkind.text.ladder.gaps import blank_gaps
from toolkind.text.ladder.readings import Reading
from toolkind.text.rungs import BLANKS, indentation, is_blank, is_slip, likeness, longest_fit

_NEAR = 2000


class Slip(NamedTuple):
    """The one unchanged line that a request has wrong, by a character or by more."""

    asked: str
    real: str
    line: int  # It counts from the start of the fit.


class Fit(NamedTuple):
    """The text from `start` to `end` has one line, or part of one, for each solid old line of the reading."""

    rung: int
    start: int
    end: int
    reading: Reading
    verbatim: bool  # Read in that way, the request is the file's text.
    gaps: list[int] | None = None  # These are the text's numbers of blank lines, if not the request's.
    slip: Slip | None = None


class SoughtLines:
    """One reading of a request, ready to be tried at many places of a text whose lines all end with LF."""

    def __init__(self, text: str, reading: Reading) -> None:
        self._text, self._reading = text, reading
        self._change, self._old = reading.change, reading.change.old
        self._gaps = blank_gaps(self._old)
        self.solid = [line for line in self._old if line.strip(BLANKS)]
        self.whole_lines = not self._change.open_end
        self.fragment = self._change.open_end and len(self._old) == 1

    @cached_property
    def _tolerances(self) -> list[int]:
        """The highest rung for each old line: a kept one may be misquoted, and one that is moved may slip."""
        rows = list(self._change.rows())
        moved = {line: rungs.SLIP for tag, line in rows if tag == ADDED and self._change.open_end}
        return [rungs.MISQUOTE if tag == KEPT else moved.get(line, rungs.EXACT) for tag, line in rows if tag != ADDED]

    def halves(self) -> list[range]:
        """Two stretches of the solid lines, of which one fits without a slip if the whole fits with one."""
        middle, count = len(self.solid) // 2, len(self.solid)
        return [range(middle), range(middle, count)] if middle and any(self._tolerances) else []

    def fits(self, places: list[tuple[int, int]], first: int, *, slips: bool) -> Iterator[Fit | None]:
        """The fit, if any, at each of the candidate places for the solid lines from `first` on."""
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
        if rung == rungs.UNLIKE:
            return None
        return Fit(max(rung, reading.rung), start + left, start + right, reading, not rung)

    def _fit_lines(self, start: int, nth: int, slips: bool) -> Fit | None:
        if not (window := self._window(start, nth)):
            return None
        start, lines = window
        gaps = blank_gaps(lines)
        is_even = gaps == self._gaps
        pairs = enumerate(range(len(lines))) if is_even else zip(_solid(self._old), _solid(lines), strict=True)
        end = start + sum(map(len, lines)) + len(lines) - self._change.open_end
        worst, slip = rungs.EXACT if is_even else rungs.BLANK_LINES, None
        for old_index, index in pairs:
            asked, line = self._old[old_index], lines[index]
            if asked == line:
                continue
            rung, left, right = self._compare(old_index, line)
            if rung == rungs.UNLIKE and slips and not slip:
                rung, left, right = self._mistaken(old_index, line), 0, len(line)
            if rung == rungs.UNLIKE:
                return None
            if rung >= rungs.SLIP:
                slip = Slip(asked, line, index)
            worst, start, end = max(worst, rung), start + left, end - (len(line) - right)
        rung = max(worst, self._reading.rung)
        return Fit(rung, start, end, self._reading, worst == rungs.EXACT, None if is_even else gaps, slip)

    def _compare(self, index: int, line: str) -> tuple[int, int, int]:
        """The rung on which an old line fits a line of the text, and the part of that line which it takes."""
        asked = self._old[index]
        if index == 0 and self._change.open_start and not is_blank(asked):
            return Ends(self._change).first(line)
        if index == len(self._old) - 1 and self._change.open_end and not is_blank(asked):
            return Ends(self._change).last(line)
        return likeness(asked, line), 0, len(line)

    def _mistaken(self, index: int, line: str) -> int:
        """The rung of an old line that is unlike the text's. A kept line at an open end may be a part of that."""
        asked, line = " ".join(self._old[index].split()), " ".join(line.split())
        parts, tolerance = [line], self._tolerances[index]
        if self._change.open_start and index == 0 and self._change.tags[0] == KEPT:
            parts += (line[-len(asked) - step :] for step in range(-2, 3))
        if self._change.open_end and index == len(self._old) - 1 and self._change.tags[-1] == KEPT:
            parts += (line[: len(asked) + step] for step in range(-2, 3))
        if tolerance >= rungs.SLIP and any(is_slip(asked, part) for part in parts):
            return rungs.SLIP
        return rungs.MISQUOTE if tolerance == rungs.MISQUOTE else rungs.UNLIKE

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
        beyond = list(islice(lines, margin))
        return None if solid else taken + beyond[: len(list(takewhile(is_blank, beyond))) + open_ended]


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


def _solid(lines: list[str]) -> list[int]:
    return [index for index, line in enumerate(lines) if line.strip(BLANKS)]
