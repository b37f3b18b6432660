"""Which paths a sandbox guards in one workspace: its settings and hooks, and those of its git folders."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from toolkind.backend.base import Backend
from toolkind.workspace.paths import is_within

_MAX_BYTES = 1 << 20
_MAX_LINKS = 40
_GIT_SETTINGS = ("hooks", "commondir", "gitdir")
_GIT_CONFIGS = ("config", "config.worktree")


class Guarded(NamedTuple):
    """The paths to keep as they are, whether or not they exist. None has a link among the folders above it."""

    paths: Sequence[str] = ()
    git_configs: Sequence[str] = ()
    git_folders: Sequence[str] = ()
    own_git_folders: Sequence[str] = ()
    """These git folders surely belong to the workspace, so commands may write them wherever they lie."""


def find_guarded(
    backend: Backend, root: str, settings: Iterable[str], writable: Sequence[str], opened: Sequence[str]
) -> Guarded:
    """Only what is `writable` needs guarding. The host has `opened` some paths by name, with their entries."""
    marker, own = f"{root}/.git", _git_folders(backend, root)
    writable = [*writable, *own]
    # Git follows even a pointer that does not count as the workspace's own.
    tops = [*own, _pointer(backend, marker, r"\Agitdir: *(.+)") or os.path.realpath(marker)]
    folders = [folder for top in dict.fromkeys(tops) for folder in _with_submodules(top)]
    paths = [*settings, *(f"{folder}/{name}" for folder in folders for name in _GIT_SETTINGS)]
    if os.path.isfile(marker):
        paths.append(marker)
    for folder in folders:
        with suppress(OSError), os.scandir(f"{folder}/hooks") as entries:
            paths += [entry.path for entry in entries if entry.is_symlink()]
        if hooks := _setting(backend, f"{folder}/config", r"(?mi)^\s*hookspath *= *\"?([^\"\r\n]+)"):
            paths.append(os.path.normpath(os.path.join(root, hooks)))
    configs = [links_and_target(f"{folder}/{name}") for folder in folders for name in _GIT_CONFIGS]
    paths = [each for path in paths for each in links_and_target(path)]
    paths += [link for *links, _ in configs for link in links]

    def needs_guard(path: str) -> bool:
        is_opened = path in opened or os.path.dirname(path) in opened or path in writable
        return not is_opened and any(is_within(path, folder) for folder in writable)

    guarded_configs = [path for *_, path in configs if needs_guard(path)]
    return Guarded(sorted(set(filter(needs_guard, paths)) - set(guarded_configs)), guarded_configs, folders, own)


def links_and_target(path: str) -> list[str]:
    """Each link on the way to what a path means, and then that place itself."""
    links: list[str] = []
    reached, names = "/", path.split("/")
    while names and len(links) < _MAX_LINKS:
        step = os.path.normpath(os.path.join(reached, names.pop(0)))
        if os.path.islink(step):
            links.append(step)
            target = os.readlink(step)
            reached, names = "/" if target.startswith("/") else reached, target.split("/") + names
        else:
            reached = step
    return [*links, reached if not names else links[-1]]


def _git_folders(backend: Backend, root: str) -> list[str]:
    """The folders that `git commit` writes from `root`, which may be a subfolder, a worktree or a submodule."""
    folder = root
    while (found := backend.stat(marker := os.path.join(folder, ".git"))) is None:
        if folder == "/":
            return []
        folder = os.path.dirname(folder)
    if found.type == "folder":
        return [marker] if backend.resolve([marker]) == [marker] and backend.stat(f"{marker}/HEAD") else []
    # A command can write this pointer, so it counts only if the repository points back.
    target = _pointer(backend, marker, r"\Agitdir: *(.+)")
    if target and _pointer(backend, f"{target}/gitdir", r"\A(.+)") == marker:
        common = os.path.dirname(os.path.dirname(target))
        return [common, target] if _pointer(backend, f"{target}/commondir", r"\A(.+)") == common else []
    return [target] if target and _pointer(backend, f"{target}/config", r"(?m)^\s*worktree = (.+)") == folder else []


def _with_submodules(git_folder: str) -> Iterator[str]:
    if os.path.isdir(git_folder):
        yield git_folder
    for folder, below, files in os.walk(f"{git_folder}/modules"):
        if "HEAD" in files:
            below[:] = ["modules"]
            yield folder


def _pointer(backend: Backend, path: str, pattern: str) -> str | None:
    """The resolved path that a file names, relative to its own folder."""
    named = _setting(backend, path, pattern)
    return named and backend.resolve([os.path.join(os.path.dirname(path), named)])[0]


def _setting(backend: Backend, path: str, pattern: str) -> str | None:
    with suppress(OSError):
        file = backend.load(path, _MAX_BYTES)
        found = file and re.search(pattern, file.data.decode("utf-8-sig", "surrogateescape"))
        if found and "\0" not in found[1]:
            return found[1].strip()
    return None
