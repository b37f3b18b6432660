"""Apply a patch to any number of files, all or nothing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

from toolkind.actions.base import Effects, Plan
from toolkind.actions.blame import blame
from toolkind.patch import AddFile, DeleteFile, Section, UpdateFile, apply_hunks, parse
from toolkind.workspace.draft import Draft
from toolkind.workspace.paths import Place, Target

if TYPE_CHECKING:
    from toolkind.actions.context import Context, Visible
    from toolkind.workspace.workspace import Workspace

_OVERWRITE_ADVICE = "Change it with Update File, or put a Delete File section before the Add File to replace it."


class PatchedFile(NamedTuple):
    status: Literal["A", "M", "D"]
    given: str
    """As the patch spells it. For a move, the destination."""
    name: str
    """Relative to the workspace."""


class Patched(NamedTuple):
    files: tuple[PatchedFile, ...]
    """In the patch's order."""

    def summary(self) -> str:
        """Codex's report, which its tool, its shell and the `apply_patch` command all give."""
        files = sorted(self.files, key=lambda file: "AMD".index(file.status))
        return "Success. Updated the following files:\n" + "".join(f"{file.status} {file.given}\n" for file in files)


class ApplyPatch(NamedTuple):
    sections: Sequence[Section]
    folder: str = ""
    """Where relative paths start, if not at the workspace's root."""

    @classmethod
    def parse(cls, text: str, folder: str = "") -> ApplyPatch:
        return cls(parse(text), folder)

    def targets(self) -> Sequence[Target]:
        return [target for section in self.sections for target in self._targets_of(section)]

    def prepare(self, context: Context, places: Sequence[Place]) -> Plan[Patched]:
        return self.plan(context.workspace, places, context.visibility)

    def plan(
        self, workspace: Workspace, places: Sequence[Place], visibility: Callable[[], Visible | None] = lambda: None
    ) -> Plan[Patched]:
        draft = Draft(workspace)
        remaining = iter(places)
        files: list[PatchedFile] = []
        notes: list[str] = []
        for section in self.sections:
            own = [next(remaining) for _ in self._targets_of(section)]
            with blame(own[0], workspace, visibility):
                notes += [f"{section.path}: {note}" for note in _apply(section, draft, own)]
            name = workspace.paths.name(own[-1].path)
            if isinstance(section, UpdateFile):
                files.append(PatchedFile("M", section.move_to or section.path, name))
            else:
                files.append(PatchedFile("A" if isinstance(section, AddFile) else "D", section.path, name))
        return Plan(Effects(draft.changes()), lambda: Patched(tuple(dict.fromkeys(files))), tuple(notes))

    def _targets_of(self, section: Section) -> list[Target]:
        path = self._from_folder(section.path)
        if isinstance(section, DeleteFile):
            return [Target(path, "write", follow=False)]
        if isinstance(section, AddFile) or section.move_to is None:
            return [Target(path, "write")]
        return [
            *([Target(path, "write")] if section.hunks else []),
            Target(path, "read", follow=False),  # or a file that may not be read could be given a name that may
            Target(path, "write", follow=False),
            Target(self._from_folder(section.move_to), "write", follow=False),
        ]

    def _from_folder(self, path: str) -> str:
        return f"{self.folder}/{path}" if self.folder and not path.startswith("/") else path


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
    return draft.change(place, lambda text, raw: apply_hunks(text, hunks, undecoded=raw), is_ascii=is_ascii).notes
