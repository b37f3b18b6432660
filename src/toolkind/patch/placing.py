"""Decides where each hunk of an update belongs.

A cursor moves down the text. An exact hunk takes the first fit after it, and a loose hunk the only one. When all are
placed, each is checked for other fits that the hunks after it would allow: the first hunk must have none, and of a
later one the model is told. A hunk that fits nowhere after the cursor may be out of order; then every hunk must be sure
of its place.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from toolkind.errors import Failure
from toolkind.patch.scopes import Anchor, AnchorScope, AnchorScopes
from toolkind.patch.sections import Hunk, UnifiedHeader
from toolkind.patch.splices import Splices
from toolkind.text.change import KEPT, REMOVED, LineChange
from toolkind.text.lines import EditBuffer, Splice, join_lines
from toolkind.text.refusals import MAX_PLACES_SHOWN, ambiguous, anchor_not_found, clip_lines, no_change, no_match
from toolkind.text.rungs import EXACT, longest_fit
from toolkind.text.seeking import Seeker

if TYPE_CHECKING:
    from toolkind.text.ladder import Fit, Fits, Ladder

_CONTEXT_ADVICE = "Copy its lines exactly, add unchanged lines or an `@@` anchor, and give the hunks in file order."
_MAX_SCOPES_TRIED_LOOSELY = 200


class _Placed(NamedTuple):
    name: str
    start: int
    block: str = ""
    rivals: Callable[[int], Iterator[int]] = lambda _: iter(())
    """Gives the other exact fits, further down, that start before an offset."""
    by_order: bool = False
    """Whether nothing but the order of the hunks chose this fit."""


class Placer:
    def __init__(self, source: EditBuffer) -> None:
        self.notes: list[str] = []
        self._source = source
        self._seeker = Seeker(source.flat)
        self._end = len(source.flat)
        self._cursor = 0
        self._last_anchors: list[Anchor] = []
        self._drifting = False
        self._splices = Splices()
        self._appended: list[Splice] = []
        self._placed: list[_Placed] = []

    def place(self, hunk: Hunk, name: str, anchors: list[Anchor]) -> int:
        """Find the hunk's place, take note of its changes, and return the offset at which it starts."""
        change = hunk.change
        block = join_lines(change.old)
        if not block and (hunk.at_end or not (anchors or (hunk.header and self._end))):
            self._appended.append(Splice(self._end, self._end, join_lines(change.lines)))
            return self._end
        if anchors:
            placed, change = self._below_anchors(hunk, block, name, anchors)
        elif block:
            placed, change = self._after_cursor(hunk, block, name)
        else:
            placed = self._at_stated_line(hunk, name)
        if not block and not self._splices.is_free(placed.start, placed.start):
            raise _overlap(name)
        self._cursor, self._last_anchors = self._splices.add(change, placed.start), anchors
        self._placed.append(placed)
        return placed.start

    def finish(self) -> list[Splice]:
        """The changes of all the hunks, once it is clear that they are where they were meant."""
        limit, notes = self._end + 1, []
        for placed in reversed(self._placed):
            if placed.by_order and not self._splices.in_order:
                if len(places := _some(self._seeker.exact(placed.block, 0))) > 1:
                    raise self._several(places, f"the hunks are out of order, and {placed.name}")
            elif placed is self._placed[0]:
                if rivals := _some(placed.rivals(limit)):
                    raise self._several([placed.start, *rivals], placed.name)
            elif (rival := next(placed.rivals(limit), None)) is not None:
                used, other = (self._source.index(offset) + 1 for offset in (placed.start, rival))
                notes.append(
                    f"{placed.name.capitalize()} was applied at line {used}, its first fit. It fits line {other} too."
                )
                if self._splices.in_order:
                    limit = self._seeker.text.rfind("\n" + placed.block, 0, limit - 1 + len(placed.block)) + 1
            elif self._splices.in_order:
                limit = placed.start
        self.notes += reversed(notes)
        return self._splices.all + self._appended

    @cached_property
    def _ladder(self) -> "Ladder":
        from toolkind.text.ladder import Ladder

        return Ladder(self._source, self._seeker)

    @cached_property
    def _scopes(self) -> AnchorScopes:
        return AnchorScopes(self._seeker, lambda: self._ladder)

    def _at_stated_line(self, hunk: Hunk, name: str) -> _Placed:
        """The place of a hunk that has only added lines and a unified header."""
        if not hunk.header or hunk.header.size or hunk.header.line > self._source.index(self._end):
            problem = f"{name} has only added lines, and its line numbers do not say where they go."
            raise Failure("no_match", problem, "Add a few unchanged lines around them.")
        return _Placed(name, self._source.offset(hunk.header.line))

    def _after_cursor(self, hunk: Hunk, block: str, name: str) -> tuple[_Placed, LineChange]:
        """The place of a hunk without anchors, and its change in the file's own words."""
        # After a loose hunk the next is likely loose too, and a sole loose fit shows that there is no exact one.
        found = self._loose_fits(hunk) if self._drifting else None
        self._drifting = bool(found and found.complete and len(found.fits) == 1 and found.fits[0].rung != EXACT)
        if not self._drifting and (placed := self._exact_place(hunk, block, name)):
            return placed, hunk.change
        self._drifting = True
        found = found or self._loose_fits(hunk)
        if not found.fits:
            raise self._not_found(hunk, name, "")
        return self._only_fit(found, name)

    def _exact_place(self, hunk: Hunk, block: str, name: str) -> _Placed | None:
        if hunk.at_end:
            start = self._end - len(block)
            return _Placed(name, start) if start >= self._cursor and self._fits_exactly(block, start) else None
        if hunk.header:
            return self._near_header(hunk.header, hunk, block, name)
        for start in self._seeker.exact(block, self._cursor):
            if self._splices.is_free(start, start + len(block)):
                rivals = partial(self._seeker.exact, block, self._seeker.next_line(start))
                return _Placed(name, start, block, rivals, by_order=True)
        return None

    def _fits_exactly(self, block: str, start: int) -> bool:
        return self._seeker.has_lines_at(block, start) and self._splices.is_free(start, start + len(block))

    def _near_header(self, header: UnifiedHeader, hunk: Hunk, block: str, name: str) -> _Placed | None:
        """The exact fit at the line that a unified header gives, or else the nearest one under its heading."""
        if self._fits_exactly(block, start := self._source.offset(max(header.line - 1, 0))):
            return _Placed(name, start)
        scopes = self._scopes.of([[header.heading]], 0) if header.heading else iter(())
        starts = list(self._exact_in(scopes, hunk, block))
        starts = starts or [at for at in self._seeker.exact(block, 0) if self._fits_exactly(block, at)]
        return self._nearest(starts, header, name) if starts else None

    def _nearest(self, starts: list[int], header: UnifiedHeader, name: str) -> _Placed:
        stated = self._source.offset(max(header.line - 1, 0))
        around = [at for at in starts if at < stated][-1:] + [at for at in starts if at >= stated][:1]
        distances = {abs(self._source.index(at) + 1 - header.line): at for at in around}
        if len(distances) < len(around):
            raise self._several(around, name)
        return _Placed(name, distances[min(distances)])

    def _below_anchors(self, hunk: Hunk, block: str, name: str, anchors: list[Anchor]) -> tuple[_Placed, LineChange]:
        """The place of a hunk whose anchors lie after the cursor, are those of the hunk before, or are out of order."""
        cursor = self._cursor
        attempts = [(cursor, cursor)]  # Each says where the anchors may start, and where the hunk may.
        if cursor and block and anchors[:1] == self._last_anchors[:1]:
            attempts.append((0, cursor))
        if cursor:
            attempts.append((0, 0))
        for top, start in attempts:
            scopes = partial(self._scopes.of, anchors, top)
            for leaves_block in (False, True):
                places = (at for at in self._exact_in(scopes(), hunk, block, leaves_block) if at >= start)
                if (first := next(places, None)) is None:
                    continue
                if hunk.header and block:
                    return self._nearest([first, *places], hunk.header, name), hunk.change
                if start < cursor and (others := _some(places)):
                    raise self._several([first, *others], f"the hunks are out of order, and {name}")
                return _Placed(name, first, block, partial(_before, places)), hunk.change
            tried = list(islice(scopes(), _MAX_SCOPES_TRIED_LOOSELY))
            if block and tried and (found := self._loose_in(tried, hunk, start)).fits:
                return self._only_fit(found, name)
        if tried:
            raise self._not_found(
                hunk, name, " below its anchor, within that block" if tried[0].ender else " below its anchor"
            )
        missing = next(n for n in range(len(anchors)) if not any(self._scopes.of(anchors[: n + 1], 0)))
        raise anchor_not_found(self._source, self._seeker, anchors[missing], name, is_inner=missing > 0)

    def _exact_in(
        self, scopes: Iterator[AnchorScope], hunk: Hunk, block: str, leaves_block: bool = False
    ) -> Iterator[int]:
        """The exact fits in these scopes, in file order. Added lines alone go directly below the anchor."""
        searched = 0
        for scope in scopes:
            if not block:
                yield scope.start
                continue
            # A hunk may repeat its anchor as an unchanged line.
            start = max(scope.anchor if hunk.change.tags[0] == KEPT else scope.start, searched)
            stop = self._end if leaves_block else scope.stop
            for at in self._seeker.exact(block, start, stop + 1):
                searched = self._seeker.next_line(at)
                if self._is_allowed(hunk, at, at + len(block)) and self._holds(scope, hunk, at):
                    yield at
                    if not scope.ender and at <= scope.start:
                        break  # An anchor without a block means what directly follows it.
            else:
                searched = searched if scope.ender and not leaves_block else self._end

    def _is_allowed(self, hunk: Hunk, start: int, end: int) -> bool:
        return (not hunk.at_end or end == self._end) and self._splices.is_free(start, end)

    def _holds(self, scope: AnchorScope, hunk: Hunk, start: int) -> bool:
        """Whether a fit starts within the anchor's block, or shows by its first lines that it means another."""
        if start <= scope.stop or not scope.ender:
            return True
        tags = hunk.change.tags
        end = self._seeker.span(start, 0, max(len(tags) - len(tags.lstrip(KEPT)), 1))[1]
        return bool(scope.ender.search(self._seeker.text, start - 1, end))

    def _loose_in(self, scopes: list[AnchorScope], hunk: Hunk, start: int) -> "Fits":
        def allowed(fit: "Fit") -> bool:
            inside = any(fit.end > scope.anchor and self._holds(scope, hunk, fit.start) for scope in scopes)
            return inside and fit.start >= start and self._is_allowed(hunk, fit.start, fit.end)

        top = self._seeker.span(scopes[0].anchor, longest_fit(len(hunk.change.lines)), 0)[0]
        return self._ladder.search(hunk.change, max(top, self._lowest_start(hunk)), allowed)

    def _lowest_start(self, hunk: Hunk) -> int:
        """Looking only near the end keeps a text that repeats all through a file from being too common there."""
        return self._seeker.span(self._end, longest_fit(len(hunk.change.lines)), 0)[0] if hunk.at_end else 0

    def _loose_fits(self, hunk: Hunk) -> "Fits":
        """The loose fits after the cursor, and any fit above it that is better or the only one."""

        def allowed(fit: "Fit") -> bool:
            return self._is_allowed(hunk, fit.start, fit.end)

        anywhere = self._ladder.search(hunk.change, self._lowest_start(hunk), allowed)
        in_order = [fit for fit in anywhere.fits if fit.start >= self._cursor]
        if hunk.at_end or not self._cursor or (anywhere.complete and (in_order or not anywhere.fits)):
            return anywhere._replace(fits=in_order) if 0 < len(in_order) < len(anywhere.fits) else anywhere
        below = self._ladder.search(hunk.change, self._cursor, allowed)
        if not below.fits:
            return anywhere
        if anywhere.fits and (anywhere.complete or anywhere.fits[0].rung < below.fits[0].rung):
            # A better fit above leaves it open whether the hunk's order or its text is off.
            return below._replace(fits=anywhere.fits + below.fits)
        return below

    def _only_fit(self, found: "Fits", name: str) -> tuple[_Placed, LineChange]:
        if len(found.fits) > 1 or not found.complete:
            problem = f"{name} has no exact fit in file order, and otherwise fits {found.places}."
            raise ambiguous(self._source, [fit.start for fit in found.fits], problem, _CONTEXT_ADVICE)
        (fit,) = found.fits
        change, notes = self._ladder.rewrite(fit, name)
        if fit.rung != EXACT and REMOVED in change.tags and change.old == change.new:
            raise no_change(self._source, fit.start, fit.end, name)
        self.notes += notes
        return _Placed(name, fit.start), change

    def _several(self, starts: list[int], subject: str) -> Failure:
        return ambiguous(self._source, starts, f"{subject} fits several places.", _CONTEXT_ADVICE)

    def _not_found(self, hunk: Hunk, name: str, where: str) -> Failure:
        change = hunk.change
        where = " at the end of the file" if hunk.at_end else where
        if self._splices.all and not where and _some(self._seeker.exact(join_lines(change.old), 0)):
            return _overlap(name)
        problem = "\n".join((f"the lines of {name} were not found{where}:", *clip_lines(change.old)))
        advice = "Copy the unchanged and removed lines from the file as it is now."
        return no_match(
            self._source, self._seeker, change, problem, advice, partial(self._ladder.find_new_text, change)
        )


def _some(places: Iterator[int]) -> list[int]:
    return list(islice(places, MAX_PLACES_SHOWN + 1))


def _before(places: Iterator[int], limit: int) -> Iterator[int]:
    return takewhile(lambda start: start < limit, places)


def _overlap(name: str) -> Failure:
    return Failure("no_match", f"{name} overlaps the lines that an earlier hunk changes.", "Join them into one hunk.")
