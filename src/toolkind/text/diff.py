"""Differences between two texts, worked out only when somebody wants to see them."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange

_CONTEXT = 3
_MAX_COMPARED = 4_000
"""Comparing is quadratic, so a stretch with more lines on each side is cut into pieces first."""
_LANDMARK_STEP = 32  # A cut at every landmark would make needlessly many pieces.


class Span(NamedTuple):
    """A run of lines that gave way to others."""

    start: int
    """The first old line, from 0."""
    end: int
    """The old lines end before this one."""
    added: int
    """How many lines took their place."""

    @property
    def growth(self) -> int:
        """How many more lines the file has than before."""
        return self.added - (self.end - self.start)


def changed_spans(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    from rapidfuzz.distance import Indel

    shortest = min(len(old), len(new))
    head = next((index for index in range(shortest) if old[index] != new[index]), shortest)
    tail = next((index for index in range(shortest - head) if old[~index] != new[~index]), shortest - head)
    ids: dict[str, int] = {}  # The library would take lines with the same hash for equal.
    before, after = ([ids.setdefault(line, len(ids)) for line in side[head : len(side) - tail]] for side in (old, new))
    spans: list[Span] = []
    for (left, right), (left_end, right_end) in pairwise(_cuts(before, after)):
        for tag, start, end, new_start, new_end in Indel.opcodes(
            before[left:left_end], after[right:right_end]
        ).as_list():
            if tag != "equal":
                span = Span(head + left + start, head + left + end, new_end - new_start)
                if spans and spans[-1].end == span.start:
                    previous = spans.pop()
                    span = Span(previous.start, span.end, previous.added + span.added)
                spans.append(span)
    return spans


def _cuts(old: Sequence[int], new: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Where to cut both sides into pieces that are short enough: at landmarks, or evenly where there are none."""
    marks = _landmarks(old, new) if max(len(old), len(new)) > _MAX_COMPARED else []
    yield 0, 0
    for (left, right), (left_end, right_end) in pairwise([(0, 0), *marks, (len(old), len(new))]):
        width, height = left_end - left, right_end - right
        pieces = 1 if width * height <= _MAX_COMPARED**2 else max(width, height) // _MAX_COMPARED + 1
        for piece in range(1, pieces + 1):
            yield left + width * piece // pieces, right + height * piece // pieces


def _landmarks(old: Sequence[int], new: Sequence[int]) -> list[tuple[int, int]]:
    """The places of lines that each side has once: the longest run of them that is in the same order on both."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: index for index, line in enumerate(new) if in_new[line] == 1 == in_old.get(line)}
    pairs = [(index, places[line]) for index, line in enumerate(old) if line in places]
    lowest_ends: list[int] = []  # For each length of run, this has the lowest place on which one ends.
    lengths = []
    for _, place in pairs:
        lengths.append(length := bisect_left(lowest_ends, place))
        lowest_ends[length : length + 1] = [place]
    run: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(lowest_ends) - len(run) - 1:
            run.append(pair)
    return run[::-_LANDMARK_STEP]


def changed_lines(old: bytes, new: bytes) -> list[Span]:
    """`changed_spans` for two texts in UTF-8, of which only the part that differs is split into lines."""
    skipped, before, after = _differing_parts(old, new)
    return [Span(skipped + start, skipped + end, added) for start, end, added in changed_spans(before, after)]


def _differing_parts(old: bytes, new: bytes) -> tuple[int, list[str], list[str]]:
    """The number of lines above what differs, and that part of each side, with some lines around it."""
    head, tail = _shared_ends(old, new)
    middles = (data[head : len(data) - tail].decode(errors="surrogateescape") for data in (old, new))
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", middle) for middle in middles)
    return old.count(b"\n", 0, head), before, after


def differences(old: list[str], new: list[str], context: int) -> list[tuple[int, LineChange]]:
    """The runs of changed lines with their context, each with the index at which it starts. Runs that meet are one."""
    runs, shift = [], 0
    for group in _groups(changed_spans(old, new), context):
        first = cursor = max(group[0].start - context, 0)
        tags, lines = "", []
        for start, end, added in group:
            tags += KEPT * (start - cursor) + REMOVED * (end - start) + ADDED * added
            lines += old[cursor:end] + new[start + shift : start + shift + added]
            cursor, shift = end, shift + added - (end - start)
        below = old[cursor : cursor + context]
        runs.append((first, LineChange(tags + KEPT * len(below), lines + below)))
    return runs


def hunks(old: bytes, new: bytes) -> str:
    """The hunks of a unified diff, without file headers. Both sides are UTF-8."""
    skipped, before, after = _differing_parts(old, new)
    output, shift = [], 0
    for start, run in differences(before, after, _CONTEXT):
        kept, removed, added = map(run.tags.count, (KEPT, REMOVED, ADDED))
        ranges = _range(skipped + start, kept + removed), _range(skipped + start + shift, kept + added)
        shift += added - removed
        body = (tag + line for tag, line in run.rows())
        output.append("@@ -{} +{} @@\n".format(*ranges))
        output += [line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in body]
    return "".join(output)


def _shared_ends(old: bytes, new: bytes) -> tuple[int, int]:
    """How many bytes at each end are whole lines that no hunk shows, so that they need not be split."""
    from rapidfuzz.distance import Postfix, Prefix

    head = Prefix.similarity(old, new)
    end = len(old) - min(Postfix.similarity(old, new), len(old) - head, len(new) - head)
    for _ in range(_CONTEXT + 1):
        head = max(old.rfind(b"\n", 0, head), 0)
        end = old.find(b"\n", end) + 1 or len(old)
    return head + 1 if head else 0, len(old) - end


def _groups(spans: Sequence[Span], context: int) -> Iterator[list[Span]]:
    group: list[Span] = []
    for span in spans:
        if group and span.start - group[-1].end > 2 * context:
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def _range(start: int, count: int) -> str:
    return f"{start + 1 if count else start},{count}"
