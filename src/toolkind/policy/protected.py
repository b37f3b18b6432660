"""Files that make some program run code, or that hold the permissions themselves."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence
from functools import cache, cached_property

from toolkind.policy.folders import Folders
from toolkind.policy.settings.model import Hook
from toolkind.workspace.workspace import Workspace

PROTECTED = (
    *(".git", ".gitconfig", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml"),
    *(".claude", ".codex", ".grok", ".opencode", "opencode.json", "opencode.jsonc", ".mcp.json"),
    *(".cursorignore", ".cursor/hooks.json", ".cursor/hooks", ".cursor/mcp.json", ".cursor/cli.json"),
    *(".vscode/settings.json", ".vscode/tasks.json", ".envrc", ".npmrc", ".ssh"),
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"),
)
"""At any depth, and with all that is below them."""

_PROSE = r"/\.claude/(?:CLAUDE\.md$|(?:rules|plans)/)"
_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
"""They tell a hook's script from a log or a configuration file that its command also names."""
_MASKED = (".claude/hooks", ".cursor/hooks.json", ".mcp.json", ".cursorignore", ".git/hooks", ".git/config")
"""What a sandbox makes read-only, beside the settings. Git must be able to write the rest of its folder."""


@cache
def _protected_name() -> re.Pattern[str]:
    return re.compile(rf"(?!{_PROSE})/(?:{'|'.join(map(re.escape, PROTECTED))})(?:/|$)", re.IGNORECASE)


class Protected:
    def __init__(self, workspace: Workspace, folders: Folders, settings: Sequence[str], hooks: Sequence[Hook]) -> None:
        self._root = workspace.root
        self._name = workspace.paths.name
        self._folders = folders
        self._settings = settings
        """It grows as files appear."""
        self._hook_commands = " ".join(hook.run for hook in hooks if isinstance(hook.run, str))

    def objection(self, path: str, real: str) -> str | None:
        """To changing a path, which is `real` once its links are resolved."""
        for spelling in dict.fromkeys((path, real)):
            if _protected_name().search(spelling.removeprefix(self._root)) or spelling in self._loaded:
                return f"{self._name(spelling)} is a protected path"
        return None

    @cached_property
    def _loaded(self) -> frozenset[str]:
        """The files that settings and hooks really are, wherever they lie and whatever their names."""
        words = re.findall(r"[^\s;&|<>()=]+", re.sub("[\"']", "", self._hook_commands))
        names = [re.sub(r"^\$\{?CLAUDE_PROJECT_DIR\}?", ".", word) for word in words]
        scripts = [self._folders.absolute(name) for name in names if not name.startswith("/") or self._root in name]
        scripts = [path for path in scripts if posixpath.splitext(path)[1] in _SCRIPT_SUFFIXES]
        paths = [*self._settings, *(path for path in scripts if self._folders.type_of(path) == "file")]
        return frozenset(self._folders.resolve(paths) if paths else ())

    def files(self) -> list[str]:
        paths = {*self._settings, *self._loaded, *(posixpath.join(self._root, name) for name in _MASKED)}
        return sorted(set(self._folders.resolve([path for path in paths if self._folders.type_of(path)])))
