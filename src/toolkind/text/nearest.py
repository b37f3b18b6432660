"""Finds the text most like a request that fits nowhere. It is only ever shown, never edited."""

import re
from collections.abc import Iterator
from heapq import nlargest

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Indel

from toolkind.text.seeking import PLAIN_WORD, Seeker

# In a text with more characters than this, only what lies around the request's words is compared.
_MAX_COMPARED_WHOLE = 1 << 17
_PROBES = 4
_MIN_WORD = 4
_HITS_PER_PROBE = 8
_LINES_COMPARED = 60
_WIDTH_COMPARED = 200
_MIN_SCORE = 50


def nearest_lines(seeker: Seeker, old: list[str]) -> int | None:
    """The offset of the lines that are most like `old`, judged around the lines that are most like its longest."""
    wanted = [_key(line) for line in old[:_LINES_COMPARED]]
    whole = "\n".join(wanted)

    def score(start: int) -> float:
        lines = seeker.text[start : seeker.span(start, 0, len(wanted))[1]].split("\n")[:-1]
        return fuzz.ratio(whole, "\n".join(map(_key, lines)))

    hits = _similar_lines(seeker, wanted) if len(seeker.text) <= _MAX_COMPARED_WHOLE else _rare_words(seeker, wanted)
    return max(sorted({seeker.span(offset, nth, 0)[0] for offset, nth in hits}), key=score, default=None)


def _similar_lines(seeker: Seeker, wanted: list[str]) -> Iterator[tuple[int, int]]:
    """Offsets of lines, each with the index of the wanted line that it is like."""
    lines = seeker.text.split("\n")
    keys = [_key(line) for line in lines]
    for probe in nlargest(_PROBES, dict.fromkeys(filter(None, wanted)), key=len):
        for _, _, index in process.extract(
            probe, keys, scorer=fuzz.ratio, limit=_HITS_PER_PROBE, score_cutoff=_MIN_SCORE
        ):
            yield sum(map(len, lines[:index])) + index, wanted.index(probe)


def _rare_words(seeker: Seeker, wanted: list[str]) -> Iterator[tuple[int, int]]:
    """The same for the request's words. Each costs a scan, so the search ends at the first that is rare."""
    text = "\n".join(wanted)
    words = seeker.best_probes(re.findall(PLAIN_WORD, text) + re.findall(r"\w+", text, re.ASCII))
    for word in [word for word in words if len(word) >= _MIN_WORD][:_PROBES]:
        hits = seeker.first_lines_with(word, 0, 4 * _HITS_PER_PROBE)
        nth = next(n for n, line in enumerate(wanted) if word in line)
        yield from ((hit, nth) for hit in hits)
        if 0 < len(hits) <= _HITS_PER_PROBE:
            break


def differences(lines: list[str], old: list[str]) -> dict[int, str]:
    """The indexes of the lines that `old` lacks or has otherwise, each with the old line that stands there."""
    found: dict[int, str] = {}
    asked, real = ([line.strip() for line in side] for side in (old, lines))
    position = 0
    for tag, _, end, real_start, real_end in Indel.opcodes(asked, real).as_list():
        if tag == "equal":
            position = end
        else:
            others = old[position:] or [""]
            for index in range(real_start, min(max(real_end, real_start + 1), len(lines))):
                found.setdefault(index, others[min(index - real_start, len(others) - 1)])
    return found


def nearest_word(text: str, old: list[str]) -> int | None:
    """Where one of the request's longest words is, for a request that is a small part of a line."""
    words = re.findall(r"\w{3,}", " ".join(map(_key, old[:_LINES_COMPARED])))
    offsets = map(text.find, nlargest(_PROBES, words, key=len)) if len(text) <= _MAX_COMPARED_WHOLE else ()
    return next((offset for offset in offsets if offset >= 0), None)


def first_difference(line: str, asked: str) -> int:
    """The offset in a long line at which it stops agreeing with `asked`, which may be a part of it."""
    asked = asked.strip()
    start = line.find(asked[:20])
    if start < 0:
        return max(line.find(asked[-20:]) + len(asked[-20:]) - len(asked), 0)
    pairs = zip(line[start : start + len(asked)], asked, strict=False)
    return start + next((n for n, (one, other) in enumerate(pairs) if one != other), min(len(asked), len(line) - start))


def _key(line: str) -> str:
    return line.strip()[:_WIDTH_COMPARED]
