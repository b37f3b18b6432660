"""Decides where each hunk of an update belongs.

A cursor moves down the text. Anchors move it on, an exact hunk takes the first fit after it, and a loose hunk the only
one. A hunk that fits nowhere after the cursor may be out of order; then every hunk must be sure of its place.
"""

from bisect import bisect_left, insort
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from toolkind.errors import Failure
from toolkind.patch.sections import Hunk, UnifiedHeader
from toolkind.patch.seeking import exact_places, next_line, stripped_places
from toolkind.text.change import ADDED, REMOVED, Change
from toolkind.text.lines import Source, Splice, join_lines
from toolkind.text.refusals import MAX_LINES_SHOWN, MAX_PLACES_SHOWN, ambiguous, clip, no_match, quote

if TYPE_CHECKING:
    from toolkind.text.align import Fit
    from toolkind.text.ladder import Found, Ladder

_COPY_ADVICE = "Copy the unchanged and removed lines from the file as it is now."
_CONTEXT_ADVICE = "Copy its lines exactly, add unchanged lines or an `@@` anchor, and give the hunks in file order."


class _Scope(NamedTuple):
    """Where a hunk is looked for: first from `start` on, and failing that wherever it ends after `floor`."""

    start: int
    floor: int = 0


class Placer:
    def __init__(self, source: Source) -> None:
        self.notes: list[str] = []
        self._source = source
        self._text = source.flat
        self._cursor = 0
        self._anchors: tuple[str, ...] = ()
        self._splices: list[Splice] = []  # in file order
        self._first_fits: list[tuple[str, str]] = []  # the name and old text of hunks that only the order placed
        self._disordered = False

    def place(self, hunk: Hunk, name: str) -> int:
        """Find the hunk's place, take note of its changes, and return the offset at which it starts."""
        change = hunk.change
        block = join_lines(change.old)
        scope = self._scope(hunk, name, inserts=not block)
        if not block:
            start = self._insertion_point(hunk, scope, name)
        elif (exact := self._exact_place(hunk, block, scope, name)) is not None:
            start = exact
        else:
            start, change = self._other_place(hunk, block, scope, name)
        end = self._record(change, start, name)
        if block or hunk.anchors:
            self._cursor = end
        self._anchors = hunk.anchors
        return start

    def finish(self) -> list[Splice]:
        """The changes of all the hunks."""
        for name, block in self._first_fits if self._disordered else ():
            places = _some(exact_places(self._text, block, 0))
            if len(places) > 1:
                problem = f"the hunks are out of order, and {name} fits several places."
                raise ambiguous(self._source, places, problem, _CONTEXT_ADVICE)
        return self._splices

    @cached_property
    def _ladder(self) -> "Ladder":
        from toolkind.text.ladder import Ladder

        return Ladder(self._source)

    def _scope(self, hunk: Hunk, name: str, *, inserts: bool) -> _Scope:
        if not hunk.anchors:
            return _Scope(self._cursor)
        line = None
        for anchor in hunk.anchors:
            start = self._cursor if line is None else next_line(self._text, line)
            # Nothing but the anchor places an insertion, so a loose one must be the only one.
            found = self._anchor(anchor, start, name, sole=inserts and len(hunk.anchors) == 1)
            if found is None and line is None and start:
                found = self._anchor(anchor, 0, name, sole=True, even_exact=hunk.anchors != self._anchors)
            if found is None:
                problem = f"the anchor {quote(anchor.strip())} of {name} was not found."
                raise no_match(self._source, [anchor], problem, "After `@@`, put a whole line from above the change.")
            line = found
        assert line is not None
        below = next_line(self._text, line)
        same_part = hunk.anchors == self._anchors and not inserts
        return _Scope(max(below, self._cursor) if same_part else below, line)

    def _anchor(self, anchor: str, start: int, name: str, *, sole: bool, even_exact: bool = False) -> int | None:
        """The first line from `start` on that is the anchor. Anchors often come without their indentation."""
        count = MAX_PLACES_SHOWN + 1 if sole else 1
        places = list(islice(exact_places(self._text, anchor + "\n", start), count if even_exact else 1))
        places = places or list(islice(stripped_places(self._text, anchor, start), count))
        if not places and anchor.rstrip().endswith(" @@"):
            return self._anchor(anchor.rstrip()[:-3] or "@@", start, name, sole=sole, even_exact=even_exact)
        places = places or [fit.start for fit in self._ladder.search(Change(REMOVED, [anchor]), start).fits[:count]]
        if len(places) > 1:
            problem = f"the anchor {quote(anchor.strip())} of {name} fits several lines."
            raise ambiguous(self._source, places, problem, _CONTEXT_ADVICE)
        return places[0] if places else None

    def _insertion_point(self, hunk: Hunk, scope: _Scope, name: str) -> int:
        """Where a hunk of added lines alone goes."""
        end = len(self._text)
        if hunk.at_end or not (hunk.anchors or hunk.header) or not end:
            return end
        if hunk.anchors or not hunk.header:
            return scope.start
        if hunk.header.size or hunk.header.line > self._source.index(end):
            problem = f"{name} has only added lines, and its line numbers do not say where they go."
            raise Failure("no_match", problem, "Add a few unchanged lines around them.")
        return self._source.offset(hunk.header.line)

    def _exact_place(self, hunk: Hunk, block: str, scope: _Scope, name: str) -> int | None:
        text = self._text
        if hunk.at_end:
            start = len(text) - len(block)
            return start if start >= scope.start and _has_lines_at(text, block, start) else None
        if hunk.header and not hunk.anchors and (stated := self._stated_place(hunk.header, block)) is not None:
            return stated
        for start in exact_places(text, block, scope.start):
            if scope.start >= self._cursor or self._is_free(start, start + len(block)):
                if not hunk.anchors:
                    self._first_fits.append((name, block))
                return start
        return None

    def _stated_place(self, header: UnifiedHeader, block: str) -> int | None:
        """The exact fit that a unified header points to, by its line number or else by its heading."""
        start = self._source.offset(max(header.line - 1, 0))
        if self._text.startswith(block, start) and self._is_free(start, start + len(block)):
            return start
        heading = next(stripped_places(self._text, header.heading, 0), None) if header.heading else None
        if heading is None or heading < self._cursor:
            return None
        return next(exact_places(self._text, block, heading), None)

    def _other_place(self, hunk: Hunk, block: str, scope: _Scope, name: str) -> tuple[int, Change]:
        """The place of a hunk that has no exact fit after the cursor: a loose fit there, or any fit above."""

        def allowed(fit: "Fit") -> bool:
            at_end = not hunk.at_end or not self._text[fit.end : fit.end + 1]
            return at_end and fit.end > scope.floor and self._is_free(fit.start, fit.end)

        fits, complete = self._search(hunk.change, scope.start, allowed)
        if scope.start and complete and len(fits) < 2 and not (fits and hunk.anchors):
            anywhere = self._search(hunk.change, 0, allowed)
            if not fits:
                fits, complete = anywhere
            elif anywhere.fits and anywhere.fits[0].rung < fits[0].rung:
                fits = anywhere.fits + fits  # A better fit above leaves it open whether the order or the text is off.
        if not fits:
            raise self._not_found(hunk, block, scope, name)
        if len(fits) > 1 or not complete:
            problem = (
                f"{name} has no exact fit in file order, and otherwise fits {len(fits) if complete else 'many'} places."
            )
            raise ambiguous(self._source, [fit.start for fit in fits], problem, _CONTEXT_ADVICE)
        from toolkind.text.rewrite import rewrite

        self.notes += self._ladder.notes(fits[0])
        return fits[0].start, rewrite(fits[0], name)

    def _search(self, change: Change, start: int, allowed: Callable[["Fit"], bool]) -> "Found":
        return self._ladder.search(change, start, allowed)

    def _not_found(self, hunk: Hunk, block: str, scope: _Scope, name: str) -> Failure:
        old = hunk.change.old
        where = " at the end of the file" if hunk.at_end else " below its anchor" if hunk.anchors else ""
        if self._splices and not where and next(exact_places(self._text, block, 0), None) is not None:
            return _overlap(name)
        shown = [*map(clip, old[:MAX_LINES_SHOWN]), *["…"] * (len(old) > MAX_LINES_SHOWN)]
        problem = "\n".join((f"the lines of {name} were not found{where}:", *shown))
        return no_match(self._source, old, problem, _COPY_ADVICE)

    def _is_free(self, start: int, end: int) -> bool:
        """Whether no earlier hunk changes anything between these offsets."""
        before = bisect_left(self._splices, end, key=lambda splice: splice.start)
        return not before or self._splices[before - 1].end <= start

    def _record(self, change: Change, offset: int, name: str) -> int:
        """Add the splices of a change whose old lines are the text's from `offset` on. Returns where they end."""
        tags, lines = change.tags, change.lines
        done = 0
        for run in change.runs():
            start = offset = offset + sum(map(len, lines[done : run.start])) + run.start - done
            added = []
            for row in run:
                if tags[row] == ADDED:
                    added.append(lines[row])
                else:
                    offset += len(lines[row]) + 1
            self._add(Splice(start, offset, join_lines(added)), name)
            done = run.stop
        return offset + sum(map(len, lines[done:])) + len(lines) - done

    def _add(self, splice: Splice, name: str) -> None:
        if not self._splices or self._splices[-1].end <= splice.start:
            self._splices.append(splice)
            return
        if not self._is_free(splice.start, splice.end):
            raise _overlap(name)
        self._disordered |= splice.end < self._cursor
        insort(self._splices, splice, key=lambda other: other[:2])


def _has_lines_at(text: str, block: str, start: int) -> bool:
    return text.startswith(block, start) and (not start or text[start - 1] == "\n")


def _some(places: Iterator[int]) -> list[int]:
    return list(islice(places, MAX_PLACES_SHOWN + 1))


def _overlap(name: str) -> Failure:
    return Failure("no_match", f"{name} overlaps the lines that an earlier hunk changes.", "Join them into one hunk.")
