"""The files that grok must leave alone, as its own deny rules and as a sandbox. Neither is enough by itself.

A rule cannot stop a link that leads out of the project, and not every sandbox can protect a path within it.
"""

import re
from collections.abc import Iterable

from toolkind.actions.context import FolderRestrictions
from toolkind.backend.process import SandboxRules
from toolkind.policy.protected import PROTECTED


def sandbox_for(limits: FolderRestrictions, writable: Iterable[str]) -> SandboxRules:
    read_only = tuple(path.removesuffix("/") for path in _outermost(limits.read_only))
    hidden = tuple(path.removesuffix("/") for path in _outermost(limits.hidden))
    return SandboxRules(tuple(writable), True, read_only, hidden)


def session_rules(limits: FolderRestrictions) -> list[str]:
    reading = [f"--deny=Read({glob})" for glob in _globs(limits.hidden)]
    return [*reading, *(f"--deny=Edit({glob})" for glob in _globs((*limits.hidden, *limits.read_only)))]


def editing_rules(roots: Iterable[str], own: Iterable[str]) -> list[str]:
    """Bar the protected paths in the roots, and the folders that the sandbox leaves open for the program's own use."""
    named = [f"{_literal(root)}/**/{_any_case(name)}" for root in roots for name in PROTECTED]
    folders = [*named, *map(_literal, (*own, "/dev/shm"))]
    return [f"--deny=Edit({folder}{below})" for folder in folders for below in ("", "/**")]


def _outermost(paths: Iterable[str]) -> tuple[str, ...]:
    kept: list[str] = []
    for path in sorted(set(paths)):
        if not (kept and kept[-1].endswith("/") and path.startswith(kept[-1])):
            kept.append(path)
    return tuple(kept)


def _globs(paths: Iterable[str]) -> list[str]:
    return [f"{_literal(path)}**" if path.endswith("/") else _literal(path) for path in _outermost(paths)]


def _literal(path: str) -> str:
    """Any character that a rule or a glob would take for syntax becomes a wildcard, which bars a little more."""
    return re.sub(r"[*?\[\]{}(),\\]", "?", path)


def _any_case(name: str) -> str:
    """Match any letter case, since `.GIT` is `.git` on macOS."""
    return "".join(f"[{letter}{letter.upper()}]" if letter.isalpha() else letter for letter in name)
