"""Turns a model's path and globs into the files that a search or a listing visits."""

import posixpath
import re
import time
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from itertools import islice
from math import inf
from operator import neg
from typing import Literal, NamedTuple

from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.actions.search.globs import common_folder, engine_globs
from toolkind.actions.search.types import names_of
from toolkind.backend.base import NotAFile
from toolkind.backend.search.base import Engine, NamedFolder, Scope
from toolkind.backend.search.globs import selects
from toolkind.errors import Failure
from toolkind.text.encoding import decode_blocks
from toolkind.workspace.paths import Place, is_within

MAX_SECONDS = 20
MAX_RESULTS = 100_000
"""The most lines, files or entries that one call holds, whatever limit it asks for."""

Order = Literal["any", "path", "oldest", "newest"]
"""The order `any` stops the work at the limit, and sorts what was found by then by path."""

_MAX_NAMED = 3
_TIMES_AT_ONCE = 500
"""A batch is small enough that times are looked up while the walk goes on."""


class Filters(NamedTuple):
    """Which files a search visits."""

    globs: tuple[str, ...] = ()
    """The globs that a file must fit. A leading `!` excludes, and the last one to fit decides."""
    file_type: str | None = None
    """The one of ripgrep's types that a file must have, such as `py`."""
    hidden: bool = False
    """Whether names that begin with a dot are visited."""
    ignored: bool = False
    """Whether what ignore files name is visited."""


class Walk:
    """One call's walk. Its results are relative to its scope's folder."""

    def __init__(self, context: Context, place: Place, filters: Filters, *, file_allowed: bool = False) -> None:
        workspace = context.workspace
        engine = workspace.backend.search(workspace.encoding)
        if engine is None:
            raise Failure("unavailable", "Files cannot be searched or listed here.", "Use {execute} instead.")
        self.engine: Engine = engine
        with blame(place, workspace, context.visibility):
            self._is_file = _is_file(context, place, file_allowed)
        if not self._is_file:
            context.project.ignore_files.look_below(place.real)
        self._context = context
        self._place = place
        self._visible = None if self._is_file else context.visibility()  # The guard has judged a file that is named.
        self._unreadable: list[str] = []
        self._real = place.real.rstrip("/") + "/"
        self._given = place.path.rstrip("/") + "/"
        self.scope = self._scope(filters)

    def _scope(self, filters: Filters) -> Scope:
        names = names_of(filters.file_type) if filters.file_type else []
        scope = Scope(self._place.real, time.monotonic() + MAX_SECONDS, self._unreadable.append)
        if self._is_file:
            folder, file = posixpath.split(self._place.real)
            return scope._replace(folder=folder, file=file)
        paths = self._context.workspace.paths
        globs = engine_globs(filters.globs, [self._given, self._real, paths.name(self._place.path).rstrip("/") + "/"])
        named = posixpath.normpath(self._real + common_folder(globs))
        root = next((root for root in paths.roots if is_within(named, root)), named)
        return scope._replace(
            globs=globs,
            names=names,
            hidden=filters.hidden,
            ignored=filters.ignored,
            wanted=self._wanted(names, dots=filters.hidden or selects(globs)),
            named=None if named == root else NamedFolder(root, named),
        )

    def absolute(self, path: str) -> str:
        """Put a result under the path that was asked for, with its links unresolved."""
        return self._place.path if self._is_file else self._given + path

    def _shows(self, path: str) -> bool:
        if self._visible is None:
            return True
        return self._visible(self._real + path) and (self._given == self._real or self._visible(self._given + path))

    def _wanted(self, names: Sequence[str], *, dots: bool) -> Callable[[str], bool]:
        if not names:
            return self._shows if self._visible else bool
        # Left to itself, ripgrep lets a glob overrule the type, and the type overrule the dot.
        of_type = re.compile("|".join(map(translate, names))).match

        def wanted(path: str) -> bool:
            name = path.rpartition("/")[2]
            return bool(of_type(name)) and (dots or name[0] != ".") and self._shows(path)

        return wanted

    def remark(self) -> str:
        """Tell the model of the files that were passed over, if any. It raises if the path itself was unreadable."""
        paths = sorted({path for path in self._unreadable if self._shows(path) and self._shows(path + "/")})
        if paths and (self._is_file or paths[0] in ("", ".")):
            raise Failure("io", f"{self._place.given}: It could not be read.")
        if not paths:
            is_binary = self._is_file and _is_binary(self._context, self._place)
            return "\n\n(This is a binary file. It was searched as text.)" if is_binary else ""
        named = ", ".join(map(self.absolute, paths[:_MAX_NAMED]))
        if len(paths) > _MAX_NAMED:
            named += f" and {len(paths) - _MAX_NAMED} more"
        return f"\n\n(Left out, as unreadable or too slow to search: {named}.)"

    def first(self, paths: Iterator[str], order: Order, limit: int) -> tuple[list[str], int]:
        """Give the first paths in that order, and how many were met. In any order, counting stops past the limit."""
        if order == "any":
            found = list(islice(paths, limit + 1))
            return sorted(found[:limit], key=by_path), len(found)
        if order == "path":
            found = sorted(paths, key=by_path)
            return found[:limit], len(found)
        kept: list[tuple[int, str]] = []
        total, worst = 0, inf
        while batch := list(islice(paths, _TIMES_AT_ONCE)):
            total += len(batch)
            times = self.engine.modified(self.scope.folder, batch)
            keys = map(neg, times) if order == "newest" else times
            kept += [each for each in zip(keys, batch, strict=True) if each[0] <= worst]
            if len(kept) > 2 * limit:
                kept = sorted(kept)[: limit + 1]
                worst = kept[-1][0]
        return [path for _, path in sorted(kept)[:limit]], total


def by_path(path: str) -> str:
    """A sort key that keeps a folder's files together."""
    return path.replace("/", "\0")


def _is_file(context: Context, place: Place, file_allowed: bool) -> bool:
    """Tell a file from a folder, and refuse what cannot be searched."""
    found = context.workspace.backend.stat(place.real)
    if found is None:
        raise FileNotFoundError
    if found.type != "folder" and not file_allowed:
        raise Failure("wrong_file_type", "This is a file, not a directory.", "To see it, use {read}.")
    if found.type == "special":
        raise NotAFile(place.real)
    return found.type != "folder"


def _is_binary(context: Context, place: Place) -> bool:
    with context.workspace.backend.open(place.real) as source:
        try:
            next(decode_blocks(source.blocks(), context.workspace.encoding))
        except Failure:
            return True
    return False
