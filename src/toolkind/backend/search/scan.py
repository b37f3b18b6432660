"""Matching a pattern against a file's text, which comes in pieces of whole lines."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import regex

from toolkind.backend.search.base import Line, Scope, SearchQuery, text_near
from toolkind.backend.search.pattern import Branch, SearchPattern, bad_pattern

MAX_MATCH_SECONDS = 2
"""The time for one piece of text. A pattern that takes longer is backtracking without end."""
_MAX_BRANCHES = 16
_MAX_STRINGS = 4


def _compile(text: str) -> "regex.Pattern[str]":
    try:
        return regex.compile("(?-f)" + text, regex.V1 | regex.MULTILINE)
    except regex.error as error:
        raise bad_pattern(str(error).partition(" at position")[0]) from None


class _MatchingLine(NamedTuple):
    column: int
    """Where its first match starts."""
    matches: list[str]
    """They are collected only for `only_matching`."""


class Scanner:
    """Its methods raise `TimeoutError`. A pattern that spans lines must be given the whole text in one piece."""

    def __init__(self, pattern: SearchPattern, scope: Scope) -> None:
        self._scope = scope
        self._spans_lines = pattern.spans_lines
        self._match = _compile(pattern.text)
        # Taking the rest of the line too makes one match of each matching line.
        self._counted = self._match if pattern.spans_lines else _compile(rf"(?:{pattern.text})[^\n]*+\n?")
        # Looking for a branch's plain strings first is far quicker, and spares `a.*b` quadratic time on a minified
        # line that has no `b`. The module does so for the first string only, and not within a choice.
        branches = pattern.branches if len(pattern.branches) <= _MAX_BRANCHES else [Branch(pattern.text, ())]
        self._branches = [[*map(_compile, (*branch.required[:_MAX_STRINGS], branch.text))] for branch in branches]

    def _seconds(self) -> float:
        return min(self._scope.seconds_left(), MAX_MATCH_SECONDS)

    def matches(self, text: str) -> bool:
        seconds = self._seconds()
        for steps in self._branches:
            for step in steps:
                if (found := step.search(text, timeout=seconds)) is None:
                    break
            if found and _in_a_line(found.start(), text):
                return True
        return False

    def count(self, text: str) -> int:
        if not self.matches(text):
            return 0
        if self._spans_lines:
            return sum(1 for _ in self._spans(self._match, text))
        found = self._counted.findall(text if text[-1] == "\n" else text + "\n", timeout=self._seconds())
        return len(found) - found.count("")

    def lines(self, pieces: Iterable[str], query: SearchQuery) -> list[Line]:
        if isinstance(pieces, tuple) and not any(map(self.matches, pieces)):
            return []  # Most files are one piece without a match.
        return list(islice(self._lines(pieces, query), query.max_lines))

    def _lines(self, pieces: Iterable[str], query: SearchQuery) -> Iterator[Line]:
        def line(number: int, matches: bool, text: str, column: int = 0) -> Line:
            return Line(number, matches, text_near(column, text, query.width), len(text))

        recent: deque[Line] = deque(maxlen=query.before)
        first, context_end = 1, 0  # A piece begins at the line `first`, and `context_end` is an index into it.
        for text in filter(None, pieces):
            hits = self._hits(text, query) if self.matches(text) else {}
            rows = text.removesuffix("\n").split("\n")
            for index in _near(hits, len(rows), query):
                row = rows[index].removesuffix("\r")
                if index in hits:
                    yield from recent
                    recent.clear()
                    if query.only_matching:
                        yield from (line(first + index, True, part) for part in hits[index].matches)
                    else:
                        continues = self._spans_lines and index - 1 in hits  # Ripgrep knows no column there.
                        yield line(first + index, True, row, 0 if continues else hits[index].column)
                    context_end = index + 1 + query.after
                elif index < context_end:
                    yield line(first + index, False, row)
                else:
                    recent.append(line(first + index, False, row))
            first, context_end = first + len(rows), context_end - len(rows)

    def _hits(self, text: str, query: SearchQuery) -> dict[int, _MatchingLine]:
        """Find the matching lines, by their index."""
        hits: dict[int, _MatchingLine] = {}
        index = position = 0
        for start, end in self._spans(self._match if query.only_matching else self._counted, text):
            index += text.count("\n", position, start)
            position = start
            if index not in hits:
                hits[index] = _MatchingLine(start - text.rfind("\n", 0, start) - 1, [])
            for offset, part in enumerate(islice(text[start:end].removesuffix("\n").split("\n"), query.max_lines)):
                parts = hits.setdefault(index + offset, _MatchingLine(0, [])).matches
                if query.only_matching and len(parts) < query.max_lines and (part := part.removesuffix("\r")):
                    parts.append(part)
            if len(hits) > query.max_lines:
                break
        return hits

    def _spans(self, pattern: "regex.Pattern[str]", text: str) -> Iterator[tuple[int, int]]:
        """Unlike `finditer`, ripgrep moves on after an empty match, and has none right after another match."""
        position, last_end = 0, -1
        while position <= len(text) and (found := pattern.search(text, position, timeout=self._seconds())):
            start, end = found.span()
            if end > last_end and _in_a_line(start, text):
                yield start, end
            position, last_end = max(end, start + 1), end


def _in_a_line(position: int, text: str) -> bool:
    """No line begins after the last line feed."""
    return position < len(text) or text[-1:] not in "\n"


def _near(hits: Iterable[int], count: int, query: SearchQuery) -> Iterator[int]:
    """Give the lines of a piece that a hit in it, before it or after it may show."""
    done = 0
    for hit in (-1, *hits, count):
        end = min(hit + query.after + 1, count)
        yield from range(max(done, hit - query.before), end)
        done = end
