"""Where the settings files are, and loading them."""

import posixpath
import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from toolkind.errors import Problem
from toolkind.policy.folders import Folders
from toolkind.policy.settings.model import Layer, Settings
from toolkind.project.locations import MANAGED_CLAUDE_FOLDERS, exists, files_in, repository_folders
from toolkind.workspace.workspace import Workspace

# Each file has a reader, which is named by its module and function, and is imported only if the file exists.
# Among one reader's files, a later one overrides an earlier one.
_SHARED_FILES = {
    ".codex/config.toml": "codex.read_config",
    ".codex/hooks.json": "codex.read_hooks_file",
    ".codex/rules/*.rules": "codex_rules.read_rules",
    ".cursor/hooks.json": "cursor.read_hooks_file",
    ".gemini/settings.json": "gemini.read_settings",
    ".gemini/policies/*.toml": "gemini.read_policy",
    ".grok/config.toml": "grok.read_config",
}
_USER_FILES = {
    ".claude/settings.json": "claude.read_settings",
    ".config/opencode/opencode.json": "opencode.read_config",
    ".config/opencode/opencode.jsonc": "opencode.read_config",
    ".cursor/cli-config.json": "cursor.read_permissions",
    **_SHARED_FILES,
}
_PROJECT_FILES = {
    ".claude/settings.json": "claude.read_settings",
    ".claude/settings.local.json": "claude.read_settings",
    "opencode.json": "opencode.read_config",
    "opencode.jsonc": "opencode.read_config",
    ".opencode/opencode.json": "opencode.read_config",
    ".opencode/opencode.jsonc": "opencode.read_config",
    ".cursor/cli.json": "cursor.read_permissions",
    **_SHARED_FILES,
}
_MANAGED_FILES = {
    **{
        f"{folder}/{name}": "claude.read_settings"
        for folder in MANAGED_CLAUDE_FOLDERS
        for name in ("managed-settings.json", "managed-settings.d/*.json")
    },
    "/etc/gemini-cli/settings.json": "gemini.read_settings",
    "/Library/Application Support/GeminiCli/settings.json": "gemini.read_settings",
}
# These may hold guards that we do not read, so their presence is reported.
_UNREAD_FILES = (
    *(".grok/hooks", ".grok/sandbox.toml", ".cursor/sandbox.json"),
    *(".windsurf/hooks.json", ".clinerules/hooks", ".github/hooks"),
)
_UNREAD_MANAGED_FILES = ("/etc/codex/requirements.toml", "/etc/gemini-cli/policies")


class _Candidate(NamedTuple):
    reader: str
    base: str
    layer: Layer
    suffix: str
    """If there is one, the path is a folder, and its files with this suffix are meant."""


class SettingsFiles:
    """Finds and reads a session's settings files, and watches their places for changes."""

    def __init__(self, workspace: Workspace, trust_project: bool) -> None:
        self._workspace = workspace
        self._trust_project = trust_project
        in_repository = repository_folders(workspace)
        self._project_folders = in_repository or [workspace.root]
        self.folders = Folders(workspace, next(iter(in_repository), None))
        self.candidates: dict[str, _Candidate] = {}
        """Every path that settings would be loaded from."""
        for folder, name, reader, base, layer in self._places():
            name, _, suffix = name.partition("/*")
            self.candidates.setdefault(posixpath.join(folder, name), _Candidate(reader, base, layer, suffix))
        self._watch = workspace.backend.watch(list(self.candidates))
        self.changed = self._watch.changed
        self.paths: list[str] = []
        """The paths that settings were loaded from."""

    def _places(self) -> Iterator[tuple[str, str, str, str, Layer]]:
        """Yield a folder, a name of the tables, its reader, the folder that the file is about, and its layer."""
        home, root = self._workspace.paths.home, self._workspace.root
        if home:
            for name, reader in _USER_FILES.items():
                base = home if reader.startswith("opencode") else posixpath.join(home, name.partition("/")[0])
                yield home, name, reader, base, "user"
        for folder in self._project_folders:
            for name, reader in _PROJECT_FILES.items():
                is_top_local = folder == self._project_folders[0] and name == ".claude/settings.local.json"
                is_unread_by_claude = name.startswith(".claude") and folder != root and not is_top_local
                yield folder, name, reader, folder, "above" if is_unread_by_claude else "project"
        if home:
            yield from (("/", path, reader, root, "managed") for path, reader in _MANAGED_FILES.items())

    def load(self) -> list[Settings]:
        """Load the files that exist: the user's, then the project's from the top down, then the administrator's."""
        found = [(each, candidate) for path, candidate in self.candidates.items() for each in self._found(path)]
        self.paths += [path for path, _ in found if path not in self.paths]
        if not found:
            return []
        from toolkind.policy.settings.file import SettingsFile

        files: list[tuple[SettingsFile, str]] = []
        for path, (reader, base, layer, _) in found:
            trusted = layer in ("user", "managed") or (layer == "project" and self._trust_project)
            program = re.split("[._]", reader)[0]
            file = SettingsFile(program, self.folders.name(path), trusted, layer, self.folders, base)
            file.load(path)
            files.append((file, reader))
        for file, reader in files:
            file.peers = [peer for peer, peers_reader in files if peers_reader == reader]
            module, _, function = reader.partition(".")
            getattr(import_module(f"{__package__}.{module}"), function)(file)
        return [file for file, _ in files]

    def unread(self) -> list[Problem]:
        """Report the files that may hold guards and that have no reader."""
        home = self._workspace.paths.home
        folders = [home, *self._project_folders] if home else self._project_folders
        paths = [posixpath.join(folder, name) for folder in folders for name in _UNREAD_FILES]
        paths += _UNREAD_MANAGED_FILES if home else ()
        message = "This is not read, so any guard in it does not hold here."
        return [Problem(self.folders.name(path), message) for path in paths if exists(self._workspace.backend, path)]

    def _found(self, path: str) -> list[str]:
        backend = self._workspace.backend
        if not exists(backend, path):
            return []
        if not (suffix := self.candidates[path].suffix):
            return [path]
        paths = files_in(backend, path, suffix)
        self._watch.add(paths)
        return [each for each in paths if exists(backend, each)]
