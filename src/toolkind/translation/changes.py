"""The calls that make a recorded change to files again. Each edit is first tried on the recorded text."""

import posixpath
import shlex
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from toolkind.actions.edit import ReplaceText, WriteFile
from toolkind.actions.edit_lines import EditLines
from toolkind.actions.patch import ApplyPatch
from toolkind.actions.run_command import RunCommand
from toolkind.backend.files import Change, File
from toolkind.errors import Failure
from toolkind.patch import DeleteFile, Hunk, UpdateFile, apply_hunks
from toolkind.records import CallRecord
from toolkind.text.anchors import Anchors
from toolkind.text.diff import differences
from toolkind.text.encoding import DecodedFile, displayable
from toolkind.text.env_files import is_env_file
from toolkind.text.line_edits import TOP, LineEdit
from toolkind.text.lines import Lines, flatten, join_lines, split_lines
from toolkind.text.replace import replace
from toolkind.tools.toolbox import Toolbox
from toolkind.translation.equivalents import removal, shell_path, variants
from toolkind.translation.speller import NewCall, Speller, all_or_none
from toolkind.workspace.paths import Place

_USUAL_CONTEXT = 3
_MANY_EDITS = 8

Trial = Iterator[tuple[Any, str]]
"""Actions, each with the file's text after it."""


class Replayer:
    def __init__(self, toolbox: Toolbox, speller: Speller) -> None:
        self._policy = toolbox.policy
        self._secrets = toolbox.context.secrets
        self._workspace = toolbox.context.workspace
        self._spell = speller.first
        # Each way to edit has the numbers of context lines to try. A patch has fewer than usual only as a last resort.
        ways = (
            (ApplyPatch([DeleteFile("a")]), _as_patch, (_USUAL_CONTEXT, 12, 50, 0)),
            (ReplaceText("a", "b", "c"), _as_replacements, (0, 1, _USUAL_CONTEXT, 12, 50)),
            (EditLines("a", [LineEdit(TOP, "b", True)]), _as_line_edits, (0, 1, _USUAL_CONTEXT)),
        )
        self._ways = [(way, contexts) for sample, way, contexts in ways if self._spell([sample])]
        """Only the ways whose sample a tool can spell are worked out."""

    def calls(self, action: Any, changes: Sequence[Change], max_whole_bytes: int) -> list[NewCall]:
        """Give the calls that make the action's changes, or none unless there is a call for every step.

        No file above `max_whole_bytes` is written out by a command, so that a small edit does not swell the history.
        """
        if not all(map(self._may_quote, changes)):
            return []
        steps, by_name = [], {change.name: change for change in changes}
        for source, destination in self._moves(action):
            gone, made = by_name.get(source), by_name.get(destination)
            if gone and made and gone.old and not gone.old.is_link and not gone.new and not made.old:
                line = f"{_make_folder(destination)}mv {shell_path(source)} {shell_path(destination)}"
                steps.append(self._spell([RunCommand(line, label="Move a file")]))
                del by_name[source]
                by_name[destination] = made._replace(old=gone.old)
        # Deletions come first, since a new file may take the name of a folder.
        for change in sorted(by_name.values(), key=lambda change: change.new is not None):
            if change.before != change.after:
                steps.append(self._redo(change, max_whole_bytes))
        return all_or_none(steps)

    def _may_quote(self, change: Change) -> bool:
        """A rewritten edit shows lines around the change, which the model may never have been allowed to see."""
        holds_secret = self._secrets.is_in(change.old) or self._secrets.is_in(change.new)
        if holds_secret or is_env_file(posixpath.basename(change.path)):
            return False
        try:
            unquotable = self._policy.guard([Place(change.name, change.path, change.path, "write")])
        except Failure:
            return False
        is_visible = self._policy.visibility(unquotable)
        return is_visible is None or is_visible(change.path)

    def _moves(self, action: Any) -> Iterator[tuple[str, str]]:
        def name(path: str) -> str:
            return self._workspace.paths.name(posixpath.normpath(posixpath.join(self._workspace.root, path)))

        for section in action.sections if isinstance(action, ApplyPatch) else ():
            if isinstance(section, UpdateFile) and section.move_to:
                yield name(section.path), name(section.move_to)

    def _redo(self, change: Change, max_whole_bytes: int) -> list[NewCall]:
        """Give the most natural calls that make one file's change. A command is the last resort."""
        old, new, path = change.old, change.new, change.name
        record = CallRecord(changes=(change,))
        if new is None:
            return self._spell([ApplyPatch([DeleteFile(path)])], record) or self._spell([removal(path)])
        if new.is_link or (old and old.is_link) or (not old and new.mode is not None):
            return []  # No tool that writes text makes a link, or a new file with a mode.
        calls: list[NewCall] = []
        with suppress(Failure):  # The file may be binary.
            before = DecodedFile.open(change.before or b"", self._workspace.encoding)
            text = DecodedFile.open(new.data, self._workspace.encoding).text
            if before.text:
                calls = self._edits(change, before, text)
            elif not before.data and before.rewritten(text) == new.data:
                calls = self._spell(variants(WriteFile(path, text)), record)
        if calls or len(new.data) > max_whole_bytes:
            return calls
        text = new.data.decode(errors="surrogateescape")
        line = f"{_make_folder(path)}printf %s {shlex.quote(text)} > {shell_path(path)}"
        return self._spell([RunCommand(line, label="Write a file")]) if displayable(text) is text else []

    def _edits(self, change: Change, before: DecodedFile, text: str) -> list[NewCall]:
        for way, contexts in self._ways:
            for context in contexts:
                with suppress(Failure):
                    if calls := self._checked(way(change.name, before, text, context), before, change):
                        return calls
        return []

    def _checked(self, trial: Trial, before: DecodedFile, change: Change) -> list[NewCall]:
        """Give the calls for the trial's actions if they end with the recorded bytes, and else none."""
        steps, old = [], change.old
        for action, text in trial:
            data = before.edited(text)
            new = change.new if data == change.after else File(data)
            steps.append(self._spell([action], CallRecord(changes=(Change(change.path, change.name, old, new),))))
            old = new
        return all_or_none(steps) if old is change.new else []


def _make_folder(path: str) -> str:
    folder = posixpath.dirname(path)
    return f"mkdir -p {shell_path(folder)} && " if folder else ""


def _as_patch(path: str, before: DecodedFile, text: str, context: int) -> Trial:
    old = split_lines(before.text)
    hunks = [Hunk(lines) for _, lines in differences(old, split_lines(text), context)]
    # Lines that repeat up to the end of the file fit in several places, unless the hunk is tied to that end.
    if hunks and context > _USUAL_CONTEXT and old[-len(hunks[-1].change.old) :] == hunks[-1].change.old:
        hunks[-1] = hunks[-1]._replace(at_end=True)
    yield ApplyPatch([UpdateFile(path, None, tuple(hunks))]), apply_hunks(before.text, hunks).text


def _as_replacements(path: str, before: DecodedFile, text: str, context: int) -> Trial:
    current = before.text
    runs = differences(flatten(current).split("\n"), flatten(text).split("\n"), context)
    if len(runs) > _MANY_EDITS and context < _USUAL_CONTEXT:  # More context joins close neighbours.
        return
    for _, lines in runs:
        old, new = "\n".join(lines.old), "\n".join(lines.new)
        if not old.strip():
            return
        current = replace(current, old, new).text
        yield ReplaceText(path, old, new), current


def _as_line_edits(path: str, before: DecodedFile, text: str, context: int) -> Trial:
    lines = Lines(before.text)
    anchors = Anchors(lines, utf8_bom=before.data.startswith(BOM_UTF8))
    edits, spans = [], []
    for start, difference in differences(split_lines(before.text), split_lines(text), context):
        end, new = start + len(difference.old), difference.new
        content = join_lines(new) if new and not new[-1] else "\n".join(new)
        if start == end:
            edits.append(LineEdit(anchors.of(start) if start else TOP, content, inserts=True))
        else:
            last = anchors.of(end) if end > start + 1 else None
            edits.append(LineEdit(anchors.of(start + 1), content, end_anchor=last))
        spans.append((start, end, new))
    yield EditLines(path, edits), lines.replaced(spans)
