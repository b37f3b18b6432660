"""Create a file, or replace the whole of one."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.backend.files import Change
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target
from toolkind.workspace.preview import text_of

Texts = Callable[[], tuple[str, str] | None]
"""Gives a file's text before and after a change, or None if the model may not read that file."""


def texts_of(context: Context, place: Place, changes: Sequence[Change]) -> Texts:
    def texts() -> tuple[str, str] | None:
        visible = context.visibility()
        if not changes or (visible and not (visible(place.path) and visible(place.real))):
            return None
        encoding = context.workspace.encoding
        return text_of(changes[0].old, encoding) or "", text_of(changes[0].new, encoding) or ""

    return texts


class Written(NamedTuple):
    """The outcome of `WriteFile`."""

    place: Place
    """The file that was written."""
    created: bool
    """Whether the file is new."""
    texts: Texts = lambda: None
    """Gives the file's text before and after."""


class WriteFile(NamedTuple):
    """Make a file, or replace the whole of one that the model has seen."""

    path: str
    """The path as the model wrote it."""
    text: str
    """The file's new content."""

    def targets(self) -> Sequence[Target]:
        """Name the file to write."""
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Written]:
        """Work out the file's new bytes."""
        (place,) = places
        draft = Draft(context.workspace, self)
        with blame(place, context.workspace, context.visibility):
            created = draft.write(place, self.text)
        changes = draft.changes()
        texts = texts_of(context, place, changes) if changes else lambda: (self.text, self.text)
        return Plan(Effects(changes), lambda: Written(place, created, texts))
