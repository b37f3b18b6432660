"""The files behind the paths in a command: globs, links, and what lies below a folder."""

from __future__ import annotations

import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from fnmatch import fnmatchcase, translate
from functools import cached_property
from typing import TYPE_CHECKING

from toolkind.errors import Failure
from toolkind.workspace.workspace import Workspace

if TYPE_CHECKING:
    from toolkind.shell import Use

MAX_GLOB_PATHS = 10_000
MAX_WALK_SECONDS = 3


class TooMany(Exception):
    """There are more files than can be looked at in good time."""


class Folders:
    def __init__(self, workspace: Workspace, repository: str | None) -> None:
        self._workspace = workspace
        self._backend = workspace.backend
        self.repository = repository
        self.roots = [root for root in workspace.paths.roots if not workspace.in_scratch(root + "/")]
        self.resolve = workspace.backend.resolve

    @cached_property
    def variables(self) -> dict[str, str]:
        """Commands get these variables from the backend. Knowing where the home folder is opens nothing in it."""
        with closing(self._backend.runner()) as runner:
            return dict(runner.environment())

    def absolute(self, path: str, cwd: str | None = None) -> str:
        if path == "~" or path.startswith("~/"):
            return (self._workspace.paths.home or self.variables.get("HOME") or "/nonexistent") + path[1:]
        return posixpath.join(cwd or self._workspace.root, path)

    def type_of(self, path: str) -> str | None:
        with suppress(OSError, ValueError):
            return found.type if (found := self._backend.stat(path)) else None
        return None

    def is_folder(self, path: str) -> bool:
        return self.type_of(path) == "folder"

    def expand(self, glob: str, cwd: str) -> list[str]:
        """What the shell makes of a glob, as absolute paths."""
        pattern, paths = self.absolute(glob, re.sub(r"[*?\[]", r"[\g<0>]", cwd)), [""]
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
        """Yield what a recursive command reaches in a resolved folder, and the targets of links. Folders end in `/`."""
        from toolkind.backend.search.base import Scope

        engine = self._backend.search(self._workspace.encoding)
        if engine is None:
            raise TooMany
        is_named = re.compile("|".join(map(translate, use.names)), re.IGNORECASE).match
        scope = Scope(
            folder,
            time.monotonic() + MAX_WALK_SECONDS,
            lambda _: None,
            globs=[f"!{skip}" for skip in use.skips if re.fullmatch(r"[\w.*-]+", skip)],
            hidden=use.reach != "visible",
            ignored=use.reach == "all" or self.repository is None,
        )
        try:
            with closing(engine.tree(scope, None)) as entries:
                for name, file_type in entries:
                    if is_named(name.rpartition("/")[2]):
                        path = posixpath.join(folder, name)
                        yield f"{path}/" if file_type == "folder" else path
                        if file_type == "link" and use.access == "read" and use.reach == "all":
                            yield from self.resolve([path])
        except (Failure, OSError):
            raise TooMany from None
