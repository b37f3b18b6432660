"""Find files by name."""

import re
from collections.abc import Sequence
from contextlib import closing
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.context import Context
from toolkind.actions.search.scope import Filters, Order, Walk
from toolkind.errors import Failure
from toolkind.workspace.paths import Place, Target

_LEADING_FOLDERS = re.compile(r"(?=/|~/|(?:\./)*\.\./)(?:[^*?\[{\\]*/)")


class Paths(NamedTuple):
    paths: list[str]
    """Absolute."""
    names: list[str]
    """The same, relative to the workspace where they lie inside."""
    total: int
    """In any order, counting stops just past the limit."""
    remark: str


class FindFiles(NamedTuple):
    pattern: str
    path: str
    limit: int
    order: Order = "any"
    hidden: bool = False
    ignored: bool = False
    from_shell: bool = False
    """Whether names start at the shell's directory."""

    def _split(self) -> tuple[str, str]:
        """The folder and the glob. One that is absolute or leads upwards names a folder, which must be guarded."""
        pattern = self.pattern.strip()
        if not pattern.strip("!"):
            raise Failure("bad_pattern", "The pattern is empty.", "Use * for all files.")
        leading = _LEADING_FOLDERS.match(pattern)
        if leading is None:
            return self.path, pattern
        folder = f"{self.path or '.'}/{leading[0]}" if pattern[0] == "." else leading[0]
        return folder, "/" + pattern[leading.end() :]

    def targets(self) -> Sequence[Target]:
        return [Target(self._split()[0], "read")]

    def _filters(self) -> Filters:
        return Filters((self._split()[1],), hidden=self.hidden, ignored=self.ignored)

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Paths]:
        def run() -> Paths:
            walk = Walk(context, places[0], self._filters())
            with closing(walk.engine.files(walk.scope)) as found:
                first, total = walk.first(found, self.order, self.limit)
            paths = list(map(walk.absolute, first))
            start = context.commands.directory() if self.from_shell else None
            return Paths(paths, [context.workspace.paths.name(path, start) for path in paths], total, walk.remark())

        return Plan(Effects(), run)
