"""What a session's settings come to, given whom it trusts."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import get_args

from toolkind.policy.folders import Folders
from toolkind.policy.protected import Protected
from toolkind.policy.rulebook import Rulebook, chains
from toolkind.project.settings.files import SettingsFiles
from toolkind.project.settings.model import Mode, Settings
from toolkind.workspace.workspace import Workspace

MODES: tuple[Mode, ...] = get_args(Mode)
DEFAULT_MODE: Mode = "workspace"


class Sources:
    """Grants, hooks and the mode are fixed when this is made, so a model cannot write itself new ones.

    Restrictions that are added to the files later hold too, and those of the start hold to the end.
    """

    def __init__(self, workspace: Workspace, mode: Mode | None, trust_project: bool, hosts: Sequence[Settings]) -> None:
        self._files = SettingsFiles(workspace, trust_project)
        self._lock = threading.Lock()
        self.first = [*self._files.load(), *hosts]
        self.later: list[Settings] = []
        self.folders = Folders(workspace, self._files.repository)
        self.rules = Rulebook(chains(self.first, True), self.folders)
        self.mode, self.mode_source = (mode, "the host") if mode else _mode_of(self.first)
        self.never_asks = None if mode else _never_asks(self.first)
        """The file that turns every question into a refusal, if one does."""
        trusted = [file for file in self.first if file.trusted]
        hooks_off = next((file.hooks_off for file in trusted[::-1] if file.hooks_off is not None), False)
        self.hooks = [hook for file in trusted if not hooks_off or file in hosts for hook in file.hooks]
        self.protected = Protected(workspace, self.folders, self._files.paths, self.hooks)

    def refresh(self) -> None:
        with self._lock:
            if self._files.changed():
                self.later = self._files.load()
                self.rules = Rulebook(chains(self.first, True) + chains(self.later, False), self.folders)


def _mode_of(files: Sequence[Settings]) -> tuple[Mode, str]:
    """A trusted file overrides its program's earlier ones. Any other can only make the mode stricter."""
    trusted = {key: (mode, file.source) for file in files if file.trusted for key, mode in file.modes.items()}
    others = {key: (mode, file.source) for file in files if not file.trusted for key, mode in file.modes.items()}
    choices = [(mode, source) for mode, source in trusted.values() if mode] or [(DEFAULT_MODE, "the default")]
    choices += [(mode, source) for mode, source in others.values() if mode]
    return min(choices, key=lambda choice: MODES.index(choice[0]))


def _never_asks(files: Sequence[Settings]) -> str | None:
    last = {(file.program, file.trusted): file for file in files if file.never_asks is not None}
    return next((file.source for file in last.values() if file.never_asks), None)
