"""A far file that is open for reading."""

import errno
from collections.abc import Iterator
from itertools import count

from toolkind.backend.remote.path_query import PathAnswer, PathQuery
from toolkind.backend.remote.scripts import encode, library, line
from toolkind.backend.remote.transport import Transport

_BLOCK_BYTES = 1 << 16
_PART_BLOCKS = 128


class RemoteFile:
    """The file's start came with the first question. The rest comes in parts of 8 MiB, of which the first is kept."""

    def __init__(self, transport: Transport, path: str, found: PathAnswer, head: bytes, is_whole: bool) -> None:
        self.stat = found.stat
        self._transport = transport
        self._path = path
        self._inode = found.inode
        self._is_whole = is_whole
        self._head = head if is_whole else head[: len(head) - len(head) % _BLOCK_BYTES]
        self._first_part: bytes | None = None

    def blocks(self) -> Iterator[bytes]:
        for part in self._parts():
            for start in range(0, len(part), _BLOCK_BYTES):
                yield part[start : start + _BLOCK_BYTES]

    def _parts(self) -> Iterator[bytes]:
        yield self._head
        if self._is_whole:
            return
        starts = count(len(self._head) // _BLOCK_BYTES, _PART_BLOCKS)
        first = next(starts)
        part = self._first_part = self._fetch(first) if self._first_part is None else self._first_part
        yield part
        while len(part) == _PART_BLOCKS * _BLOCK_BYTES:
            yield (part := self._fetch(next(starts)))

    def _fetch(self, first: int) -> bytes:
        query = PathQuery(stats=[self._path])
        reply = self._transport.run(library("look") + line("part", self._path, first, _PART_BLOCKS) + query.script())
        found = query.read(reply).found[self._path]
        if found is None or found.inode != self._inode:
            raise OSError(errno.ESTALE, "It was replaced while it was being read", self._path)
        return reply[: reply.rindex(encode(query.mark))]
