"""Search the text of files."""

from bisect import bisect_left, insort
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import groupby, islice
from secrets import token_hex
from typing import NamedTuple

from toolkind.actions.anchors import show_anchors
from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.scope import MAX_RESULTS, Filters, Order, Walk, by_path
from toolkind.backend.search.base import Line, SearchMode, SearchQuery, timed_out
from toolkind.backend.search.pattern import bad_pattern, parse_pattern
from toolkind.errors import Failure
from toolkind.text.encoding import displayable
from toolkind.workspace.paths import Place, Target

_ANCHOR_WINDOW_LINES = 200_000
_MAX_SECONDS_A_LINE = 1


class FileMatches(NamedTuple):
    """A file that matches."""

    path: str
    """The absolute path."""
    name: str
    """The path relative to the workspace, if it lies inside."""
    matches: int = 0
    """The number of matches. It is set only when counting."""
    lines: Sequence[Line] = ()
    """The matching lines with their context, if content was asked for."""
    anchors: Sequence[str] = ()
    """An anchor for each line, if they were asked for and the file can be edited."""
    relative: str = ""
    """The path from the folder that was searched."""


class SearchResult(NamedTuple):
    """What a `Search` found."""

    hits: list[FileMatches]
    """The files that match, in the order that was asked for."""
    more: bool
    """Whether the limit left something out."""
    remark: str
    """A note for the model on what was passed over, to put after the result."""
    workspace: str
    """The workspace's root."""
    one_file: bool
    """Whether the path named a file."""
    has_context: bool
    """Whether lines of context were asked for."""
    total_files: int = 0
    """How many files match. It is set only when counting, and takes no notice of the limit."""
    total_matches: int = 0
    """How many matches those files have in all."""


class Search(NamedTuple):
    """Search the content of files for a regular expression."""

    pattern: str
    """The expression, in ripgrep's syntax."""
    path: str
    """The file or folder to search."""
    mode: SearchMode
    """Whether to give the matching lines, the files alone, or a count for each file."""
    limit: int
    """The most lines of content, or in other modes the most files."""
    order: Order = "any"
    """The order of the files. Content comes only in any order or by path."""
    filters: Filters = Filters()
    """Which files to search."""
    ignore_case: bool = False
    """Whether letter case plays no part."""
    multiline: bool = False
    """Whether a match may span lines."""
    before: int = 0
    """How many lines of context come before a match."""
    after: int = 0
    """How many lines of context come after a match."""
    only_matching: bool = False
    """Whether each match is given in place of its line."""
    width: int = 2000
    """Longer lines are cut to this many characters."""
    omits_long_lines: bool = False
    """Whether the tool shows nothing of a line that is wider than that."""
    anchored: bool = False
    """Whether each line comes with its hashline anchor."""
    from_shell: bool = False
    """Whether names start at the shell's directory."""

    def targets(self) -> Sequence[Target]:
        """Name the file or folder to search."""
        return [Target(self.path, "read")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[SearchResult]:
        """Plan the search."""
        query = self._query()
        return Plan(Effects(), lambda: self._run(context, places[0], query))

    def _query(self) -> SearchQuery:
        pattern = parse_pattern(self.pattern, ignore_case=self.ignore_case, multiline=self.multiline)
        before, after, limit = (min(count, MAX_RESULTS) for count in (self.before, self.after, self.limit))
        needs_columns = self.mode == "content" and not (self.only_matching or self.omits_long_lines)
        return SearchQuery(
            pattern, before, after, self.only_matching, limit + 1, self.width, self.anchored, self.mode, needs_columns
        )

    def _run(self, context: Context, place: Place, query: SearchQuery) -> SearchResult:
        walk = Walk(context, place, self.filters, file_allowed=True)
        limit = min(self.limit, MAX_RESULTS)
        start = context.commands.directory() if self.from_shell else None

        def hit(path: str, matches: int = 0, lines: Sequence[Line] = ()) -> FileMatches:
            absolute = walk.absolute(path)
            anchors = _anchors(context, f"{walk.scope.folder}/{path}", lines) if self.anchored and lines else ()
            if walk.scope.file:  # Only a file that is named is searched past a NUL.
                lines = [line._replace(text=line.text.replace("\0", "\ufffd")) for line in lines]
            return FileMatches(absolute, context.workspace.paths.name(absolute, start), matches, lines, anchors, path)

        counts: dict[str, int] = {}
        if self.mode == "content":
            files, more = _first_lines(walk, query, self.order, limit)
            hits = [hit(path, 0, lines) for path, lines in files.items()]
        elif self.mode == "count":
            counts = dict(walk.engine.counts(walk.scope, query.pattern))
            paths, total = walk.first(iter(counts), self.order, limit)
            hits, more = [hit(path, counts[path]) for path in paths], total > limit
        else:
            with closing(walk.engine.matching_files(walk.scope, query.pattern)) as found:
                paths, total = walk.first(found, self.order, limit)
            hits, more = [*map(hit, paths)], total > limit
        return SearchResult(
            hits,
            more,
            walk.remark(),
            context.workspace.root,
            one_file=walk.scope.file is not None,
            has_context=bool(self.before or self.after),
            total_files=len(counts),
            total_matches=sum(counts.values()),
        )


class RenderedSearch(NamedTuple):
    found: SearchResult
    text: str
    saved: str | None
    """The file that holds the text, if it is too long."""


class SearchAndSave(NamedTuple):
    """Search, and save the rendered result to a file if it is too long to show."""

    search: Search
    render: Callable[[SearchResult], str]
    max_chars: int

    def targets(self) -> Sequence[Target]:
        return self.search.targets()

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[RenderedSearch]:
        plan = self.search.prepare(context, places)

        def run() -> RenderedSearch:
            found = plan.run()
            text = displayable(self.render(found))
            if len(text) <= self.max_chars:
                return RenderedSearch(found, text, None)
            return RenderedSearch(found, text, context.workspace.save(f"search-{token_hex(4)}.txt", text.encode()))

        return Plan(plan.effects, run)


class SelectMatches(NamedTuple):
    """Search with limits that count matches rather than lines of output."""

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


def _first_lines(walk: Walk, query: SearchQuery, order: Order, limit: int) -> tuple[dict[str, list[Line]], bool]:
    """Give the first lines by their files' paths, and say whether there are more."""
    files: list[tuple[str, list[Line]]] = []
    count = 0

    def wanted(path: str) -> bool:
        # Sorting would hold ripgrep to one thread. Instead, files that sort after enough others are passed over.
        return (count <= limit or by_path(path) < by_path(files[-1][0])) and walk.scope.wanted(path)

    with closing(walk.engine.lines(walk.scope._replace(wanted=wanted), query)) as found:
        for path, lines in found:
            insort(files, (path, lines), key=lambda file: by_path(file[0]))
            count += len(lines)
            while count - len(files[-1][1]) > limit:
                count -= len(files.pop()[1])
            if count > limit and order == "any":
                break
    if count > limit:
        del files[-1][1][limit - count :]
    return {path: lines for path, lines in files if lines}, count > limit


def _anchors(context: Context, path: str, lines: Sequence[Line]) -> list[str]:
    # Lines that are far apart go into separate batches, since all between a batch's lines is held in memory.
    batches = groupby((line.number for line in lines), lambda number: number // _ANCHOR_WINDOW_LINES)
    anchors: list[str] = []
    try:
        with context.workspace.backend.open(path) as source:
            version = context.workspace.version_of(source)
            for _, numbers in batches:
                anchors += show_anchors(context, path, source, version, list(numbers))
    except (Failure, OSError):
        return []
    return anchors if len(anchors) == len(lines) else []
