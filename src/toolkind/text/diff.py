"""Differences between two texts, worked out only when somebody wants to see them."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

_CONTEXT = 3
_MAX_COMPARED = 5_000
"""Comparing is quadratic at worst. A longer differing stretch is first cut at a line that both sides have once."""


class Span(NamedTuple):
    """Lines `start` to `end` (from 0, exclusive) gave way to `added` others."""

    start: int
    end: int
    added: int


def changed_spans(old: Sequence[str], new: Sequence[str], offset: int = 0) -> list[Span]:
    shortest = min(len(old), len(new))
    head = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((index for index in range(shortest - head) if old[~index] != new[~index]), shortest - head)
    old, new, offset = old[head : len(old) - tail], new[head : len(new) - tail], offset + head
    if min(len(old), len(new)) <= _MAX_COMPARED:
        steps = SequenceMatcher(None, old, new).get_opcodes()
        return [Span(offset + i, offset + j, m - k) for tag, i, j, k, m in steps if tag != "equal"]
    for middle in range(len(old) // 2, len(old) // 2 + 20):
        if old.count(old[middle]) == 1 == new.count(old[middle]):
            twin = new.index(old[middle])
            before = changed_spans(old[:middle], new[:twin], offset)
            return before + changed_spans(old[middle:], new[twin:], offset + middle)
    return [Span(offset, offset + len(old), len(new))]


def unified(old: str, new: str) -> str:
    """The hunks of a unified diff, without file headers."""
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    output, shift = [], 0
    for group in _groups(changed_spans(before, after)):
        first, last = max(group[0].start - _CONTEXT, 0), min(group[-1].end + _CONTEXT, len(before))
        body, cursor, new_first = [], first, first + shift
        for start, end, added in group:
            body += [" " + line for line in before[cursor:start]]
            body += ["-" + line for line in before[start:end]]
            body += ["+" + line for line in after[start + shift : start + shift + added]]
            cursor, shift = end, shift + added - (end - start)
        body += [" " + line for line in before[cursor:last]]
        output.append(f"@@ -{_range(first, last)} +{_range(new_first, last + shift)} @@\n")
        output += [line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in body]
    return "".join(output)


def _groups(spans: Sequence[Span]) -> Iterator[list[Span]]:
    group: list[Span] = []
    for span in spans:
        if group and span.start - group[-1].end > 2 * _CONTEXT:
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"
