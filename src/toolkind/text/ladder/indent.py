"""Gives new lines the file's depth and its tabs or spaces, after a match that needed the indentation forgiven."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, starmap
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.nesting import can_follow, closes_block, depth, margin_lines, opens_block
from toolkind.text.rungs import fold, indentation, is_blank, skeleton
from toolkind.text.style import aligned_with_items, has_other_unit, last_step, usual_step

_TAB_WIDTHS = (4, 8, 2, 3, 6, 5, 1)  # The likeliest come first.


class Pair(NamedTuple):
    """An old line's indentation in the request and in the file."""

    asked: str
    real: str


class Indenter:
    """Learns from a change's old lines how the request's indentation relates to the file's.

    `real` maps rows of the change to the file's lines there, for those whose indentation is evidence.
    """

    def __init__(self, change: LineChange, real: dict[int, str]) -> None:
        self._change, self._real = change, real
        self._asked = asked = {row: _indent(line) for row, line in enumerate(change.lines) if not is_blank(line)}
        self._pairs = {row: Pair(asked[row], _indent(line)) for row, line in real.items()}
        self._distinct = list(dict.fromkeys(self._pairs.values()))
        self._added = {indent for row, indent in asked.items() if change.tags[row] == ADDED}
        # By how many spaces the request goes in or out from one line to the next.
        self._steps = {abs(len(a) - len(b)) for a, b in pairwise(asked.values()) if "\t" not in a + b}
        self._unit = _changed_unit(self._distinct, self._added)
        self._width = min(_TAB_WIDTHS, key=self._misfit) if any("\t" in a + b for a, b in self._distinct) else 4
        self._shifts = {pair: self._shift(pair) for pair in self._distinct}
        self._uniform = len(set(self._shifts.values())) <= 1

    def explains(self, asked: str, real: str) -> bool:
        """Whether these two lines differ in indentation as one of the old lines does."""
        return self._shift(Pair(_indent(asked), _indent(real))) in self._shifts.values()

    def added_lines(self, above: str, below: str) -> dict[int, str] | None:
        """The added rows that move, as they should stand between these parts of the file, or None if in doubt."""
        if all(asked == real for asked, real in self._distinct):
            # Old lines that are less than a tab deep cannot show a change of unit, so new ones must have the file's.
            is_flush = all(depth(asked) < _TAB_WIDTHS[0] for asked, _ in self._distinct)
            return None if is_flush and has_other_unit("\n".join(self._change.new), above + below) else {}
        lines, tags = self._change.lines, self._change.tags
        added = [row for row, tag in enumerate(tags) if tag == ADDED and lines[row]]
        if scaled := self._scaled(added):
            # Two depths may as well be shifted, unless that gives the same or brings in a step that the file lacks.
            is_clear = len(self._distinct) > 2 or self._added <= dict(self._distinct).keys()
            (step, rows), near = scaled, "\n".join((above, *self._real.values()))
            if is_clear or usual_step(f"{near}\n{below}") % step == 0:
                return rows
            if last_step(near) % step == 0:
                return None  # This block has the coarser step, and the file around it the finer one.
        if self._takes_another_closer() or self._hides_mixed_units(above + below):
            return None
        new = [line.rstrip() for line in self._change.new]
        with_old, with_file = _shared([lines[row] for row in self._real], new), _shared(self._real.values(), new)
        if with_file.total() > with_old.total():
            if self._starts_level(KEPT) and self._starts_level(""):
                return self._as_sent()
            if with_old < with_file or min(map(depth, filter(None, new))) > depth(min(self._distinct).asked):
                return None  # The new text is like the file's lines, and may have their depth.
        if self._starts_level("") and self._distinct[0].asked < self._distinct[0].real:
            return None  # The new text may have the file's depth, or wrap the old lines and need the shift.
        if self._uniform:
            moved = self._shifted_alike(added)
        else:
            from toolkind.text.ladder.uneven import UnevenShift  # It loads rapidfuzz.

            shifts = {row: self._shifts[pair] for row, pair in self._pairs.items()}
            moved = UnevenShift(self._change, self._real, shifts, self.shifted).new_lines(above, below)
        if not moved or max(self._shifts.values()) < 0:
            return moved
        top = above.rstrip().rpartition("\n")[2]
        return None if self._leaves_margin(moved) or self._fits_unshifted(moved, top, below) else moved

    def shifted(self, line: str, guide: int) -> str:
        """The line, moved by as much as the old row `guide` is off."""
        indent, known = _indent(line), dict(self._distinct) if self._uniform and self._unit else {}
        return known.get(indent, self._moved(indent, self._pairs[guide])) + line[len(indent) :]

    def _as_sent(self) -> dict[int, str] | None:
        """The rows of a new text that has the file's depth already. A string edit's kept lines may be so by chance."""
        if not self._uniform or min(self._shifts.values()) < 0:
            return None
        fresh = (ADDED, KEPT) if self._change.open_end else (ADDED,)
        return {row: self._change.lines[row] for row in self._asked if self._change.tags[row] in fresh}

    def _leaves_margin(self, moved: dict[int, str]) -> bool:
        """Whether the shift moves a line that needs the margin, or one after two blank lines at the end."""
        tags, lines, fixed = self._change.tags, self._change.lines, margin_lines(self._change.lines)
        last_kept = max((row for row in self._real if tags[row] == KEPT), default=0)
        left = (row for row, line in moved.items() if depth(line) and not depth(lines[row]))
        return any(lines[row] in fixed or (row > last_kept and lines[row - 2 : row] == ["", ""]) for row in left)

    def _starts_level(self, skipped: str) -> bool:
        """Whether the first old line that is off has a counterpart at the file's depth, leaving out one tag's rows."""
        rows = [row for row in self._asked if self._change.tags[row] != skipped]
        new = (self._asked[row] for row in rows if self._change.tags[row] != REMOVED)
        pairs = zip((self._pairs[row] for row in rows if row in self._pairs), new, strict=False)
        return next((real == indent for (asked, real), indent in pairs if asked != real), bool(skipped))

    def _shifted_alike(self, added: list[int]) -> dict[int, str] | None:
        (tags, lines, *_), (guide, pair) = self._change, next(iter(self._pairs.items()))
        shift = self._shifts[pair]
        # Context that lacks a patch's leading space is one column short, while the added lines are right.
        parities = {len(indent) % 2 for indent in (*self._added, *dict(self._distinct).values())}
        if shift == 1 and REMOVED not in tags and len(parities) == 1:
            return {}
        # Lines cannot move left of the margin, and two depths must not have become one there.
        if sum(self._columns(indent) + shift <= 0 for indent in self._added) > 1:
            return None
        new = [row for row in self._asked if tags[row] == ADDED or (tags[row] == KEPT and row in self._real)]
        for above, row in pairwise(new if shift > 0 else ()):
            is_flush = ADDED in (tags[above], tags[row]) and not self._asked[above] + self._asked[row]
            is_flat = is_flush and not can_follow(lines[above], lines[row])
            if is_flat and all(starmap(can_follow, pairwise(self._real.values()))):
                return None
        moved = {row: self.shifted(lines[row], guide) for row in added}
        # A blank line has no depth. It was shifted with the rest only if it is the shift alone, as all are.
        blanks_agree = len({line for row, line in enumerate(lines[:-1]) if row not in self._asked}) < 2
        for row in set(added) - self._asked.keys():
            if not (self._unit and lines[row].strip(self._unit)) and (moved[row] or not blanks_agree):
                del moved[row]
        return moved

    def _takes_another_closer(self) -> bool:
        """Whether a closing line is off as no other line is. The request then means that of another block."""
        others = {self._shifts[self._pairs[row]] for row, line in self._real.items() if not closes_block(line)}
        return bool(others and set(self._shifts.values()) - others - {0})

    def _hides_mixed_units(self, around: str) -> bool:
        """Whether the new lines could need tabs or spaces, where the request has the unit that the old lines lack."""
        if not self._unit or not any(self._added):
            return False
        change, known = self._change, dict(self._distinct).keys()
        is_rewritten = not any(indent for row, indent in self._asked.items() if change.tags[row] == KEPT)
        if is_rewritten and skeleton("".join(change.old)) == skeleton("".join(change.new)):
            return True  # A whole block is sent again with the same words, so its unit may be the point.
        if self._unit == "\t" and self._width < 4:
            # So few spaces may as well line up with a list's item, or be the file's new unit.
            is_all_moved = REMOVED in change.tags and not any(self._added & known)
            if is_all_moved or self._added & aligned_with_items("\n".join(change.new)):
                return True
        # Models often send spaces for tabs. They seldom send tabs without cause, so any nearby may be the cause.
        text = "\n".join(["", *self._real.values(), "" if self._added <= known and self._unit == "\t" else around])
        return bool(re.search(r"\n *\t", text) and re.search(r"\n(?:\t*  |\t+ [^*])", text))

    def _fits_unshifted(self, moved: dict[int, str], top: str, below: str) -> bool:
        """Whether new lines that the shift takes deeper were sent at the very depth of their place."""
        tags, depths = self._change.tags, set(map(depth, self._real.values()))
        for before, row in pairwise([-1, *(row for row in self._asked if tags[row] != REMOVED)]):
            sent = depth(self._asked[row])
            if tags[row] != ADDED or depth(moved.get(row, "")) <= sent or (before >= 0 and before not in self._real):
                continue
            place = next((old for old in self._real if old > before), len(tags))
            under, above = depth(self._real.get(place, below.lstrip("\n"))), self._real.get(before, top)
            replaces = place < row and min(map(depth, self._added)) > depth(self._asked[place])
            if (replaces and sent >= under) or sent == under > depth(above):
                return True
            continues = sent > depth(above) and sent in depths and depth(moved[row]) not in depths
            if (continues or sent == depth(above) >= under) and (not opens_block(above) or closes_block(moved[row])):
                return True
        return False

    def _columns(self, indent: str, width: int = 0) -> int:
        return len(indent) + indent.count("\t") * ((width or self._width) - 1)

    def _shift(self, pair: Pair, width: int = 0) -> int:
        return self._columns(pair.real, width) - self._columns(pair.asked, width)

    def _misfit(self, width: int) -> tuple[int, ...]:
        """How badly a tab of that width explains the old lines. One depth alone leaves room for several widths."""
        shifts = {self._shift(pair, width) for pair in self._distinct}
        level = shifts == {0}
        return len(shifts), min(shifts) % width != 0, not (level and width == 4), width not in self._steps, not level

    def _scaled(self, added: list[int]) -> tuple[int, dict[int, str]] | None:
        """The file's step and the added rows, if the request indents by two spaces for its four, or the reverse."""
        lines = self._change.lines
        indents = {_indent(lines[row]) for row in (*added, *self._real)}
        levels = sorted((len(asked), len(real)) for asked, real in self._distinct)
        if self._unit or "\t" in "".join(indents) + self._distinct[0].real or any(0 < a == b for a, b in levels):
            return None
        asked_base, real_base = levels[0] if len(levels) > 1 else (0, 0)
        for asked_step, real_step in ((2, 4), (4, 2)):
            depths = {n: real_base + (n - asked_base) * real_step / asked_step for n in map(len, indents)}
            if any(depths[asked] != real for asked, real in levels) or any(n < 0 or n % 1 for n in depths.values()):
                continue
            # Few depths fit a scale by chance, so the request must show its step, and at one depth only the finer one.
            is_ratio = real_base * asked_step == asked_base * real_step and sum(map(all, levels)) > 1
            is_finer = asked_step < real_step and real_step not in self._block_steps()
            if is_ratio or (asked_step in self._steps and (len(levels) > 1 or is_finer)):
                rows = {row: " " * int(depths[len(_indent(lines[row]))]) + lines[row].lstrip(" ") for row in added}
                return real_step, rows
        return None

    def _block_steps(self) -> set[int]:
        """The steps from a line that opens a block to the next. A string edit's first line may lack its depth."""
        rows, lines = pairwise(self._asked.items()), self._change.lines
        return {len(b) - len(a) for (row, a), (_, b) in rows if (row or a) and opens_block(lines[row])}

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


def _shared(lines: Iterable[str], new: list[str]) -> Counter[str]:
    """The lines that are among the `new` ones too, at the same depth. A closing line could be any block's."""
    return Counter(line.lstrip() for line in set(map(str.rstrip, lines)).intersection(new) if not closes_block(line))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))] if line.isascii() else fold(indentation(line))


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
