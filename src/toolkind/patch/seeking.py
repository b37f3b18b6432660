"""Finds whole lines exactly, with `str.find`, in a text whose lines all end with LF."""

from collections.abc import Iterator


def exact_places(text: str, block: str, start: int) -> Iterator[int]:
    """The line starts, from the line start `start` on, at which the text has the lines of `block`."""
    if text.startswith(block, start):
        yield start
    needle = "\n" + block
    while start := text.find(needle, start) + 1:
        yield start


def stripped_places(text: str, line: str, start: int) -> Iterator[int]:
    """The starts of the lines, from `start` on, that are `line` but for the blanks around them."""
    wanted = line.strip(" \t")
    while (hit := text.find(wanted, start)) >= 0:
        first, start = text.rfind("\n", 0, hit) + 1, text.index("\n", hit) + 1
        if text[first : start - 1].strip(" \t") == wanted:
            yield first


def next_line(text: str, offset: int) -> int:
    return text.index("\n", offset) + 1
