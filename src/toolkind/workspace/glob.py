"""Expanding a glob on the backend, for the paths in commands and those in settings."""

import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase

from toolkind.backend.files import Entry
from toolkind.workspace.walk import FolderWalk

WILDCARD = re.compile(r"[*?\[]")

Lister = Callable[[str], Iterable[Entry]]


class TooMany(Exception):
    """There are more files than can be looked at in good time."""


def escape(path: str) -> str:
    return WILDCARD.sub(r"[\g<0>]", path)


def expand_glob(list_folder: Lister, pattern: str, limit: int, *, like_shell: bool) -> list[str]:
    """Return the paths that an absolute pattern may mean.

    To a shell, `**` is `*`, a wildcard does not match a leading dot, and other names are not looked up.
    """
    paths, is_past_wildcard = [""], False
    for part in filter(None, pattern.split("/")):
        is_past_wildcard |= bool(WILDCARD.search(part))
        if part == "**" and not like_shell:
            walk = FolderWalk(list_folder, [path or "/" for path in paths], limit)
            paths = [folder.rstrip("/") for folder, _ in walk]
            if walk.stopped_at:
                raise TooMany
        elif WILDCARD.search(part) or (is_past_wildcard and not like_shell):
            paths = [f"{path}/{name}" for path in paths for name in _names(list_folder, path or "/", part, like_shell)]
        else:
            paths = [f"{path}/{part}" for path in paths]
        if len(paths) > limit:
            raise TooMany
    return paths


def _names(list_folder: Lister, folder: str, part: str, like_shell: bool) -> Iterator[str]:
    try:
        entries = list_folder(folder)
    except (OSError, ValueError):
        return
    part = re.sub(r"\[[!^]?[^\]]*\[:\w+:\].*?\]", "?", part).replace("[^", "[!")
    skips_dots = like_shell and not part.startswith(".")
    yield from (name for name, _ in entries if fnmatchcase(name, part) and not (skips_dots and name.startswith(".")))
