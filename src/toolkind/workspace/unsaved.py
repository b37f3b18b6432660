"""Unsaved work: content that is not in git, that this session did not make, and that no tool makes again."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Sequence
from typing import Literal, NamedTuple

from toolkind.backend.base import Backend
from toolkind.backend.tree import REGENERABLE, REGENERABLE_MARKERS
from toolkind.workspace.git import by_repository, without_filters
from toolkind.workspace.walk import FolderWalk
from toolkind.workspace.workspace import Workspace

MAX_FOLDERS = 5000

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
