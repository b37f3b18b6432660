"""Finds the text most like a request that fits nowhere. It is only ever shown, never edited."""

import re
from heapq import nlargest

from rapidfuzz import fuzz, process

_PROBES = 4
_HITS_PER_PROBE = 8
_LINES_COMPARED = 60
_WIDTH_COMPARED = 200
_MIN_SCORE = 50


def nearest_lines(lines: list[str], old: list[str]) -> int | None:
    """The index at which `lines` are most like `old`, judged around the lines that are most like its longest."""
    wanted = [_key(line) for line in old[:_LINES_COMPARED]]
    keys = [_key(line) for line in lines]
    probes = nlargest(_PROBES, {key: n for n, key in enumerate(wanted) if key}.items(), key=lambda item: len(item[0]))
    starts = {
        max(index - n, 0)
        for key, n in probes
        for _, _, index in process.extract(key, keys, scorer=fuzz.ratio, limit=_HITS_PER_PROBE, score_cutoff=_MIN_SCORE)
    }
    whole = "\n".join(wanted)
    return max(sorted(starts), key=lambda at: fuzz.ratio(whole, "\n".join(keys[at : at + len(wanted)])), default=None)


def first_difference(lines: list[str], start: int, old: list[str]) -> int:
    """The first of the old lines that differs from the line in its place."""
    pairs = zip(old, lines[start : start + len(old)], strict=False)
    return next((n for n, (asked, real) in enumerate(pairs) if asked.strip() != real.strip()), 0)


def nearest_word(text: str, old: list[str]) -> int | None:
    """Where one of the request's longest words is, for a request that is a small part of a line."""
    words = re.findall(r"\w{3,}", " ".join(map(_key, old[:_LINES_COMPARED])))
    offsets = map(text.find, nlargest(_PROBES, words, key=len))
    return next((offset for offset in offsets if offset >= 0), None)


def _key(line: str) -> str:
    return line.strip()[:_WIDTH_COMPARED]
