"""Failures for edits that fit nowhere, in several places or in several ways, with the lines that a repair needs.

An excerpt is worked out only when it is read. A refusal for lack of permission is worded in `policy/decision.py`.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from toolkind.errors import ErrorCode, Failure
from toolkind.text.change import LineChange
from toolkind.text.encoding import displayable
from toolkind.text.lines import EditBuffer
from toolkind.text.seeking import Seeker

MAX_PLACES_SHOWN = 8
MAX_LINES_SHOWN = 16
MAX_WIDTH_SHOWN = 200

_CONTEXT = 2
_MAX_DIFFERENCES_SHOWN = 24
_MAX_LINES_COMPARED = 2000
_MIN_TELLING_LENGTH = 8  # A shorter new text may stand elsewhere by chance.


class _LazyFailure(Failure):
    def __init__(self, code: ErrorCode, problem: str, advice: str, find_excerpt: Callable[[], str]) -> None:
        super().__init__(code, problem, advice)
        del self.excerpt
        self._find_excerpt = find_excerpt

    @cached_property
    def excerpt(self) -> str:  # type: ignore[override]
        return self._find_excerpt()

    def __reduce__(self) -> tuple[Any, ...]:
        return Failure, (self.code, self.problem, self.advice, self.excerpt)


def no_match(
    source: EditBuffer,
    seeker: Seeker,
    change: LineChange,
    problem: str,
    advice: str,
    find_new: Callable[[], int | None],
) -> Failure:
    """The old text fits nowhere. `find_new` gives the offset at which the new text stands, if it does."""

    def excerpt() -> str:
        nearest = _nearest(source, seeker, "\n".join(change.old).removesuffix("\n").split("\n"))
        start = find_new()
        if start is None:
            return nearest
        number = source.index(start) + 1
        if len("".join(change.new).strip()) < _MIN_TELLING_LENGTH and f"\n{number}: " not in nearest:
            return nearest
        applied = f"The new text stands at line {number}, so this change may be already applied."
        return f"{applied}\n{nearest}".rstrip("\n")

    return _LazyFailure("no_match", problem, advice, excerpt)


def anchor_not_found(
    source: EditBuffer, seeker: Seeker, anchor: Sequence[str], subject: str, *, is_inner: bool
) -> Failure:
    text = "\n".join(anchor).strip()
    where = " within the anchor before it" if is_inner else ""

    def excerpt() -> str:
        holders = seeker.first_lines_with(text, 0, MAX_PLACES_SHOWN) if text else []
        if not holders:
            return _nearest(source, seeker, list(anchor))
        return "\n".join(("These lines hold it:", *(_numbered(source, offset) for offset in holders)))

    problem = f"the anchor {quote(text)} of {subject} was not found{where}."
    return _LazyFailure("no_match", problem, "As an anchor, give a whole line from above the change.", excerpt)


def already_applied(source: EditBuffer, start: int, change: LineChange, subject: str) -> Failure:
    problem = f"{subject} is not there as you sent it, and the new text is, so this change seems already applied."
    advice = "If so, do not send it again. Otherwise copy the old lines exactly, with their indentation."
    end = Seeker(source.flat).span(start, 0, len(change.new) - (not change.new[-1]))[1]
    return _LazyFailure("no_match", problem, advice, partial(_lines, source, start, end))


def no_change(source: EditBuffer, start: int, end: int, subject: str) -> Failure:
    problem = f"{subject} fits only loosely, and read in that way it changes nothing."
    return in_doubt(source, start, end, problem, "If the file has the change already, do not send it again.")


def in_doubt(
    source: EditBuffer, start: int, end: int, problem: str, advice: str, readings: Sequence[list[str]] = ()
) -> Failure:
    """The request fits from `start` to `end`, but has no one meaning. `readings` are its new lines, twice."""

    def excerpt() -> str:
        parts = [_lines(source, start, end)]
        if readings and readings[0] != readings[1]:
            for heading, lines in zip(
                ("could be meant as sent", "could also be meant shifted, as the old ones are"), readings, strict=True
            ):
                parts += f"The new lines {heading}:", *clip_lines(lines)
        return displayable("\n".join(parts))

    return _LazyFailure("no_match", problem, advice, excerpt)


def ambiguous(source: EditBuffer, offsets: Sequence[int], problem: str, advice: str) -> Failure:
    return _LazyFailure("ambiguous", problem, advice, partial(_places, source, offsets))


def clip(line: str) -> str:
    return line if len(line) <= MAX_WIDTH_SHOWN else line[:MAX_WIDTH_SHOWN] + "…"


def clip_lines(lines: Sequence[str]) -> list[str]:
    shown = [clip(line) for line in lines[:MAX_LINES_SHOWN]]
    return shown if len(lines) <= MAX_LINES_SHOWN else [*shown, "…"]


def quote(line: str) -> str:
    return f"`{clip(line)}`"


def _numbered(source: EditBuffer, offset: int) -> str:
    """The line that holds `offset`, behind its number. A long one is shown from just before the offset."""
    text = source.flat
    start = text.rfind("\n", 0, offset) + 1
    first = start if offset - start < MAX_WIDTH_SHOWN // 2 else offset - MAX_WIDTH_SHOWN // 4
    line = text[first : first + 4 * MAX_WIDTH_SHOWN + 1].partition("\n")[0]
    data = line.encode("latin-1") if source.undecoded else line.encode(errors="surrogateescape")
    return f"{source.index(offset) + 1}: {'…' if first > start else ''}{clip(data.decode(errors='replace'))}"


def _line_starts(text: str, start: int, end: int, limit: int) -> list[int]:
    starts = [text.rfind("\n", 0, start) + 1]
    while len(starts) < limit and 0 < (following := text.find("\n", starts[-1]) + 1) < end:
        starts.append(following)
    return starts


def _lines(source: EditBuffer, start: int, end: int) -> str:
    starts = _line_starts(source.flat, start, end, 4 * MAX_LINES_SHOWN)
    return "\n".join(("The file has:", *(_numbered(source, offset) for offset in starts)))


def _places(source: EditBuffer, offsets: Sequence[int]) -> str:
    shown = (_numbered(source, offset) for offset in offsets[:MAX_PLACES_SHOWN])
    heading = "The first places start at:" if len(offsets) > MAX_PLACES_SHOWN else "The places start at:"
    return "\n".join((heading, *shown)) if offsets else ""


def _nearest(source: EditBuffer, seeker: Seeker, old: list[str]) -> str:
    from toolkind.text.nearest import nearest_lines, nearest_word

    start = nearest_lines(seeker, old)
    if start is not None:
        offsets = _differing(seeker, start, old[:_MAX_LINES_COMPARED])
    elif (offset := nearest_word(source.flat, old)) is not None:
        offsets = [offset]
    else:
        return ""
    return "\n".join(("The nearest text is:", *(_numbered(source, offset) for offset in offsets)))


def _differing(seeker: Seeker, start: int, old: list[str]) -> list[int]:
    """An offset in each line to show: those that differ from `old`, and as many around them as there is room for."""
    from toolkind.text.nearest import differences, first_difference

    # The request may have left lines out, so the file's text can be longer on either side.
    slack = min(len(old) - 1, MAX_LINES_SHOWN // 4)
    starts = _line_starts(seeker.text, *seeker.span(start, slack, len(old) + slack), len(old) + 2 * slack)
    lines = [seeker.line_at(offset) for offset in starts]
    differing = differences(lines, old)
    shown = set(sorted(differing)[:_MAX_DIFFERENCES_SHOWN])
    for reach in (_CONTEXT, MAX_LINES_SHOWN):
        near = {index + step for index in shown or {0} for step in range(-reach, reach + 1)} & set(range(len(lines)))
        shown |= set(sorted(near - shown)[: max(_MAX_DIFFERENCES_SHOWN - len(shown), 0)])
    return [
        starts[index] + first_difference(lines[index], differing[index])
        if index in differing and len(lines[index]) > MAX_WIDTH_SHOWN
        else starts[index]
        for index in sorted(shown)
    ]
