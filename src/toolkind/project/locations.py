"""Names and places that both the project's files and the permission settings depend on."""

import posixpath
from contextlib import suppress

from toolkind.backend.base import Backend
from toolkind.workspace.workspace import Workspace

MANAGED_CLAUDE_FOLDERS = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
"""The folders of an administrator's settings, which are read when the session has `home=`."""

IGNORE_FILES = (
    *(".cursorignore", ".geminiignore", ".aiignore", ".clineignore"),
    *(".codeiumignore", ".windsurfignore", ".devinignore"),
)
"""The ignore files that count in the root and in the folders above it. All have gitignore's syntax."""
NESTED_IGNORE_FILE = ".aiexclude"
"""The ignore file that counts in any folder."""


def repository_folders(workspace: Workspace) -> list[str]:
    """List the folders from the top of the git repository down to the workspace, or none without a repository."""
    folders = [workspace.root]
    while not exists(workspace.backend, posixpath.join(folders[0], ".git")):
        if folders[0] == "/":
            return []
        folders.insert(0, posixpath.dirname(folders[0]))
    return folders


def exists(backend: Backend, path: str) -> bool:
    with suppress(OSError):
        return backend.stat(path) is not None
    return False


def files_in(backend: Backend, folder: str, suffix: str) -> list[str]:
    """List a folder's files by name. A folder that is missing has none."""
    try:
        return sorted(f"{folder}/{name}" for name, _ in backend.list_folder(folder) if name.endswith(suffix))
    except OSError:
        return []
