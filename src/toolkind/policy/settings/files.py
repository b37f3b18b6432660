"""Where the settings files are, and loading them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

from toolkind.backend.base import Backend, TooLarge
from toolkind.policy.settings.model import Settings
from toolkind.text.encoding import decode
from toolkind.workspace.workspace import Workspace

MAX_SETTINGS_BYTES = 1 << 20

Format = Literal["claude", "opencode", "codex", "codex-rules"]


class _Candidate(NamedTuple):
    format: Format
    base: str
    """The folder that its path patterns start from."""
    is_users: bool
    """Whether it is in the home folder, and so not the project's."""


class SettingsFiles:
    def __init__(self, workspace: Workspace, trust_project: bool) -> None:
        self._workspace = workspace
        self._trust_project = trust_project
        folders = _up_to_repository(workspace)
        self.repository = folders[0] if folders else None
        home, root = workspace.paths.home, workspace.root
        # Of one program's files, a later one overrides an earlier one.
        self._candidates = dict(_candidates(home, True, True)) if home else {}
        for folder in folders or [root]:
            for path, candidate in _candidates(folder, False, folder == root):
                self._candidates.setdefault(path, candidate)
        self._watch = workspace.backend.watch(list(self._candidates))
        self.changed = self._watch.changed
        self.paths: list[str] = []
        """Those that were loaded."""

    def load(self, *, users: bool) -> list[Settings]:
        """The files in the home folder, or else the project's."""
        return [
            self._load(each, candidate)
            for path, candidate in self._candidates.items()
            if candidate.is_users == users
            for each in (self._rule_files(path) if candidate.format == "codex-rules" else [path])
            if _exists(self._workspace.backend, each)
        ]

    def _rule_files(self, folder: str) -> list[str]:
        try:
            names = sorted(entry.name for entry in self._workspace.backend.list_folder(folder))
        except OSError:
            return []
        paths = [f"{folder}/{name}" for name in names if name.endswith(".rules")]
        self._watch.add(paths)
        return paths

    def _load(self, path: str, candidate: _Candidate) -> Settings:
        backend = self._workspace.backend
        if path not in self.paths:
            self.paths.append(path)
        program = candidate.format.partition("-")[0]
        settings = Settings(program, self._workspace.paths.name(path), candidate.is_users or self._trust_project)
        try:
            with backend.open(backend.resolve([path])[0]) as source:
                if source.stat.size > MAX_SETTINGS_BYTES:
                    raise TooLarge(0, f"it is larger than {MAX_SETTINGS_BYTES >> 20} MiB")
                text = re.sub(r"\r\n?", "\n", decode(b"".join(source.blocks())))
        except OSError as error:
            settings.doubt(f"This file cannot be read: {error.strerror or 'it is not a regular file'}.")
        else:
            read(text, candidate.format, settings, candidate.base)
        return settings


def _up_to_repository(workspace: Workspace) -> list[str]:
    """The folders from the top of the git repository down to the workspace, or none without a repository."""
    folders = [workspace.root]
    while not _exists(workspace.backend, posixpath.join(folders[0], ".git")):
        if folders[0] == "/":
            return []
        folders.insert(0, posixpath.dirname(folders[0]))
    return folders


def _candidates(folder: str, is_users: bool, has_claudes: bool) -> Iterator[tuple[str, _Candidate]]:
    def named(name: str, format_: Format, base: str = folder) -> tuple[str, _Candidate]:
        return posixpath.join(folder, name), _Candidate(format_, base, is_users)

    if is_users:
        yield named(".claude/settings.json", "claude", posixpath.join(folder, ".claude"))
    elif has_claudes:
        yield named(".claude/settings.json", "claude")
        yield named(".claude/settings.local.json", "claude")
    for prefix in [".config/opencode/"] if is_users else ["", ".opencode/"]:
        yield named(f"{prefix}opencode.json", "opencode")
        yield named(f"{prefix}opencode.jsonc", "opencode")
    yield named(".codex/config.toml", "codex")
    yield named(".codex/rules", "codex-rules")


def _exists(backend: Backend, path: str) -> bool:
    with suppress(OSError):
        return backend.stat(path) is not None
    return False


def read(text: str, format_: Format, settings: Settings, base: str) -> None:
    if "\0" in text:
        settings.doubt("This file is not text.")
    elif format_ == "claude":
        from toolkind.policy.settings.claude import read_claude

        read_claude(text, settings, base)
    elif format_ == "opencode":
        from toolkind.policy.settings.opencode import read_opencode

        read_opencode(text, settings, base)
    else:
        from toolkind.policy.settings.codex import read_codex_config, read_codex_rules

        (read_codex_config if format_ == "codex" else read_codex_rules)(text, settings)
