"""Replace quoted text in a file."""

from collections.abc import Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.actions.write import Texts, texts_of
from toolkind.errors import Failure
from toolkind.text.lines import flatten
from toolkind.text.replace import Edited, replace
from toolkind.workspace.draft import Draft, check_size
from toolkind.workspace.paths import Place, Target


class Replaced(NamedTuple):
    """The outcome of `ReplaceText`."""

    place: Place
    """The file that was changed."""
    places: int
    """The number of places that were changed. It is 0 when empty old text filled a new or empty file."""
    texts: Texts
    """Gives the file's text before and after."""


class ReplaceText(NamedTuple):
    """Replace a text in a file. A text that fits nowhere exactly is matched loosely, if it has one meaning."""

    path: str
    """The path as the model wrote it."""
    old: str
    """The text to look for. If it is empty, the file must be new or empty."""
    new: str
    """The text that takes its place, literally."""
    everywhere: bool = False
    """If true, every occurrence is replaced. Otherwise there must be only one."""

    def targets(self) -> Sequence[Target]:
        """Name the file to change."""
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Replaced]:
        """Work out the file's new content."""
        (place,) = places
        draft = Draft(context.workspace, self)
        with blame(place, context.workspace, context.visibility):
            count, notes = self._substitute(draft, place) if self.old else self._fill(draft, place)
        changes = draft.changes()
        return Plan(Effects(changes), lambda: Replaced(place, count, texts_of(context, place, changes)), notes)

    def _substitute(self, draft: Draft, place: Place) -> tuple[int, tuple[str, ...]]:
        if self.old == self.new:
            raise Failure("bad_arguments", "The old and the new text are the same.", "Make {new_string} differ.")

        def edit(text: str, undecoded: bool) -> Edited:
            quotes_bom = self.old.startswith("\ufeff") and self.old[1:] and self.old not in text
            old, new = (self.old[1:], self.new.removeprefix("\ufeff")) if quotes_bom else (self.old, self.new)
            if self.everywhere and len(new) > len(old):  # The size is checked before the result is built.
                check_size((len(new) - len(old)) * flatten(text).count(flatten(old)))
            return replace(text, old, new, everywhere=self.everywhere, undecoded=undecoded)

        edited = draft.change(place, edit, is_ascii=self.old.isascii() and self.new.isascii())
        draft.check_content(self.old, self.new)
        return edited.places, edited.notes

    def _fill(self, draft: Draft, place: Place) -> tuple[int, tuple[str, ...]]:
        if draft.get(place) is None:
            draft.write(place, self.new)
            return 0, ()
        document = draft.open(place)
        if document.text:
            raise Failure(
                "exists",
                "Empty old text only fills a new or empty file, and this one has content.",
                "To add text, quote the line next to it in {old_string} and repeat that line in {new_string}.",
            )
        draft.check_content("", self.new)
        draft.edit(place, document, self.new)
        return 0, ()
