"""Bytes that did not decode, which a model sees as U+FFFD and sends back as that."""

import re

from toolkind.text.change import ADDED, REMOVED, LineChange
from toolkind.text.rungs import UNSHOWN, fold, has_surrogates

_UNDECODABLE = "[\ud800-\udfff\ufffd]+"
_BROKEN_SEQUENCE = (
    "\udce0[\udca0-\udcbf]|\udced[\udc80-\udc9f]|[\udce1-\udcec\udcee\udcef][\udc80-\udcbf]"
    "|(?:\udcf0[\udc90-\udcbf]|\udcf4[\udc80-\udc8f]|[\udcf1-\udcf3][\udc80-\udcbf])[\udc80-\udcbf]?"
)


def mark_unshown(text: str) -> str:
    """The text, of the same length, with UNSHOWN for each undecodable byte that gets no U+FFFD of its own."""
    if not has_surrogates(text):
        return text
    return re.sub(_BROKEN_SEQUENCE, lambda found: found[0][0].ljust(len(found[0]), UNSHOWN), text)


def with_original_bytes(change: LineChange) -> LineChange:
    """Where new lines repeat the U+FFFD that stood for undecodable bytes in a removed line, put those bytes back."""
    if "\ufffd" not in "".join(change.lines):
        return change
    rows = list(change.rows())
    removed = "\n".join(line for tag, line in rows if tag == REMOVED)
    originals: dict[tuple[str, str, str], set[str]] = {}
    for found in re.finditer(_UNDECODABLE, mark_unshown(removed)):
        for key in _surroundings(found):
            originals.setdefault(key, set()).add(removed[found.start() : found.end()])

    def original(found: re.Match[str]) -> str:
        options = next((originals[key] for key in _surroundings(found) if key in originals), set())
        return next(iter(options)) if len(options) == 1 else found[0]

    return change._replace(lines=[re.sub("\ufffd+", original, line) if tag == ADDED else line for tag, line in rows])


def _surroundings(found: re.Match[str]) -> list[tuple[str, str, str]]:
    """Ways to recognise a run of undecodable bytes by the text beside it, surest first."""
    start, end = found.span()
    before = fold(found.string[max(start - 64, 0) : start]).rpartition("\n")[2]
    after = fold(found.string[end : end + 64]).partition("\n")[0]
    sides = ((before[-16:], after[:16]), (before[-2:], after[:2]), (before[-2:], "\n"), ("\n", after[:2]))
    return [(left, fold(found[0]), right) for left, right in sides]
