"""Failures that concern one file: naming it, wording the system's errors, and keeping hidden text out."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from toolkind.backend.base import NotAFile
from toolkind.errors import Failure
from toolkind.workspace.walk import FolderWalk

if TYPE_CHECKING:
    from toolkind.actions.context import Visible
    from toolkind.workspace.paths import Place
    from toolkind.workspace.workspace import Workspace

_MAX_SUGGESTIONS = 3
_MAX_FOLDERS_SEARCHED = 40
_NOT_SEARCHED = ("node_modules", "__pycache__", "target", "dist", "build")


class blame:
    """Whatever goes wrong within this block becomes a `Failure` that names `place`."""

    def __init__(self, place: Place, workspace: Workspace, visibility: Callable[[], Visible | None]) -> None:
        self._place = place
        self._workspace = workspace
        self._visibility = visibility

    def __enter__(self) -> None:
        pass

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, OSError):
            error = self._worded(error)
        if isinstance(error, Failure):
            shown = self._visible(self._place.path) and self._visible(self._place.real)
            problem = f"{self._place.given.strip() or 'The path is empty'}: {error.problem}"
            raise Failure(error.code, problem, error.advice, error.excerpt if shown else "") from None

    def _visible(self, path: str) -> bool:
        visible = self._visibility()
        return visible is None or visible(path)

    def _worded(self, error: OSError) -> Failure:
        match error:
            case FileNotFoundError() | NotADirectoryError():
                return self._missing()
            case IsADirectoryError():
                return Failure("wrong_file_type", "This is a directory, not a file.")
            case NotAFile():
                return Failure("wrong_file_type", "This is a pipe, socket or device, not a regular file.")
        return Failure("io", f"{error.strerror or error}.")

    def _missing(self) -> Failure:
        similar, place = self._similar_paths(), self._place
        where = f". The workspace is {self._workspace.root}" if place.given == place.path else f" at {place.path}"
        hint = f" Did you mean {' or '.join(similar)}?" if similar else ""
        return Failure("not_found", f"No such file or directory{where}.{hint}")

    def _similar_paths(self) -> list[str]:
        """Find names like the missing one beside it, and the same name in other folders."""
        from rapidfuzz.distance import OSA

        folder, name = posixpath.split(self._place.real)
        wanted = name.lower()
        stem = posixpath.splitext(wanted)[0]
        scored: list[tuple[int, str]] = []
        for parent, entry in self._nearby(folder):
            other = entry.lower()
            distance = OSA.distance(wanted, other)
            related = len(stem) > 2 and (stem in other or (len(other) > 2 and other in wanted))
            beside = parent == folder and (distance <= max(1, len(stem) // 3) or related)
            if (beside or other == wanted) and self._visible(path := f"{parent}/{entry}"):
                scored.append((distance, path))
        return [path for _, path in sorted(set(scored))[:_MAX_SUGGESTIONS]]

    def _nearby(self, folder: str) -> Iterator[tuple[str, str]]:
        """The names in and below this folder and the root, each with its folder."""
        backend = self._workspace.backend
        starts = list(dict.fromkeys([folder, self._workspace.root]))
        backend.prefetch_folders(starts, _MAX_FOLDERS_SEARCHED, _NOT_SEARCHED)
        for parent, entries in FolderWalk(backend.list_folder, starts, _MAX_FOLDERS_SEARCHED):
            yield from ((parent, entry.name) for entry in entries)
            entries[:] = [entry for entry in entries if entry.name[0] != "." and entry.name not in _NOT_SEARCHED]
