"""What searches and listings share: from a path and globs, as a model gave them, to the files that are visited."""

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
from toolkind.actions.search.globs import engine_globs
from toolkind.actions.search.types import names_of
from toolkind.backend.base import NotAFile
from toolkind.backend.search.base import Engine, Scope
from toolkind.backend.search.globs import selects
from toolkind.errors import Failure
from toolkind.text.encoding import decode_blocks
from toolkind.workspace.paths import Place

MAX_SECONDS = 20
MAX_RESULTS = 100_000
"""Lines, files or entries that one call holds, whatever limit it asks for."""

Order = Literal["any", "path", "oldest", "newest"]
"""With `any`, the work stops at the limit. What was found by then is sorted by path."""

_MAX_NAMED = 3
_TIMES_AT_ONCE = 500
"""Few enough that times are looked up while the walk goes on."""


class Filters(NamedTuple):
    globs: tuple[str, ...] = ()
    file_type: str | None = None
    hidden: bool = False
    """Whether names that begin with a dot are visited."""
    ignored: bool = False
    """Whether what ignore files name is visited."""


def folder_scope(context: Context, filters: Filters, path: str, real: str) -> Scope:
    """What an engine needs to know of a folder's walk."""
    spellings = [each.rstrip("/") + "/" for each in (path, real, context.workspace.paths.name(path))]
    return Scope(
        real,
        time.monotonic() + MAX_SECONDS,
        lambda _: None,
        globs=engine_globs(filters.globs, spellings),
        names=names_of(filters.file_type) if filters.file_type else [],
        hidden=filters.hidden,
        ignored=filters.ignored,
    )


class Walk:
    """One call's walk. Its results are relative to its scope's folder."""

    def __init__(self, context: Context, place: Place, filters: Filters, *, file_allowed: bool = False) -> None:
        workspace = context.workspace
        engine = workspace.backend.search(workspace.encoding)
        if engine is None:
            raise Failure("unavailable", "Files cannot be searched or listed here.", "Use {execute} instead.")
        with blame(place, workspace, context.visibility):
            is_file = _is_file(context, place, file_allowed)
        self.engine: Engine = engine
        self._context = context
        self._place = place
        self._is_file = is_file
        self._visible = context.visibility()
        self._unreadable: list[str] = []
        self._real = place.real.rstrip("/") + "/"
        self._given = place.path.rstrip("/") + "/"
        if is_file:
            filters = filters._replace(globs=())
        scope = folder_scope(context, filters, place.path, place.real)._replace(on_unreadable=self._unreadable.append)
        if is_file:
            self.scope = scope._replace(folder=posixpath.dirname(place.real), file=posixpath.basename(place.real))
        else:
            self.scope = scope._replace(wanted=self._wanted(scope.names, dots=filters.hidden or selects(scope.globs)))

    def absolute(self, path: str) -> str:
        """A result under the path that was asked for, links and all."""
        return self._place.path if self._is_file else self._given + path

    def _shows(self, path: str) -> bool:
        if self._visible is None or self._is_file:
            return True
        return self._visible(self._real + path) and (self._given == self._real or self._visible(self._given + path))

    def _wanted(self, names: Sequence[str], *, dots: bool) -> Callable[[str], bool] | None:
        if not names:
            return self._shows if self._visible else None
        # Left to itself, ripgrep lets a glob overrule the type, and the type overrule the dot.
        of_type = re.compile("|".join(map(translate, names))).match

        def wanted(path: str) -> bool:
            name = path.rpartition("/")[2]
            return bool(of_type(name)) and (dots or name[0] != ".") and self._shows(path)

        return wanted

    def remark(self) -> str:
        """What the model should know of files that were passed over, to follow the result. Usually nothing."""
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
        """The first paths in that order, and how many were met: one over the limit at most, if any order will do."""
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
                kept = sorted(kept)[:limit]
                worst = kept[-1][0]
        return [path for _, path in sorted(kept)[:limit]], total


def by_path(path: str) -> str:
    """A sort key that keeps a folder's files together."""
    return path.replace("/", "\0")


def _is_file(context: Context, place: Place, file_allowed: bool) -> bool:
    """Otherwise it is a folder. What cannot be visited is refused."""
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
