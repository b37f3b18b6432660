"""Change lines that are named by their anchors, and show the result with new ones."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.actions.edit import Written
from toolkind.text.anchors import Anchors
from toolkind.text.data_uris import refuse_pasted_mark
from toolkind.text.diff import Span
from toolkind.text.encoding import decode
from toolkind.text.line_edits import LineEdit, Locator, refuse_pasted_anchors
from toolkind.text.lines import Lines
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target

_CONTEXT = 3
_MAX_UNBROKEN = 80
_SHOWN_AFTER_REWRITE = 6


class LinesEdited(NamedTuple):
    anchors: Anchors
    """The anchors of the new file."""
    shown: Sequence[range]
    """The line numbers to show."""
    spans: Sequence[Span] = ()
    is_broken_up: bool = False
    """Whether the changes lie too far apart to be shown as one run."""


class LinesRewritten(NamedTuple):
    written: Written
    top: LinesEdited


class EditLines(NamedTuple):
    path: str
    edits: Sequence[LineEdit]

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "write"), Target(self.path, "read")]  # The outcome shows the file.

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[LinesEdited]:
        place = places[0]
        draft = Draft(context.workspace, self)
        with blame(place, context.workspace, context.visibility):
            new_text = "\n".join(edit.text for edit in self.edits)
            undecoded = draft.open_undecoded(place) if new_text.isascii() else None
            document = undecoded or draft.open(place)
            lines = Lines(document.text, undecoded=bool(undecoded))
            refuse_pasted_anchors(new_text, lambda: draft.open(place).text)
            refuse_pasted_mark(new_text, document.text)
            shown = context.anchors.of(place.real)
            # A search shows anchors, though it is no read.
            known = {context.workspace.seen.get(place.real), shown.version}
            changed = bool(known - {None, draft.version(place)})
            placed = Locator(_anchors(lines, document.data), shown, changed=changed).place_all(self.edits)
            for start, stop, new in placed:
                draft.check_content(lines.flat[lines.offset(start) : lines.offset(stop)], "\n".join(new))
            text = lines.replaced(placed)
            draft.edit(place, document, text)
        spans = [Span(start, stop, len(new)) for start, stop, new in placed]

        def run() -> LinesEdited:
            anchors = _anchors(lines.after(text, spans[0].start), document.data)
            windows = _windows(spans, anchors.last)
            whole = range(windows[0].start, windows[-1].stop)
            is_broken_up = len(whole) > _MAX_UNBROKEN
            return _shown(
                context, place, LinesEdited(anchors, windows if is_broken_up else [whole], spans, is_broken_up)
            )

        return Plan(Effects(draft.changes(spans)), run)


class RewriteLines(NamedTuple):
    """Write a whole file, for a model that sees lines behind anchors."""

    path: str
    text: str

    def targets(self) -> Sequence[Target]:
        return [Target(self.path, "write")]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[LinesRewritten]:
        (place,) = places
        draft, encoding = Draft(context.workspace, self), context.workspace.encoding
        with blame(place, context.workspace, context.visibility):
            old = draft.get(place)
            refuse_pasted_anchors(self.text, lambda: decode(old.data, encoding) if old else "")
            created = draft.write(place, self.text)
        new = draft.get(place)

        def run() -> LinesRewritten:
            anchors = _anchors(Lines(self.text.removeprefix("\ufeff")), new.data if new else b"")
            top = range(1, min(anchors.last, _SHOWN_AFTER_REWRITE) + 1)
            return LinesRewritten(Written(place, created), _shown(context, place, LinesEdited(anchors, [top])))

        return Plan(Effects(draft.changes()), run)


def _anchors(lines: Lines, data: bytes) -> Anchors:
    return Anchors(lines, utf8_bom=data.startswith(BOM_UTF8))


def _shown(context: Context, place: Place, edited: LinesEdited) -> LinesEdited:
    context.anchors.note(place.real, edited.anchors, (number for window in edited.shown for number in window))
    return edited


def _windows(spans: Sequence[Span], last: int) -> list[range]:
    """The new lines of each change with some around them, merged where they touch."""
    windows: list[range] = []
    shift = 0
    for span in spans:
        top = span.start + shift
        first, stop = max(top + 1 - _CONTEXT, 1), min(top + span.added + _CONTEXT, last) + 1
        if windows and first <= windows[-1].stop:
            first = windows.pop().start
        windows.append(range(first, stop))
        shift += span.growth
    return windows
