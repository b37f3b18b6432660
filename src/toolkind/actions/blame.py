"""Failures that concern one file: naming it, wording the system's errors, and keeping hidden text out."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from toolkind.backend.base import NotAFile
from toolkind.errors import Failure
from toolkind.workspace.walk import nearby_entries

if TYPE_CHECKING:
    from toolkind.actions.context import Visible
    from toolkind.workspace.paths import Place
    from toolkind.workspace.workspace import Workspace

_MAX_SUGGESTIONS = 3
_MAX_FOLDERS_SEARCHED = 40
_NOT_SEARCHED = ("node_modules", "__pycache__", "target", "dist", "build")


@contextmanager
def blame(place: Place, workspace: Workspace, visibility: Callable[[], Visible | None]) -> Iterator[None]:
    """Whatever goes wrong within this block becomes a `Failure` that names `place`."""
    try:
        yield
    except (OSError, Failure) as error:
        visible = visibility() or (lambda _: True)
        failure = error if isinstance(error, Failure) else _worded(error, place, workspace, visible)
        problem = f"{place.given.strip() or 'The path is empty'}: {failure.problem}"
        excerpt = failure.excerpt if visible(place.path) and visible(place.real) else ""
        raise Failure(failure.code, problem, failure.advice, excerpt) from None


def _worded(error: OSError, place: Place, workspace: Workspace, visible: Visible) -> Failure:
    match error:
        case FileNotFoundError() | NotADirectoryError():
            similar = _similar_paths(place.real, workspace, visible)
            where = f". The workspace is {workspace.root}" if place.given == place.path else f" at {place.path}"
            hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
            return Failure("not_found", f"No such file or directory{where}.{hint}")
        case IsADirectoryError():
            return Failure("wrong_file_type", "This is a directory, not a file.")
        case NotAFile():
            return Failure("wrong_file_type", "This is a pipe, socket or device, not a regular file.")
    return Failure("io", f"{error.strerror or error}.")


def _similar_paths(missing: str, workspace: Workspace, visible: Visible) -> list[str]:
    """Find names like the missing one beside it, and the same name in other folders."""
    from rapidfuzz.distance import OSA

    folder, name = posixpath.split(missing)
    wanted = name.lower()
    stem = posixpath.splitext(wanted)[0]
    starts = list(dict.fromkeys([folder, workspace.root]))
    scored: set[tuple[int, str]] = set()
    for parent, entry in nearby_entries(workspace.backend, starts, _MAX_FOLDERS_SEARCHED, _NOT_SEARCHED):
        other = entry.name.lower()
        distance = OSA.distance(wanted, other)
        related = len(stem) > 2 and (stem in other or (len(other) > 2 and other in wanted))
        beside = parent == folder and (distance <= max(1, len(stem) // 3) or related)
        if (beside or other == wanted) and visible(path := f"{parent}/{entry.name}"):
            scored.add((distance, path))
    return [path for _, path in sorted(scored)[:_MAX_SUGGESTIONS]]
