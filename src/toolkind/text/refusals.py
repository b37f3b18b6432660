"""Failures for edits that fit nowhere or in several places. Their excerpts are worked out only when they are read."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from toolkind.errors import ErrorCode, Failure
from toolkind.text.lines import EditBuffer

MAX_PLACES_SHOWN = 8
MAX_LINES_SHOWN = 16
MAX_WIDTH_SHOWN = 200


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


def no_match(source: EditBuffer, old: list[str], problem: str, advice: str) -> Failure:
    return _LazyFailure("no_match", problem, advice, partial(_nearest, source, old))


def ambiguous(source: EditBuffer, offsets: Sequence[int], problem: str, advice: str) -> Failure:
    return _LazyFailure("ambiguous", problem, advice, partial(_places, source, offsets))


def not_exact() -> Failure:
    return Failure("no_match", "the text is not there exactly.")


def clip(line: str) -> str:
    return line if len(line) <= MAX_WIDTH_SHOWN else line[:MAX_WIDTH_SHOWN] + "…"


def quote(line: str) -> str:
    return f"`{clip(line)}`"


def _numbered(index: int, line: str) -> str:
    return f"{index + 1}: " + "".join("\ufffd" if "\ud800" <= char <= "\udfff" else char for char in clip(line))


def _line_at(text: str, offset: int) -> str:
    """The line that holds `offset`; of a long one, the part from just before it."""
    start = text.rfind("\n", 0, offset) + 1
    shown = start if offset - start < MAX_WIDTH_SHOWN // 2 else offset - MAX_WIDTH_SHOWN // 4
    return "…" * (shown > start) + text[shown : shown + MAX_WIDTH_SHOWN + 1].partition("\n")[0]


def _places(source: EditBuffer, offsets: Sequence[int]) -> str:
    shown = (_numbered(source.index(at), _line_at(source.flat, at)) for at in offsets[:MAX_PLACES_SHOWN])
    heading = "The first places start at:" if len(offsets) > MAX_PLACES_SHOWN else "The places start at:"
    return "\n".join((heading, *shown)) if offsets else ""


def _nearest(source: EditBuffer, old: list[str]) -> str:
    from toolkind.text.nearest import first_difference, nearest_lines, nearest_word

    lines = source.flat.split("\n")[:-1]
    start = nearest_lines(lines, old)
    if start is not None:
        first = start + max(min(first_difference(lines, start, old) - 3, len(old) - MAX_LINES_SHOWN), 0)
        indexes = range(first, min(start + len(old), first + MAX_LINES_SHOWN, len(lines)))
        shown = [_numbered(index, lines[index]) for index in indexes]
    elif (offset := nearest_word(source.flat, old)) is not None:
        shown = [_numbered(source.index(offset), _line_at(source.flat, offset))]
    else:
        return ""
    return "\n".join(("The nearest text is:", *shown))
