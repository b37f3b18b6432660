"""The files behind the paths in a command: globs, links, and what lies below a folder."""

import posixpath
import re
import time
from collections.abc import Iterator
from contextlib import closing
from fnmatch import translate
from functools import cached_property

from toolkind.backend.search.base import Scope
from toolkind.errors import Failure
from toolkind.shell import Use
from toolkind.workspace.glob import TooMany, escape, expand_glob
from toolkind.workspace.workspace import Workspace

MAX_GLOB_PATHS = 10_000
MAX_WALK_SECONDS = 3


class Folders:
    """The workspace as the policy looks at it. `repository` is the top of its git repository, if it lies in one."""

    def __init__(self, workspace: Workspace, repository: str | None) -> None:
        self.workspace = workspace
        self._backend = workspace.backend
        self.repository = repository
        self.root = workspace.root
        self.roots = [root for root in workspace.paths.roots if not workspace.in_scratch(root + "/")]
        self.name = workspace.paths.name
        self.resolve = workspace.backend.resolve

    @cached_property
    def variables(self) -> dict[str, str]:
        """Commands get these variables from the backend. Knowing where the home folder is opens nothing in it."""
        with closing(self._backend.runner()) as runner:
            return dict(runner.environment())

    def absolute(self, path: str, cwd: str | None = None) -> str:
        if path == "~" or path.startswith("~/"):
            return (self.workspace.paths.home or self.variables.get("HOME") or "/nonexistent") + path[1:]
        return posixpath.join(cwd or self.root, path)

    def type_of(self, path: str) -> str | None:
        try:
            return found.type if (found := self._backend.stat(path)) else None
        except (OSError, ValueError):
            return None

    def is_folder(self, path: str) -> bool:
        return self.type_of(path) == "folder"

    def expand(self, glob: str, cwd: str) -> list[str]:
        """Return what the shell makes of a glob, as absolute paths."""
        pattern = self.absolute(glob, escape(cwd))
        return expand_glob(self._backend.list_folder, pattern, MAX_GLOB_PATHS, like_shell=True)

    def below(self, folder: str, use: Use) -> Iterator[str]:
        """Yield what a recursive command reaches in a resolved folder, and the targets of links. Folders end in `/`."""
        engine = self._backend.search(self.workspace.encoding)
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
