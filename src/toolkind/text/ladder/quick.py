"""A short cut for the usual drift of a hunk: its lines differ from the text's only in the blanks at their ends."""

from collections.abc import Callable

from toolkind.text.change import LineChange
from toolkind.text.ladder.align import Fit
from toolkind.text.ladder.readings import Reading
from toolkind.text.rungs import EXACT, INDENTATION, TRAILING
from toolkind.text.seeking import Seeker

_LINES_TRIED, _MAX_PLACES = 3, 10


def quick_fits(
    seeker: Seeker, change: LineChange, start: int, allowed: Callable[[Fit], bool]
) -> tuple[list[Fit], bool]:
    """The fits up to INDENTATION from `start` on, found by one long line; and whether those are all of them."""
    text, old = seeker.text, change.old
    trimmed = [line.rstrip(" \t") for line in old]
    bare = [line.lstrip(" \t") for line in trimmed]
    hits: list[int] = []
    for line in seeker.best_probes(bare)[:_LINES_TRIED]:
        hits, nth = seeker.first_lines_with(line, start, _MAX_PLACES + 1), bare.index(line)
        if len(hits) <= _MAX_PLACES:
            break
    fits = []
    for hit in hits:
        first, end = seeker.span(hit, nth, len(old) - nth)
        real = text[first : end - 1].split("\n")
        if [line.rstrip(" \t") for line in real] == trimmed:
            rung = EXACT if real == old else TRAILING
        elif [line.strip(" \t") for line in real] == bare:
            rung = INDENTATION
        else:
            continue
        if first >= start and allowed(fit := Fit(rung, first, end, Reading(change), rung == EXACT)):
            fits.append(fit)
    return fits, len(hits) <= _MAX_PLACES
