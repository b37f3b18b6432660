"""The engine for a machine without ripgrep, or a session whose encoding is not UTF-8."""

import os
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import webencodings

from toolkind.backend.base import TooLarge
from toolkind.backend.search.base import Line, Scope, SearchQuery, Stream, T, timed_out
from toolkind.backend.search.pattern import SearchPattern
from toolkind.backend.search.scan import Scanner
from toolkind.backend.search.walk import LocalWalk, regular_files
from toolkind.text.encoding import codec

MAX_PIECE_BYTES = 128 << 20
"""The limit for one line, or for a whole file if the pattern spans lines."""
_BLOCK_BYTES = 1 << 16


class InProcess(LocalWalk):
    def __init__(self, encoding: str) -> None:
        self._codec = codec(encoding)
        self._nul_is_text = b"\0" in "a".encode(encoding)

    def files(self, scope: Scope) -> Stream[str]:
        yield from filter(scope.wanted, regular_files(scope) if scope.file is None else [scope.file])

    def matching_files(self, scope: Scope, pattern: SearchPattern) -> Stream[str]:
        matches = Scanner(pattern, scope).matches
        for path, _ in self._each(scope, pattern, lambda pieces: any(map(matches, pieces))):
            yield path

    def counts(self, scope: Scope, pattern: SearchPattern) -> Stream[tuple[str, int]]:
        count = Scanner(pattern, scope).count
        return self._each(scope, pattern, lambda pieces: sum(map(count, pieces)))

    def lines(self, scope: Scope, query: SearchQuery) -> Stream[tuple[str, list[Line]]]:
        scanner = Scanner(query.pattern, scope)
        return self._each(scope, query.pattern, lambda pieces: scanner.lines(pieces, query))

    def _each(self, scope: Scope, pattern: SearchPattern, scan: Callable[[Iterable[str]], T]) -> Stream[tuple[str, T]]:
        """Give each file in which `scan` finds something. A file that is too slow is left out, if others match."""
        any_found = any_slow = False
        for path in self.files(scope):
            try:
                descriptor = os.open(f"{scope.folder}/{path}", os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
                try:
                    found = scan(self._pieces(descriptor, pattern.spans_lines, named=scope.file is not None))
                finally:
                    os.close(descriptor)
            except (OSError, UnicodeError) as error:
                any_slow |= isinstance(error, TimeoutError)
                scope.on_unreadable(path)
                continue
            if found:
                any_found = True
                yield path, found
        if any_slow and not any_found:
            raise timed_out()

    def _pieces(self, descriptor: int, whole: bool, *, named: bool) -> Iterable[str]:
        """Read a file in pieces of whole lines, up to the first block with a NUL unless the file was named."""
        head = os.read(descriptor, _BLOCK_BYTES)
        if b"\0" in head and not (named or self._nul_is_text or head.startswith((BOM_UTF16_LE, BOM_UTF16_BE))):
            return ()
        if len(head) < _BLOCK_BYTES:
            text = webencodings.decode(head, self._codec)[0]
            return (text,) if named or "\0" not in text else ()
        blocks = chain([head], iter(partial(os.read, descriptor, _BLOCK_BYTES), b""))
        return _regrouped(webencodings.iter_decode(blocks, self._codec)[0], whole, named)


def _regrouped(texts: Iterable[str], whole: bool, named: bool) -> Iterator[str]:
    held: list[str] = []
    for text in texts:
        if "\0" in text and not named:
            return
        if end := 0 if whole else text.rfind("\n") + 1:
            yield "".join([*held, text[:end]])
            held.clear()
        held.append(text[end:])
        if len(held) * _BLOCK_BYTES > MAX_PIECE_BYTES:
            raise TooLarge
    yield "".join(held)
