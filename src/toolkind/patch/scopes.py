"""The part of a text to which a hunk's anchors point.

An anchor is the line after an `@@`, or all the lines of a hunk that changes nothing. A hunk lies below its anchors, and
if the last line of one opens a block, within that block.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile
from typing import TYPE_CHECKING, NamedTuple

from toolkind.text.change import KEPT, LineChange
from toolkind.text.lines import join_lines
from toolkind.text.nesting import block_ender
from toolkind.text.seeking import Seeker

if TYPE_CHECKING:
    from toolkind.text.ladder import Ladder

Anchor = Sequence[str]


class AnchorScope(NamedTuple):
    """An anchor lies from `anchor` to `start`. A hunk may begin from there up to the line that starts at `stop`."""

    anchor: int
    start: int
    stop: int
    ender: re.Pattern[str] | None = None
    """This matches what ends the anchor's block, if it has one."""


class AnchorScopes:
    def __init__(self, seeker: Seeker, ladder: Callable[[], "Ladder"]) -> None:
        self._seeker = seeker
        self._ladder = ladder

    def of(self, anchors: Sequence[Anchor], start: int, stop: int | None = None) -> Iterator[AnchorScope]:
        """Each scope that these anchors can mean, in file order, if the first lies from `start` to `stop`."""
        text = self._seeker.text
        for first, end in self._places(anchors[0], start, len(text) if stop is None else stop):
            scope = self._scope(first, end)
            if len(anchors) == 1:
                yield scope
                continue
            inner = self.of(anchors[1:], end, scope.stop)
            if found := next(inner, None):
                yield from chain([found], inner)
            elif scope.ender:
                # The next anchor may name another block, beside this one.
                for beside, _ in self._places(anchors[1], end, len(text)):
                    if scope.ender.match(text, beside - 1):
                        yield from self.of(anchors[1:], beside, beside)
            if not scope.ender:
                return  # All that a later place would give has been given.

    def _scope(self, first: int, end: int) -> AnchorScope:
        text = self._seeker.text
        last_line = self._seeker.line_start(first + len(text[first:end].rstrip()))
        ender = block_ender(text, last_line)
        beyond = ender.search(text, end - 1) if ender else None
        # A string of several lines may reach to the margin without ending the block.
        while ender and beyond and text.count('"""', end, beyond.start()) % 2:
            beyond = ender.search(text, text.find('"""', beyond.start()) % len(text))
        return AnchorScope(first, end, beyond.start() + 1 if beyond else len(text), ender)

    def _places(self, anchor: Anchor, start: int, stop: int) -> Iterator[tuple[int, int]]:
        """Where the anchor starts and ends, at each place that fits it best."""
        for places in self._ways_to_find(anchor, start, stop):
            within = takewhile(lambda place: place[0] <= stop, places)
            if first := next(within, None):
                return chain([first], within)
        return iter(())

    def _ways_to_find(self, anchor: Anchor, start: int, stop: int) -> Iterator[Iterator[tuple[int, int]]]:
        seeker, block = self._seeker, join_lines(anchor)
        yield ((at, at + len(block)) for at in seeker.exact(block, start, stop + 1))
        # Anchors often come without their indentation, which is too common to load the ladder for.
        if len(anchor) == 1 and (bare := anchor[0].strip()):
            for line in dict.fromkeys((bare, bare.removesuffix(" @@"))):
                yield ((at, seeker.next_line(at)) for at in seeker.stripped(line, start))
        found = self._ladder().search(
            LineChange(KEPT * len(anchor), list(anchor)), start, lambda fit: fit.start <= stop
        )
        yield ((fit.start, fit.end) for fit in found.fits)
