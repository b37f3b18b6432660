"""Turns a path, as a model wrote it, into a place inside the workspace."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from toolkind.backend.base import Backend
from toolkind.backend.local.backend import LocalBackend
from toolkind.backend.state import state_folder
from toolkind.errors import Failure

MAX_PATH_CHARS = 4096
MAX_PATH_DEPTH = 200

Access = Literal["read", "write", "enter"]
"""`enter` is for a command's working directory, which is neither read nor written."""


class Target(NamedTuple):
    """A path that an action names."""

    path: str
    """The path as the model wrote it."""
    access: Access
    """Whether the action will read it, write it, or run a command in it."""
    follow: bool = True
    """If false, a link is meant itself, and not what it leads to."""


class Place(NamedTuple):
    """A target that lies inside the workspace."""

    given: str
    """The path as the model wrote it."""
    path: str
    """The absolute path without `..`, with links left as they are."""
    real: str
    """The path with links resolved. This is the one to open."""
    access: Access
    """What the action will do there."""


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def is_within_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def _plain(name: str) -> str:
    """A name as a model would type it."""
    import unicodedata

    return unicodedata.normalize("NFC", name.replace("\xa0", " ").replace("\u202f", " "))


class Confinement:
    """The folders that file tools may touch. All are resolved paths, and the first is the workspace's root."""

    def __init__(self, backend: Backend, roots: Sequence[str], home: str | None = None) -> None:
        self._backend = backend
        self.root = roots[0]
        self.given_roots = roots
        self.roots = list(roots)
        """The given roots, and the scratch folder once there is one."""
        self.readable: list[str] = []
        """Further folders that may only be read."""
        self.home = home

    @cached_property
    def private(self) -> list[str]:
        """Toolkind's own folders on the backend's side, which neither file tools nor confined commands may reach."""
        return self._backend.resolve([state_folder()]) if isinstance(self._backend, LocalBackend) else []

    def holds(self, real: str, access: Access = "read") -> bool:
        folders = self.roots + self.readable if access == "read" else self.roots
        return is_within(real, self.root) or is_within_any(real, folders)

    def name(self, path: str, start: str | None = None) -> str:
        """A path as people like to see it: relative to the root, or to `start`, where it lies inside."""
        start = start or self.root
        return (path[len(start) :].lstrip("/") or ".") if is_within(path, start) else path

    def starting_at(self, folder: str, targets: Sequence[Target]) -> Sequence[Target]:
        """The targets, with relative paths that start at `folder` rather than at the root."""
        if folder == self.root:
            return targets
        return [target._replace(path=self._below(folder, target.path)) for target in targets]

    def _below(self, folder: str, given: str) -> str:
        return given if self.tidied(given).startswith(("/", "~/")) else f"{folder}/{given}"

    def locate(self, targets: Sequence[Target]) -> list[Place]:
        """Resolve the targets, and refuse them all if one leads outside."""
        if not targets:
            return []
        paths = [self._absolute(target.path) for target in targets]
        parts = list(map(_part_to_resolve, targets, paths))
        places = []
        for target, path, part, real in zip(targets, paths, parts, self._backend.resolve(parts), strict=True):
            if part != path:
                real = posixpath.join(real, posixpath.basename(path))
            if not self.holds(real, target.access):
                raise self._outside(target.path)
            if is_within_any(real, self.private):
                raise Failure("denied", f"{target.path} lies in toolkind's own store, which no tool may reach.")
            places.append(Place(target.path, posixpath.normpath(path), real, target.access))
        return places

    def tidied(self, given: str) -> str:
        """What a path means unless a file has that very name."""
        tidy = given.strip().strip("\"'").strip()
        if tidy.startswith("file:///"):
            return tidy.removeprefix("file://").replace("%20", " ")
        if tidy.startswith(self.root[1:] + "/") and self.root.count("/") > 1:
            return "/" + tidy
        return self.home + tidy[1:] if self.home and tidy.partition("/")[0] == "~" else tidy

    def _outside(self, given: str) -> Failure:
        return Failure(
            "denied",
            f"{given} is outside the workspace {self.root}, directly or through a link.",
            "Work inside the workspace. Only the host can add other folders (extra_roots).",
        )

    def _absolute(self, given: str) -> str:
        if "\0" in given or len(given) > MAX_PATH_CHARS:
            raise Failure("bad_arguments", f"The path {given[:80]!r} is too long or holds a NUL character.")
        if given.count("/") > MAX_PATH_DEPTH:
            raise Failure("bad_arguments", f"The path {given[:80]!r} is over {MAX_PATH_DEPTH} folders deep.")
        tidy = self.tidied(given)
        if tidy.partition("/")[0] == "~":
            raise self._outside(given)
        if tidy != given and self._backend.stat(exact := posixpath.join(self.root, given)):
            return exact
        path = posixpath.join(self.root, tidy)
        return path if tidy.isascii() and " " not in tidy else self._respelled(path)

    def _respelled(self, path: str) -> str:
        """The path, with each missing name swapped for the one sibling that differs only in its Unicode form."""
        folder, name = posixpath.split(path)
        if folder == path or not name or self._backend.stat(path):
            return path
        folder = self._respelled(folder)
        with suppress(OSError):
            twins = [entry.name for entry in self._backend.list_folder(folder) if _plain(entry.name) == _plain(name)]
            name = twins[0] if len(twins) == 1 else name
        return posixpath.join(folder, name)


def _part_to_resolve(target: Target, path: str) -> str:
    """If a link is meant itself, only its folder is resolved."""
    return path if target.follow or posixpath.basename(path) in ("", ".", "..") else posixpath.dirname(path)
