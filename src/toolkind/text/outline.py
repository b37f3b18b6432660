"""Ranks the ways to indent some lines by how oddly they are nested. Start at `best_layouts`.

An outline links each line to the earlier one that sets its depth. It goes by brackets, tags and a few keywords, and
needs no depths. So it suits any language, and one outline serves for all the layouts of the same lines.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from heapq import nsmallest
from typing import Generic, NamedTuple, TypeVar

from toolkind.text.nesting import closes_block, depth, is_branch, is_directive, may_open_block, opens_block
from toolkind.text.rungs import QUOTED
from toolkind.text.style import usual_step

Label = TypeVar("Label")

_LAYOUTS_KEPT = 8
_COMMENT = r"^(?:# |#$|//|\* |/\*|>>>|\.\.\. ).*| (?:#|//) .*"
_CASE = r"(?:case .*|default|public|private|protected):$"
_BRACKET = r"[][(){}]"
_TAG = r"</?(?!(?:input|meta|link|br|hr|img)\b)[a-zA-Z][\w:-]*(?=[ >]|$)|/>"
_TEMPLATE_TAG = r"\{%-? *(?:(end)|(el|empty)|(if|for|block|with|macro))?.*?%\}"
_AS_HTML = {None: "", 1: "</t>", 2: "</t><t>", 3: "<t>"}


class _Oddity(NamedTuple):
    """The cost is higher the less often real code has it. A fault would break most programs."""

    name: str
    cost: int
    is_fault: bool = False


_FLAT_BODY = _Oddity("a body that is no deeper than its opening line", 9, True)
_FLAT_TAG = _Oddity("the same within a tag", 4, True)
_STEP_IN = _Oddity("a step in that nothing opens", 4, True)
_STEP_OUT = _Oddity("a step out with no blank line before it", 3)
_LONG_STEP = _Oddity("a body that is more than the usual step in", 8)
_LONG_HANG = _Oddity("the same within round or square brackets", 4)
_LONG_TAG = _Oddity("the same within a tag", 3)
_STRAY_CLOSER = _Oddity("a closing line that is not under its opening line", 8)
_STRAY_TAG = _Oddity("the same for a closing tag", 3)
_OUTSIDE_BRACKET = _Oddity("a line that is no deeper than its open bracket", 3)
_LATE_INDENT = _Oddity("an indented line after two blank ones", 3)
_INDENTED_DIRECTIVE = _Oddity("a preprocessor's line off the margin", 9)


class _Role(NamedTuple):
    """What is odd about a line that is further out than the one it is linked to, level, further in, or far in."""

    further_out: _Oddity | None = None
    level: _Oddity | None = None
    further_in: _Oddity | None = None
    far_in: _Oddity | None = None


_NEXT = _Role(_STEP_OUT, None, _STEP_IN)
_NEXT_PARAGRAPH = _Role(None, None, _STEP_IN)
_BODY = _Role(_FLAT_BODY, _FLAT_BODY, None, _LONG_STEP)
_ARGUMENTS = _Role(_FLAT_BODY, _FLAT_BODY, None, _LONG_HANG)
_TAG_BODY = _Role(_FLAT_BODY, _FLAT_TAG, None, _LONG_TAG)
_POSSIBLE_BODY = _Role(_STEP_OUT)
_CLOSER = _Role(_STRAY_CLOSER, None, _STRAY_CLOSER)
_CLOSING_TAG = _Role(_STRAY_TAG, None, _STRAY_TAG)
_END_OF_BODY = _Role(None, _STRAY_CLOSER, _STRAY_CLOSER)
_DIRECTIVE = _Role(further_in=_INDENTED_DIRECTIVE)


class _Link(NamedTuple):
    """`to` and `inside`, the line of an open bracket, count solid lines from 1. Line 0 stands for the margin."""

    role: _Role
    to: int
    inside: int = 0
    blanks_above: int = 0

    def oddities(self, own: int, depths: Sequence[int], usual: int) -> Iterator[_Oddity]:
        """What is odd about the line at the depth `own`, if the lines before it have these depths."""
        step = own - depths[self.to]
        if oddity := self.role[(step >= 0) + (step > 0)]:
            yield oddity
        if step > usual and self.role.far_in:
            yield self.role.far_in
        if step < 0 and self.inside and own <= depths[self.inside]:
            yield _OUTSIDE_BRACKET
        if own and self.blanks_above > 1:
            yield _LATE_INDENT


def _outline(lines: Sequence[str]) -> list[_Link]:
    """A link for each line that is not blank."""
    marks = f"{_BRACKET}|{_TAG}" if any("</" in line or "{%" in line for line in lines) else _BRACKET
    links: list[_Link] = []
    opened: list[tuple[int, str]] = []
    above, previous, statement, blanks = "", 0, 0, 0  # `statement` is where the line above began, brackets and all.
    for line in map(str.strip, lines):
        if not line:
            blanks += 1
            continue
        if is_directive(line):
            links.append(_Link(_DIRECTIVE, 0))
            continue
        code = re.sub(_COMMENT, "", re.sub(QUOTED, "", line))
        code = re.sub(_TEMPLATE_TAG, lambda found: _AS_HTML[found.lastindex], code)
        inside, mark = opened[-1] if opened else (0, "")
        is_opened_above = 0 < inside == statement
        if inside and code.startswith((")", "]", "}", "</")):
            role, to = _CLOSING_TAG if code[0] == "<" else _CLOSER, inside
        elif closes_block(code) or is_branch(line):
            role, to = _CLOSER if opens_block(above) else _END_OF_BODY, previous
        elif re.match(_CASE, line):
            role, to = _Role(), statement
        elif opens_block(above):
            role, to = _ARGUMENTS if mark in ("(", "[") else _BODY, statement
        elif is_opened_above and mark[0] == "<" and above[-1] in ">}":
            role, to = _TAG_BODY, statement
        elif is_opened_above or (may_open_block(above) and line != "{"):
            role, to = _POSSIBLE_BODY, statement
        else:
            role, to = _NEXT_PARAGRAPH if blanks else _NEXT, statement
        links.append(_Link(role, to, inside if to == statement else 0, blanks))
        above, previous, statement, blanks = line, len(links), len(links), 0
        for mark in re.findall(marks, code):
            if mark[0] in "([{<" and not mark.startswith("</"):
                opened.append((statement, mark))
            elif opened:
                statement = min(statement, opened.pop()[0])
    return links


class Placement(NamedTuple, Generic[Label]):
    """One way to write a line. The `label` is the caller's, and the file's own lines have none."""

    text: str
    label: Label | None
    cost: float = 0
    needs_opener: bool = False
    """However odd the file is, the line may be deeper than a labelled one at the margin only if that opens a block."""


class Layout(NamedTuple, Generic[Label]):
    """An option for each solid line, and its depth. The first stands for the margin."""

    cost: float
    options: list[Placement[Label]]
    depths: list[int]
    has_fault: bool = False


def best_layouts(
    before: list[str],
    lines: list[list[Placement[Label]]],
    after: list[str],
    sample: list[str],
    cost_between: Callable[[Placement[Label], Placement[Label]], float],
) -> list[Layout[Label]]:
    """The cheapest ways to write the lines between two parts of a file, in order of cost.

    An oddity that the `sample` of the file has too costs half, and is no fault.
    """
    step = usual_step("\n".join(sample).expandtabs(4)) or 4
    depths = [0, *(depth(line) for line in sample if line.strip())]
    links = zip(_outline(sample), depths[1:], strict=True)
    usual = {oddity for link, own in links for oddity in link.oddities(own, depths, step)}

    following = next((n + 1 for n, line in enumerate(after) if line.strip()), 0)
    fixed: list[list[Placement[Label]]] = [[Placement(line, None)] for line in (*before, *after[:following])]
    lines = fixed[: len(before)] + lines + fixed[len(before) :]
    solid = (options for options in lines if options[0].text.strip())
    layouts: list[Layout[Label]] = [Layout(0, [Placement("", None)], [0])]
    for link, options in zip(_outline([options[0].text for options in lines]), solid, strict=True):
        longer = []
        for option in options:
            own = depth(option.text)
            for cost, chosen, depths, has_fault in layouts:
                cost += option.cost + cost_between(chosen[-1], option)
                is_strict = option.needs_opener and own > 0 and depths[-1] == 0 and chosen[-1].label is not None
                for oddity in link.oddities(own, depths, step):
                    cost += oddity.cost / 2 if oddity in usual else oddity.cost
                    has_fault |= oddity.is_fault and (is_strict or oddity not in usual)
                longer.append(Layout(cost, [*chosen, option], [*depths, own], has_fault))
        layouts = nsmallest(_LAYOUTS_KEPT, longer, key=lambda layout: layout.cost)
    return layouts
