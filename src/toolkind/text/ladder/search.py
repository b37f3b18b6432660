"""Climbs the ladder: finds the places that fit a request on the lowest rung."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from toolkind.text import rungs
from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.ladder.align import Fit, SoughtLines
from toolkind.text.ladder.candidates import CandidateFinder, Candidates
from toolkind.text.ladder.quick import quick_fits
from toolkind.text.ladder.readings import Reading, other_readings
from toolkind.text.ladder.rewrite import rewrite
from toolkind.text.lines import EditBuffer, NeedsDecoding, join_lines
from toolkind.text.refusals import already_applied, quote
from toolkind.text.rungs import has_other_value, likeness, longest_fit, skeleton
from toolkind.text.seeking import PLAIN_WORD, Seeker
from toolkind.text.undecodable import mark_unshown

_MIN_LINES_BESIDE_MISQUOTE = 2
_MIN_SIMILARITY = 60
_DEFINED_NAME = r"\b(?:def|class|fn|func|function|struct|enum|impl|interface|type) +(?:\(.*?\) *)?(\w+)"


class Fits(NamedTuple):
    fits: list[Fit]
    complete: bool = True  # False if there were too many candidates to try, so that no fit is known to be the only one

    @property
    def places(self) -> str:
        return f"{len(self.fits) if self.complete else 'many'} places"


class Ladder:
    def __init__(self, source: EditBuffer, seeker: Seeker) -> None:
        self._source = source
        text = seeker.text if source.undecoded else mark_unshown(seeker.text)
        self._seeker = seeker if text is seeker.text else Seeker(text)
        self._finder = CandidateFinder(self._seeker, undecoded=source.undecoded)

    def search(self, change: LineChange, start: int = 0, allowed: Callable[[Fit], bool] = bool) -> Fits:
        """The allowed places from `start` on that fit on the lowest rung, in file order."""
        if found := self._quick(change, start, allowed):
            return found
        patterns = [SoughtLines(self._seeker.text, Reading(change))]
        found = self._best(patterns, start, allowed, slips=False)
        if found.fits and found.fits[0].rung <= rungs.SPACING:
            return found
        if others := [SoughtLines(self._seeker.text, reading) for reading in other_readings(change, self._holds)]:
            patterns += others
            found = self._best(patterns, start, allowed, slips=False)
        if found.fits or not found.complete:
            return found
        found = self._best(patterns, start, allowed, slips=True)
        return found if found.complete and any(map(self._is_believable, found.fits)) else Fits([])

    def rewrite(self, fit: Fit, subject: str) -> tuple[LineChange, tuple[str, ...]]:
        """The change in the file's own words, and what the model is told. `subject` names the request in a refusal."""
        if fit.rung == rungs.EXACT and not fit.reading.change.open_end:
            return fit.reading.change, ()
        if self._source.undecoded:
            raise NeedsDecoding
        if (start := self.find_new_text(fit.reading.change, fit)) is not None:
            raise already_applied(self._source, start, fit.reading.change, subject)
        change = rewrite(fit, self._source, subject)
        if not fit.slip:
            return change, ()
        number, asked = self._source.index(fit.start) + fit.slip.line + 1, quote(fit.slip.asked.strip())
        return change, (f"Line {number} differs from the unchanged line that you sent, {asked}. It was left as it is.",)

    def find_new_text(self, change: LineChange, fit: Fit | None = None) -> int | None:
        """Where the change's new text stands already, unless it is a mere part of the old. `fit` is the old text's."""
        new, text = change.new, self._seeker.text
        old_text, new_text = "\n".join(change.old), "\n".join(new)
        if not new_text.strip() or new_text in old_text:
            return None
        # Where the old text is whole lines, the new text must be so too.
        if change.open_end and fit and text[fit.start - 1] == "\n" and "\n" in text[fit.end - 1 : fit.end + 1]:
            change, new = LineChange("", []), new[: len(new) - (not new[-1])]
        wanted = change._replace(tags=REMOVED * len(new), lines=new)
        if fit and fit.rung <= rungs.INDENTATION and not wanted.open_end and not self._seeker.is_indexed:
            fits = quick_fits(self._seeker, wanted, 0, bool)[0]
        else:
            fits = self._best([SoughtLines(text, Reading(wanted))], 0, bool, slips=False).fits
        if fits and skeleton(new_text) in skeleton(old_text):
            # Blanks aside, it is part of the old text. Only a change to nothing but blanks shows, in the exact text.
            fits = [found for found in fits if found.verbatim and skeleton(new_text) == skeleton(old_text)]
        # Another place that fits no better would have made the same request ambiguous when it was first sent.
        starts = (new.start for new in fits if not fit or new.rung < fit.rung or new.start <= fit.start < new.end)
        return next(starts, None)

    def _quick(self, change: LineChange, start: int, allowed: Callable[[Fit], bool]) -> Fits | None:
        if change.open_end or self._seeker.is_indexed:
            return None
        found, complete = quick_fits(self._seeker, change, start, allowed)
        fits = _lowest(found)
        if complete:
            return Fits(fits) if fits else None
        # Of the places that were not tried, only an exact one could beat these.
        tied = len(fits) > 1 and fits[0].rung == rungs.TRAILING
        return Fits(fits, False) if tied and next(self._seeker.exact(join_lines(change.old), start), -1) < 0 else None

    def _best(self, patterns: list[SoughtLines], start: int, allowed: Callable[[Fit], bool], *, slips: bool) -> Fits:
        places: dict[int, Fit] = {}
        complete = True
        for pattern in patterns:
            for part in filter(None, pattern.halves() if slips else [range(len(pattern.solid))]):
                lines = pattern.solid[part.start : part.stop]
                candidates = self._finder.find(lines, start, fragment=pattern.fragment, whole_lines=pattern.whole_lines)
                complete &= candidates.complete
                if self._source.undecoded and not self._can_compare(candidates, lines, pattern):
                    raise NeedsDecoding
                for fit in pattern.fits(candidates.places, part.start, slips=slips):
                    if fit and fit.start >= start and (fit.verbatim or not fit.reading.far_fetched) and allowed(fit):
                        places[fit.start] = min(places[fit.start], fit, key=_rank) if fit.start in places else fit
        return Fits(_lowest([fit for _, fit in sorted(places.items())]), complete)

    def _can_compare(self, candidates: Candidates, lines: list[str], pattern: SoughtLines) -> bool:
        """An undecoded text can be searched only for plain words, and compared only where it is ASCII."""
        seeker, reach, text = self._seeker, longest_fit(len(pattern.solid)), "".join(lines).strip()
        is_plain = re.search(PLAIN_WORD, text[:1] if pattern.fragment and candidates.places else text)
        parts = (seeker.text[slice(*seeker.span(offset, reach, reach))] for offset, _ in candidates.places)
        is_whole = not seeker.is_indexed and (candidates.complete or "".join(pattern.solid).isascii())
        return bool(is_plain) and is_whole and all(map(str.isascii, parts))

    def _lookalikes(self, line: str, whole_line: bool = True) -> Iterator[str]:
        places = self._finder.find([line], 0, fragment=False, whole_lines=whole_line).places
        return map(self._seeker.line_at, dict.fromkeys(self._seeker.line_start(offset) for offset, _ in places))

    def _holds(self, line: str, whole_line: bool) -> bool:
        return any(skeleton(line) in skeleton(real) for real in self._lookalikes(line, whole_line))

    def _is_believable(self, fit: Fit) -> bool:
        """Whether the line that a fit has wrong is a mistake in quoting, and no sign that another place is meant."""
        if not fit.slip:
            return True
        (asked, real, _), change = fit.slip, fit.reading.change
        if fit.rung == rungs.SLIP and change.open_end and has_other_value(asked, real):
            return False  # The model may mean the new text's value, which the file's line would then lack.
        is_told_apart = change.open_end and (ADDED, real) in change.rows()  # The new text has both lines.
        if fit.rung > rungs.SLIP and (is_told_apart or not _is_misquote(asked, real, change)):
            return False
        # A line that the file really has is no mistake: the request may well mean that place, and be wrong about it.
        if change.open_end and asked in (change.old[0], change.old[-1]):
            ends = bytes.endswith if asked == change.old[0] else bytes.startswith
            return not any(ends(skeleton(line), skeleton(asked)) for line in self._lookalikes(asked, whole_line=False))
        return all(likeness(asked, line) == rungs.UNLIKE for line in self._lookalikes(asked))


def _is_misquote(asked: str, real: str, change: LineChange) -> bool:
    from rapidfuzz import fuzz

    if sum(bool(re.search(r"\w", line)) for line in change.old if line != asked) < _MIN_LINES_BESIDE_MISQUOTE:
        return False
    names = [re.search(_DEFINED_NAME, line.partition("#")[0]) for line in (asked, real)]
    if names[0] and names[1] and names[0][1] != names[1][1]:
        return False
    # An unchanged line at an open end may be any part of the file's.
    is_part = change.open_end and (KEPT, asked) in ((change.tags[at], change.lines[at]) for at in (0, -1))
    scorer = fuzz.partial_ratio if is_part and len(asked) < len(real) else fuzz.ratio
    return scorer(asked.strip(), real.strip(), score_cutoff=_MIN_SIMILARITY) > 0


def _lowest(fits: list[Fit]) -> list[Fit]:
    lowest = min(map(_rank, fits), default=None)
    return [fit for fit in fits if _rank(fit) == lowest]


def _rank(fit: Fit) -> tuple[int, bool]:
    return fit.rung, not fit.verbatim
