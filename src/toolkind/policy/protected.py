"""Files that make some program run code, or that hold the permissions themselves."""

import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from toolkind.policy.folders import Folders
from toolkind.policy.settings.model import Hook
from toolkind.project.locations import IGNORE_FILES, NESTED_IGNORE_FILE

PROTECTED = (
    *(".git", ".gitconfig", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml"),
    *(".claude", ".codex", ".grok", ".opencode", "opencode.json", "opencode.jsonc", ".mcp.json"),
    *(".cursor/hooks.json", ".cursor/hooks", ".cursor/mcp.json", ".cursor/cli.json"),
    *(".gemini", ".cursor/cli-config.json", *IGNORE_FILES, NESTED_IGNORE_FILE),
    *(".vscode/settings.json", ".vscode/tasks.json", ".envrc", ".npmrc", ".ssh"),
    *(".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile"),
)
"""Changing these asks, at any depth and with all that is below them."""

_PROSE = r"\.claude/(?:CLAUDE\.md$|(?:rules|plans)/)"
_SCRIPT_SUFFIXES = ("", ".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
"""They tell a hook's script from a log or a configuration file that its command also names."""
_SHARED_FOLDERS = (".git", ".gitmodules", ".claude", ".codex", ".gemini", ".grok", ".opencode")
"""Commands may write these, since git must, or since they also hold skills, rules and work trees."""
GUARDED = (
    *(name for name in PROTECTED if name not in _SHARED_FOLDERS),
    *(".claude/hooks", ".codex/hooks", ".gemini/hooks", ".grok/hooks", ".grok/config.toml", ".husky/_"),
    *(".opencode/plugin", ".opencode/plugins", ".opencode/tool", ".opencode/tools"),
)
"""A sandbox keeps these in the workspace's root as they are, beside the settings and git's own hooks and config."""
_PROTECTED_NAME = rf"(?i)/(?!{_PROSE})(?:{'|'.join(map(re.escape, PROTECTED))})(?:/|$)"


class Protected:
    """A session's protected paths: those of the table, and its own settings files and hook scripts."""

    def __init__(self, folders: Folders, settings: Sequence[str], hooks: Sequence[Hook]) -> None:
        self._root = folders.root
        self._folders = folders
        self._settings = settings
        """The paths of the settings files. The loader adds to this list as files appear."""
        self._hooks = [hook for hook in hooks if isinstance(hook.run, str)]

    def objection(self, path: str, real: str) -> str | None:
        """The reason to ask before changing a path, which is `real` once its links are resolved."""
        for spelling in dict.fromkeys((path, real)):
            if re.search(_PROTECTED_NAME, spelling.removeprefix(self._root)) or spelling in self._loaded:
                return f"{self._folders.name(spelling)} is a protected path"
        return None

    @cached_property
    def _loaded(self) -> frozenset[str]:
        """The files that settings and hooks really are, wherever they lie and whatever their names."""
        scripts = [path for hook in self._hooks for path in self._paths_named(hook)]
        scripts = [path for path in scripts if posixpath.splitext(path)[1] in _SCRIPT_SUFFIXES]
        paths = [*self._settings, *(path for path in scripts if self._folders.type_of(path) == "file")]
        return frozenset(self._folders.resolve(paths) if paths else ())

    def _paths_named(self, hook: Hook) -> list[str]:
        """List the paths in the project that a hook's words may mean."""
        top = self._folders.repository or self._root
        line = re.sub("[\"']", "", hook.name).replace("$(git rev-parse --show-toplevel)", "$TOP")
        paths = []
        for word in (*re.findall(r"[^\s;&|<>()=]+", line), *(hook.args or ())):
            word = re.sub(r"^\$\{?\w+_PROJECT_DIR(:-[^}]*)?\}?", lambda _: hook.project or self._root, word)
            word = re.sub(r"^\$\{?HOME\}?", "~", word.replace("$TOP", top))
            if not word.startswith("/") or word.startswith(top):
                paths.append(self._folders.absolute(word, hook.folder))
        return paths

    def guarded(self) -> list[str]:
        """The settings and hooks that commands may neither change nor make."""
        return [*self._settings, *self._loaded, *(posixpath.join(self._root, name) for name in GUARDED)]

    def files(self) -> list[str]:
        """List the guarded paths that exist, git's too, with their links resolved."""
        paths = {*self.guarded(), f"{self._root}/.git/hooks", f"{self._root}/.git/config"}
        return sorted(set(self._folders.resolve([path for path in paths if self._folders.type_of(path)])))
