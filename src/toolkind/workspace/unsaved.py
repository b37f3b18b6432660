"""Unsaved work: content that is not in git, that this session did not make, and that no tool makes again."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from toolkind.backend.base import Backend
from toolkind.backend.files import Change
from toolkind.backend.tree import REGENERABLE, REGENERABLE_MARKERS
from toolkind.workspace.checkpoints.checkpoints import Observed
from toolkind.workspace.git import by_repository, known_contents, without_filters
from toolkind.workspace.preview import some_names
from toolkind.workspace.walk import FolderWalk
from toolkind.workspace.workspace import Workspace

MAX_FOLDERS = 5000
_MAX_COMPARED_FILES = 1000
_BUILT = re.compile(r"(^|/)(build|dist|target|out|coverage|htmlcov|[^/]+\.egg-info)/|\.(log|o|py[co]|coverage)$")
"""Builds and test runs replace these all the time, which is not worth a word to the model."""

GitStatus = Literal["tracked", "untracked", "ignored"]


class UnsavedFile(NamedTuple):
    path: str
    status: GitStatus
    """A tracked file is unsaved when it differs from git's index. Outside a repository, all are untracked."""
    is_held: bool
    """Whether a checkpoint could bring it back."""


class Unsaved(NamedTuple):
    files: list[UnsavedFile]
    is_complete: bool
    """This is false if there were more than `MAX_FOLDERS` to look through."""


def unsaved_files(workspace: Workspace, paths: Sequence[str]) -> Unsaved:
    """The unsaved work at and below these resolved paths. A repository's `.git` counts as one untracked file."""
    files, is_complete = _files_below(workspace, paths)
    statuses: dict[str, GitStatus] = {}
    for top, group in by_repository(workspace.backend, files).items():
        statuses |= _statuses(workspace.backend, top, group)
    coverage = workspace.checkpoints.coverage(list(statuses))
    unsaved = [UnsavedFile(path, status, path in coverage.held) for path, status in statuses.items()]
    return Unsaved([file for file in unsaved if file.path not in coverage.made], is_complete)


def _files_below(workspace: Workspace, paths: Sequence[str]) -> tuple[list[str], bool]:
    backend = workspace.backend
    files, folders = [], []
    for path in paths:
        found = backend.stat(path)
        *above, name = workspace.paths.name(path).split("/")
        if found is None or not REGENERABLE.isdisjoint(above):
            continue
        if found.type != "folder" or name == ".git":
            files.append(path)
        elif name not in REGENERABLE:
            folders.append(path)

    backend.prefetch_folders(folders, MAX_FOLDERS, REGENERABLE)
    walk = FolderWalk(backend.list_folder, folders, MAX_FOLDERS)
    for folder, entries in walk:
        if folder != workspace.root and any(entry.name in REGENERABLE_MARKERS for entry in entries):
            entries.clear()
        files += [posixpath.join(folder, name) for name, kind in entries if kind == "file" or name == ".git"]
        entries[:] = [entry for entry in entries if entry.name != ".git" and entry.name not in REGENERABLE]
    return files, walk.stopped_at is None


def _statuses(backend: Backend, top: str | None, paths: list[str]) -> dict[str, GitStatus]:
    """The status of each path that is not as git's index has it."""
    query = ("ls-files", "-z", "-v", "--cached", "--modified", "--others", "--exclude-standard")
    listing = without_filters(backend, top, *query, "--", posixpath.commonpath(paths)) if top else None
    if top is None or listing is None:
        return dict.fromkeys(paths, "untracked")
    # A modified file is listed twice, the second time with the tag C. H stands for a file that git keeps up to date.
    tags = {posixpath.join(top, line[2:]): line[0] for line in os.fsdecode(listing).split("\0") if line}
    statuses: dict[str, GitStatus] = {}
    for path in paths:
        tag = tags.get(path)
        if tag == "?" or path.endswith("/.git"):
            statuses[path] = "untracked"
        elif tag is None:
            statuses[path] = "ignored"
        elif tag != "H":
            statuses[path] = "tracked"
    return statuses


def loss_note(workspace: Workspace, observed: Observed, named: Collection[str]) -> str:
    """A line for the model if a command has removed or overwritten unsaved work, or else nothing.

    Outside a repository every file is unsaved, so there the files that the command itself `named` are no news.
    """
    still_there = {delta.new.digest for delta in observed.deltas if delta.new}
    readable = workspace.checkpoints.read_test()
    candidates = [
        delta
        for delta in observed.of_others
        if delta.old and not delta.old.is_folder and delta.old.digest not in still_there
        if not _BUILT.search(workspace.paths.name(delta.path)) and (readable is None or readable(delta.path))
    ]
    held = [delta for delta in candidates if delta.old and delta.old.is_held]
    for_good = [workspace.paths.name(path) for path, old, new in candidates if old and not old.is_held and not new]
    lost = _lost(workspace, workspace.checkpoints.changes(held[:_MAX_COMPARED_FILES]), named)
    notes = []
    if lost:
        notes.append(f"This removed or overwrote unsaved work, which the user can restore: {some_names(lost, 5)}.")
    if for_good:
        notes.append(f"This removed files that no checkpoint holds: {some_names(for_good, 5)}.")
    return " ".join(notes)


def _lost(workspace: Workspace, changes: Sequence[Change], named: Collection[str]) -> list[str]:
    """A file counts as overwritten if most of its words are gone, or if it went back to a version that git has."""
    kept_shares = {change.path: _kept_share(change) for change in changes}
    shrunk = {change.path: change for change in changes if kept_shares[change.path] < 1}
    lost = []
    for top, paths in by_repository(workspace.backend, shrunk).items():
        contents = [data for path in paths for data in (shrunk[path].before, shrunk[path].after) if data is not None]
        in_git = known_contents(workspace.backend, top, contents) if top else set()
        for change in (shrunk[path] for path in paths if top or path not in named):
            if change.before not in in_git and (kept_shares[change.path] < 0.5 or change.after in in_git):
                lost.append(change.name)
    return sorted(lost)


def _kept_share(change: Change) -> float:
    """How much of the old content's words the new one still has."""
    words = set((change.before or b"").split())
    return len(words.intersection((change.after or b"").split())) / len(words) if words else 1
