"""The files behind the paths in a command: globs, links, what lies below a folder, and what git ignores."""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from fnmatch import fnmatchcase, translate
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from toolkind.errors import Failure
from toolkind.text.encoding import decode
from toolkind.workspace.paths import is_within
from toolkind.workspace.workspace import Workspace

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from toolkind.shell import Use

MAX_GLOB_PATHS = 10_000
MAX_WALK_SECONDS = 3

_CACHES = re.compile(
    r"/(__pycache__|\.(pytest|mypy|ruff)_cache|\.[tn]ox|node_modules|htmlcov|[^/]+\.egg-info)(/|$)|"
    r"\.py[co]$|/\.(DS_Store|coverage)$"
)
_BUILD_FOLDERS = ("build", "dist", "target", "out", "coverage", "venv", ".venv", ".next", ".cache")
_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg")
"""A folder that holds one was made by a tool, which can make it again."""


class TooMany(Exception):
    """There are more files than can be looked at in good time."""


@lru_cache(maxsize=32)
def _ignore_spec(lines: tuple[str, ...]) -> GitIgnoreSpec:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines)


class Folders:
    def __init__(self, workspace: Workspace, repository: str | None) -> None:
        self._workspace = workspace
        self._backend = workspace.backend
        self._repository = repository
        self.roots = [root for root in workspace.paths.roots if not workspace.in_scratch(root + "/")]
        self.resolve = workspace.backend.resolve

    @cached_property
    def _variables(self) -> dict[str, str]:
        """The backend's, which commands are given. Knowing where the home folder is opens nothing in it."""
        with closing(self._backend.runner()) as runner:
            return dict(runner.environment())

    def absolute(self, path: str, cwd: str | None = None) -> str:
        if path == "~" or path.startswith("~/"):
            return (self._workspace.paths.home or self._variables.get("HOME") or "/nonexistent") + path[1:]
        return posixpath.join(cwd or self._workspace.root, path)

    def type_of(self, path: str) -> str | None:
        with suppress(OSError, ValueError):
            return found.type if (found := self._backend.stat(path)) else None
        return None

    def expand(self, pattern: str) -> list[str]:
        """What the shell makes of an absolute glob."""
        paths = [""]
        for part in filter(None, pattern.split("/")):
            if re.search(r"[*?\[]", part):
                paths = [f"{path}/{name}" for path in paths for name in self._matching(path or "/", part)]
            else:
                paths = [f"{path}/{part}" for path in paths]
            if len(paths) > MAX_GLOB_PATHS:
                raise TooMany
        return paths

    def _matching(self, folder: str, part: str) -> list[str]:
        try:
            names = [entry.name for entry in self._backend.list_folder(folder)]
        except (OSError, ValueError):
            return []
        part = re.sub(r"\[[!^]?[^\]]*\[:\w+:\].*?\]", "?", part).replace("[^", "[!")
        return [name for name in names if fnmatchcase(name, part) and (name[0] != "." or part[0] == ".")]

    def below(self, folder: str, use: Use) -> Iterator[str]:
        """What a recursive command reaches in a resolved folder, with the targets of links. Folders end in `/`."""
        from toolkind.backend.search.base import Scope

        engine = self._backend.search(self._workspace.encoding)
        if engine is None:
            raise TooMany
        is_named = re.compile("|".join(map(translate, use.names))).match
        scope = Scope(
            folder,
            time.monotonic() + MAX_WALK_SECONDS,
            lambda _: None,
            globs=[f"!{skip}" for skip in use.skips if re.fullmatch(r"[\w.*-]+", skip)],
            hidden=use.reach != "visible",
            ignored=use.reach == "all" or self._repository is None,
        )
        try:
            with closing(engine.tree(scope, None)) as entries:
                for name, file_type in entries:
                    if is_named(name.rpartition("/")[2]):
                        path = posixpath.join(folder, name)
                        yield path + "/" * (file_type == "folder")
                        if file_type == "link" and use.access == "read" and use.reach == "all":
                            yield from self.resolve([path])
        except (Failure, OSError):
            raise TooMany from None

    def is_disposable(self, path: str) -> bool:
        """Whether a resolved path is temporary or ignored, so that removing it destroys no work."""
        if self._workspace.in_scratch(path) or _CACHES.search(path.removeprefix(self._workspace.root)):
            return True
        project = [*self.roots, *filter(None, [self._repository])]
        if any(is_within(folder, path) for folder in project):
            return False
        if any(is_within(path, folder) for folder in project):
            return self._is_built(path) or self._is_ignored(path, self._repository or self._workspace.root)
        home, *temporary = self.resolve(
            [self.absolute("~"), "/tmp", "/var/tmp", self._variables.get("TMPDIR") or "/tmp"]
        )
        return not is_within(home, path) and any(path.startswith(folder + "/") for folder in temporary)

    def _is_built(self, path: str) -> bool:
        """Builds begin by clearing their folder, whether or not it is there yet."""
        if posixpath.basename(path) in _BUILD_FOLDERS and self.type_of(path) is None:
            return True
        return any(self.type_of(f"{path}/{marker}") == "file" for marker in _MARKERS)

    def _is_ignored(self, path: str, top: str) -> bool:
        if not is_within(path, top):
            return False
        names = path[len(top) :].strip("/").split("/")
        is_folder = self.type_of(path) != "file"
        verdict = False
        for depth in range(len(names)):
            folder = posixpath.join(top, *names[:depth])
            lines = self._lines(folder, [".gitignore"] if depth else [".git/info/exclude", ".gitignore"])
            with suppress(ValueError, re.error):
                found = _ignore_spec(tuple(lines)).check_file("/".join(names[depth:]) + "/" * is_folder).include
                verdict = verdict if found is None else found
        return verdict

    def _lines(self, folder: str, names: Sequence[str]) -> list[str]:
        lines = []
        for name in names:
            with suppress(OSError):
                file = self._backend.load(posixpath.join(folder, name), 1 << 20)
                lines += decode(file.data).splitlines() if file and not file.is_link else []
        return lines
