"""The loose rungs of the matching ladder, for patch hunks and string edits alike.

Callers look for the exact text first. After a miss, the sieve names the places that have the request's skeleton, and
each is compared line by line. Only the places on the lowest rung count, and an edit needs exactly one.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from toolkind.text.align import Fit, Pattern
from toolkind.text.change import Change
from toolkind.text.lines import Source
from toolkind.text.readings import Reading, other_readings
from toolkind.text.refusals import quote
from toolkind.text.rungs import SPACING, UNLIKE, likeness
from toolkind.text.sieve import Sieve

MAX_CANDIDATES = 200


class Found(NamedTuple):
    fits: list[Fit]
    complete: bool = True  # False if there were too many candidates to try, so that no fit is known to be the only one


class Ladder:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._text = source.flat
        self._sieve = Sieve(source.flat)

    def search(self, change: Change, start: int = 0, allowed: Callable[[Fit], bool] = bool) -> Found:
        """The allowed places from `start` on that fit on the lowest rung, in file order."""
        patterns = [Pattern(self._text, Reading(change))]
        found = self._best(patterns, start, allowed, slips=False)
        if not found.complete or (found.fits and found.fits[0].rung <= SPACING):
            return found
        others = [Pattern(self._text, reading) for reading in other_readings(change, self._holds)]
        if others:
            patterns += others
            found = self._best(patterns, start, allowed, slips=False)
        if found.fits or not found.complete:
            return found
        found = self._best(patterns, start, allowed, slips=True)
        if not found.complete or (len(found.fits) == 1 and self._names_another_line(found.fits[0])):
            return Found([])
        return found

    def notes(self, fit: Fit) -> tuple[str, ...]:
        """What the model is told about a fit that is used."""
        if fit.slip is None:
            return ()
        number = self._source.index(fit.start) + fit.slip + 1
        asked = quote(fit.reading.change.old[fit.slip].strip())
        return (
            f"Line {number} differs slightly from the unchanged line that you sent, {asked}. It was left as it is.",
        )

    def _best(self, patterns: list[Pattern], start: int, allowed: Callable[[Fit], bool], *, slips: bool) -> Found:
        places: dict[int, Fit] = {}
        complete = True
        for pattern in patterns:
            for part in pattern.halves() if slips else [range(len(pattern.solid))]:
                candidates = self._candidates(pattern, part, start)
                for offset in islice(candidates, MAX_CANDIDATES):
                    fit = pattern.fit(offset, part.start, slips=slips)
                    if fit and fit.start >= start and allowed(fit):
                        places[fit.start] = min(places.get(fit.start, fit), fit, key=_rank)
                complete &= next(candidates, None) is None
        lowest = min(map(_rank, places.values()), default=None)
        return Found([fit for _, fit in sorted(places.items()) if _rank(fit) == lowest], complete)

    def _candidates(self, pattern: Pattern, part: range, start: int) -> Iterator[int]:
        return self._sieve.find([pattern.old[pattern.solid[n]] for n in part], start) if part else iter(())

    def _holds(self, line: str) -> bool:
        return next(self._sieve.find([line]), None) is not None

    def _names_another_line(self, fit: Fit) -> bool:
        """A line that the file really has is no slip: the request may well mean that place, and be wrong about it."""
        assert fit.slip is not None
        asked, text = fit.reading.change.old[fit.slip], self._text
        for offset in islice(self._sieve.find([asked]), MAX_CANDIDATES):
            if likeness(asked, text[text.rfind("\n", 0, offset) + 1 : text.find("\n", offset)]) != UNLIKE:
                return True
        return False


def _rank(fit: Fit) -> tuple[int, bool]:
    return fit.rung, not fit.verbatim
