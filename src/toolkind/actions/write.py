"""Create a file, or replace the whole of one."""

from collections.abc import Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target


class Written(NamedTuple):
    place: Place
    created: bool


class WriteFile(NamedTuple):
    path: str
    text: str

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Written]:
        (place,) = places
        draft = Draft(context.workspace)
        with blame(place, context.workspace, context.visibility):
            created = draft.write(place, self.text)
        return Plan(Effects(draft.changes()), lambda: Written(place, created))
