"""Decides where each hunk of an update belongs.

A cursor moves down the text. Anchors move it on, an exact hunk takes the first fit after it, and a loose hunk the only
one. A hunk that fits nowhere after the cursor may be out of order; then every hunk must be sure of its place.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from toolkind.errors import Failure
from toolkind.patch.sections import Hunk, UnifiedHeader
from toolkind.patch.splices import Splices
from toolkind.text.change import REMOVED, LineChange
from toolkind.text.lines import EditBuffer, Splice, join_lines
from toolkind.text.refusals import MAX_LINES_SHOWN, MAX_PLACES_SHOWN, ambiguous, clip, no_match, not_exact, quote
from toolkind.text.rungs import EXACT, longest_fit
from toolkind.text.seeking import Seeker

if TYPE_CHECKING:
    from toolkind.text.ladder import Fit, Fits, Ladder

_CONTEXT_ADVICE = "Copy its lines exactly, add unchanged lines or an `@@` anchor, and give the hunks in file order."


class _Scope(NamedTuple):
    """Where a hunk is looked for: first from `start` on, and failing that wherever it ends after `floor`."""

    start: int
    floor: int = 0


class Placer:
    def __init__(self, source: EditBuffer, *, exact: bool = False) -> None:
        self.notes: list[str] = []
        self._exact = exact
        self._source = source
        self._seeker = Seeker(source.flat)
        self._end = len(source.flat)
        self._cursor = 0
        self._anchors: tuple[str, ...] = ()  # of the hunk before, with its floor
        self._floor = 0
        self._drifting = False
        self._splices = Splices()
        self._appended: list[Splice] = []
        self._first_fits: list[tuple[str, str]] = []  # the name and old text of hunks that only their order placed

    def place(self, hunk: Hunk, name: str) -> int:
        """Find the hunk's place, take note of its changes, and return the offset at which it starts."""
        change = hunk.change
        block = join_lines(change.old)
        scope = self._scope(hunk, name, inserts=not block) if hunk.anchors else _Scope(self._cursor)
        if not block and (hunk.at_end or not self._end or not (hunk.anchors or hunk.header)):
            self._appended.append(Splice(self._end, self._end, join_lines(change.lines)))
            return self._end
        if not block:
            start = self._insertion_point(hunk, scope, name)
        else:
            start, change = self._locate(hunk, block, scope, name)
        self._cursor = self._splices.add(change, start)
        self._anchors, self._floor = hunk.anchors, scope.floor
        return start

    def finish(self) -> list[Splice]:
        """The changes of all the hunks."""
        for name, block in () if self._splices.in_order else self._first_fits:
            if len(places := _some(self._seeker.exact(block, 0))) > 1:
                problem = f"the hunks are out of order, and {name} fits several places."
                raise ambiguous(self._source, places, problem, _CONTEXT_ADVICE)
        return self._splices.all + self._appended

    @cached_property
    def _ladder(self) -> "Ladder":
        if self._exact:
            raise not_exact()
        from toolkind.text.ladder import Ladder

        return Ladder(self._source, self._seeker)

    def _scope(self, hunk: Hunk, name: str, *, inserts: bool) -> _Scope:
        line = below = self._cursor
        for depth, anchor in enumerate(hunk.anchors):
            # Nothing but its anchor places an insertion, so a loose one must be the only one.
            lines = self._anchor_lines(anchor, below, loose_rivals=inserts and len(hunk.anchors) == 1)
            if not lines and not depth and below:
                if hunk.anchors == self._anchors and not inserts:  # a further hunk under the same anchors
                    return _Scope(self._cursor, self._floor)
                lines = self._anchor_lines(anchor, 0, loose_rivals=True, exact_rivals=True)
            if not lines:
                problem = f"the anchor {quote(anchor.strip())} of {name} was not found."
                raise no_match(self._source, [anchor], problem, "After `@@`, put a whole line from above the change.")
            if len(lines) > 1:
                problem = f"the anchor {quote(anchor.strip())} of {name} fits several lines."
                raise ambiguous(self._source, lines, problem, _CONTEXT_ADVICE)
            line, below = lines[0], self._seeker.next_line(lines[0])
        return _Scope(below, line)

    def _anchor_lines(self, anchor: str, start: int, *, loose_rivals: bool, exact_rivals: bool = False) -> list[int]:
        """The first line from `start` on that fits the anchor best, and if asked, others that fit as well."""
        if exact := _some(self._seeker.exact(anchor + "\n", start), exact_rivals):
            return exact
        # Anchors often come without their indentation, which is too common to load the ladder for.
        for bare in dict.fromkeys((anchor.strip(), anchor.strip().removesuffix(" @@"))):
            if lines := _some(self._seeker.stripped(bare, start), loose_rivals):
                return lines
        return _some(
            (fit.start for fit in self._ladder.search(LineChange(REMOVED, [anchor]), start).fits), loose_rivals
        )

    def _insertion_point(self, hunk: Hunk, scope: _Scope, name: str) -> int:
        """Where a hunk of added lines alone goes: below its anchor, or where a unified header says."""
        start = scope.start
        if hunk.header and not hunk.anchors:
            if hunk.header.size or hunk.header.line > self._source.index(self._end):
                problem = f"{name} has only added lines, and its line numbers do not say where they go."
                raise Failure("no_match", problem, "Add a few unchanged lines around them.")
            start = self._source.offset(hunk.header.line)
        if not self._splices.is_free(start, start):
            raise _overlap(name)
        return start

    def _locate(self, hunk: Hunk, block: str, scope: _Scope, name: str) -> tuple[int, LineChange]:
        """Where the hunk's old lines start, and its change in the file's own words."""
        # After a loose hunk the next is likely loose too, and a sole loose fit shows that there is no exact one.
        found = self._loose_fits(hunk, scope) if self._drifting else None
        self._drifting = bool(found and found.complete and len(found.fits) == 1 and found.fits[0].rung != EXACT)
        if not self._drifting and (start := self._exact_place(hunk, block, scope, name)) is not None:
            return start, hunk.change
        self._drifting = True
        return self._other_place(found or self._loose_fits(hunk, scope), hunk, block, name)

    def _exact_place(self, hunk: Hunk, block: str, scope: _Scope, name: str) -> int | None:
        if hunk.at_end:
            start = self._end - len(block)
            return start if start >= scope.start and self._fits_exactly(block, start) else None
        if hunk.header and not hunk.anchors and (stated := self._stated_place(hunk.header, block)) is not None:
            return stated
        for start in self._seeker.exact(block, scope.start):
            if self._splices.is_free(start, start + len(block)):
                if not hunk.anchors:
                    self._first_fits.append((name, block))
                return start
        return None

    def _fits_exactly(self, block: str, start: int) -> bool:
        return self._seeker.has_lines_at(block, start) and self._splices.is_free(start, start + len(block))

    def _stated_place(self, header: UnifiedHeader, block: str) -> int | None:
        """The exact fit that a unified header points to, by its line number or else by its heading."""
        if self._fits_exactly(block, start := self._source.offset(max(header.line - 1, 0))):
            return start
        heading = next(self._seeker.stripped(header.heading, 0), -1) if header.heading else -1
        below = self._seeker.exact(block, heading) if heading >= self._cursor else ()
        return next((start for start in below if self._fits_exactly(block, start)), None)

    def _other_place(self, found: "Fits", hunk: Hunk, block: str, name: str) -> tuple[int, LineChange]:
        """The place of a hunk that has no exact fit after the cursor: a loose fit there, or any fit above."""
        if not found.fits:
            raise self._not_found(hunk, block, name)
        if len(found.fits) > 1 or not found.complete:
            problem = f"{name} has no exact fit in file order, and otherwise fits {found.places}."
            raise ambiguous(self._source, [fit.start for fit in found.fits], problem, _CONTEXT_ADVICE)
        (fit,) = found.fits
        change, notes = self._ladder.rewrite(fit, name)
        self.notes += notes
        return fit.start, change

    def _loose_fits(self, hunk: Hunk, scope: _Scope) -> "Fits":
        def allowed(fit: "Fit") -> bool:
            ends_well = fit.end == self._end if hunk.at_end else fit.end > scope.floor
            return ends_well and self._splices.is_free(fit.start, fit.end)

        # Looking only near the end keeps a text that repeats all through a file from being too common there.
        near_end = self._source.index(self._end) - longest_fit(len(hunk.change.lines)) if hunk.at_end else 0
        anywhere = self._ladder.search(hunk.change, self._source.offset(near_end) if near_end > 0 else 0, allowed)
        in_order = [fit for fit in anywhere.fits if fit.start >= scope.start]
        if hunk.at_end or not scope.start or (anywhere.complete and (in_order or not anywhere.fits)):
            return anywhere._replace(fits=in_order) if 0 < len(in_order) < len(anywhere.fits) else anywhere
        below = self._ladder.search(hunk.change, scope.start, allowed)
        if not below.fits:
            return anywhere
        if anywhere.fits and not hunk.anchors and (anywhere.complete or anywhere.fits[0].rung < below.fits[0].rung):
            # A better fit above leaves it open whether the hunk's order or its text is off.
            return below._replace(fits=anywhere.fits + below.fits)
        return below

    def _not_found(self, hunk: Hunk, block: str, name: str) -> Failure:
        old = hunk.change.old
        where = " at the end of the file" if hunk.at_end else " below its anchor" if hunk.anchors else ""
        if self._splices.all and not where and _some(self._seeker.exact(block, 0)):
            return _overlap(name)
        shown = [*map(clip, old[:MAX_LINES_SHOWN]), *["…"] * (len(old) > MAX_LINES_SHOWN)]
        problem = "\n".join((f"the lines of {name} were not found{where}:", *shown))
        return no_match(self._source, old, problem, "Copy the unchanged and removed lines from the file as it is now.")


def _some(places: Iterator[int], several: bool = True) -> list[int]:
    return list(islice(places, MAX_PLACES_SHOWN + 1 if several else 1))


def _overlap(name: str) -> Failure:
    return Failure("no_match", f"{name} overlaps the lines that an earlier hunk changes.", "Join them into one hunk.")
