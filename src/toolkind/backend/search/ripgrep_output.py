"""Reading ripgrep's output as it comes, in bounded memory. A path begins with `./` and ends with a NUL."""

import re
from codecs import getincrementaldecoder
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from os import fsdecode

from toolkind.backend.block_reader import BlockReader
from toolkind.backend.search.base import Line, SearchQuery, text_near

Wanted = Callable[[str], bool]

_COUNT = re.compile("\\./([^\0]*)\0(\\d+)\n")
_NUMBER = re.compile(rb"(?P<number>\d+)(?:-|(?P<matches>:))(?P<column>)")
_NUMBER_AND_COLUMN = re.compile(rb"(?P<number>\d+)(?:-|(?P<matches>:)(?:(?P<column>\d+):)?)")
_MAX_PREFIX_BYTES = 48
_BINARY_WARNING = re.compile(rb"around offset \d+\)\n\n\./")


def paths(blocks: Iterable[bytes], wanted: Wanted) -> Iterator[str]:
    rest = b""
    for block in blocks:
        whole, _, rest = (rest + block).rpartition(b"\0")
        if whole:
            yield from filter(wanted, fsdecode(whole[2:]).split("\0./"))


def counts(blocks: Iterable[bytes], wanted: Wanted) -> Iterator[tuple[str, int]]:
    rest = b""
    for block in blocks:
        data = rest + block
        # A name may hold a line feed, so only one that follows a NUL ends a record.
        last = data.rfind(b"\0", 0, data.rfind(b"\n") + 1)
        end = 0 if last < 0 else data.find(b"\n", last) + 1
        rest = data[end:]
        for path, count in _COUNT.findall(fsdecode(data[:end])):
            if wanted(path):
                yield path, int(count)


def lines(blocks: Iterable[bytes], wanted: Wanted, query: SearchQuery) -> Iterator[tuple[str, list[Line]]]:
    """Each file has its path, its numbered lines, and then a blank line, which is added for the last."""
    output = BlockReader(chain([b"\n"], blocks, [b"\n"]))
    with suppress(EOFError):
        while True:
            output.skip_to(b"\n./")
            heading = output.read_to(b"\0")
            if b"\n" in heading:  # A warning about the file before also begins with a path.
                heading = _BINARY_WARNING.split(heading)[-1]
            path = fsdecode(heading)
            if wanted(path) and (found := _file_lines(output, query)):
                yield path, found


def _file_lines(output: BlockReader, query: SearchQuery) -> list[Line]:
    found: list[Line] = []
    shape = _NUMBER_AND_COLUMN if query.needs_columns else _NUMBER
    while len(found) < query.max_lines and (prefix := shape.match(output.peek_line(query.width + _MAX_PREFIX_BYTES))):
        number, matches = int(prefix["number"]), bool(prefix["matches"])
        if b"\n" in prefix.string[: query.width]:  # Most lines are short, and are shown whole.
            text = output.read_to(b"\n")[prefix.end() :].decode(errors="replace").removesuffix("\r")
            length = len(text)
        else:
            # Where matches may span lines, ripgrep gives a run of matching lines the column of the first.
            continues = query.pattern.spans_lines and found and found[-1].matches and found[-1].number == number - 1
            column = 0 if continues else int(prefix["column"] or 1) - 1
            output.skip_to(prefix[0])
            text, length = _shown_part(output.stream_to(b"\n"), column, query.width)
        if length or not (matches and query.only_matching):
            found.append(Line(number, matches, text, length))
    return found


def _shown_part(pieces: Iterable[bytes], column: int, width: int) -> tuple[str, int]:
    """Give the part of a line to show, and its whole length. Only the text near the byte at `column` is held."""
    decode = getincrementaldecoder("utf-8")("replace").decode
    before = after = ending = ""
    match = length = 0
    for piece in chain(pieces, [b"\n"]):
        early, late = decode(piece[:column], 0 < column <= len(piece)), decode(piece[column:])
        column = max(column - len(piece), 0)
        before, after = (before + early)[-width:], (after + late)[:width]
        ending = (ending + early + late)[-2:]
        match += len(early)
        length += len(early + late)
    length -= 2 if ending == "\r\n" else 1
    skipped = match - len(before)
    return text_near(len(before), (before + after)[: length - skipped], width, skipped), length
