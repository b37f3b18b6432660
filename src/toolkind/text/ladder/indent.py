"""Gives new lines the file's depth and its tabs or spaces, after a match that needed the indentation forgiven."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from math import gcd
from typing import NamedTuple

from toolkind.text.change import ADDED, REMOVED, LineChange
from toolkind.text.rungs import BLOCK_OPENERS, fold, indentation, is_blank

_TAB_WIDTHS = (4, 8, 2, 3, 6, 5, 1)  # likeliest first


class Pair(NamedTuple):
    """An old line's indentation in the request and in the file."""

    asked: str
    real: str


class Scale(NamedTuple):
    """From the request's depths to the file's, where each indents by its own number of spaces: two for four, say."""

    asked_step: int
    real_step: int
    asked_base: int = 0
    real_base: int = 0

    def of(self, depth: int) -> float:
        return self.real_base + (depth - self.asked_base) / self.asked_step * self.real_step


class Indenter:
    """Learns from a change's old lines how the request's indentation relates to the file's.

    `real` maps rows of the change to the file's lines there, for those whose indentation is evidence.
    """

    def __init__(self, change: LineChange, real: dict[int, str]) -> None:
        self._change = change
        self._asked = asked = {row: _indent(line) for row, line in enumerate(change.lines) if not is_blank(line)}
        self._pairs = {row: Pair(asked[row], _indent(line)) for row, line in real.items()}
        self._distinct = list(dict.fromkeys(self._pairs.values()))
        self._removed = [pair for row, pair in self._pairs.items() if change.tags[row] == REMOVED]
        self._added = {indent for row, indent in asked.items() if change.tags[row] == ADDED}
        self._unit = _changed_unit(self._distinct, self._added)
        self._width = min(_TAB_WIDTHS, key=self._misfit) if any("\t" in a + b for a, b in self._distinct) else 4
        self._shifts = {pair: self._shift(pair) for pair in self._distinct}
        self._uniform = len(set(self._shifts.values())) <= 1

    @cached_property
    def _steps(self) -> set[int]:
        """By how many spaces the request goes in or out from one line to the next."""
        return {abs(len(a) - len(b)) for a, b in pairwise(self._asked.values()) if "\t" not in a + b}

    @cached_property
    def _block_steps(self) -> set[int]:
        """The same, from a line that opens a block to the next. A string edit's first line may lack its depth."""
        rows, lines = pairwise(self._asked.items()), self._change.lines
        return {len(b) - len(a) for (row, a), (_, b) in rows if (row or a) and lines[row].endswith((":", "{"))}

    @cached_property
    def _blank_lines_agree(self) -> bool:
        return len({line for row, line in enumerate(self._change.lines[:-1]) if row not in self._asked}) < 2

    def explains(self, asked: str, real: str) -> bool:
        """Whether these two lines differ in indentation as one of the old lines does."""
        return self._shift(Pair(_indent(asked), _indent(real))) in self._shifts.values()

    def added_lines(self, above: str, around: str) -> dict[int, str] | None:
        """The added rows that move, as they should be written. None if their depth is in doubt.

        `above` is the file's text just before the change, and `around` is that with the rest of what is near.
        """
        if all(asked == real for asked, real in self._distinct):
            return {}
        tags, lines = self._change.tags, self._change.lines
        if scale := self._scale():
            # One depth alone may just as well be shifted, unless that would bring in a finer step than the file has.
            if not self._uniform or _usual_step(around) % scale.real_step == 0:
                rows = (row for row, tag in enumerate(tags) if tag == ADDED and lines[row])
                return {row: " " * int(scale.of(len(_indent(lines[row])))) + lines[row].lstrip(" ") for row in rows}
            if _step_into(len(self._distinct[0].real), above) % scale.real_step == 0:
                return None  # this block has the coarser step, and the file around it the finer one
        agreed = self._removed[0] if len({self._shifts[pair] for pair in self._removed}) == 1 else None
        known = dict(self._distinct) if self._uniform and self._unit else {}
        moved = {}
        for run in self._change.runs():
            guides = self._guides(run, agreed)
            if guides is None:
                return None
            for row, guide in guides.items():
                line = lines[row]
                indent = _indent(line)
                moved[row] = (known[indent] if indent in known else self._moved(indent, guide)) + line[len(indent) :]
                # A blank line has no depth. It was shifted with the rest only if it is the shift alone, as all are.
                other_unit = self._unit and line.strip(self._unit)
                if row not in self._asked and not other_unit and (moved[row] or not self._blank_lines_agree):
                    del moved[row]
        return moved

    def _columns(self, indent: str, width: int = 0) -> int:
        return len(indent) + indent.count("\t") * ((width or self._width) - 1)

    def _shift(self, pair: Pair, width: int = 0) -> int:
        return self._columns(pair.real, width) - self._columns(pair.asked, width)

    def _misfit(self, width: int) -> tuple[int, ...]:
        """How badly a tab of that width explains the old lines. One depth alone leaves room for several widths."""
        shifts = {self._shift(pair, width) for pair in self._distinct}
        level = shifts == {0}
        return len(shifts), min(shifts) % width != 0, not (level and width == 4), width not in self._steps, not level

    def _scale(self) -> Scale | None:
        """One that fits all the lines, if there is any."""
        if self._unit or any("\t" in indent for pair in self._distinct for indent in (*pair, *self._added)):
            return None
        levels = sorted((len(asked), len(real)) for asked, real in self._distinct)
        ratios = {real / asked for asked, real in levels if asked}
        if ratios in ({2}, {0.5}) and sum(map(all, levels)) > 1 and all(asked or not real for asked, real in levels):
            return Scale(1, 2) if ratios == {2} else Scale(2, 1)
        if self._uniform and len(levels) > 1:
            return None
        (asked_base, real_base), *levels = [(0, 0), *levels] if self._uniform else levels
        asked_step = gcd(*(asked - asked_base for asked, _ in levels))
        real_step = gcd(*(real - real_base for _, real in levels))
        if real_step > 4 and asked_step:  # The old lines skip depths, which the new ones may show.
            finer = gcd(asked_step, *(len(indent) - asked_base for indent in self._added))
            asked_step, real_step = finer, real_step * finer // asked_step
        if asked_step < 2 or not 2 <= real_step <= 4 or (real_step in self._steps and asked_step not in self._steps):
            return None
        is_finer = asked_step in self._steps and asked_step < real_step and real_step not in self._block_steps
        if self._uniform and not is_finer:
            return None
        scale = Scale(asked_step, real_step, asked_base, real_base)
        if any(scale.of(asked) != real for asked, real in levels) or any(
            (len(indent) - asked_base) % asked_step or scale.of(len(indent)) < 0 for indent in self._added
        ):
            return None
        return None if scale.of(0) and all(asked == real for asked, real in self._removed) else scale

    def _guides(self, run: range, agreed: Pair | None) -> dict[int, Pair] | None:
        """For each added row of a run, the old line whose shift it takes."""
        tags, lines = self._change.tags, self._change.lines
        added = [row for row in run if tags[row] == ADDED and lines[row]]
        replaced = [row for row in run if row in self._pairs]
        depths = {self._asked[row] for row in added if row in self._asked}
        if not added:
            return {}
        if len({self._shifts[self._pairs[row]] for row in replaced}) > 1:
            return self._guides_line_by_line(added, replaced)
        guide = (
            self._pairs[replaced[0]] if replaced else agreed or self._neighbour(run, _indent(lines[added[0]]), depths)
        )
        # Lines cannot move left of the margin, and two depths must not become one there.
        if sum(self._columns(depth) + self._shift(guide) <= 0 for depth in depths) > 1:
            return None
        return dict.fromkeys(added, guide)

    def _neighbour(self, run: range, first: str, depths: set[str]) -> Pair:
        """The kept line that guides an insertion: the next one at the same depth, if there is one."""
        sides = (range(run.start - 1, -1, -1), range(run.stop, len(self._change.tags)))
        near = [pair for side in sides if (pair := self._first_pair(side))]
        level = [pair for pair in near if pair.asked == first]
        if len(level) == 2 and self._is_only_one_off(level[0]):
            return level[1]
        guide = level[0] if level else self._stray_guide(run, first, near)
        # Context that lacks a patch's leading space is one column short, while the added lines are right.
        if self._shift(guide) == 1 and all(len(depth) % 2 == len(guide.real) % 2 for depth in depths):
            return Pair("", "")
        return guide

    def _is_only_one_off(self, pair: Pair) -> bool:
        """Whether all the other old lines fit exactly, and show that the request was not simply sent flush left."""
        others = [other for other in self._distinct if other != pair]
        return all(asked == real for asked, real in others) and any(asked for asked, _ in others)

    def _stray_guide(self, run: range, first: str, near: list[Pair]) -> Pair:
        """The line above, unless that is the one that is off: another fits exactly, and so does the insertion."""
        exact = next((pair for pair in self._distinct if pair.asked == pair.real), None)
        above = "".join(self._change.lines[max(run.start - 3, 0) : run.start]).rstrip()
        return exact if exact and first == near[0].real and not above.endswith(BLOCK_OPENERS) else near[0]

    def _first_pair(self, rows: Iterable[int]) -> Pair | None:
        return next((self._pairs[row] for row in rows if row in self._pairs), None)

    def _guides_line_by_line(self, added: list[int], replaced: list[int]) -> dict[int, Pair] | None:
        """Where the replaced lines disagree, a new line follows those at its depth, or those that start as it does."""
        lines = self._change.lines
        alike: dict[tuple[str, ...], set[Pair]] = {}
        for row in replaced:
            pair = self._pairs[row]
            for key in ((pair.asked,), (pair.asked, *lines[row].split(None, 1)[:1])):
                alike.setdefault(key, set()).add(pair)
        guides: dict[int, Pair] = {}
        above: set[Pair] = set()
        for row in filter(self._asked.__contains__, added):
            indent = self._asked[row]
            above = alike.get((indent, *lines[row].split(None, 1)[:1])) or alike.get((indent,), above)
            if len(above) != 1:
                return None
            (guides[row],) = above
        return guides

    def _moved(self, indent: str, guide: Pair) -> str:
        shift = self._shift(guide)
        columns = max(self._columns(indent) + shift, 0)
        if not self._unit:
            if guide.real.endswith(guide.asked):
                return guide.real.removesuffix(guide.asked) + indent
            if indent.startswith(surplus := guide.asked.removesuffix(guide.real)):
                return indent.removeprefix(surplus)
        tabs = columns // self._width if "\t" in (self._unit or indent) else 0
        return "\t" * tabs + " " * (columns - tabs * self._width)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))] if line.isascii() else fold(indentation(line))


def _usual_step(text: str) -> int:
    """By how many spaces the text most often goes in or out. One space, as in a C comment, is no step."""
    steps = Counter(abs(a - b) for a, b in pairwise(_depths(text)) if abs(a - b) > 1)
    return max(steps, key=steps.__getitem__, default=0)


def _step_into(depth: int, above: str) -> int:
    """By how many spaces a line at that depth is further in than the one that it stands under."""
    return next((depth - other for other in reversed(_depths(above)) if other < depth), 1)


def _depths(text: str) -> list[int]:
    return [len(spaces) for spaces in re.findall(r"^ *(?=\S)", text, re.MULTILINE)]


def _changed_unit(pairs: list[Pair], added: set[str]) -> str:
    """A tab or a space, if the file indents with that and the request with the other."""
    for asked, real in pairs:
        if not (real.endswith(asked) or asked.endswith(real)):
            return "\t" if "\t" in real else " "
    if any(asked not in ("", " ") for asked, _ in pairs):
        return ""
    # The old lines were sent flush left, so only the new ones show the request's unit.
    unit = next((real[0] for asked, real in pairs if real != asked and real), "")
    return unit if not any(unit in indent[:1] for indent in added) else ""
