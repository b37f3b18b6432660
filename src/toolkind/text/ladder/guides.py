"""Decides which old line's shift each new line takes, where the old lines are off by different amounts.

A new line takes the shift of the replaced line that it resembles, or else of the lines that it stands among. If those
disagree, each reading is followed through, and exactly one must be well nested.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from toolkind.text.change import ADDED, REMOVED, LineChange
from toolkind.text.nesting import can_follow, is_likely_after, opens_block
from toolkind.text.rungs import indentation, is_blank

_MAX_READINGS, _MAX_REPLACED = 8, 40  # A longer rewrite has too little in common with its old lines.
_MIN_SIMILARITY, _NEAR_TIE, _SURE = 60, 15, 90


class _Line(NamedTuple):
    row: int
    guide: int  # The line is shifted as this old row is.
    text: str
    above: "_Line | None" = None


def guided(change: LineChange, real: dict[int, str], shifted: Callable[[str, int], str]) -> dict[int, str] | None:
    """The solid added rows as they should be written, or None. `shifted(line, row)` moves a line as that row is off."""
    written: dict[int, str] = {}
    kept = [_Line(row, row, line) for row, line in real.items() if change.tags[row] != REMOVED]
    for above, below in zip([None, *kept], [*kept, None], strict=True):
        rows = range(above.row + 1 if above else 0, below.row if below else len(change.tags))
        run = _Run(change, real, shifted, [row for row in rows if row in real], below)
        readings = [above]
        for row in (row for row in rows if change.tags[row] == ADDED and not is_blank(change.lines[row])):
            readings = [line for last in readings for line in run.options(row, last)]
            if len(readings) > _MAX_READINGS or len(run.replaced) > _MAX_REPLACED:
                return None
        if below and readings != [above] and all(is_likely_after(real[row], below.text) for row in run.replaced[-1:]):
            readings = [last for last in readings if last and is_likely_after(last.text, below.text)]
        if len(readings) != 1:
            return None
        line = readings[0]
        while line and line is not above:
            written[line.row], line = line.text, line.above
    return written


class _Run(NamedTuple):
    """The rows that change between two kept lines."""

    change: LineChange
    real: dict[int, str]
    shifted: Callable[[str, int], str]
    replaced: list[int]
    below: _Line | None

    def options(self, row: int, above: _Line | None) -> list[_Line]:
        """The ways to write the row below that line, by the first group of guides that allows any."""
        sent, is_first = self.change.lines[row], not above or above.row in self.real
        if above and is_first and self.replaced and not is_likely_after(above.text, self.real[self.replaced[0]]):
            above = None  # The file is not nested in the usual way here.
        for guides in self._guides(row, above, is_first):
            texts = {self.shifted(sent, guide): guide for guide in guides}
            fitting = [text for text in texts if not above or can_follow(above.text, text)]
            if above:
                likely = [text for text in fitting if is_likely_after(above.text, text)]
                fitting = likely or [text for text in fitting if text == self.shifted(sent, above.guide)]
            if fitting:
                return [_Line(row, texts[text], text, above) for text in fitting if above or len(fitting) == 1]
        return []

    def _guides(self, row: int, above: _Line | None, is_first: bool) -> Iterator[list[int]]:
        from rapidfuzz import fuzz

        (tags, lines, *_), below, indent = self.change, self.below, indentation(self.change.lines[row])
        level = [old for old in self.replaced if indentation(lines[old]) == indent]
        alike = level or [old for old in self.real if tags[old] == REMOVED and indent == indentation(lines[old]) != ""]
        scores = {old: fuzz.ratio(lines[old].strip(), lines[row].strip()) for old in alike}
        # Where a new paragraph or a further line could have lost its level, only a close copy is a guide.
        least = max([_MIN_SIMILARITY, *scores.values()]) - _NEAR_TIE if is_first or indent else _SURE
        yield [old for old in alike if scores[old] >= max(least, _MIN_SIMILARITY)]
        if is_first and (indent or not above or not self._has_gap(above.row, row)):
            yield level
        upper, lower = ([line.guide] if line else [] for line in (above, below))
        if above and not self._has_gap(above.row, row):
            step = len(indent) - len(indentation(lines[above.row]))
            if not (step or is_first) and (indent or above.text.endswith((";", ","))):
                yield from [upper] if indent else [upper, level + upper + lower]
                return
            if step and below and is_first and above.text == lines[above.row]:
                upper = []  # An old line that fits exactly, at another depth, does not show how the others are off.
            is_apart = below and (self._has_gap(row, below.row) or indentation(lines[below.row]) != indent)
            is_body = step > 0 and not is_first and indentation(above.text)
            if upper and ((not step and not is_first) or (is_apart and (not step or is_body))):
                yield (level or self.replaced if is_first else level) + upper
        elif not indent:
            lower += [old for old, line in self.real.items() if not indentation(line)][:1]
        yield (level or self.replaced) + upper + lower
        # A body that was sent flat has lost a level, as some old line has.
        yield list(self.real) if above and opens_block(above.text) else self.replaced

    def _has_gap(self, first: int, last: int) -> bool:
        return any(self.change.tags[row] != REMOVED and is_blank(self.change.lines[row]) for row in range(first, last))
