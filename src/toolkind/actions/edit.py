"""Change the text of one file: write all of it, replace a quoted part, or insert lines at a number."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.errors import Failure
from toolkind.text.lines import Lines, flatten, split_lines
from toolkind.text.replace import Edited, replace
from toolkind.text.window import count_lines
from toolkind.workspace.draft import Draft, check_size
from toolkind.workspace.paths import Place, Target
from toolkind.workspace.preview import utf8_of

Texts = Callable[[], tuple[bytes, bytes] | None]
"""Gives a file's text before and after a change, in UTF-8, or None if the model may not read that file."""


def _texts(context: Context, place: Place, draft: Draft) -> tuple[bytes, bytes] | None:
    visible, encoding = context.visibility(), context.workspace.encoding
    if visible and not (visible(place.path) and visible(place.real)):
        return None
    return utf8_of(draft.original(place), encoding) or b"", utf8_of(draft.get(place), encoding) or b""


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
        texts = partial(_texts, context, place, draft)
        return Plan(Effects(draft.changes()), lambda: Written(place, created, texts))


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
    """Whether every occurrence is replaced. Otherwise there must be only one."""

    def targets(self) -> Sequence[Target]:
        """Name the file to change."""
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Replaced]:
        """Work out the file's new content."""
        (place,) = places
        draft = Draft(context.workspace, self)
        with blame(place, context.workspace, context.visibility):
            count, notes = self._substitute(draft, place) if self.old else self._fill(draft, place)
        texts = partial(_texts, context, place, draft)
        return Plan(Effects(draft.changes()), lambda: Replaced(place, count, texts), notes)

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


class InsertLines(NamedTuple):
    """Insert lines after a line that is given by its number."""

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
