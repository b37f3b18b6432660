"""Where a workspace's repository really lies."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress

from toolkind.backend.base import Backend

_MAX_BYTES = 1 << 20


def git_folders(backend: Backend, root: str) -> list[str]:
    """The folders that `git commit` writes from `root`, which may be a subfolder, a worktree or a submodule."""
    folder = root
    while (found := backend.stat(marker := posixpath.join(folder, ".git"))) is None:
        if folder == "/":
            return []
        folder = posixpath.dirname(folder)
    if found.type == "folder":
        return [marker] if backend.resolve([marker]) == [marker] and backend.stat(f"{marker}/HEAD") else []
    # A command can write this pointer, so it counts only if the repository points back.
    target = _pointer(backend, marker, r"\Agitdir: *(.+)")
    if target and _pointer(backend, f"{target}/gitdir", r"\A(.+)") == marker:
        common = posixpath.dirname(posixpath.dirname(target))
        return [common, target] if _pointer(backend, f"{target}/commondir", r"\A(.+)") == common else []
    return [target] if target and _pointer(backend, f"{target}/config", r"(?m)^\s*worktree = (.+)") == folder else []


def _pointer(backend: Backend, path: str, pattern: str) -> str | None:
    """The resolved path that a file names, relative to its own folder."""
    with suppress(OSError):
        file = backend.load(path, _MAX_BYTES)
        found = file and re.search(pattern, file.data.decode("utf-8-sig", "surrogateescape"))
        if found and "\0" not in found[1]:
            return backend.resolve([posixpath.join(posixpath.dirname(path), found[1].strip())])[0]
    return None
