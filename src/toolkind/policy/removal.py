"""Whether a recursive removal destroys work, or takes only what is temporary, ignored or made by a tool."""

from __future__ import annotations

import posixpath
import re
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from toolkind.policy.folders import Folders
from toolkind.shell import Analysis, Use
from toolkind.text.encoding import decode
from toolkind.workspace.paths import is_within
from toolkind.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_CACHES = (
    r"/(__pycache__|\.(pytest|mypy|ruff)_cache|\.[tn]ox|node_modules|htmlcov|[^/]+\.egg-info)(/|$)|"
    r"\.py[co]$|/\.(DS_Store|coverage)$"
)
_BUILD_FOLDERS = ("build", "dist", "target", "out", "coverage", "venv", ".venv", ".next", ".turbo", ".cache")
"""Builds begin by clearing their folder, whether or not it is there yet."""
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
"""A folder that holds one was made by a tool, which can make it again."""
_MAX_IGNORE_BYTES = 1 << 20


class Removal:
    def __init__(self, workspace: Workspace, folders: Folders, line: Analysis) -> None:
        self._workspace = workspace
        self._folders = folders
        self._top = folders.repository or workspace.root
        self._patterns = cache(self._read_patterns)
        programs = [program.words for program in line.every_program()]
        moves = any("mv" in words[:2] for words in programs)
        self._made = set() if moves else {word for words in programs if words[:1] == ("mkdir",) for word in words}
        """The folders that the line itself makes, if it moves nothing that could end up in them."""

    def work_lost(self, use: Use, real: str) -> str | None:
        """The first path that goes and cannot be made again."""
        file_type = self._folders.type_of(real)
        if file_type == "file" and not (use.is_glob or use.names):
            return None  # no more than a plain `rm` does
        if file_type is None and (posixpath.splitext(real)[1] or use.path in self._made):
            return None  # a file that is gone already, or the line's own scratch folder
        removed = self._folders.below(real, use) if use.names and file_type == "folder" else [real]
        return next((path for path in removed if not self._is_disposable(path.rstrip("/") or "/")), None)

    def _is_disposable(self, path: str) -> bool:
        if self._workspace.in_scratch(path) or re.search(_CACHES, path.removeprefix(self._workspace.root)):
            return True
        project = [*self._folders.roots, self._top]
        if any(is_within(folder, path) for folder in project):
            return False
        if any(is_within(path, folder) for folder in project):
            return self._is_built(path) or (is_within(path, self._top) and self._is_ignored(path))
        home, *temporary = self._home_and_temporary
        return not is_within(home, path) and any(path.startswith(folder + "/") for folder in temporary)

    @cached_property
    def _home_and_temporary(self) -> list[str]:
        folders = self._folders
        return folders.resolve([folders.absolute("~"), "/tmp", "/var/tmp", folders.variables.get("TMPDIR") or "/tmp"])

    def _is_built(self, path: str) -> bool:
        if posixpath.basename(path) in _BUILD_FOLDERS and self._folders.type_of(path) is None:
            return True
        return any(self._folders.type_of(f"{path}/{marker}") == "file" for marker in _MARKERS)

    def _is_ignored(self, path: str) -> bool:
        """The deepest ignore file that has an opinion decides."""
        names = path[len(self._top) :].strip("/").split("/")
        end = "/" * (self._folders.type_of(path) != "file")
        for depth in reversed(range(len(names))):
            with suppress(ValueError, re.error):
                patterns = self._patterns(posixpath.join(self._top, *names[:depth]))
                if (is_ignored := patterns.check_file("/".join(names[depth:]) + end).include) is not None:
                    return is_ignored
        return False

    def _read_patterns(self, folder: str) -> GitIgnoreSpec:
        from pathspec import GitIgnoreSpec

        lines = []
        for name in [".git/info/exclude", ".gitignore"] if folder == self._top else [".gitignore"]:
            with suppress(OSError):
                file = self._workspace.backend.load(posixpath.join(folder, name), _MAX_IGNORE_BYTES)
                lines += decode(file.data).splitlines() if file and not file.is_link else []
        return GitIgnoreSpec.from_lines(lines)
