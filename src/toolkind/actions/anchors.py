"""Anchors for lines that a read or a search is about to show."""

import sys
from codecs import BOM_UTF8
from collections.abc import Sequence

from toolkind.actions.context import Context
from toolkind.backend.base import OpenFile
from toolkind.text.anchors import CHUNK_LINES, Anchors, chunk_start
from toolkind.text.encoding import decode_blocks
from toolkind.text.window import take_window

_MAX_HASHED_CHARS = 16 << 20


def show_anchors(context: Context, path: str, source: OpenFile, version: str, numbers: Sequence[int]) -> list[str]:
    """The anchor of each of these lines, given in rising order, as far as they exist. The session remembers them."""
    if not numbers:
        return []
    first = chunk_start(numbers[0])
    count = chunk_start(numbers[-1]) + CHUNK_LINES - first
    blocks = decode_blocks(source.blocks(), context.workspace.encoding)
    window = take_window(blocks, first, count, budget=sys.maxsize, width=_MAX_HASHED_CHARS)
    has_bom = first == 1 and next(source.blocks(), b"").startswith(BOM_UTF8)
    anchors = Anchors(window.with_empty_last_line(count) or [""], first, utf8_bom=has_bom)
    numbers = [number for number in numbers if number <= anchors.last]
    context.anchors.note(path, anchors, numbers, version)
    return [anchors.of(number) for number in numbers]
