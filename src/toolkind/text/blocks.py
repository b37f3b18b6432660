"""Finding the block of code around a line, by indentation alone."""

from collections.abc import Sequence
from typing import NamedTuple

_LEVEL = 4
_HEADER_MARKS = ("#", "//", "--", "/*", "*", "@")
_BRACKETS = (")", "]", "}", "{")


class Block(NamedTuple):
    """How much of the indented code around a line to read."""

    levels: int = 0
    """How many levels to go out from the line. 0 means to the margin."""
    siblings: bool = False
    """Whether the blocks beside it at the same level come too."""
    header: bool = True
    """Whether comments and decorators above the block belong to it."""


def block_around(lines: Sequence[str], anchor: int, block: Block, limit: int) -> range:
    """The indices of the block around `lines[anchor]`, cut to the `limit` lines nearest to it."""
    depths = _depths(lines)
    floor = max(depths[anchor] - _LEVEL * block.levels, 0) if block.levels else 0

    def opens_sibling(index: int) -> bool:
        text = lines[index].strip()
        return depths[index] == floor and bool(text) and not text.startswith(_BRACKETS) and text != "end"

    def is_header(index: int) -> bool:
        return depths[index] >= floor and lines[index].lstrip().startswith(_HEADER_MARKS)

    top = bottom = anchor
    while top > 0 and depths[top - 1] >= floor and (block.siblings or not opens_sibling(top)):
        top -= 1
    while block.header and top > 0 and is_header(top - 1):
        top -= 1
    while bottom + 1 < len(lines) and depths[bottom + 1] >= floor:
        if not block.siblings and opens_sibling(bottom + 1) and not (is_header(bottom) and depths[bottom] == floor):
            break
        bottom += 1

    above = min(anchor - top, max(limit // 2, limit - 1 - (bottom - anchor)))
    top, bottom = anchor - above, min(bottom, anchor - above + limit - 1)
    filled = [index for index in range(top, bottom + 1) if lines[index].strip()] or [anchor]
    return range(filled[0], filled[-1] + 1)


def _depths(lines: Sequence[str]) -> list[int]:
    """A blank line is as deep as the last line above it that is not."""
    depths, depth = [], 0
    for line in lines:
        if text := line.lstrip(" \t"):
            depth = len(line) - len(text) + (_LEVEL - 1) * line.count("\t", 0, len(line) - len(text))
        depths.append(depth)
    return depths
