"""What searches and listings share: from a path and globs, as a model gave them, to the files that are visited."""

import posixpath
import re
import time
from collections.abc import Callable, Iterator, Sequence
from fnmatch import translate
from itertools import islice
from typing import Literal, NamedTuple

from toolkind.actions.blame import blame
from toolkind.actions.context import Context
from toolkind.actions.search_types import names_of
from toolkind.backend.search.base import Engine, Scope
from toolkind.backend.search.globs import MAX_GLOBS, expand, selects
from toolkind.errors import Failure
from toolkind.text.encoding import decode_blocks
from toolkind.workspace.paths import Place

MAX_SECONDS = 20
MAX_RESULTS = 100_000
"""Lines, files or entries that one call holds, whatever limit it asks for."""

Order = Literal["any", "path", "oldest", "newest"]
"""With `any`, the work stops at the limit. What was found by then is sorted by path."""

_MAX_NAMED = 3
_WILDCARD = re.compile(r"[*?\[\\]")


class Filters(NamedTuple):
    globs: tuple[str, ...] = ()
    file_type: str | None = None
    hidden: bool = False
    """Whether names that begin with a dot are visited."""
    ignored: bool = False
    """Whether what ignore files name is visited."""


class Visit:
    """One call's walk. Its results are relative to its scope's folder."""

    def __init__(self, context: Context, place: Place, filters: Filters, *, file_allowed: bool = False) -> None:
        workspace = context.workspace
        engine = workspace.backend.search(workspace.encoding)
        if engine is None:
            raise Failure("unavailable", "Files cannot be searched or listed here.", "Use {execute} instead.")
        with blame(place, workspace, context.visibility):
            is_file = _check(context, place, file_allowed)
        self.engine: Engine = engine
        self._place = place
        self._is_file = is_file
        self._visible = context.visibility()
        self._unreadable: list[str] = []
        self._real = place.real.rstrip("/") + "/"
        self._given = place.path.rstrip("/") + "/"
        names = names_of(filters.file_type) if filters.file_type else []
        scope = Scope(place.real, time.monotonic() + MAX_SECONDS, self._unreadable.append)
        if is_file:
            self.scope = scope._replace(folder=posixpath.dirname(place.real), file=posixpath.basename(place.real))
        else:
            globs = _engine_globs(filters.globs, (self._given, self._real, workspace.paths.name(place.path) + "/"))
            wanted = self._wanted(names, dots=filters.hidden or selects(globs))
            self.scope = scope._replace(
                globs=globs, names=names, hidden=filters.hidden, ignored=filters.ignored, wanted=wanted
            )

    def absolute(self, path: str) -> str:
        """A result under the path that was asked for, links and all."""
        return self._place.path if self._is_file else self._given + path

    def visible(self, path: str) -> bool:
        if self._visible is None or self._is_file:
            return True
        return self._visible(self._real + path) and (self._given == self._real or self._visible(self._given + path))

    def _wanted(self, names: Sequence[str], *, dots: bool) -> Callable[[str], bool] | None:
        if not names:
            return self.visible if self._visible else None
        # Left to itself, ripgrep lets a glob overrule the type, and the type overrule the dot.
        of_type = re.compile("|".join(map(translate, names))).match

        def wanted(path: str) -> bool:
            name = path.rpartition("/")[2]
            return bool(of_type(name)) and (dots or name[0] != ".") and self.visible(path)

        return wanted

    def remark(self) -> str:
        """What the model should know of files that were passed over, to follow the result. Usually nothing."""
        paths = sorted({path for path in self._unreadable if self.visible(path) and self.visible(path + "/")})
        if paths and (self._is_file or paths[0] in ("", ".")):
            raise Failure("io", f"{self._place.given}: It could not be read.")
        named = ", ".join(map(self.absolute, paths[:_MAX_NAMED]))
        others = f" and {len(paths) - _MAX_NAMED} more" * (len(paths) > _MAX_NAMED)
        return f"\n\n(Left out, as unreadable or too slow to search: {named}{others}.)" if paths else ""

    def first(self, paths: Iterator[str], order: Order, limit: int) -> tuple[list[str], int]:
        """The first paths in that order, and how many were met: one over the limit at most, if any order will do."""
        if order == "any":
            found = list(islice(paths, limit + 1))
            return sorted(found[:limit], key=by_path), len(found)
        kept: list[tuple[int, str]] = []
        total = 0
        while batch := list(islice(paths, MAX_RESULTS)):
            total += len(batch)
            times = [0] * len(batch) if order == "path" else self.engine.modified(self.scope.folder, batch)
            kept += zip([-time for time in times] if order == "newest" else times, map(by_path, batch), strict=True)
            kept = sorted(kept)[:limit]
        return [key.replace("\0", "/") for _, key in kept], total


def by_path(path: str) -> str:
    """A sort key that keeps a folder's files together."""
    return path.replace("/", "\0")


def _check(context: Context, place: Place, file_allowed: bool) -> bool:
    """Refuse what cannot be visited, and say whether it is a file."""
    backend = context.workspace.backend
    found = backend.stat(place.real)
    if found is None:
        raise FileNotFoundError
    if found.type == "folder":
        return False
    if not file_allowed:
        raise Failure("wrong_file_type", "This is a file, not a directory.", "To see it, use {read}.")
    with backend.open(place.real) as source:
        next(decode_blocks(source.blocks(), context.workspace.encoding))  # refuses a binary file
    return True


def _engine_globs(given: Sequence[str], spellings: Sequence[str]) -> list[str]:
    """`spellings` are those of the searched folder, with which a glob may begin."""
    globs = []
    for glob in (each for one in given for each in expand(one.strip())):
        sign = "!" * glob.startswith("!")
        body = re.sub(r"^(\./)+", "/", glob.removeprefix("!").rstrip())
        body += "**" * (body.endswith("/") and not sign)
        bodies = [body, *("/" + body.removeprefix(folder) for folder in spellings if body.startswith(folder))]
        globs += [sign + "\\" * each.startswith("#") + each for each in dict.fromkeys(bodies) if each.strip("/")]
    if len(globs) > MAX_GLOBS:
        raise Failure("bad_pattern", f"There are over {MAX_GLOBS} globs.")
    chosen = [glob.lstrip("/").split("/") for glob in globs if glob[0] != "!"]
    git = ["!.git"] * all(".git" not in parts for parts in chosen)
    return [*_named_folders(chosen), *globs, *git]


def _named_folders(globs: Sequence[Sequence[str]]) -> list[str]:
    """Globs that let the walk into the hidden and ignored folders that these name, and keep it from needless ones."""
    all_rooted = bool(globs) and all(len(parts) > 1 and not _WILDCARD.search(parts[0]) for parts in globs)
    named = [
        "/" + "/".join(parts[: end + 1]) + "/"
        for parts in globs
        for end, name in enumerate(parts[:-1])
        if name.startswith(".") or (name and not _WILDCARD.search("".join(parts[: end + 1])))
    ]
    return ["!/*/"] * all_rooted + list(dict.fromkeys(named))
