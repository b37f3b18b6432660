"""Actions that make a recorded change to files again. Each edit is tried on the recorded text before it is offered."""

import posixpath
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from toolkind.actions.edit_lines import EditLines
from toolkind.actions.patch import ApplyPatch
from toolkind.actions.replace import ReplaceText
from toolkind.actions.run_command import RunCommand
from toolkind.actions.write import WriteFile
from toolkind.backend.files import Change, File
from toolkind.errors import Failure
from toolkind.patch import AddFile, DeleteFile, Hunk, UpdateFile, apply_hunks
from toolkind.text.anchors import Anchors
from toolkind.text.change import ADDED, KEPT, REMOVED, LineChange
from toolkind.text.diff import changed_spans
from toolkind.text.encoding import DecodedFile, displayable
from toolkind.text.line_edits import TOP, LineEdit
from toolkind.text.lines import Lines, flatten, join_lines, split_lines
from toolkind.text.replace import replace
from toolkind.translation.equivalents import removal, shell_path

_USUAL_CONTEXT = 3
_MANY_EDITS = 8

SAMPLE_EDITS = ApplyPatch([DeleteFile("a")]), ReplaceText("a", "b", "c"), EditLines("a", [LineEdit(TOP, "b", True)])
"""Spelling these shows which types of edit a namespace has."""


class Move(NamedTuple):
    source: str
    destination: str


class Redo(NamedTuple):
    """An action, and the change that it makes to a file's text."""

    action: Any
    change: Change | None = None


Options = Iterator[list[Redo]]
"""The ways to take one step, the most natural first. Each is a series of actions."""


class Replayer(NamedTuple):
    spellable: Sequence[type]
    """The types of action that the new tools can express. Others are not worked out."""
    encoding: str
    max_whole_bytes: int
    """The largest file that may be written out whole, so that a small edit does not swell the history."""

    def steps(self, changes: Sequence[Change], moves: Sequence[Move]) -> Iterator[Options]:
        """Yield the options for each step. Deletions come first, since a new file may take the name of a folder."""
        by_name = {change.name: change for change in changes}
        for source, destination in moves:
            gone, made = by_name.get(source), by_name.get(destination)
            if gone and made and gone.old and not gone.old.is_link and not gone.new and not made.old:
                line = f"{_make_folder(destination)}mv {shell_path(source)} {shell_path(destination)}"
                yield iter([[Redo(RunCommand(line, label="Move a file"))]])
                del by_name[source]
                by_name[destination] = made._replace(old=gone.old)
        for change in sorted(by_name.values(), key=lambda change: change.new is not None):
            if change.before != change.after:
                yield self._options(change)

    def _options(self, change: Change) -> Options:
        old, new, path = change.old, change.new, change.name
        if new is None:
            yield [Redo(ApplyPatch([DeleteFile(path)]), change)]
            yield [Redo(removal(path))]
            return
        if new.is_link or (old and old.is_link) or (not old and new.mode is not None):
            return  # No tool that writes text makes a link, or a new file with a mode.
        with suppress(Failure):  # The file may be binary.
            before = DecodedFile.open(change.before or b"", self.encoding)
            text = DecodedFile.open(new.data, self.encoding).text
            if before.text:
                yield from self._edits(change, before, text)
            elif not before.data and before.rewritten(text) == new.data:
                yield [Redo(WriteFile(path, text), change)]
                yield [Redo(ApplyPatch([AddFile(path, text)]), change)]
        text = new.data.decode(errors="surrogateescape")
        if len(new.data) <= self.max_whole_bytes and displayable(text) is text:
            line = f"{_make_folder(path)}printf %s {shlex.quote(text)} > {shell_path(path)}"
            yield [Redo(RunCommand(line, label="Write a file"))]

    def _edits(self, change: Change, before: DecodedFile, text: str) -> Options:
        # Each way has the numbers of context lines to try. A patch has fewer than usual only as a last resort.
        ways = {
            ApplyPatch: (_as_patch, (_USUAL_CONTEXT, 12, 50, 0)),
            ReplaceText: (_as_replacements, (0, 1, _USUAL_CONTEXT, 12, 50)),
            EditLines: (_as_line_edits, (0, 1, _USUAL_CONTEXT)),
        }
        for way, contexts in (ways[kind] for kind in self.spellable):
            for context in contexts:
                with suppress(Failure):
                    if redos := _checked(way(change.name, before, text, context), before, change):
                        yield redos


def _make_folder(path: str) -> str:
    folder = posixpath.dirname(path)
    return f"mkdir -p {shell_path(folder)} && " if folder else ""


Trial = Iterator[tuple[Any, str]]
"""Actions, each with the file's text after it."""


def _checked(trial: Trial, before: DecodedFile, change: Change) -> list[Redo]:
    """The trial's actions if they end with the recorded bytes, and else none."""
    redos, old = [], change.old
    for action, text in trial:
        new = File(before.edited(text))
        redos.append(Redo(action, Change(change.path, change.name, old, new)))
        old = new
    if not redos or old is None or old.data != change.after:
        return []
    return redos if len(redos) > 1 else [redos[0]._replace(change=change)]


def _as_patch(path: str, before: DecodedFile, text: str, context: int) -> Trial:
    old = split_lines(before.text)
    hunks = [Hunk(lines) for _, lines in _differences(old, split_lines(text), context)]
    # Lines that repeat up to the end of the file fit in several places, unless the hunk is tied to that end.
    if hunks and context > _USUAL_CONTEXT and old[-len(hunks[-1].change.old) :] == hunks[-1].change.old:
        hunks[-1] = hunks[-1]._replace(at_end=True)
    yield ApplyPatch([UpdateFile(path, None, tuple(hunks))]), apply_hunks(before.text, hunks).text


def _as_replacements(path: str, before: DecodedFile, text: str, context: int) -> Trial:
    current = before.text
    differences = _differences(flatten(current).split("\n"), flatten(text).split("\n"), context)
    if len(differences) > _MANY_EDITS and context < _USUAL_CONTEXT:  # More context joins close neighbours.
        return
    for _, lines in differences:
        old, new = "\n".join(lines.old), "\n".join(lines.new)
        if not old.strip():
            return
        current = replace(current, old, new).text
        yield ReplaceText(path, old, new), current


def _as_line_edits(path: str, before: DecodedFile, text: str, context: int) -> Trial:
    lines = Lines(before.text)
    anchors = Anchors(lines, utf8_bom=before.data.startswith(BOM_UTF8))
    edits, spans = [], []
    for start, difference in _differences(split_lines(before.text), split_lines(text), context):
        end, new = start + len(difference.old), difference.new
        content = join_lines(new) if new and not new[-1] else "\n".join(new)
        if start == end:
            edits.append(LineEdit(anchors.of(start) if start else TOP, content, inserts=True))
        else:
            last = anchors.of(end) if end > start + 1 else None
            edits.append(LineEdit(anchors.of(start + 1), content, end_anchor=last))
        spans.append((start, end, new))
    yield EditLines(path, edits), lines.replaced(spans)


def _differences(old: list[str], new: list[str], context: int) -> list[tuple[int, LineChange]]:
    """The runs of changed lines with their context, each with the index at which it starts. Runs that meet are one."""
    runs: list[tuple[int, list[tuple[str, str]]]] = []
    spans, shift, done = changed_spans(old, new), 0, 0
    for (start, end, added), following in zip(spans, [*spans[1:], None], strict=False):
        if not runs or start - context > done:
            done = max(start - context, 0)
            runs.append((done, []))
        rows = runs[-1][1]
        rows += [(KEPT, line) for line in old[done:start]] + [(REMOVED, line) for line in old[start:end]]
        rows += [(ADDED, line) for line in new[start + shift : start + shift + added]]
        shift += added - (end - start)
        done = min(end + context, following.start if following else len(old))
        rows += [(KEPT, line) for line in old[end:done]]
    return [(start, LineChange("".join(tag for tag, _ in rows), [line for _, line in rows])) for start, rows in runs]
