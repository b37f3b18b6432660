"""Search with limits that count matches rather than lines of output."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.grep import Search, SearchResult
from toolkind.actions.search.scope import MAX_RESULTS
from toolkind.backend.search.base import Line, timed_out
from toolkind.backend.search.pattern import bad_pattern
from toolkind.workspace.paths import Place, Target

_MAX_SECONDS_A_LINE = 1


class SelectMatches(NamedTuple):
    search: Search
    """A search for content, whose limit is taken to count matching lines."""
    per_file: int | None = None
    """The most matching lines of one file."""
    excluded: str = ""
    """A regex for the matching lines to drop."""
    context_by_count: Sequence[int] = ()
    """The lines of context to add if there is one match, if there are two, and so on."""

    def targets(self) -> Sequence[Target]:
        return self.search.targets()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[SearchResult]:
        is_excluded = self._exclusion()

        def select(search: Search) -> SearchResult:
            most_lines = (search.limit + 1) * (search.before + 1 + search.after)
            wide = search._replace(limit=MAX_RESULTS if self.excluded or self.per_file else most_lines)
            return self._selected(wide.prepare(context, places).run(), search, is_excluded)

        def run() -> SearchResult:
            found = select(self.search)
            count = sum(line.matches for hit in found.hits for line in hit.lines)
            if not 0 < count <= len(self.context_by_count):
                return found
            around = self.context_by_count[count - 1]
            return select(self.search._replace(before=around, after=around))

        return Plan(Effects(), run)

    def _exclusion(self) -> Callable[[str], bool]:
        if not self.excluded:
            return lambda _: False
        import regex

        try:
            pattern = regex.compile(self.excluded, regex.IGNORECASE if self.search.ignore_case else 0)
        except (regex.error, RecursionError) as error:
            raise bad_pattern(str(error)) from None

        def is_excluded(text: str) -> bool:
            try:
                return bool(pattern.search(text, timeout=_MAX_SECONDS_A_LINE))
            except TimeoutError:
                raise timed_out() from None

        return is_excluded

    def _selected(self, found: SearchResult, search: Search, is_excluded: Callable[[str], bool]) -> SearchResult:
        hits, room, more = [], search.limit, found.more
        for hit in found.hits:
            matches = (line.number for line in hit.lines if line.matches and not is_excluded(line.text))
            numbers = list(islice(matches, self.per_file))
            more |= len(numbers) > room
            if kept := numbers[:room]:
                hits.append(hit._replace(lines=_around(kept, hit.lines, search)))
                room -= len(kept)
        return found._replace(hits=hits, more=more)


def _around(numbers: Sequence[int], lines: Sequence[Line], search: Search) -> list[Line]:
    """The lines with these numbers, and their context. Any other match among them counts as context."""
    kept = []
    for line in lines:
        nearest = bisect_left(numbers, line.number - search.after)
        if nearest < len(numbers) and numbers[nearest] <= line.number + search.before:
            is_match = line.number in numbers[nearest : nearest + search.after + 1]
            kept.append(line._replace(matches=is_match))
    return kept
