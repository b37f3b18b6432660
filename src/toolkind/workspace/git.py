"""Read-only questions to the user's git, in a way that runs none of the repository's programs."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Collection, Iterable

from toolkind.backend.base import Backend
from toolkind.backend.process import Spec, capture
from toolkind.backend.tree import git_digest

_SECONDS = 10
_MAX_OUTPUT_BYTES = 64 << 20
_OPTIONS = ("--no-pager", "--literal-pathspecs", "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null")
# A partial clone would otherwise fetch a missing object, with a program that its settings may name.
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


def git(backend: Backend, folder: str, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Git's output, or None if it fails or is missing. A query that reads working files needs `without_filters`."""
    spec = Spec(["git", *_OPTIONS, *arguments], folder, _VARIABLES, stdin=stdin)
    try:
        status, output, _ = capture(backend.spawn, spec, _SECONDS, _MAX_OUTPUT_BYTES)
    except OSError:
        return None
    return output if status == 0 else None


def without_filters(backend: Backend, folder: str, *arguments: str) -> bytes | None:
    """Run `git` with every filter turned off, since comparing a file with the index may start one."""
    settings = git(backend, folder, "config", "--null", "--name-only", "--list")
    filters = [name for name in os.fsdecode(settings or b"").split("\0") if name.startswith("filter.")]
    if settings is None or any("=" in name for name in filters):  # `-c` cannot spell such a name.
        return None
    return git(backend, folder, *(word for name in filters for word in ("-c", f"{name}=")), *arguments)


def by_repository(backend: Backend, paths: Collection[str]) -> dict[str | None, list[str]]:
    """The paths by the top folder of the innermost repository that holds each. None stands for no repository."""
    nearest = {posixpath.dirname(path) + "/" for path in paths}
    folders = {folder[:end] or "/" for folder in nearest for end, char in enumerate(folder) if char == "/"}
    markers = {folder: posixpath.join(folder, ".git") for folder in sorted(folders)}
    backend.resolve(list(markers.values()))  # A remote backend learns of them all in one round trip.
    tops: dict[str, str | None] = {}
    for folder, marker in markers.items():  # Each folder comes after its parent.
        tops[folder] = folder if backend.stat(marker) else tops.get(posixpath.dirname(folder))
    groups: dict[str | None, list[str]] = {}
    for path in paths:
        groups.setdefault(tops[posixpath.dirname(path)], []).append(path)
    return groups


def known_contents(backend: Backend, top: str, contents: Iterable[bytes]) -> set[bytes]:
    """The contents that the repository has, as they are or with the line endings that git would store."""
    names = {git_digest(form): data for data in contents for form in (data, data.replace(b"\r\n", b"\n"))}
    answers = git(backend, top, "cat-file", "--batch-check", stdin="\n".join([*names, ""]).encode()) or b""
    found = [answer.split() for answer in answers.decode().splitlines()]
    return {names[name] for name, kind, *_ in found if kind == "blob"}
