"""Insert lines after a line that is given by its number."""

from collections.abc import Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.text.lines import Lines, split_lines
from toolkind.text.window import count_lines
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target


class InsertLines(NamedTuple):
    path: str
    after: int
    """The number of the line above the new ones, or 0 for the top."""
    text: str

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Place]:
        (place,) = places
        workspace = context.workspace
        draft = Draft(workspace, self)
        with blame(place, workspace, context.visibility):
            document = draft.open(place)
            # No quoted text would show that the number now means another line.
            if self.after and workspace.seen.get(place.real) not in (None, draft.version(place)):
                problem = "The file has changed since you last read it, so its lines may have other numbers."
                raise Failure("stale", problem, "Read it with {read} first.")
            total = count_lines(iter([document.text]))
            if self.after > total:
                raise Failure("bad_arguments", f"There is no line {self.after}: the file has {total} lines.")
            draft.check_content("", self.text)
            lines = split_lines(self.text) or [""]
            draft.edit(place, document, Lines(document.text).replaced([(self.after, self.after, lines)]))
        return Plan(Effects(draft.changes()), lambda: place)
