"""Which paths a sandbox guards in one workspace: its settings and hooks, and those of its git folders."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from toolkind.commands.sandbox.snapshots import links_and_target, read_file
from toolkind.workspace.paths import is_within_any

_GIT_SETTINGS = ("hooks", "commondir", "gitdir")
_GIT_CONFIGS = ("config", "config.worktree")
_HOOKS_PATH = r'(?mi)^\s*hookspath *= *"?([^"\r\n]+)'


class Guarded(NamedTuple):
    """The paths to keep as they are, whether or not they exist. None has a link among the folders above it."""

    paths: Sequence[str] = ()
    git_configs: Sequence[str] = ()
    git_folders: Sequence[str] = ()
    own_git_folders: Sequence[str] = ()
    """The git folders that surely belong to the workspace, so commands may write them wherever they lie."""


def find_guarded(root: str, settings: Iterable[str], writable: Sequence[str], opened: Sequence[str]) -> Guarded:
    """Only what is `writable` needs guarding. The host has `opened` some paths by name, with their entries."""
    marker, own = f"{root}/.git", _git_folders(root)
    writable = [*writable, *own]
    # Git follows even a pointer that does not count as the workspace's own.
    tops = [*own, _pointer(marker, r"\Agitdir: *(.+)") or os.path.realpath(marker)]
    folders = [folder for top in dict.fromkeys(tops) for folder in _with_submodules(top)]
    paths = [*settings, *(f"{folder}/{name}" for folder in folders for name in _GIT_SETTINGS)]
    if os.path.isfile(marker):
        paths.append(marker)
    for folder in folders:
        with suppress(OSError), os.scandir(f"{folder}/hooks") as entries:
            paths += [entry.path for entry in entries if entry.is_symlink()]
        for name in _GIT_CONFIGS:
            hooks = _settings(os.path.realpath(f"{folder}/{name}"), _HOOKS_PATH)
            paths += [os.path.normpath(os.path.join(root, each)) for each in hooks]
    configs = [links_and_target(f"{folder}/{name}") for folder in folders for name in _GIT_CONFIGS]
    paths = [each for path in paths for each in links_and_target(path)]
    paths += [link for *links, _ in configs for link in links]

    def needs_guard(path: str) -> bool:
        is_opened = path in opened or os.path.dirname(path) in opened or path in writable
        return not is_opened and is_within_any(path, writable)

    guarded_configs = [path for *_, path in configs if needs_guard(path)]
    return Guarded(sorted(set(filter(needs_guard, paths)) - set(guarded_configs)), guarded_configs, folders, own)


def _git_folders(root: str) -> list[str]:
    """The folders that `git commit` writes from `root`, which may be a subfolder, a worktree or a submodule."""
    folder = root
    while not os.path.exists(marker := os.path.join(folder, ".git")):
        if folder == "/":
            return []
        folder = os.path.dirname(folder)
    if os.path.isdir(marker):
        return [marker] if os.path.realpath(marker) == marker and os.path.exists(f"{marker}/HEAD") else []
    # A command can write this pointer, so it counts only if the repository points back.
    target = _pointer(marker, r"\Agitdir: *(.+)")
    if target and _pointer(f"{target}/gitdir", r"\A(.+)") == marker:
        common = os.path.dirname(os.path.dirname(target))
        return [common, target] if _pointer(f"{target}/commondir", r"\A(.+)") == common else []
    return [target] if target and _pointer(f"{target}/config", r"(?m)^\s*worktree = (.+)") == folder else []


def _with_submodules(git_folder: str) -> Iterator[str]:
    if os.path.isdir(git_folder):
        yield git_folder
    for folder, below, files in os.walk(f"{git_folder}/modules"):
        if "HEAD" in files:
            below[:] = ["modules"]
            yield folder


def _pointer(path: str, pattern: str) -> str | None:
    """The resolved path that a file names, relative to its own folder."""
    named = _settings(path, pattern)
    return os.path.realpath(os.path.join(os.path.dirname(path), named[0])) if named else None


def _settings(path: str, pattern: str) -> list[str]:
    text = (read_file(path) or b"").decode("utf-8-sig", "surrogateescape")
    return [value.strip() for value in re.findall(pattern, text) if value.strip() and "\0" not in value]
