"""Climbs the ladder: finds the places that fit a request on the lowest rung."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from toolkind.text.change import LineChange
from toolkind.text.ladder.align import Fit, SoughtLines
from toolkind.text.ladder.candidates import CandidateFinder
from toolkind.text.ladder.quick import quick_fits
from toolkind.text.ladder.readings import Reading, other_readings
from toolkind.text.ladder.rewrite import notes, rewrite
from toolkind.text.lines import EditBuffer, join_lines
from toolkind.text.rungs import SPACING, TRAILING, UNLIKE, likeness, mark_unshown, skeleton
from toolkind.text.seeking import Seeker


class Fits(NamedTuple):
    fits: list[Fit]
    complete: bool = True  # False if there were too many candidates to try, so that no fit is known to be the only one

    @property
    def places(self) -> str:
        return f"{len(self.fits) if self.complete else 'many'} places"


class Ladder:
    def __init__(self, source: EditBuffer, seeker: Seeker) -> None:
        self._source = source
        text = mark_unshown(seeker.text)
        self._seeker = seeker if text is seeker.text else Seeker(text)
        self._sieve = CandidateFinder(self._seeker)

    def search(self, change: LineChange, start: int = 0, allowed: Callable[[Fit], bool] = bool) -> Fits:
        """The allowed places from `start` on that fit on the lowest rung, in file order."""
        if found := self._quick(change, start, allowed):
            return found
        patterns = [SoughtLines(self._seeker.text, Reading(change))]
        found = self._best(patterns, start, allowed, slips=False)
        if found.fits and found.fits[0].rung <= SPACING:
            return found
        if others := [SoughtLines(self._seeker.text, reading) for reading in other_readings(change, self._holds)]:
            patterns += others
            found = self._best(patterns, start, allowed, slips=False)
        if found.fits or not found.complete:
            return found
        found = self._best(patterns, start, allowed, slips=True)
        if not found.complete or (len(found.fits) == 1 and self._names_another_line(found.fits[0])):
            return Fits([])
        return found

    def rewrite(self, fit: Fit, subject: str) -> tuple[LineChange, tuple[str, ...]]:
        """The change in the file's own words, and what the model is told. `subject` names the request in a refusal."""
        return rewrite(fit, self._source, subject), notes(fit, self._source)

    def _quick(self, change: LineChange, start: int, allowed: Callable[[Fit], bool]) -> Fits | None:
        if change.open_end or self._seeker.is_indexed:
            return None
        fits, complete = quick_fits(self._seeker, change, start, allowed)
        fits = _lowest(fits)
        if complete:
            return Fits(fits) if fits else None
        # Of the places that were not tried, only an exact one could beat these.
        tied = len(fits) > 1 and fits[0].rung == TRAILING
        return Fits(fits, False) if tied and next(self._seeker.exact(join_lines(change.old), start), -1) < 0 else None

    def _best(self, patterns: list[SoughtLines], start: int, allowed: Callable[[Fit], bool], *, slips: bool) -> Fits:
        places: dict[int, Fit] = {}
        complete = True
        for pattern in patterns:
            for part in filter(None, pattern.halves() if slips else [range(len(pattern.solid))]):
                lines = pattern.solid[part.start : part.stop]
                candidates = self._sieve.find(lines, start, fragment=pattern.fragment, whole_lines=pattern.whole_lines)
                complete &= candidates.complete
                for fit in pattern.fits(candidates.places, part.start, slips=slips):
                    if fit and fit.start >= start and (fit.verbatim or not fit.reading.far_fetched) and allowed(fit):
                        places[fit.start] = min(places[fit.start], fit, key=_rank) if fit.start in places else fit
        return Fits(_lowest([fit for _, fit in sorted(places.items())]), complete)

    def _lookalikes(self, line: str, whole_line: bool = True) -> Iterator[str]:
        places = self._sieve.find([line], 0, fragment=False, whole_lines=whole_line).places
        return map(self._seeker.line_at, dict.fromkeys(self._seeker.line_start(offset) for offset, _ in places))

    def _holds(self, line: str, whole_line: bool) -> bool:
        return any(skeleton(line) in skeleton(real) for real in self._lookalikes(line, whole_line))

    def _names_another_line(self, fit: Fit) -> bool:
        """A line that the file really has is no slip: the request may well mean that place, and be wrong about it."""
        if not fit.slip:
            return False
        asked, change = fit.slip.asked, fit.reading.change
        if change.open_start and asked == change.old[0]:
            return any(skeleton(real).endswith(skeleton(asked)) for real in self._lookalikes(asked, whole_line=False))
        if change.open_end and asked == change.old[-1]:
            return any(skeleton(real).startswith(skeleton(asked)) for real in self._lookalikes(asked, whole_line=False))
        return any(likeness(asked, real) != UNLIKE for real in self._lookalikes(asked))


def _lowest(fits: list[Fit]) -> list[Fit]:
    if len(fits) < 2:
        return fits
    lowest = min(map(_rank, fits))
    return [fit for fit in fits if _rank(fit) == lowest]


def _rank(fit: Fit) -> tuple[int, bool]:
    return fit.rung, not fit.verbatim
