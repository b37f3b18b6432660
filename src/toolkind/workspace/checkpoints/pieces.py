"""Storing only what an edit has changed. A content is a list of pieces, which are stretches of the content file."""

from collections.abc import Callable
from typing import NamedTuple

from toolkind.backend.files import shared_ends

_SMALL_BYTES = 1 << 15
"""A smaller stretch is written sooner than it is compared."""
_PROBE_BYTES, _SLACK_BYTES = 256, 2048
_MAX_PIECES = 60
"""A content in more pieces is no base for another, so that places stay short."""

Append = Callable[[bytes], range]
"""Adds data to the content file, and gives the piece that holds it."""


class StoredContent(NamedTuple):
    data: bytes
    pieces: list[range]

    def pieces_for(self, new: bytes, append: Append) -> list[range]:
        """Store `new`, reusing the pieces for what it shares with this content."""
        if len(new) < _SMALL_BYTES or len(self.pieces) > _MAX_PIECES:
            return [append(new)]
        return _joined(self._compare(range(len(self.data)), new, range(len(new)), append))

    def _compare(self, ours: range, new: bytes, theirs: range, append: Append) -> list[range]:
        """Give the pieces for a stretch of `new`, which takes the place of a stretch of this content."""
        head, tail = shared_ends(memoryview(self.data)[ours.start : ours.stop], new, theirs, _SLACK_BYTES)
        before, after = self._pieces_of(ours[:head]), self._pieces_of(ours[len(ours) - tail :])
        ours, theirs = ours[head : len(ours) - tail], theirs[head : len(theirs) - tail]
        # Much may be unchanged between two distant changes. So split both where our middle recurs, if it does nearby.
        if min(len(ours), len(theirs)) > _SMALL_BYTES:
            half = len(ours) // 2
            probe, nearby = ours[half:][:_PROBE_BYTES], theirs[half - _SMALL_BYTES // 2 : half + _SMALL_BYTES]
            if (found := new.find(self.data[probe.start : probe.stop], nearby.start, nearby.stop)) >= 0:
                first = self._compare(ours[:half], new, range(theirs.start, found), append)
                second = self._compare(ours[half:], new, range(found, theirs.stop), append)
                return [*before, *first, *second, *after]
        return [*before, append(new[theirs.start : theirs.stop]), *after]

    def _pieces_of(self, stretch: range) -> list[range]:
        pieces, start, stop = [], stretch.start, stretch.stop
        for piece in self.pieces:
            pieces.append(piece[max(start, 0) : max(stop, 0)])
            start, stop = start - len(piece), stop - len(piece)
        return pieces


def _joined(pieces: list[range]) -> list[range]:
    """The same content in as few pieces as it can be."""
    joined: list[range] = []
    for piece in filter(None, pieces):
        start = joined.pop().start if joined and joined[-1].stop == piece.start else piece.start
        joined.append(range(start, piece.stop))
    return joined


def format_pieces(pieces: list[range]) -> str:
    return ",".join([f"{piece.start}+{len(piece)}" for piece in pieces])


def parse_pieces(text: str, whole_size: int) -> list[range]:
    """A lone offset stands for one piece of the whole size."""
    fields = (piece.partition("+") for piece in text.split(","))
    return [range(int(offset), int(offset) + int(size or whole_size)) for offset, _, size in fields]
