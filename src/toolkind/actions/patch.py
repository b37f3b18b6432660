"""Apply a patch to any number of files, all or nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.patch import AddFile, DeleteFile, Section, UpdateFile, apply_hunks, parse
from toolkind.patch.apply import apply_at_once
from toolkind.text.change import ADDED
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target

if TYPE_CHECKING:
    from toolkind.actions.context import Context, Visible
    from toolkind.workspace.workspace import Workspace

_MANY_SECTIONS = 20
_OVERWRITE_ADVICE = "Change it with Update File. If all of it is to go, say so by a Delete File before the Add File."


class PatchedFile(NamedTuple):
    """One file that a patch has changed."""

    status: Literal["A", "M", "D"]
    """Whether the file was added, modified or deleted."""
    given: str
    """The path as the patch spells it. A move gives its destination."""
    name: str
    """The path relative to the workspace."""


class Patched(NamedTuple):
    """The outcome of `ApplyPatch`."""

    files: tuple[PatchedFile, ...]
    """The files in the patch's order."""

    def summary(self) -> str:
        """Codex's report, which its tool, its shell and the `apply_patch` command all give."""
        files = sorted(self.files, key=lambda file: "AMD".index(file.status))
        return "Success. Updated the following files:\n" + "".join(f"{file.status} {file.given}\n" for file in files)


class ApplyPatch(NamedTuple):
    """Apply a patch in Codex's language, wholly or not at all."""

    sections: Sequence[Section]
    """Each adds, deletes or updates one file."""
    folder: str = ""
    """Where relative paths start, if not at the workspace's root."""

    @classmethod
    def parse(cls, text: str, folder: str = "") -> ApplyPatch:
        """Make the action from a patch's `text`, whose relative paths start at `folder`."""
        return cls(parse(text), folder)

    def targets(self) -> Sequence[Target]:
        """Name every path of the patch."""
        return [target for section in self.sections for target in self._targets_of(section)]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Patched]:
        """Work out each file's new content."""
        return plan_patch(self, context.workspace, places, context.visibility)

    def _targets_of(self, section: Section) -> list[Target]:
        path = self._from_folder(section.path)
        if isinstance(section, DeleteFile):
            return [Target(path, "write", follow=False)]
        if isinstance(section, AddFile) or section.move_to is None:
            return [Target(path, "write")]
        return [
            *([Target(path, "write")] if section.hunks else []),
            # Otherwise a file that may not be read could be given a name that may.
            Target(path, "read", follow=False),
            Target(path, "write", follow=False),
            Target(self._from_folder(section.move_to), "write", follow=False),
        ]

    def _from_folder(self, path: str) -> str:
        return f"{self.folder}/{path}" if self.folder and not path.startswith("/") else path


def plan_patch(
    action: ApplyPatch,
    workspace: Workspace,
    places: Sequence[Place],
    visibility: Callable[[], Visible | None] = lambda: None,
) -> Plan[Patched]:
    """Work out a patch without a session, as the `apply_patch` command must."""
    draft = Draft(workspace, action)
    remaining = iter(places)
    steps = [(section, [next(remaining) for _ in action._targets_of(section)]) for section in action.sections]
    files: list[PatchedFile] = []
    notes: list[str] = []
    for _, group in groupby(steps, key=lambda step: step[1]):
        sections, own = zip(*group, strict=True)
        with blame(own[0][0], workspace, visibility):
            notes += _apply_all(sections, draft, own[0])
        name = workspace.paths.name(own[0][-1].path)
        files += (_patched_file(section, name) for section in sections)
    return Plan(Effects(draft.changes()), lambda: Patched(tuple(dict.fromkeys(files))), tuple(notes))


def _patched_file(section: Section, name: str) -> PatchedFile:
    if isinstance(section, UpdateFile):
        return PatchedFile("M", section.move_to or section.path, name)
    return PatchedFile("A" if isinstance(section, AddFile) else "D", section.path, name)


def _apply_all(sections: Sequence[Section], draft: Draft, places: Sequence[Place]) -> list[str]:
    """Apply consecutive sections for the same places, and give the notes for the model."""
    updates = [section for section in sections if isinstance(section, UpdateFile) and section.move_to is None]
    # Each section scans and copies the whole file, so many are better applied in one pass.
    if len(updates) == len(sections) >= _MANY_SECTIONS:
        document = draft.open(places[0])
        if edited := apply_at_once(document.text, updates):
            draft.edit(places[0], document, edited.text)
            for section in updates:
                _check_content(section, draft)
            return []
    return [f"{section.path}: {note}" for section in sections for note in _apply(section, draft, places)]


def _apply(section: Section, draft: Draft, places: Sequence[Place]) -> tuple[str, ...]:
    if isinstance(section, UpdateFile):
        return _update(section, draft, places)
    if isinstance(section, AddFile):
        draft.write(places[0], section.text, _OVERWRITE_ADVICE)
    else:
        draft.delete(places[0])
    return ()


def _update(section: UpdateFile, draft: Draft, places: Sequence[Place]) -> tuple[str, ...]:
    place, hunks = places[0], section.hunks
    if section.move_to is not None:
        source, destination = places[-2:]
        # As in Codex, a link that is both moved and changed becomes a file, and its old target is left alone.
        draft.move(source, destination, content=place if hunks else source)
        place = place if source.real == destination.real else destination
    if not hunks:
        return ()
    is_ascii = all(hunk.is_ascii for hunk in hunks)
    edited = draft.change(place, lambda text, raw: apply_hunks(text, hunks, undecoded=raw), is_ascii=is_ascii)
    _check_content(section, draft)
    return edited.notes


def _check_content(section: UpdateFile, draft: Draft) -> None:
    for change in (hunk.change for hunk in section.hunks):
        added = [line for tag, line in change.rows() if tag == ADDED]
        draft.check_content("\n".join(change.old), "\n".join(change.new), "\n".join(added))
