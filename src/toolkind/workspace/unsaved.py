"""Unsaved work: content that is not in git, that this session did not make, and that no tool makes again."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from toolkind.backend.base import Backend
from toolkind.backend.files import Change
from toolkind.backend.tree import REGENERABLE, REGENERABLE_MARKERS
from toolkind.workspace.checkpoints.checkpoints import Observed
from toolkind.workspace.checkpoints.deltas import Version
from toolkind.workspace.git import by_repository, known_contents, without_filters
from toolkind.workspace.preview import some_names
from toolkind.workspace.walk import FolderWalk
from toolkind.workspace.workspace import Workspace

MAX_FOLDERS = 5000
_MAX_COMPARED_FILES = 1000
_BUILT = re.compile(r"(^|/)(build|dist|target|out|coverage|htmlcov|[^/]+\.egg-info)/|\.(log|o|py[co]|coverage)$")
"""Builds and test runs replace these all the time, which is not worth a word to the model."""

GitStatus = Literal["tracked", "untracked", "ignored"]
_STATUS_OF_TAG: dict[str | None, GitStatus] = {"?": "untracked", None: "ignored"}


class UnsavedFile(NamedTuple):
    path: str
    status: GitStatus
    """A tracked file is unsaved when it differs from git's index. Outside a repository, all are untracked."""
    is_held: bool
    """Whether a checkpoint could bring it back."""


class Unsaved(NamedTuple):
    files: list[UnsavedFile]
    is_complete: bool
    """False if there were more than `MAX_FOLDERS` to look through."""


def unsaved_files(workspace: Workspace, paths: Sequence[str]) -> Unsaved:
    """The unsaved work at and below these resolved paths. A repository's `.git` counts as one untracked file."""
    files, is_complete = _files_below(workspace, paths)
    statuses: dict[str, GitStatus] = {}
    for top, group in by_repository(workspace.backend, files).items():
        statuses |= _statuses(workspace.backend, top, group)
    coverage = workspace.checkpoints.coverage(list(statuses))
    own = own_work(workspace, coverage.bases)
    unsaved = [UnsavedFile(path, status, path in coverage.held) for path, status in statuses.items() if path not in own]
    return Unsaved(unsaved, is_complete)


def own_work(workspace: Workspace, bases: Mapping[str, Version | None]) -> set[str]:
    """The files that hold nothing of the user's: the session made them, or started from a version that git has."""
    own = {path for path, base in bases.items() if base is None}
    edited = {path: base for path, base in bases.items() if base}
    contents = workspace.checkpoints.read(edited.values())
    for top, paths in by_repository(workspace.backend, edited).items():
        started_from = {path: contents[edited[path].digest] for path in paths if edited[path].digest in contents}
        in_git = known_contents(workspace.backend, top, started_from.values()) if top else set()
        own.update(path for path, data in started_from.items() if data in in_git)
    return own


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
    tags |= {path: "?" for path in paths if path.endswith("/.git")}
    return {path: _STATUS_OF_TAG.get(tags.get(path), "tracked") for path in paths if tags.get(path) != "H"}


def loss_note(workspace: Workspace, observed: Observed, named: Collection[str]) -> str:
    """A line for the model if a command has removed or overwritten unsaved work, or else nothing.

    Outside a repository every file is unsaved, so there the files that the command itself `named` are no news.
    """
    still_there = {delta.new.digest for delta in observed.deltas if delta.new}
    readable, name = workspace.checkpoints.read_test(), workspace.paths.name
    held, for_good = [], []
    for delta in observed.deltas:
        path, old, new = delta.of_file()
        is_made = path in observed.bases and observed.bases[path] is None
        if not old or is_made or old.digest in still_there or _BUILT.search(name(path)):
            continue
        if old.is_held:
            held.append(delta)
        elif not new and (readable is None or readable(path)):
            for_good.append(name(path))
    lost = _lost(workspace, workspace.checkpoints.changes(held[:_MAX_COMPARED_FILES]), named)
    lost -= own_work(workspace, {path: observed.bases[path] for path in lost if path in observed.bases})
    notes = []
    if lost:
        names = some_names(sorted(map(name, lost)), 5)
        notes.append(f"This removed or overwrote unsaved work, which the user can restore: {names}.")
    if for_good:
        notes.append(f"This removed files that no checkpoint holds: {some_names(sorted(for_good), 5)}.")
    return " ".join(notes)


def _lost(workspace: Workspace, changes: Sequence[Change], named: Collection[str]) -> set[str]:
    """A file counts as overwritten if most of its words are gone, or if it went back to a version that git has."""
    kept_shares = {change.path: _kept_share(change) for change in changes}
    shrunk = {change.path: change for change in changes if kept_shares[change.path] < 1}
    lost = set()
    for top, paths in by_repository(workspace.backend, shrunk).items():
        contents = [data for path in paths for data in (shrunk[path].before, shrunk[path].after) if data]
        in_git = known_contents(workspace.backend, top, contents) if top else set()
        for change in (shrunk[path] for path in paths if top or path not in named):
            if change.before not in in_git and (kept_shares[change.path] < 0.5 or change.after in in_git):
                lost.add(change.path)
    return lost


def _kept_share(change: Change) -> float:
    """How much of the old content's words the new one still has."""
    words = set((change.before or b"").split())
    return len(words.intersection((change.after or b"").split())) / len(words) if words else 1
