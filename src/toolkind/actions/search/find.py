"""Find files by name."""

import re
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.scope import Filters, Order, Walk
from toolkind.backend.search.base import Scope, Stream
from toolkind.backend.search.globs import file_test
from toolkind.errors import Failure
from toolkind.workspace.paths import Place, Target

_LEADING_FOLDERS = re.compile(r"(?=/|~/|(?:\./)*\.\./)(?:[^*?\[{\\]*/)")
_LETTER = re.compile(r"\\.|\[.[^\]]*\]|([A-Za-z])")
"""A letter that is neither escaped nor inside a class."""
_MAX_COUNTING_SECONDS = 1


class Paths(NamedTuple):
    """What a `FindFiles` found."""

    paths: list[str]
    """The absolute paths."""
    names: list[str]
    """The same paths, relative to the workspace where they lie inside."""
    total: int
    """How many files were met. The order `any` stops counting just past the limit."""
    remark: str
    """A note for the model on what was passed over, to put after the result."""
    folder: str
    """The folder that was searched."""
    ignored: int
    """How many more the ignore files hid, if they were counted."""


class FindFiles(NamedTuple):
    """Find the files whose paths fit a glob."""

    pattern: str
    """The glob, in ripgrep's syntax."""
    path: str
    """The folder to search."""
    limit: int
    """The most paths to give."""
    order: Order = "any"
    """The order of the paths."""
    hidden: bool = False
    """Whether names that begin with a dot are visited."""
    ignored: bool = False
    """Whether what ignore files name is visited."""
    from_shell: bool = False
    """Whether names start at the shell's directory."""
    ignore_case: bool = False
    """Whether letter case plays no part."""
    excluded: tuple[str, ...] = ()
    """Further globs, each with a leading `!`."""
    obeys_ignores: bool = False
    """Whether the ignore files overrule the glob, and what they hide is counted. Otherwise the glob overrules them."""

    def _split(self) -> tuple[str, str]:
        """Give the folder and the glob. An absolute or upward glob names a folder, which must be guarded."""
        pattern = self.pattern.strip()
        if not pattern.strip("!"):
            raise Failure("bad_pattern", "The pattern is empty.", "Use * for all files.")
        leading = _LEADING_FOLDERS.match(pattern)
        if leading is None:
            return self.path, pattern
        folder = f"{self.path or '.'}/{leading[0]}" if pattern[0] == "." else leading[0]
        return folder, "/" + pattern[leading.end() :]

    def targets(self) -> Sequence[Target]:
        """Name the folder to search."""
        return [Target(self._split()[0], "read")]

    def _filters(self) -> Filters:
        glob = self._split()[1]
        if self.ignore_case:
            glob = _LETTER.sub(lambda found: f"[{found[1]}{found[1].swapcase()}]" if found[1] else found[0], glob)
        return Filters((glob, *self.excluded), hidden=self.hidden, ignored=self.ignored)

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Paths]:
        """Plan the search."""

        def run() -> Paths:
            walk = Walk(context, places[0], self._filters())
            with closing(self._files(walk, walk.scope)) as found:
                first, total = walk.first(found, self.order, self.limit)
            paths = list(map(walk.absolute, first))
            start = context.commands.directory() if self.from_shell else None
            names = [context.workspace.paths.name(path, start) for path in paths]
            ignored = max(self._count_with_ignored(walk) - total, 0) if self.obeys_ignores else 0
            return Paths(paths, names, total, walk.remark(), places[0].path, ignored)

        return Plan(Effects(), run)

    def _files(self, walk: Walk, scope: Scope) -> Stream[str]:
        # An engine lets a glob overrule the ignore files, so to obey them it walks without the glob.
        engine_scope = scope._replace(globs=[*self.excluded, "!.git"]) if self.obeys_ignores else scope
        with closing(walk.engine.files(engine_scope)) as found:
            yield from filter(file_test(scope.globs, hidden=self.hidden), found) if self.obeys_ignores else found

    def _count_with_ignored(self, walk: Walk) -> int:
        """The count is only a hint, so it is given up as 0 where the ignored folders are huge."""
        deadline = time.monotonic() + _MAX_COUNTING_SECONDS
        scope = walk.scope._replace(ignored=True, deadline=deadline, on_unreadable=lambda _: None)
        with suppress(Failure):
            return sum(1 for _ in self._files(walk, scope))
        return 0
