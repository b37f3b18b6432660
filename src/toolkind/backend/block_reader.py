"""Reading a program's output from one mark to the next, however it is split into blocks."""

from collections.abc import Iterable, Iterator


class BlockReader:
    """The methods that go to a mark also pass it. They raise `EOFError` if the blocks end too soon."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = iter(blocks)
        self._data = b""
        self._at = 0

    def read_to(self, mark: bytes) -> bytes:
        """Give the bytes before the mark, where they are known to be few."""
        while (end := self._data.find(mark, self._at)) < 0:
            self._add_block()
        found, self._at = self._data[self._at : end], end + len(mark)
        return found

    def skip_to(self, mark: bytes) -> None:
        while (end := self._data.find(mark, self._at)) < 0:
            self._at = max(len(self._data) - len(mark), self._at)
            self._add_block()
        self._at = end + len(mark)

    def stream_to(self, mark: bytes) -> Iterator[bytes]:
        """Give the bytes before the mark as they come, some pieces empty. Its first byte must not recur in it."""
        while (end := self._data.find(mark, self._at)) < 0:
            start = self._data.rfind(mark[:1], -len(mark))
            may_be_mark = start >= self._at and mark.startswith(self._data[start:])
            yield self._take(start if may_be_mark else len(self._data))
            self._add_block()
        yield self._take(end)
        self._at += len(mark)

    def rest(self) -> Iterator[bytes]:
        yield self._take(len(self._data))
        yield from self._blocks

    def peek_line(self, size: int) -> bytes:
        """Show so many of the next bytes, but do not wait for any beyond the end of the line."""
        while len(self._data) < self._at + size and self._data.find(b"\n", self._at) < 0:
            self._add_block()
        return self._data[self._at : self._at + size]

    def _take(self, end: int) -> bytes:
        piece, self._at = self._data[self._at : end], end
        return piece

    def _add_block(self) -> None:
        if (block := next(self._blocks, None)) is None:
            raise EOFError
        self._data, self._at = self._data[self._at :] + block, 0
